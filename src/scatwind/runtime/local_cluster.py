"""A Dask cluster of local processes, which starts and stops quietly even on Ctrl-C."""

import logging
import multiprocessing
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from scatwind.runtime.environment import environment
from scatwind.runtime.interrupts import handled, interrupt_put_off

LOOPBACK = "127.0.0.1"

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-ttl": None,  # a long call into C holds up the heartbeat
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,  # Dask's value slows NumPy
}


def _start_method(preload: Sequence[str]) -> str:
    """On Linux one process imports the libraries, and the workers start as its copies."""
    if sys.platform != "linux":
        return "spawn"
    from multiprocessing import forkserver

    multiprocessing.set_forkserver_preload(["distributed", *preload])
    with handled(signal.SIGINT, signal.SIG_IGN), environment(_ONE_THREAD):  # the workers inherit both
        forkserver.ensure_running()
    return "forkserver"


@contextmanager
def local_cluster(workers: int, *, preload: Sequence[str] = ()) -> Iterator[str]:
    """Yield the address of single-threaded workers, which listen on loopback alone and serve no pages.

    `preload` names modules to import once for all of them.
    """
    settings = _SETTINGS | {"distributed.worker.multiprocessing-method": _start_method(preload)}
    with ExitStack() as stack:
        with interrupt_put_off():  # a worker that is abandoned as it starts prints a traceback
            import dask
            from distributed import LocalCluster

            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="scatwind-"))
            stack.enter_context(dask.config.set(settings | {"temporary-directory": scratch}))
            cluster = stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    processes=True,
                    host=LOOPBACK,
                    dashboard_address=f"{LOOPBACK}:0",  # with None, Dask still takes port 8787
                    scheduler_kwargs={"dashboard": False},
                    memory_limit=0,  # no result stays on a worker, so there is nothing to spill
                    silence_logs=logging.CRITICAL,
                )
            )
        yield cluster.scheduler_address
