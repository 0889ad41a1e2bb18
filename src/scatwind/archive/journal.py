"""What one run has done, and what has gone wrong in it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from logging import ERROR, INFO, WARNING

from scatwind.archive.faults import Fault, Unfinished, as_text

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
