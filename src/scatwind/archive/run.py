"""One run of the batch, in stages. Each may be repeated, or cut short at any moment, and loses nothing."""

import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby, islice
from typing import Any

import numpy as np

from scatwind.archive import reports
from scatwind.archive.faults import Fault, as_text, guarded, received
from scatwind.archive.grids import GridOrder, make_grid, publish_grid
from scatwind.archive.intake import mark_around
from scatwind.archive.inventory import Inventory
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import GridRecord, open_ledger
from scatwind.archive.pinning import Pinned
from scatwind.archive.planning import GiveWay, Keep, Make, Planner
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.archive.winds import Order, make_winds, publish_winds, withdraw
from scatwind.archive.workers import batch_workers
from scatwind.errors import OutputError
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.runtime.consecutive import map_consecutive

#: The newest day goes out alone. Later rounds double up to this, so that many workers stay busy.
MOST_DAYS_A_ROUND = 16


class Run:
    """Call `take_in`; then `retrieve`, `grid` and `refresh_pages` for each of `rounds`; then `finish`.

    A stage raises `Unfinished` if some of its work met a fault that may pass. It can then be called again.
    """

    def __init__(self, inventory: Inventory, *, reprocess: bool) -> None:
        self.inventory, self._reprocess = inventory, reprocess
        self.settings, self.tree, self.ledger = inventory.settings, inventory.tree, inventory.ledger
        self.journal, self._pool = inventory.journal, inventory.pool
        self._giving_way: dict[str, GiveWay] = {}
        self._token = uuid.uuid4().hex

    @cached_property
    def pinned(self) -> Pinned:
        return self.inventory.pinned(reprocess=self._reprocess)

    @cached_property
    def _planner(self) -> Planner:
        return self.inventory.planner(self.pinned)

    def take_in(self) -> None:
        self.inventory.take_in(self.pinned)
        self.journal.end_attempt()

    def rounds(self) -> Iterator[list[int]]:
        """Days with work to do, the newest first. The last round is empty, for grids that are left."""
        count = 1
        while days := self._due_days(count):
            yield days
            count = min(2 * count, MOST_DAYS_A_ROUND)
        if any(grid.due and grid[:3] not in self.journal.pending for grid in self.ledger.grids()):
            yield []

    def _due_days(self, count: int) -> list[int]:
        waiting = self.journal.pending.keys() | self._giving_way.keys()
        days = (entry.stop // SECONDS_PER_DAY for entry in self.ledger.due() if entry.digest not in waiting)
        return [day for day, _ in islice(groupby(days), count)]

    def retrieve(self, days: list[int]) -> None:
        orders = [order for day in days for order in self._orders(day)]
        self.ledger.commit()
        for order, result in map_consecutive(self._pool, partial(guarded, make_winds), orders):
            entry, outcome = order.need.entry, received(result)
            if not isinstance(outcome, Fault):
                if outcome.fault:
                    self.journal.fault(Fault(outcome.fault))
                with self._publishing(entry.digest):
                    name = publish_winds(self.ledger, self.tree, order, outcome)
                    self.journal.products += 1
                    self.journal.say(f"{self.tree.root / name} ({order.need.reason})")
                continue
            self.journal.fault(outcome, entry.digest)
            if not outcome.passing:
                self.ledger.put(replace(entry, fault=outcome.message))
                mark_around(self.ledger, entry, self.pinned.reach_s)  # an older copy may have to serve
        self._withdraw_beaten()
        self.ledger.commit()
        self.journal.end_attempt()

    def _orders(self, day: int) -> list[Order]:
        orders = []
        for need in self._planner.plan(day):
            if isinstance(need, Fault):
                self.journal.fault(need)
            elif isinstance(need, Keep):
                self.ledger.put(replace(need.entry, due=False))
                if need.entry.digest not in self._planner.present:  # to be checked again if it comes back
                    self.ledger.forget_files(need.entry.digest)
            elif isinstance(need, GiveWay):
                self._giving_way[need.entry.digest] = need
            else:
                orders.append(self._order(need))
        # Each series stays together, so that a worker can reuse a granule's neighbours.
        newest = {order.granule.series: order.granule.stop for order in reversed(orders)}
        return sorted(orders, key=lambda order: (-newest[order.granule.series], order.granule.series))

    def _order(self, need: Make) -> Order:
        recipe = self.pinned.recipe(
            need.entry.instrument,
            need.entry.platform,
            folder=self.tree.models(self.pinned.generation),
            device=self.settings.device,
            token=self._token,
            **need.fields,
        )
        return Order(need, recipe, self.tree.staged())

    def _withdraw_beaten(self) -> None:
        """An older copy's product stays until the newer one's is in place."""
        for digest, (entry, winners) in list(self._giving_way.items()):
            now = [found for winner in winners if (found := self.ledger.entry(winner.digest))]
            if any(winner.made or not (winner.due or winner.fault) for winner in now):
                with self._publishing(digest):
                    withdraw(self.ledger, self.tree, entry)
                    if entry.product or entry.digest in self.inventory.arrived:
                        loser, winner = (self.inventory.inputs.path(e.name) for e in (entry, winners[0]))
                        self.journal.say(f"{loser}: gives way to {winner}, a better copy of the pass")
            elif not all(winner.fault for winner in now):
                continue
            del self._giving_way[digest]

    @contextmanager
    def _publishing(self, key: object) -> Iterator[None]:
        try:
            yield
            self.journal.settle(key)
        except OutputError as error:
            self.journal.fault(Fault(as_text(error), passing=True), key)

    def grid(self, days: list[int]) -> None:
        """Rebuild the due grids from the oldest of `days` on. With no days, all of them."""
        since = str(np.datetime64(min(days), "D")) if days else ""
        orders = [order for grid in self.ledger.grids(since=since) if (order := self._grid_order(grid))]
        self.ledger.commit()
        for order, result in self._pool.map(partial(guarded, make_grid), orders):
            if isinstance(outcome := received(result), Fault):
                self.journal.fault(outcome._replace(passing=True), order.grid[:3])
                continue
            with self._publishing(order.grid[:3]):
                publish_grid(self.ledger, self.tree, order.grid, outcome)
                for name in list(outcome)[:1]:
                    self.journal.grids += 1
                    self.journal.say(str(self.tree.root / name))
        self.journal.end_attempt()

    def _grid_order(self, grid: GridRecord) -> GridOrder | None:
        if not grid.due:
            return None
        feeders = list(
            dict.fromkeys(self.tree.root / str(e.product) for e in self.ledger.feeders(grid) if e.made)
        )
        order = GridOrder(grid, feeders, self.pinned.grid, self.tree.staged())
        missing = [path for path in feeders if not path.exists()]
        if order.settings.enabled and not (missing and grid.files):
            return order._replace(feeders=[path for path in feeders if path not in missing])
        if order.settings.enabled:
            self.journal.fault(Fault(as_text(f"{missing[0]}: is gone, so {order} was left as it is")))
        self.ledger.put(grid._replace(due=False))
        return None

    def refresh_pages(self) -> None:
        with self._publishing("pages"):
            reports.write_pages(self.inventory)
        self.journal.end_attempt()

    def finish(self) -> dict[str, Any]:
        """Write the index and the status file, and return the status."""
        with self._publishing("pages"):
            reports.write_pages(self.inventory)
        return reports.write_status(self.inventory)


@contextmanager
def open_run(
    settings: FlowSettings, journal: Journal, *, reprocess: bool = False, as_of: float | None = None
) -> Iterator[Run | None]:
    """Take the tree, waiting for a run that has it. Yield None if another run is waiting for it already.

    Files modified less than `settle_seconds` before `as_of`, which is now by default, are left for later.
    """
    tree, began = Tree(settings.out.absolute()), time.time()
    with ExitStack() as stack:
        if not stack.enter_context(tree.held(journal.say)):
            yield None
            return
        as_of = (as_of or began) + time.time() - began
        ledger = stack.enter_context(open_ledger(tree.ledger))
        pool = stack.enter_context(batch_workers(settings))
        if not pool.threads():
            journal.warn(f"the Dask cluster at {settings.scheduler} has no worker; any work waits for one")
        inventory = Inventory(settings, ledger, journal, pool, as_of=as_of)
        try:
            yield Run(inventory, reprocess=reprocess)
        except Exception as error:
            journal.failed.append(as_text(error))
            with suppress(Exception):  # the first fault is the one to report
                ledger.rollback()
                reports.write_status(inventory)
            raise
