"""Running a flow once, with no server set up."""

import logging
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

from scatwind.archive.faults import Unfinished
from scatwind.archive.journal import Journal
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.archive.workers import prepare_workers
from scatwind.errors import ScatwindError
from scatwind.flows.request import Request
from scatwind.flows.server import is_named, prefect_session
from scatwind.runtime.importing import heavy_imports

LOGGER = logging.getLogger(__package__)


def log(level: int, line: str) -> None:
    LOGGER.log(level, "%s", line)


def raise_its_error(state: Any) -> None:
    """Raise again what stopped a task or a flow, if anything did. A file that fails stops neither."""
    error = state.result(raise_on_failure=False) if state.data is not None else None
    if isinstance(error, BaseException):
        raise error


def named_flow(settings: FlowSettings) -> Any:
    with heavy_imports():
        return getattr(import_module(f"{__package__}.{settings.flow}"), settings.flow)


def _run_if_idle(request: Request, settings: FlowSettings) -> bool | None:
    """Refresh the status of a tree that needs nothing else, and say if all is well. None if there is work.

    Most scheduled runs are such, and a temporary server for them would cost ten times what they do.
    """
    with heavy_imports():
        from scatwind.archive.reports import summary_lines
        from scatwind.archive.run import open_run

    held_back: list[tuple[int, str]] = []  # the flow would say them again
    journal = Journal(
        lambda level, line: log(level, line) if level == logging.INFO else held_back.append((level, line))
    )
    with open_run(settings, journal, **request.reprocessing) as run:
        if run is None:
            return True
        if not run.is_idle():
            return None
        with suppress(Unfinished):
            run.take_in()
        status = run.finish()
    for level, line in [*held_back, (logging.INFO, summary_lines(status)[0])]:
        log(level, line)
    return bool(status["ok"])


def _run(request: Request, settings: FlowSettings) -> bool:
    with ExitStack() as stack:
        connect = stack.enter_context(prefect_session(quiet=True))
        if settings.flow == "batch" and not is_named():
            prepare_workers(settings)
        flow = named_flow(settings)
        connect()
        raise_its_error(state := flow(**request.parameters, return_state=True))
        return bool(state.is_completed())


def run_flow(request: Request) -> bool:
    """Run the flow that the request names, and say whether every file was done.

    Its lines go to the logger "scatwind.flows", and to the Prefect server.
    """
    settings = request.settings()
    may_be_idle = settings.flow == "batch" and not is_named() and Tree(settings.out).ledger.exists()
    try:
        if may_be_idle and (ok := _run_if_idle(request, settings)) is not None:
            return ok
        return _run(request, settings)
    except (OSError, CancelledError) as error:  # a lost disk, or a lost scheduler
        raise ScatwindError(f"the run was cut short: {error}; the next one completes it") from error
