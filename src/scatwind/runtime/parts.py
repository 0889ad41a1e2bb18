"""Taking the results of one spread of work part by part, while the workers go on with all of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator


def in_parts[Item, Result](
    outcomes: Iterator[tuple[Item, Result]], items: Iterable[Item], *, key: Callable[[Item], str]
) -> Iterator[tuple[str, Iterator[tuple[Item, Result]]]]:
    """Yield each key of `items`, in their order, with its outcomes. Those that come early are held back.

    `outcomes` has one for each item, in any order, as `Executor.map` gives them.
    """
    early: dict[str, list[tuple[Item, Result]]] = defaultdict(list)

    def part(name: str, count: int) -> Iterator[tuple[Item, Result]]:
        for _ in range(count):
            while not early[name]:
                outcome = next(outcomes)
                early[key(outcome[0])].append(outcome)
            yield early[name].pop(0)

    for name, count in Counter(map(key, items)).items():
        yield name, part(name, count)
