"""Telling a fault that may pass, like a full disk, from one that lies in the file."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scatwind.errors import OutputError, ScatwindError, UsageError


class Fault(NamedTuple):
    """`message` names the file. A `passing` fault is tried again; any other waits until the file changes."""

    message: str
    passing: bool = False


class Unfinished(ScatwindError):
    """Work is left that may succeed if it is tried again."""


class Unavailable(ScatwindError):
    """A file that the work needs has changed or gone since the run began."""


def as_text(text: object) -> str:
    """One line that can be stored and logged, whatever bytes a file's name holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def is_passing(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return (error.errno or 0) > 0  # libraries give a bad content no number, or a negative one
    return error is not None and (
        isinstance(error, OutputError | MemoryError | Unavailable | UsageError) or is_passing(error.__cause__)
    )


def guarded[Result](function: Callable[..., Result], item: Any, **options: Any) -> Result | Fault:
    """Call on a worker. Whatever one item raises, even through a bug, the others go on."""
    try:
        return function(item, **options)
    except ScatwindError as error:
        return Fault(as_text(error), is_passing(error))
    except Exception as error:
        return Fault(as_text(f"{item}: unexpected {type(error).__name__}: {error}"), is_passing(error))


def received[Result](outcome: Result | Fault | ScatwindError) -> Result | Fault:
    """What the executor gave for a guarded call. An error can only mean a lost worker."""
    return Fault(as_text(outcome), passing=True) if isinstance(outcome, ScatwindError) else outcome
