"""The training flow: collect labelled swaths, train, validate against the current model, and report."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from scatwind.archive.tree import Tree
from scatwind.caches import library_homes
from scatwind.flows.request import Request
from scatwind.flows.steps import concluded, flow_journal, skipped, step
from scatwind.runtime.environment import environment
from scatwind.runtime.executor import executor


@flow(
    name="scatwind-training",
    description="Train a model, and try it against the one in use.",
    persist_result=False,
)
def training(
    config: Path | None = None,
    input: Path | None = None,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> State[Any]:
    """Train on a folder's swaths. The model goes into use only if that is asked for, and it scores better.

    Parameters
    ----------
    config
        The TOML file, on the machine that runs the flow.
    input
        The folder of labelled swaths, in place of the file's.
    out
        The folder for models and reports, in place of the file's.
    workers
        How many local processes, in place of the file's.
    scheduler
        The address of a Dask cluster, in place of the file's.

    Examples
    --------
    >>> training("training-flow.toml")  # doctest: +SKIP
    """
    from scatwind.archive import candidate_model  # `serve` need not hold torch for months

    settings, journal = Request(config, "training", input, out, workers, scheduler).settings(), flow_journal()
    with ExitStack() as stack:
        stack.enter_context(environment(library_homes()))
        if not stack.enter_context(Tree(settings.out).held(journal.say)):
            return skipped()
        pool = stack.enter_context(executor(workers=settings.workers, scheduler=settings.scheduler))
        found = step(journal, "collect", partial(candidate_model.collect, settings, journal, pool))
        lines = [f"no new swaths since {found.report_path(settings)}"]
        if not candidate_model.is_concluded(settings, found):
            journal.say(f"training on {len(found.training)} files, with {len(found.held_out)} held out")
            step(journal, "train", partial(candidate_model.train_new, settings, found, journal, pool))
            report = step(journal, "validate", partial(candidate_model.judge, settings, found))
            lines = step(journal, "report", partial(candidate_model.conclude, settings, found, report))
    for line in lines:
        journal.say(line)
    return concluded("training", [*lines, *journal.faults], ok=not journal.faults)
