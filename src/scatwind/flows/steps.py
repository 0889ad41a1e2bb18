"""What the flows share: running a step as a task, and saying what it did."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from scatwind.archive.faults import as_text

Result = TypeVar("Result")


def step(name: str, work: Callable[[], Result], **options: Any) -> Result:
    """Run as a task, here. The work spreads itself over Dask, so no worker need reach the Prefect server."""

    @task(name=name, cache_policy=NO_CACHE, persist_result=False, **options)
    def call() -> Result:
        return work()

    return call()


def log(level: int, line: str) -> None:
    """Log to the Prefect server, and to whoever started the flow."""
    get_run_logger().log(level, "%s", line)
    logging.getLogger("scatwind.flows").log(level, "%s", line)


def literal(lines: Iterable[str]) -> str:
    """A Markdown code block, in which markup stays text."""
    return "\n" + "".join(f"\n    {as_text(line)}" for line in lines) + "\n"
