"""What the flows share: running a step as a task, and saying what it did."""

from collections.abc import Callable, Sequence
from typing import Any

from prefect import get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from scatwind.archive.faults import Unfinished, as_text
from scatwind.archive.journal import Journal
from scatwind.flows import launch


def _log(level: int, line: str) -> None:
    get_run_logger().log(level, "%s", line)
    if launch.LOGGER.handlers:  # or else Prefect prints the line, and would do so twice
        launch.log(level, line)


def flow_journal() -> Journal:
    """Its lines go to the Prefect server and to whoever started the flow, and its parts are tasks."""
    journal = Journal(_log)
    journal.task = lambda name, work: step(journal, name, work)
    return journal


def step(journal: Journal, name: str, work: Callable[[], Any], **retrying: Any) -> Any:
    """Run as a task, which shows as failed if a file failed in it. The flow goes on all the same.

    Only work that is `Unfinished` is tried again, and after that it is left for the next run. The task runs
    here. The work spreads itself, so no worker need reach the Prefect server.
    """
    result, unfinished = None, False

    @task(
        name=name.split()[0],
        task_run_name=lambda: name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retry_condition_fn=lambda *_: unfinished,
        **retrying,
    )
    def call() -> State[Any]:
        nonlocal result, unfinished
        before, unfinished = len(journal.met), False
        try:
            result = work()
        except Unfinished:
            unfinished = True
        if not (faults := journal.met[before:]):
            return Completed()
        return Failed(message=faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else ""))

    launch.raise_its_error(call(return_state=True))
    return result


def skipped() -> State[Any]:
    return Completed(name="Skipped", message="Another run is waiting for the tree, and will do the work.")


def concluded(name: str, lines: Sequence[str], *, ok: bool) -> State[Any]:
    """Leave the lines as an artifact, and give the flow's last state. The first line sums up the run."""
    code_block = "".join(f"\n    {as_text(line)}" for line in lines)  # in which markup stays text
    create_markdown_artifact(f"# {name.title()} run\n{code_block}\n", key=f"scatwind-{name}")
    return (Completed if ok else Failed)(message=lines[0])
