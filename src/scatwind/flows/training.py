"""The training flow: collect labelled swaths, train, validate against the current model, and report."""

import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from scatwind.archive import candidate_model
from scatwind.archive.journal import Journal
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.flows.steps import literal, log, step
from scatwind.runtime.executor import executor


@flow(name="scatwind-training", validate_parameters=False, persist_result=False)
def training(settings: FlowSettings, as_of: float | None = None) -> State[Any]:
    """A new model goes into use only if the settings ask for that, and it scores better."""
    journal = Journal(log)
    with ExitStack() as stack:
        if not stack.enter_context(Tree(settings.out).held(journal.say)):
            return Completed(name="Skipped")
        pool = stack.enter_context(executor(workers=settings.workers, scheduler=settings.scheduler))
        found = step(
            "collect", partial(candidate_model.collect, settings, journal, pool, as_of=as_of or time.time())
        )
        lines = [f"no new swaths since {found.report_path(settings)}"]
        if not candidate_model.is_concluded(settings, found):
            journal.say(f"training on {len(found.training)} files, with {len(found.held_out)} held out")
            step("train", partial(candidate_model.train_new, settings, found, journal, pool))
            report = step("validate", partial(candidate_model.judge, settings, found))
            lines = step("report", partial(candidate_model.conclude, settings, found, report))
    for line in lines:
        journal.say(line)
    create_markdown_artifact(f"# Training run{literal([*lines, *journal.faults])}", key="scatwind-training")
    return (Failed if journal.faults else Completed)(message=lines[0])
