"""The one way to spread work: in this process, over local worker processes, or over a Dask cluster."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from scatwind.errors import ScatwindError, UsageError

CONNECT_TIMEOUT_S = 10
ITEMS_PER_THREAD = 2  # one running and one waiting, so that no worker idles
WAKE_S = 0.2  # Ctrl-C that lands on another thread is seen only when this one wakes


def _attempt[Item, Result](function: Callable[[Item], Result], item: Item) -> Result | ScatwindError:
    try:
        return function(item)
    except ScatwindError as error:
        return error.with_traceback(None)  # a traceback would keep the item's arrays alive


class Executor:
    """Runs the work in this process."""

    def threads(self) -> int:
        """How many items can run at once. A cluster may grow, or have no worker yet."""
        return 1

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | ScatwindError]]:
        """Yield each item with its result, as they complete.

        A `ScatwindError` takes the place of the result, so that the other items finish; any other error is
        raised. Workers' warnings and log lines are issued again here. Only a few items are in flight at a
        time. For workers, the function and items must pickle, and paths must be absolute.
        """
        return ((item, _attempt(function, item)) for item in items)


class _Said(logging.Handler):
    """What a worker has to pass on besides its result."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str, int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.name, record.levelno, record.getMessage()))


def _attempt_on_worker[Item, Result](
    function: Callable[[Item], Result], item: Item
) -> tuple[Result | ScatwindError, list[Warning | str], list[tuple[str, int, str]]]:
    logger = logging.getLogger("scatwind")
    logger.setLevel(logging.INFO)
    logger.addHandler(said := _Said())
    try:
        with warnings.catch_warnings(record=True) as caught:
            return _attempt(function, item), [warning.message for warning in caught], said.lines
    finally:
        logger.removeHandler(said)


@dataclass(frozen=True)
class Workers(Executor):
    """Runs the work in other processes. A call whose worker is lost for good raises `died`."""

    submit: Callable[[Callable[[], Any]], Future[Any]]
    count: Callable[[], int]
    died: type[Exception]

    def threads(self) -> int:
        return self.count()

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | ScatwindError]]:
        running: dict[Future[Any], Item] = {}
        waiting = iter(items)

        def top_up() -> None:
            for item in islice(waiting, max(0, ITEMS_PER_THREAD * max(1, self.threads()) - len(running))):
                running[self.submit(partial(_attempt_on_worker, function, item))] = item

        top_up()
        while running:
            for future in wait(running, WAKE_S, FIRST_COMPLETED).done:
                item = running.pop(future)
                top_up()
                yield item, self._received(future, item)

    def _received(self, future: Future[Any], item: object) -> Any:
        try:
            result, raised, lines = future.result()
        except self.died:
            return ScatwindError(f"{item}: its worker died; it may have run out of memory")
        for name, level, line in lines:
            logging.getLogger(name).log(level, "%s", line)
        for warning in raised:
            warnings.warn(warning, stacklevel=3)
        return result


@contextmanager
def _cluster(scheduler: str) -> Iterator[Workers]:
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"no Dask scheduler answers at {scheduler} ({error}); give an address like tcp://HOST:8786"
        ) from error
    with client:
        yield Workers(
            client.get_executor(pure=False).submit, lambda: sum(client.nthreads().values()), KilledWorker
        )


@contextmanager
def executor(
    *, workers: int | None = None, scheduler: str | None = None, preload: Sequence[str] = ()
) -> Iterator[Executor]:
    """Use up to `workers` local processes, or join the Dask cluster at `scheduler`, which is left running.

    With neither, or with one worker, the work is done in this process. Local workers start when there is
    work for them, and `preload` names modules to import once for all of them.
    """
    if workers is not None and scheduler is not None:
        raise UsageError("give a number of workers or a scheduler, not both")
    if workers is not None and workers < 1:
        raise UsageError(f"the number of workers must be 1 or more, not {workers}")
    if scheduler is not None:
        with _cluster(scheduler) as cluster:
            yield cluster
    elif workers is None or workers == 1:
        yield Executor()
    else:
        from scatwind.runtime.processes import Processes, WorkerDied

        with Processes(workers, preload=preload) as processes:
            yield Workers(processes.submit, lambda: workers, WorkerDied)
