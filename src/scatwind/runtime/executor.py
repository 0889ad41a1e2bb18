"""The one way to spread work: in this process, over local worker processes, or over a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from scatwind.errors import ScatwindError, UsageError
from scatwind.runtime.local_cluster import local_cluster

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 10
ITEMS_PER_THREAD = 2  # one running and one waiting, so that no worker idles


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | ScatwindError:
    try:
        return function(item)
    except ScatwindError as error:
        return error.with_traceback(None)  # a traceback would keep the item's arrays alive


def _attempt_on_worker(
    function: Callable[[Item], Result], item: Item
) -> tuple[Result | ScatwindError, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as caught:
        return _attempt(function, item), [warning.message for warning in caught]


@dataclass(frozen=True)
class Executor:
    """Runs on the Dask `client`, or in this process if there is none."""

    client: "Client | None" = None

    def threads(self) -> int:
        """How many items can run at once. A cluster may grow, or have no worker yet."""
        return 1 if self.client is None else sum(self.client.nthreads().values())

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | ScatwindError]]:
        """Yield each item with its result, as they complete.

        A `ScatwindError` takes the place of the result, so that the other items finish; any other error is
        raised. Workers' warnings are issued again here. Only a few items are in flight at a time. For
        workers, the function and items must pickle, and paths must be absolute.
        """
        if self.client is None:
            return ((item, _attempt(function, item)) for item in items)
        return _map_on_cluster(self.client, function, iter(items))


def _map_on_cluster(
    client: "Client", function: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[tuple[Item, Result | ScatwindError]]:
    from distributed import Future, KilledWorker, as_completed

    running: dict[Future, Item] = {}
    finished = as_completed(loop=client.loop)

    def top_up() -> None:
        threads = max(1, Executor(client).threads())
        for item in islice(items, max(0, ITEMS_PER_THREAD * threads - len(running))):
            # Bound in a closure, or Dask would search the item for keys and collections of its own.
            future = client.submit(lambda item=item: _attempt_on_worker(function, item), pure=False)
            running[future] = item
            finished.add(future)

    top_up()
    for future in finished:
        item = running.pop(future)
        try:
            result, raised = future.result()
        except KilledWorker:
            result, raised = ScatwindError(f"{item}: its worker died; it may have run out of memory"), []
        future.release()
        top_up()
        for warning in raised:
            warnings.warn(warning, stacklevel=2)
        yield item, result


def _connect(scheduler: str) -> "Client":
    from distributed import Client

    try:
        return Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"no Dask scheduler answers at {scheduler} ({error}); give an address like tcp://HOST:8786"
        ) from error


@contextmanager
def executor(*, workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """Start `workers` local processes, or join the cluster at `scheduler`, which is left running.

    With neither, or with one worker, the work is done in this process and Dask is not imported.
    """
    if workers is not None and scheduler is not None:
        raise UsageError("give a number of workers or a scheduler, not both")
    if workers is not None and workers < 1:
        raise UsageError(f"the number of workers must be 1 or more, not {workers}")
    with ExitStack() as stack:
        if workers is not None and workers > 1:
            scheduler = stack.enter_context(local_cluster(workers))
        yield Executor(None if scheduler is None else stack.enter_context(_connect(scheduler)))
