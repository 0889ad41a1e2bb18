"""What a run would do, found on a copy of the ledger. Nothing is written to the tree."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from pathlib import Path

import numpy as np

from scatwind.archive.inventory import Inventory
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import open_ledger
from scatwind.archive.outputs.kinds import switched_on
from scatwind.archive.pinning import Reprocessing
from scatwind.archive.planning import GiveWay, Make
from scatwind.archive.pruning import find_old
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.runtime.executor import Executor


def preview(
    settings: FlowSettings,
    journal: Journal,
    *,
    reprocess: bool = False,
    first_day: date | None = None,
    last_day: date | None = None,
) -> Iterator[str]:
    """A line for each thing to do, in its order. New inputs are read, in this process, for their times."""
    settings.require_folders()
    reprocessing = Reprocessing.asked(reprocess, first_day, last_day)
    if settings.flow == "training":
        from scatwind.archive.candidate_model import preview_training

        yield from preview_training(settings, journal, as_of=time.time())
        return
    with ExitStack() as stack:
        ledger = stack.enter_context(open_ledger(Tree(settings.out).ledger, scratch=True))
        inventory = Inventory(settings, ledger, journal, Executor(), as_of=time.time())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scatwind-")))
        pinned = inventory.pinned(reprocess=reprocess, scratch=scratch)
        inventory.take_in(pinned, reprocessing)
        planner, grids = inventory.planner(pinned), {grid[:2] for grid in ledger.grids() if grid.due}
        for day in dict.fromkeys([entry.stop // SECONDS_PER_DAY for entry in ledger.due()]):
            for need in planner.plan(day):
                if isinstance(need, Make):
                    entry, granule = need.entry, need.job.granule
                    forecast = (
                        ""
                        if not (settings.background and need.sources)
                        or need.sources.fields["background"].stamps
                        else "; no forecast"
                    )
                    yield f"retrieve {granule.path} ({need.reason}{forecast})"
                    days = range(entry.start // SECONDS_PER_DAY, day + 1)
                    grids |= {(str(np.datetime64(day, "D")), entry.platform) for day in days}
                elif isinstance(need, GiveWay) and (
                    need.entry.made or need.entry.digest in inventory.arrived
                ):
                    loser, winner = need.describe(inventory.inputs)
                    yield f"set aside {loser} ({winner} is a better copy of the pass)"
        for when, platform in sorted(grids, reverse=True) if pinned.grid.enabled else ():
            yield f"grid {platform} on {when}"
        if (kinds := switched_on(settings.outputs)) and (
            changed := {*ledger.changed_days(), *(day for day, _ in grids)}
        ):
            yield f"bring up to date on {len(changed)} days: {', '.join(kind.name for kind in kinds)}"
        old = find_old(ledger, settings.prune)
        yield from (f"prune {inventory.contents.path(entry.product)}" for entry in old.products)
        for row in old.listed:
            yield from (f"prune {inventory.contents.path(name)}" for name in row.files.splitlines())
        for listing in inventory.listings:
            yield from (f"wait for {path} (it may still be growing)" for path in sorted(listing.growing))
