"""The stage that makes the Level 2 that is due, and withdraws that of copies which give way."""

import uuid
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

from scatwind.archive import products
from scatwind.archive.faults import Fault, guarded
from scatwind.archive.intake import mark_around
from scatwind.archive.inventory import Inventory
from scatwind.archive.journal import title
from scatwind.archive.pinning import Pinned
from scatwind.archive.planning import GiveWay, Keep, Make
from scatwind.archive.winds import Made, Order, make_winds
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.runtime.consecutive import map_consecutive


class Retriever:
    """Days are counted from 1970."""

    def __init__(self, inventory: Inventory, pinned: Pinned) -> None:
        self.inventory, self.pinned, self._planner = inventory, pinned, inventory.planner(pinned)
        self.settings, self.tree, self.ledger = inventory.settings, inventory.tree, inventory.ledger
        self.journal, self._pool, self._contents = inventory.journal, inventory.pool, inventory.contents
        self._waiting: set[str] = set()  # copies that give way to products which are still to be made
        self._token = uuid.uuid4().hex

    def due_days(self, count: int) -> list[int]:
        """The newest days that have work which can be done now."""
        waiting = self.journal.pending.keys() | self._waiting
        days = (entry.stop // SECONDS_PER_DAY for entry in self.ledger.due() if entry.digest not in waiting)
        return [day for day, _ in islice(groupby(days), count)]

    def retrieve(self, days: list[int]) -> None:
        """A new product can let an older copy give way, so the days are planned until nothing is left."""
        tried: set[str] = set()
        while orders := [o for day in days for o in self._orders(day) if o.need.entry.digest not in tried]:
            tried |= {order.need.entry.digest for order in orders}
            self.ledger.commit()
            self.journal.take_all(
                map_consecutive(self._pool, partial(guarded, make_winds), orders),
                orders,
                self._publish_winds,
                lambda order: title(
                    "retrieve", products.day_of(order.need.entry.stop), order.granule.platform
                ),
            )
        self.ledger.commit()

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
                self._give_way(need)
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
            **{kind: used.paths for kind, used in (need.sources.fields if need.sources else {}).items()},
        )
        recipe = recipe if need.sources else replace(recipe, dealias=None)
        return Order(need, recipe, self.pinned.processing, self.tree.staged())

    def _give_way(self, need: GiveWay) -> None:
        entry, winner = need.entry, need.winners[0]
        if not need.ready:
            self._waiting.add(entry.digest)
            return
        with self.journal.publishing(entry.digest):
            products.withdraw(self.ledger, self._contents, entry)
            if entry.product or self.inventory.arrived & {entry.digest, winner.digest}:
                loser, better = need.describe(self.inventory.inputs)
                self.journal.say(f"{loser}: gives way to {better}, a better copy that has all its rows")

    def _publish_winds(self, order: Order, outcome: Made | Fault) -> None:
        need = order.need
        entry = self.ledger.entry(need.entry.digest) or need.entry
        if isinstance(outcome, Fault):
            self.journal.fault(outcome, entry.digest)
            if not outcome.passing:
                self.ledger.put(replace(entry, fault=outcome.message))
                mark_around(self.ledger, entry, self.pinned.reach_s)  # an older copy may have to serve
                self._waiting.clear()
            return
        if outcome.fault:
            self.journal.fault(Fault(outcome.fault))
        made = replace(entry, due=False)
        if need.sources:
            made = replace(
                made,
                made=need.sources.to_json(),
                redo=entry.redo and entry.digest not in self._planner.present,
            )
        with self.journal.publishing(entry.digest):
            name = products.publish(
                self.ledger, self._contents, made, order.granule, order.staged, outcome.description
            )
            self._waiting.clear()
            self.journal.products += 1
            self.journal.say(f"{self.tree.root / name} ({need.reason})")
            for line in outcome.description.fields["notices"].splitlines():
                self.journal.notice(f"{self.tree.root / name}: {line}")
