"""`scatwind run`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import FLOW_LOGGER, complain, say
from scatwind.cli.options import Scheduler, Workers

DAY = ["%Y-%m-%d"]


def _print(level: int, line: str) -> None:
    (say if level < logging.WARNING else complain)(line)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _print(record.levelno, record.getMessage())


@contextmanager
def printing(level: int = logging.INFO) -> Iterator[None]:
    """Print what a flow says."""
    logger, printer = logging.getLogger(FLOW_LOGGER), _Printer(level)
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)


def run(
    config: Annotated[
        Path | None,
        typer.Argument(metavar="[CONFIG]", help="A TOML file. Options take the place of its keys."),
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--input", metavar="DIR", help="The folder that the feed fills.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="The output tree; made if need be.")
    ] = None,
    flow: Annotated[str | None, typer.Option(metavar="NAME", help="batch, the default, or training.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be done, and write nothing.")
    ] = False,
    reprocess: Annotated[
        bool, typer.Option("--reprocess", help="Make every product again, with today's model and settings.")
    ] = False,
    first_day: Annotated[
        datetime | None,
        typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="Reprocess only from this UTC day."),
    ] = None,
    last_day: Annotated[
        datetime | None,
        typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="Reprocess only up to this day, inclusive."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a flow once. The batch flow brings an output tree up to date with a folder."""
    from scatwind.flows.request import Request

    days = (moment.date() if moment else None for moment in (first_day, last_day))
    request = Request(config, flow, folder, out, workers, scheduler, reprocess, *days)
    if dry_run:
        from scatwind.archive.journal import Journal
        from scatwind.archive.preview import preview

        journal = Journal(_print)
        for line in list(preview(request.settings(), journal, **request.reprocessing)) or ["nothing to do"]:
            say(line)
        raise typer.Exit(int(bool(journal.faults)))

    from scatwind.flows.launch import run_flow

    with printing():
        raise typer.Exit(int(not run_flow(request)))
