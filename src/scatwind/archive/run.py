"""One run of the batch, in stages. Each may be repeated, or cut short at any moment, and loses nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import cached_property, partial
from typing import Any

from scatwind.archive import products, pruning, reports
from scatwind.archive.faults import Fault, as_text
from scatwind.archive.grids import update_grids
from scatwind.archive.inventory import Inventory
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import open_ledger
from scatwind.archive.outputs.kinds import switched_on
from scatwind.archive.outputs.upkeep import (
    update_outputs,
)
from scatwind.archive.pages.index import write_pages
from scatwind.archive.pinning import Pinned, Reprocessing, stored_pinned
from scatwind.archive.retrieving import Retriever
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.archive.workers import batch_workers
from scatwind.io.files.times import SECONDS_PER_DAY

#: The newest day goes out alone. Later rounds double up to this, so that many workers stay busy.
MOST_DAYS_A_ROUND = 16

Stage = tuple[str, Callable[[], None]]


class Run:
    """Call `take_in`, then each of `stages`, then `finish`.

    A stage raises `Unfinished` if some of its work met a fault that may pass. It can then be called again.
    """

    def __init__(self, inventory: Inventory, reprocessing: Reprocessing | None) -> None:
        self.inventory, self._reprocessing = inventory, reprocessing
        self.settings, self.tree, self.ledger = inventory.settings, inventory.tree, inventory.ledger
        self.journal, self._contents = inventory.journal, inventory.contents

    @cached_property
    def pinned(self) -> Pinned:
        return self.inventory.pinned(reprocess=bool(self._reprocessing))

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
        for name, work in self._work():
            yield name, partial(self._attempt, work)

    def _attempt(self, work: Callable[[], None]) -> None:
        work()
        self.journal.end_attempt()

    def _work(self) -> Iterator[Stage]:
        retriever, count, pending = Retriever(self.inventory, self.pinned), 1, self.journal.pending
        while days := retriever.due_days(count):
            first, last = (products.day_of(day * SECONDS_PER_DAY) for day in (days[-1], days[0]))
            span = first if first == last else f"{first} to {last}"
            yield f"retrieve {span}", partial(retriever.retrieve, days)
            yield from self._from_level2(span, since=first)
            count = min(2 * count, MOST_DAYS_A_ROUND)
        grids_left = any(grid.due and grid.key not in pending for grid in self.ledger.grids())
        if grids_left or self.ledger.changed_days():
            yield from self._from_level2("what is left", since="")
        if any(pruning.find_old(self.ledger, self.settings.prune)):
            yield "prune", self._prune

    def _from_level2(self, span: str, *, since: str) -> Iterator[Stage]:
        yield f"grid {span}", partial(update_grids, self.inventory, self.pinned.grid, since)
        outputs = partial(update_outputs, self.inventory, self.pinned.grid, since)
        if switched_on(self.settings.outputs):
            yield f"further outputs of {span}", outputs
        else:
            outputs()
        yield "refresh the index", self._refresh_pages

    def _prune(self) -> None:
        old = pruning.find_old(self.ledger, self.settings.prune)
        with self.journal.publishing("prune"):
            pruning.prune(self.ledger, self._contents, old)
            self.journal.say(f"Pruned by age: {len(old.products)} Level 2 files and {len(old.grids)} grids")

    def _refresh_pages(self) -> None:
        with self.journal.publishing("pages"):
            write_pages(self.inventory)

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
        now = self.pinned.processing
        earlier = [digest for digest, _, processing in self.ledger.products() if processing != now]
        is_news = self.ledger.note("processing") != now and not self._reprocessing
        if earlier and (is_news or self.inventory.present().keys() & earlier):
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
        self._refresh_pages()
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
