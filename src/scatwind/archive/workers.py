"""The workers of a batch."""

import os
from contextlib import AbstractContextManager

from scatwind.archive.settings import FlowSettings
from scatwind.runtime.executor import Executor, executor
from scatwind.runtime.processes import prepare

MOST_BY_DEFAULT = 8
PRELOAD = ["scatwind.archive.preload"]


def local_workers(settings: FlowSettings) -> int | None:
    """None if there is a scheduler. By default, one for each core that this process may use."""
    cores = os.process_cpu_count() or 1
    return None if settings.scheduler else settings.workers or min(cores, MOST_BY_DEFAULT)


def batch_workers(settings: FlowSettings) -> AbstractContextManager[Executor]:
    """Local ones start only if there is work, so a run that finds nothing new does not pay for them."""
    workers = local_workers(settings)
    return executor(workers=workers, scheduler=settings.scheduler, preload=PRELOAD)


def prepare_workers(settings: FlowSettings) -> None:
    """Have the libraries of local workers imported in the background, when work is sure to come."""
    if (local_workers(settings) or 1) > 1:
        prepare(PRELOAD)
