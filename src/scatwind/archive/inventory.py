"""The first stage of a run: what the folders and the tree hold, and what that makes due."""

import time
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import xarray as xr

from scatwind.archive.contents import Contents
from scatwind.archive.faults import Fault, received
from scatwind.archive.fields import KINDS, admit_fields
from scatwind.archive.folders import Listing, list_files
from scatwind.archive.intake import Arrival, admit, examine, mark_around
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import Ledger
from scatwind.archive.pinning import Pinned, Reprocessing, differences, pin, stored_pinned
from scatwind.archive.planning import Planner
from scatwind.archive.products import day_of
from scatwind.archive.recovery import FILES_PER_COMMIT, Recovery
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import CUBES, Tree
from scatwind.errors import ScatwindError
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.runtime.executor import Executor

#: This much of the new inputs, some 50 orbits, stays decoded from their survey to their retrieval.
MOST_DECODED_BYTES = 256_000_000


class Inventory:
    """Lists the folders and the tree when it is made. `take_in` then reads what is new."""

    def __init__(
        self, settings: FlowSettings, ledger: Ledger, journal: Journal, pool: Executor, *, as_of: float
    ) -> None:
        self.settings, self.ledger, self.journal, self.pool = settings, ledger, journal, pool
        self.tree = Tree(settings.out.absolute())
        self.contents = Contents(self.tree, ledger)
        folder, settled = settings.input.absolute(), as_of - settings.settle_seconds
        self._before = ledger.seen("input")
        skip = [settings.out, *settings.background, *settings.surface, *settings.outputs.tracks]
        self.inputs = list_files("input", [folder], self._before, root=folder, settled=settled, skip=skip)
        self.arrived: set[str] = set()
        self.decoded: dict[str, xr.Dataset] = {}
        self.newly_damaged: set[str] = set()
        self.fields = {
            kind: list_files(
                kind,
                [path.absolute() for path in getattr(settings, kind)],
                ledger.seen(kind),
                root=Path(),
                settled=settled,
                skip=[settings.out, folder],
            )
            for kind in KINDS
        }
        for fault in chain(self.contents.faults, *(listing.faults for listing in self.listings)):
            journal.fault(fault)

    @property
    def listings(self) -> list[Listing]:
        return [self.inputs, *self.fields.values()]

    @property
    def has_news(self) -> bool:
        """Whether any file has to be read."""
        return bool(self.contents.unchecked) or any(listing.new for listing in self.listings)

    def present(self) -> dict[str, bytes]:
        """The name of each input that is in the folder, by its digest."""
        names: dict[str, bytes] = {}
        for name, seen in self.inputs.known.items():
            if seen.digest and name < names.setdefault(seen.digest, name):
                names[seen.digest] = name
        return names

    def pinned(self, *, reprocess: bool, scratch: Path | None = None) -> Pinned:
        """The tree's settings. A new tree, or one that is reprocessed, takes those of the configuration.

        With a `scratch` folder, nothing is written to the tree.
        """
        old = stored_pinned(self.tree, self.ledger)
        if old and not reprocess:
            if changed := differences(old, self.settings):
                self.journal.warn(f"{self.tree.root}: keeps its {', '.join(changed)} until you --reprocess")
            pinned = old
        else:
            generation = old.generation + 1 if old else 1
            copy = partial(pin, generation=generation, folder=scratch or self.tree.models(generation))
            [(_, outcome)] = self.pool.map(copy, [self.settings])
            if isinstance(outcome, ScatwindError):
                raise outcome
            pinned = outcome
        if not scratch:
            pinned.store(self.tree, self.ledger)
        return pinned

    def take_in(self, pinned: Pinned, reprocessing: Reprocessing | None) -> None:
        """Read the new files, and have whatever is missing from the tree made again."""
        unchecked = set(self.contents.unchecked)
        Recovery(self.ledger, self.contents, self.fields, pinned).run(self.pool, self.journal)
        self.newly_damaged |= unchecked & self.contents.damaged().keys()
        if reprocessing:
            self._start_over(reprocessing)
        for listing in self.fields.values():
            for fault in admit_fields(self.ledger, listing, pinned.reach_s):
                self.journal.fault(fault)
        self._take_inputs(pinned)
        self.find_missing(pinned)
        self.ledger.commit()

    def _start_over(self, reprocessing: Reprocessing) -> None:
        """Broken files are tried again, whatever the days: they have no date."""
        self.ledger.mark_redo(*reprocessing.days)
        for listing in self.listings:
            for name in [name for name, seen in listing.known.items() if seen.fault]:
                self.ledger.forget(listing.known[name])
                listing.new[name] = listing.known.pop(name)._replace(fault=None)
        self.ledger.commit()

    def _take_inputs(self, pinned: Pinned) -> None:
        new, held = sorted(self.inputs.new.items(), reverse=True), 0
        arrivals = (Arrival(self.inputs.path(name), seen, held < MOST_DECODED_BYTES) for name, seen in new)
        for done, ((path, seen, _), result) in enumerate(self.pool.map(examine, arrivals), 1):
            self.journal.progress("Inputs read", done, len(new))
            if result is None:
                self.inputs.growing.append(self.inputs.path(self.inputs.new.pop(seen.name).name))
                continue
            if not isinstance(outcome := received(result), Fault):
                self.arrived.add(outcome.digest)
                if outcome.decoded is not None:
                    self.decoded[outcome.digest] = outcome.decoded
                    held += outcome.decoded.nbytes
                if outcome.start > time.time() + SECONDS_PER_DAY:
                    self.journal.warn(f"{path}: is dated {day_of(outcome.start)}, which is still to come")
                seen = admit(
                    self.ledger, seen, outcome, before=self._before.get(seen.name), reach_s=pinned.reach_s
                )
            elif outcome.passing:
                self.journal.fault(outcome, key=seen.name)
                continue
            else:
                seen = seen._replace(fault=outcome.message, digest=None)
            self.journal.settle(seen.name)
            if seen.fault:
                self.journal.fault(Fault(seen.fault))
            self.ledger.put(seen)
            self.inputs.accept(seen)
            if done % FILES_PER_COMMIT == 0:
                self.ledger.commit()

    def find_missing(self, pinned: Pinned) -> None:
        """Make due whatever is gone or damaged, if what it is made from is still there."""
        ledger, contents, present = self.ledger, self.contents, self.present()

        def is_gone(name: str) -> bool:
            return not contents.has(name) and name not in contents.unchecked

        for digest, name, _ in list(ledger.products()):
            can_be_mended = digest in present or name in self.newly_damaged  # another copy may serve
            if can_be_mended and is_gone(name) and (entry := ledger.entry(digest)):
                ledger.put(replace(entry, made=None) if digest in present else entry)
                mark_around(ledger, entry, pinned.reach_s)
        for grid in ledger.grids():
            if any(map(is_gone, grid.files.splitlines())):
                feeders = ledger.feeders(grid)
                if feeders and all(contents.has(entry.product) for entry in feeders):
                    ledger.put(grid._replace(due=True))
        for output in ledger.outputs():
            is_store = output.key.startswith(f"{CUBES}/") and output.signature and not output.fault
            if any(map(is_gone, output.files.splitlines())) or (
                is_store and not contents.path(output.key).exists()
            ):
                ledger.put(
                    output._replace(
                        signature="", files="\n".join(filter(contents.has, output.files.splitlines()))
                    )
                )
                ledger.mark_changed(output.period if output.period.count("-") == 2 else f"{output.period}-01")
        if ledger.note("outputs") != (wanted := self.settings.outputs.signature()):
            ledger.mark_all_changed()
            ledger.set_note("outputs", wanted)

    def planner(self, pinned: Pinned) -> Planner:
        return Planner(
            self.ledger, self.contents, pinned, self.present(), self.decoded, self.inputs, self.fields
        )

    def standing_faults(self) -> list[str]:
        """Those of the files that are still there."""
        present = self.present()
        of_files = (seen.fault for listing in self.listings for seen in listing.known.values())
        of_products = (entry.fault for entry in self.ledger.failed() if entry.digest in present)
        of_outputs = (output.fault for output in self.ledger.outputs())
        return sorted(filter(None, [*of_files, *of_products, *of_outputs, *self.contents.damaged().values()]))
