"""One run of the batch, in stages. Each may be repeated, or cut short at any moment, and loses nothing."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from itertools import groupby, islice
from typing import Any, TypeVar

from scatwind.archive import products, pruning, reports
from scatwind.archive.faults import Fault, as_text, guarded, received
from scatwind.archive.grids import GridOrder, make_grid, plan_grids, publish_grid
from scatwind.archive.intake import mark_around
from scatwind.archive.inventory import Inventory
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import open_ledger
from scatwind.archive.outputs.kinds import switched_on
from scatwind.archive.outputs.target import Holdings, Kind
from scatwind.archive.outputs.upkeep import (
    OutputOrder,
    make_output,
    plan_outputs,
    publish_output,
    remove_unwanted,
)
from scatwind.archive.pinning import Pinned, Reprocessing, stored_pinned
from scatwind.archive.planning import GiveWay, Keep, Make, Planner
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.archive.winds import Made, Order, make_winds
from scatwind.archive.workers import batch_workers
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.errors import OutputError
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.runtime.consecutive import map_consecutive
from scatwind.runtime.parts import in_parts

#: The newest day goes out alone. Later rounds double up to this, so that many workers stay busy.
MOST_DAYS_A_ROUND = 16

Work = TypeVar("Work")
Stage = tuple[str, Callable[[], None]]


def _date(day: int) -> str:
    return products.day_of(day * SECONDS_PER_DAY)


def _title(verb: str, day: str, platform: str) -> str:
    return as_text(f"{verb} {day} {PLATFORM_LABELS.get(platform, platform)}")


class Run:
    """Call `take_in`, then each of `stages`, then `finish`.

    A stage raises `Unfinished` if some of its work met a fault that may pass. It can then be called again.
    """

    def __init__(self, inventory: Inventory, reprocessing: Reprocessing | None) -> None:
        self.inventory, self._reprocessing = inventory, reprocessing
        self.settings, self.tree, self.ledger = inventory.settings, inventory.tree, inventory.ledger
        self.journal, self._pool, self._contents = inventory.journal, inventory.pool, inventory.contents
        self._waiting: set[str] = set()  # copies that give way to products which are still to be made
        self._token = uuid.uuid4().hex

    @cached_property
    def pinned(self) -> Pinned:
        return self.inventory.pinned(reprocess=bool(self._reprocessing))

    @cached_property
    def _planner(self) -> Planner:
        return self.inventory.planner(self.pinned)

    def is_idle(self) -> bool:
        """Whether there is nothing to read, make or prune. No worker is used, and nothing is stored."""
        pinned, ledger = stored_pinned(self.tree, self.ledger), self.ledger
        if self._reprocessing or not pinned or self.inventory.has_news:
            return False
        self.inventory.find_missing(pinned)
        is_due = next(ledger.due(), None) or ledger.changed_days() or any(grid.due for grid in ledger.grids())
        return not (is_due or any(pruning.find_old(ledger, self.settings.prune)))

    def take_in(self) -> None:
        self.inventory.take_in(self.pinned, self._reprocessing)
        self.journal.end_attempt()

    def stages(self) -> Iterator[Stage]:
        """Each with its name. The newest days go first. What comes next depends on what was done."""
        for days in self.rounds():
            span = (
                " to ".join(dict.fromkeys(map(_date, sorted(days)[:: max(len(days) - 1, 1)])))
                or "what is left"
            )
            if days:
                yield f"retrieve {span}", partial(self.retrieve, days)
            yield f"grid {span}", partial(self.grid, days)
            if switched_on(self.settings.outputs):
                yield f"further outputs of {span}", partial(self.further_outputs, days)
            else:
                self.further_outputs(days)
            yield "refresh the index", self.refresh_pages
        if any(pruning.find_old(self.ledger, self.settings.prune)):
            yield "prune", self.prune

    def rounds(self) -> Iterator[list[int]]:
        """Days with work to do, the newest first. The last round is empty, for what is left on any day."""
        count = 1
        while days := self._due_days(count):
            yield days
            count = min(2 * count, MOST_DAYS_A_ROUND)
        pending = self.journal.pending
        if any(day not in pending for day in self.ledger.changed_days()) or any(
            grid.due and grid.key not in pending for grid in self.ledger.grids()
        ):
            yield []

    def _due_days(self, count: int) -> list[int]:
        waiting = self.journal.pending.keys() | self._waiting
        days = (entry.stop // SECONDS_PER_DAY for entry in self.ledger.due() if entry.digest not in waiting)
        return [day for day, _ in islice(groupby(days), count)]

    def _publish_all(
        self,
        outcomes: Iterator[tuple[Work, Any]],
        orders: Sequence[Work],
        publish: Callable[[Work, Any], None],
        title: Callable[[Work], str],
    ) -> None:
        """Take the workers' outcomes in tasks of one title each."""

        def take(part: Iterable[tuple[Work, Any]]) -> None:
            for order, result in part:
                publish(order, received(result))

        for name, part in in_parts(outcomes, orders, key=title):
            self.journal.task(name, partial(take, part))

    @contextmanager
    def _publishing(self, key: object) -> Iterator[None]:
        try:
            yield
            self.journal.settle(key)
        except OutputError as error:
            self.journal.fault(Fault(as_text(error), passing=True), key)

    def retrieve(self, days: list[int]) -> None:
        """A new product can let an older copy give way, so the days are planned until nothing is left."""
        tried: set[str] = set()
        while orders := [o for day in days for o in self._orders(day) if o.need.entry.digest not in tried]:
            tried |= {order.need.entry.digest for order in orders}
            self.ledger.commit()
            self._publish_all(
                map_consecutive(self._pool, partial(guarded, make_winds), orders),
                orders,
                self._publish_winds,
                lambda order: _title(
                    "retrieve", products.day_of(order.need.entry.stop), order.granule.platform
                ),
            )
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
        with self._publishing(entry.digest):
            products.withdraw(self.ledger, self._contents, entry)
            if entry.product or self.inventory.arrived & {entry.digest, winner.digest}:
                loser, better = (self.inventory.inputs.path(copy.name) for copy in (entry, winner))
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
        with self._publishing(entry.digest):
            name = products.publish(
                self.ledger, self._contents, made, order.granule, order.staged, outcome.description
            )
            self._waiting.clear()
            self.journal.products += 1
            self.journal.say(f"{self.tree.root / name} ({need.reason})")
            for line in outcome.description.fields["notices"].splitlines():
                self.journal.notice(f"{self.tree.root / name}: {line}")

    def grid(self, days: list[int]) -> None:
        """Rebuild the due grids from the oldest of `days` on. With no days, all of them."""
        orders = []
        for need in plan_grids(
            self.ledger, self._contents, self.pinned.grid, _date(min(days)) if days else ""
        ):
            if isinstance(need, Fault):
                self.journal.fault(need)
            else:
                orders.append(need)
        self.ledger.commit()
        outcomes = self._pool.map(partial(guarded, make_grid), orders)
        self._publish_all(outcomes, orders, self._publish_grid, lambda order: _title("grid", *order.grid[:2]))
        self.journal.end_attempt()

    def _publish_grid(self, order: GridOrder, outcome: Any) -> None:
        if isinstance(outcome, Fault):
            self.journal.fault(outcome._replace(passing=True), order.grid.key)
            return
        with self._publishing(order.grid.key):
            publish_grid(self.ledger, self._contents, order.grid, outcome)
            if outcome:
                self.journal.grids += 1
                self.journal.say(str(self.tree.root / order.name))

    def further_outputs(self, days: list[int]) -> None:
        """Bring the outputs of the days that changed up to date, from the oldest of `days` on, or of all."""
        changed = self.ledger.changed_days(since=_date(min(days)) if days else "")
        kinds, unfinished = switched_on(self.settings.outputs), set[str]()
        inputs = (
            {digest: self.inventory.inputs.path(name) for digest, name in self._planner.present.items()}
            if kinds
            else {}
        )
        holdings = Holdings(
            self.ledger, self._contents, inputs, self.pinned.grid, self.settings.outputs, self.journal.warn
        )
        for kind in kinds:
            unfinished |= self._keep_up(holdings, kind, changed)
        for day in changed:
            if not unfinished & {day, day[:7]}:
                self.ledger.mark_unchanged(day)
        self.ledger.commit()
        self.journal.end_attempt()

    def _keep_up(self, holdings: Holdings, kind: Kind, days: list[str]) -> set[str]:
        """Give the days or months in which some of the kind's work met a fault that may pass."""
        periods = dict.fromkeys(day[:7] if kind.monthly else day for day in days)
        targets = {period: list(kind.targets(holdings, period)) for period in periods}
        orders = [
            order for period in periods for order in plan_outputs(holdings, kind, period, targets[period])
        ]
        self._publish_all(
            self._pool.map(partial(guarded, make_output), orders),
            orders,
            partial(self._publish_output, holdings),
            lambda order: f"{kind.name} {order.record.period}",
        )
        unfinished = {order.record.period for order in orders if order.target.name in self.journal.pending}
        for period in periods.keys() - unfinished:
            with self._publishing((kind.name, period)):
                remove_unwanted(holdings, kind, period, targets[period])
        return unfinished | {period for period in periods if (kind.name, period) in self.journal.pending}

    def _publish_output(self, holdings: Holdings, order: OutputOrder, outcome: Any) -> None:
        if isinstance(outcome, Fault):
            self.journal.fault(outcome, order.target.name)
            if not outcome.passing:
                self.ledger.put(order.record._replace(fault=outcome.message))
            return
        with self._publishing(order.target.name):
            publish_output(holdings, order.record, outcome)
            if outcome:
                self.journal.say(str(self.tree.root / order.target.name))

    def prune(self) -> None:
        old = pruning.find_old(self.ledger, self.settings.prune)
        with self._publishing("prune"):
            pruning.prune(self.ledger, self._contents, old)
            self.journal.say(f"Pruned by age: {len(old.products)} Level 2 files and {len(old.grids)} grids")
        self.journal.end_attempt()

    def refresh_pages(self) -> None:
        with self._publishing("pages"):
            reports.write_pages(self.inventory)
        self.journal.end_attempt()

    def _report_damage(self) -> None:
        damaged = self._contents.damaged()
        for name in sorted(self.inventory.newly_damaged):
            if name in damaged:
                self.journal.fault(
                    Fault(f"{damaged[name]}; it cannot be made again, so restore or delete it")
                )
            else:
                self.journal.warn(f"{self.tree.root / name}: was damaged, and has been replaced")

    def _report_processing(self) -> None:
        """Say so once when the processing changes, and again for as long as reprocessing would help."""
        now, present = self.pinned.processing, self.inventory.present()
        earlier = [digest for digest, _, processing in self.ledger.products() if processing != now]
        is_news = self.ledger.note("processing") != now and not self._reprocessing
        if earlier and (is_news or any(digest in present for digest in earlier)):
            self.journal.warn(
                f"{self.tree.root}: its processing has changed, to {now}; {len(earlier)} Level 2 files keep "
                "an earlier one, in grids of their own, until you --reprocess"
            )
        self.ledger.set_note("processing", now)
        self.ledger.commit()

    def finish(self) -> dict[str, Any]:
        """Write the index and the status file, and return the status."""
        self._report_damage()
        self._report_processing()
        with self._publishing("pages"):
            reports.write_pages(self.inventory)
        return reports.write_status(self.inventory)


@contextmanager
def open_run(
    settings: FlowSettings,
    journal: Journal,
    *,
    reprocess: bool = False,
    first_day: date | None = None,
    last_day: date | None = None,
    as_of: float | None = None,
) -> Iterator[Run | None]:
    """Take the tree, waiting for a run that has it. Yield None if another run is waiting for it already.

    With `reprocess` the run always waits, and makes the products from `first_day` to `last_day` again.
    Files modified less than `settle_seconds` before `as_of`, which is now by default, are left for later.
    """
    tree, began = Tree(settings.out.absolute()), time.time()
    reprocessing = Reprocessing.asked(reprocess, first_day, last_day)
    with ExitStack() as stack:
        if not stack.enter_context(tree.held(journal.say, must_run=reprocess)):
            yield None
            return
        as_of = (as_of or began) + time.time() - began
        ledger = stack.enter_context(open_ledger(tree.ledger))
        pool = stack.enter_context(batch_workers(settings))
        if not pool.threads():
            journal.warn(f"the Dask cluster at {settings.scheduler} has no worker; any work waits for one")
        inventory = Inventory(settings, ledger, journal, pool, as_of=as_of)
        try:
            yield Run(inventory, reprocessing)
        except Exception as error:
            journal.failed.append(as_text(error))
            with suppress(Exception):  # the first fault is the one to report
                ledger.rollback()
                reports.write_status(inventory)
            raise
