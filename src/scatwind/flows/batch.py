"""The batch flow: find new files, retrieve, update the grids and maps, and refresh the index."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from scatwind.archive.faults import Unfinished
from scatwind.archive.journal import Journal
from scatwind.archive.reports import summary_lines
from scatwind.archive.run import open_run
from scatwind.archive.settings import FlowSettings
from scatwind.flows.steps import literal, log, step


def _is_unfinished(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, Unfinished)


def _stage(settings: FlowSettings, name: str, work: Callable[..., None], *arguments: Any) -> None:
    """Run one stage as a task. What is still unfinished after its retries is left for the next run."""
    retrying = {"retries": settings.retries, "retry_delay_seconds": settings.retry_seconds}
    with suppress(Unfinished):
        step(name, partial(work, *arguments), retry_condition_fn=_is_unfinished, **retrying)


@flow(name="scatwind-batch", validate_parameters=False, persist_result=False)
def batch(settings: FlowSettings, reprocess: bool = False, as_of: float | None = None) -> State[Any]:
    """Bring the output tree up to date with the input folder. The run fails if any file did."""
    journal = Journal(log)
    with open_run(settings, journal, reprocess=reprocess, as_of=as_of) as run:
        if run is None:
            return Completed(name="Skipped")
        _stage(settings, "find new files", run.take_in)
        for days in run.rounds():
            _stage(settings, "retrieve", run.retrieve, days)
            _stage(settings, "grid and map", run.grid, days)
            _stage(settings, "refresh the index", run.refresh_pages)
        status = run.finish()
    lines = summary_lines(status)
    journal.say(lines[0])
    create_markdown_artifact(f"# Batch run{literal(lines)}", key="scatwind-batch")
    return (Completed if status["ok"] else Failed)(message=lines[0])
