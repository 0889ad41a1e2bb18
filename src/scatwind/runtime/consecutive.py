"""Giving a worker consecutive granules together, so that it reads and inverts each of them once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import ceil

from scatwind.errors import ScatwindError
from scatwind.runtime.executor import Executor, Workers

LARGEST_GROUP = 12  # granules; their results come back together


def _groups[Item](items: Sequence[Item], threads: int) -> list[Sequence[Item]]:
    """Of equal length, and as many for each thread."""
    count = min(threads * ceil(len(items) / (threads * LARGEST_GROUP)), len(items))
    edges = [len(items) * number // max(count, 1) for number in range(count + 1)]
    return [items[first:last] for first, last in pairwise(edges)]


def _each[Item, Result](
    function: Callable[[Item], Result], group: Sequence[Item]
) -> list[Result | ScatwindError]:
    return [result for _, result in Executor().map(function, group)]


def map_consecutive[Item, Result](
    pool: Executor, function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[tuple[Item, Result | ScatwindError]]:
    """Like `pool.map`, for items in order of time."""
    if not isinstance(pool, Workers):
        yield from pool.map(function, items)
        return
    for group, results in pool.map(partial(_each, function), _groups(items, max(1, pool.threads()))):
        if isinstance(results, list):
            yield from zip(group, results, strict=True)
        else:  # its worker died, and one granule that kills workers must not hold up the others
            yield from pool.map(function, group)
