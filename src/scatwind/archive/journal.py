"""What one run has done, and what has gone wrong in it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from logging import ERROR, INFO, WARNING
from typing import Any

from scatwind.archive.faults import Fault, Unfinished, as_text, received
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.errors import OutputError
from scatwind.runtime.parts import in_parts

#: Takes a level of `logging` and a line.
Log = Callable[[int, str], None]
PROGRESS_STEP = 500


@dataclass
class Journal:
    """`pending` holds the passing faults that a later attempt may yet settle, by what they are about.

    `task` runs a named part of a stage. `met` lists every fault as it comes up, even again.
    """

    log: Log = lambda level, line: None
    task: Callable[[str, Callable[[], None]], None] = lambda name, work: work()
    products: int = 0
    grids: int = 0
    failed: list[str] = field(default_factory=list)
    pending: dict[Hashable, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    met: list[str] = field(default_factory=list)
    _unsettled: int = 0

    @property
    def faults(self) -> list[str]:
        return [*self.failed, *self.pending.values()]

    def say(self, line: str) -> None:
        self.log(INFO, as_text(line))

    def warn(self, line: str) -> None:
        if as_text(line) not in self.warnings:
            self.warnings.append(as_text(line))
            self.notice(line)

    def notice(self, line: str) -> None:
        """Like `warn`, for what the ledger keeps with a product."""
        self.log(WARNING, as_text(line))

    def progress(self, title: str, done: int, total: int) -> None:
        if done % PROGRESS_STEP == 0:
            self.say(f"{title}: {done} of {total}")

    def fault(self, fault: Fault, key: Hashable = None) -> None:
        """A fault is told once, however often it comes up."""
        self.met.append(fault.message)
        if fault.message not in self.failed and self.pending.get(key) != fault.message:
            self.log(ERROR, fault.message)
            if key is None or not fault.passing:
                self.failed.append(fault.message)
        if key is not None and fault.passing:
            self.pending[key] = fault.message
            self._unsettled += 1
        else:
            self.settle(key)

    def settle(self, key: Hashable) -> None:
        self.pending.pop(key, None)

    def end_attempt(self) -> None:
        """Raise if a passing fault came up since the last call, so that the flow tries the stage again."""
        count, self._unsettled = self._unsettled, 0
        if count:
            raise Unfinished(f"{count} left to try again")

    @contextmanager
    def publishing(self, key: Hashable) -> Iterator[None]:
        """What cannot be written now is left to a later attempt."""
        try:
            yield
            self.settle(key)
        except OutputError as error:
            self.fault(Fault(as_text(error), passing=True), key)

    def take_all[Order](
        self,
        outcomes: Iterator[tuple[Order, Any]],
        orders: Iterable[Order],
        take: Callable[[Order, Any], None],
        name_of: Callable[[Order], str],
    ) -> None:
        """Take the outcome of each guarded order as it comes, in one task for each name."""

        def take_part(part: Iterable[tuple[Order, Any]]) -> None:
            for order, result in part:
                take(order, received(result))

        for name, part in in_parts(outcomes, orders, key=name_of):
            self.task(name, partial(take_part, part))


def title(verb: str, day: str, platform: str) -> str:
    """Of a task, like "retrieve 2017-02-20 MetOp-A"."""
    return as_text(f"{verb} {day} {PLATFORM_LABELS.get(platform, platform)}")
