"""Local workers that are ready by the time the flow starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from scatwind.archive.settings import FlowSettings
from scatwind.runtime.local_cluster import local_cluster

MOST_BY_DEFAULT = 8


def local_workers(settings: FlowSettings) -> int | None:
    """None if there is a scheduler. By default, one for each core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return None if settings.scheduler else settings.workers or min(cores, MOST_BY_DEFAULT)


@contextmanager
def started_workers(settings: FlowSettings) -> Iterator[FlowSettings]:
    """Start the local workers, if there are to be several, and yield settings that lead to them."""
    count = local_workers(settings) or 1
    if count == 1:
        yield settings
        return
    with local_cluster(count, preload=["scatwind.archive.preload"]) as address:
        yield settings.model_copy(update={"workers": None, "scheduler": address})
