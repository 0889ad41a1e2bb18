"""Printing. Results go to standard output; progress and faults go to standard error."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from scatwind.errors import ScatwindError, ScatwindWarning

#: A flow's own lines, which `run` and `serve` print as their results.
FLOW_LOGGER = "scatwind.flows"


def printable(text: object) -> str:
    """One line, with control characters escaped, so that a file name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(text: object) -> None:
    print(printable(text), flush=True)


def complain(fault: object) -> None:
    print(f"scatwind: {printable(fault)}", file=sys.stderr, flush=True)


@contextmanager
def skipping() -> Iterator[Callable[[ScatwindError], None]]:
    """Yield `skip(fault)`, which reports an input that is left out. The command then ends with status 1."""
    faults = []

    def skip(fault: ScatwindError) -> None:
        complain(fault)
        faults.append(fault)

    yield skip
    if faults:
        raise typer.Exit(1)


def show_warning(warning: Warning | str, *_: Any) -> None:
    """Ours are for the user. A library's are about its own workings, and go to the log."""
    if isinstance(warning, ScatwindWarning):
        complain(warning)
    else:
        logging.getLogger("scatwind.libraries").info("%s: %s", type(warning).__name__, warning)


class _LogPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name != FLOW_LOGGER:
            print(printable(self.format(record)), file=sys.stderr, flush=True)


@contextmanager
def reporting(*, verbose: bool) -> Iterator[None]:
    """Show warnings in our own form and, if `verbose`, the log of the work."""
    logger, handler = logging.getLogger("scatwind"), _LogPrinter(logging.INFO if verbose else logging.WARNING)
    handler.setFormatter(
        logging.Formatter("%(asctime)s %(message)s" if verbose else "scatwind: %(message)s", "%H:%M:%S")
    )
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning  # type: ignore[assignment]
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report(done, total)`, which moves a bar on a terminal and prints each tenth elsewhere."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(
            console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
        ) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    shown = 0

    def report(done: int, total: int) -> None:
        nonlocal shown
        if total > 10 and 10 * done // total > shown:
            shown = 10 * done // total
            print(f"{title}: {done} of {total}", file=sys.stderr, flush=True)

    yield report
