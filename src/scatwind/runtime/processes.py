"""Local worker processes. Each takes its work from a pipe of its own, so no port is open to anyone else."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from multiprocessing.connection import Connection
from typing import Any, Self

import cloudpickle

from scatwind.runtime.environment import environment
from scatwind.runtime.interrupts import handled

LIVES = 2  # the system may kill a worker for the memory that another took
TIDYING_S = 5.0

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
#: Or else glibc hands each large array back to the system, and the next one pays for its pages again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


class WorkerDied(Exception):
    """The call ended every worker that tried it."""


def _end_with_parent() -> None:
    """Even a run that is killed leaves no worker behind."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so a half-written file is removed
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        call = pipe.recv_bytes()
        try:
            reply = cloudpickle.dumps((pickle.loads(call)(), None))
        except Exception as error:
            error.add_note(f"On a worker:\n{traceback.format_exc()}")
            reply = cloudpickle.dumps((None, error))
        pipe.send_bytes(reply)


def prepare(preload: Sequence[str]) -> Any:
    """On Linux, start one process that imports these modules. Workers will start as its copies."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver

    multiprocessing.set_forkserver_preload([__name__, *preload])
    inherited = _ONE_THREAD | {name: os.environ.get(name, value) for name, value in _KEEP_MEMORY.items()}
    with handled(signal.SIGINT, signal.SIG_IGN), environment(inherited):  # the workers inherit both
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


class Processes:
    """Up to `count` single-threaded workers, each started when there is first work for it."""

    def __init__(self, count: int, *, preload: Sequence[str] = ()) -> None:
        self._preload = list(preload)
        self._minders = ThreadPoolExecutor(count)  # each thread feeds one process
        self._minded = threading.local()
        self._started: list[Any] = []
        self._starting, self._closed = threading.Lock(), False

    @cached_property
    def _context(self) -> Any:
        return prepare(self._preload)

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        return self._minders.submit(self._run, self._context, cloudpickle.dumps(call))

    def _start(self, context: Any) -> Connection:
        with self._starting, environment(_ONE_THREAD if sys.platform != "linux" else {}):
            if self._closed:
                raise WorkerDied
            ours, theirs = context.Pipe()
            with theirs:
                (process := context.Process(target=_work, args=[theirs], daemon=True)).start()
            self._started.append((process, ours))
        return ours

    def _run(self, context: Any, call: bytes) -> Any:
        for _ in range(LIVES):
            pipe = self._minded.pipe = getattr(self._minded, "pipe", None) or self._start(context)
            try:
                pipe.send_bytes(call)
                reply = pipe.recv_bytes()
            except EOFError, OSError:
                self._minded.pipe = None
                continue
            result, error = pickle.loads(reply)
            if error is not None:
                raise error
            return result
        raise WorkerDied

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._starting:
            self._closed = True
        self._minders.shutdown(wait=False, cancel_futures=True)
        for process, _pipe in self._started:
            process.terminate()
        for process, _pipe in self._started:
            process.join(TIDYING_S)
            process.kill()
        self._minders.shutdown()
        for _process, pipe in self._started:
            pipe.close()
