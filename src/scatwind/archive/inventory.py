"""The first stage of a run: what the folders hold, and what that makes due."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import xarray as xr

from scatwind.archive.faults import Fault, received
from scatwind.archive.fields import KINDS, admit_fields
from scatwind.archive.folders import Listing, list_files
from scatwind.archive.intake import Arrival, admit, examine
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import Ledger
from scatwind.archive.pinning import Pinned, differences, pin
from scatwind.archive.planning import Planner
from scatwind.archive.settings import FlowSettings
from scatwind.archive.tree import Tree
from scatwind.errors import ScatwindError
from scatwind.runtime.executor import Executor

FILES_PER_COMMIT = 100
#: This much of the new inputs, some 50 orbits, stays decoded from their survey to their retrieval.
MOST_DECODED_BYTES = 256_000_000


class Inventory:
    """Lists the folders when it is made. `take_in` then reads what is new."""

    def __init__(
        self, settings: FlowSettings, ledger: Ledger, journal: Journal, pool: Executor, *, as_of: float
    ) -> None:
        self.settings, self.ledger, self.journal, self.pool = settings, ledger, journal, pool
        self.tree = Tree(settings.out.absolute())
        folder, settled = settings.input.absolute(), as_of - settings.settle_seconds
        self._before = ledger.seen("input")
        skip = [settings.out, *settings.background, *settings.surface]
        self.inputs = list_files("input", [folder], self._before, root=folder, settled=settled, skip=skip)
        self.arrived: set[str] = set()
        self.decoded: dict[str, xr.Dataset] = {}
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
        for listing in self.listings:
            for fault in listing.faults:
                journal.fault(fault)

    @property
    def listings(self) -> list[Listing]:
        return [self.inputs, *self.fields.values()]

    def present(self) -> dict[str, bytes]:
        """The name of each input that is in the folder, by its digest."""
        known = sorted(self.inputs.known.items(), reverse=True)
        return {seen.digest: name for name, seen in known if seen.digest}

    def pinned(self, *, reprocess: bool, folder: Path | None = None) -> Pinned:
        """The tree's settings. A new tree, or one that is reprocessed, takes those of the configuration."""
        stored = self.ledger.note("pinned")
        old = Pinned(**json.loads(stored)) if stored else None
        if old and not reprocess:
            if changed := differences(old, self.settings):
                self.journal.warn(f"{self.tree.root}: keeps its {', '.join(changed)} until you --reprocess")
            return old
        generation = old.generation + 1 if old else 1
        copy = partial(pin, generation=generation, folder=folder or self.tree.models(generation))
        [(_, pinned)] = self.pool.map(copy, [self.settings])
        if isinstance(pinned, ScatwindError):
            raise pinned
        self.ledger.set_note("pinned", json.dumps(pinned._asdict()))
        self.ledger.mark_all_due()
        self.ledger.commit()
        for listing in self.listings:
            for name in [name for name, seen in listing.known.items() if seen.fault]:
                listing.new[name] = listing.known.pop(name)._replace(fault=None)
        return pinned

    def take_in(self, pinned: Pinned) -> None:
        """Read the new files, and have whatever is missing from the tree made again."""
        for listing in self.fields.values():
            for fault in admit_fields(self.ledger, listing, pinned.reach_s):
                self.journal.fault(fault)
        self._take_inputs(pinned)
        self._find_missing()
        self.ledger.commit()

    def _take_inputs(self, pinned: Pinned) -> None:
        new, held = sorted(self.inputs.new.items(), reverse=True), 0
        arrivals = (Arrival(self.inputs.path(name), seen, held < MOST_DECODED_BYTES) for name, seen in new)
        for done, ((_, seen, _), result) in enumerate(self.pool.map(examine, arrivals), 1):
            self.journal.progress("Inputs read", done, len(new))
            if result is None:
                self.inputs.growing.append(self.inputs.path(self.inputs.new.pop(seen.name).name))
                continue
            if not isinstance(outcome := received(result), Fault):
                self.arrived.add(outcome.digest)
                if outcome.decoded is not None:
                    self.decoded[outcome.digest] = outcome.decoded
                    held += outcome.decoded.nbytes
                before = self._before.get(seen.name)
                seen = admit(self.ledger, seen, outcome, before=before, reach_s=pinned.reach_s)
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

    def _find_missing(self) -> None:
        there, present = self.tree.names(), self.present()
        lost = [digest for digest, name in self.ledger.products() if name not in there and digest in present]
        for entry in filter(None, map(self.ledger.entry, lost)):
            self.ledger.put(replace(entry, due=True, made=None))
        for grid in self.ledger.grids():
            if not there.issuperset(grid.files.splitlines()):
                feeders = self.ledger.feeders(grid)
                if all(entry.product in there for entry in feeders):
                    self.ledger.put(grid._replace(due=True))

    def planner(self, pinned: Pinned) -> Planner:
        return Planner(self.ledger, self.tree, pinned, self.present(), self.decoded, self.inputs, self.fields)

    def standing_faults(self) -> list[str]:
        """Those of the files that are still there."""
        present = self.present()
        of_files = (seen.fault for listing in self.listings for seen in listing.known.values())
        of_products = (entry.fault for entry in self.ledger.failed() if entry.digest in present)
        return sorted(filter(None, [*of_files, *of_products]))
