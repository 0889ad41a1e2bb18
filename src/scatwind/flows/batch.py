"""The batch flow: find new files, retrieve, update the grids and maps, and refresh the index."""

from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from scatwind.archive.reports import summary_lines
from scatwind.archive.run import open_run
from scatwind.caches import library_homes
from scatwind.flows.request import Request
from scatwind.flows.steps import concluded, flow_journal, skipped, step
from scatwind.runtime.environment import environment


@flow(name="scatwind-batch", description="Bring an output tree up to date with a feed.", persist_result=False)
def batch(
    config: Path | None = None,
    reprocess: bool = False,
    first_day: date | None = None,
    last_day: date | None = None,
    input: Path | None = None,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> State[Any]:
    """Bring an output tree up to date with the folder that a feed fills. The run fails if any file did.

    Parameters
    ----------
    config
        The TOML file, on the machine that runs the flow.
    reprocess
        Make the products again, with today's model and settings.
    first_day
        Reprocess only from this UTC day.
    last_day
        Reprocess only up to this UTC day, inclusive.
    input
        The feed's folder, in place of the file's.
    out
        The output tree, in place of the file's.
    workers
        How many local processes, in place of the file's.
    scheduler
        The address of a Dask cluster, in place of the file's.

    Examples
    --------
    >>> batch("batch.toml", reprocess=True, first_day="2017-02-20", last_day="2017-02-21")  # doctest: +SKIP
    """
    request = Request(config, "batch", input, out, workers, scheduler, reprocess, first_day, last_day)
    settings, journal = request.settings(), flow_journal()
    with environment(library_homes()), open_run(settings, journal, **request.reprocessing) as run:
        if run is None:
            return skipped()
        for name, stage in chain([("read new files", run.take_in)], run.stages()):
            step(journal, name, stage, retries=settings.retries, retry_delay_seconds=settings.retry_seconds)
        status = run.finish()
    lines = summary_lines(status)
    journal.say(lines[0])
    return concluded("batch", lines, ok=status["ok"])
