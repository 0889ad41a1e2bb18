"""Deciding what each due granule needs. The answer does not depend on the order in which files came."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from scatwind.archive.contents import Contents
from scatwind.archive.copies import rows_left, share_out
from scatwind.archive.faults import Fault
from scatwind.archive.fields import Fields
from scatwind.archive.folders import Listing
from scatwind.archive.ledger import Entry, Ledger
from scatwind.archive.pinning import Pinned
from scatwind.archive.sources import DIGEST_LETTERS, Sources
from scatwind.pipeline.level2.neighbours import Job, by_series

#: What is said when a kind of field changes.
ARRIVALS = {"background": "a forecast has arrived", "surface": "an ice analysis has arrived"}
OTHER_ROWS = "its share of a pass that came twice has changed"


class Make(NamedTuple):
    """A product to make from the `sources`. With none, it is only cut down to the job's rows."""

    entry: Entry
    job: Job
    sources: Sources | None
    reason: str


class GiveWay(NamedTuple):
    """A copy that gives rows to others. It is `ready` to once the others' products are in place."""

    entry: Entry
    winners: list[Entry]
    ready: bool

    def describe(self, inputs: Listing) -> tuple[Path, str]:
        """The copy's file, and the better one in words. They may have come under one name."""
        own, better = (inputs.path(copy.name) for copy in (self.entry, self.winners[0]))
        return own, "another delivery of that name" if better == own else str(better)


class Keep(NamedTuple):
    """There is nothing to do."""

    entry: Entry


@dataclass(frozen=True)
class Planner:
    """`present` names, by digest, the `inputs` that are still in the folder, and `decoded` holds some."""

    ledger: Ledger
    contents: Contents
    pinned: Pinned
    present: Mapping[str, bytes]
    decoded: Mapping[str, xr.Dataset]
    inputs: Listing
    listings: Mapping[str, Listing]

    def plan(self, day: int) -> Iterator[Make | GiveWay | Keep | Fault]:
        """For the due granules that end on a day, the newest first."""
        due = list(self.ledger.due(day))
        if not due:
            return
        span = min(entry.start for entry in due) - self.pinned.reach_s, due[0].stop + self.pinned.reach_s
        near = self.ledger.during(*span)
        # Whether a neighbour gives way to a copy can depend on granules beyond it.
        wider = self.ledger.during(min(entry.start for entry in near), max(entry.stop for entry in near))
        usable = {entry.digest: source for entry in wider if (source := self._source(entry))}
        shares = share_out(list(usable.values()), bystanders=(e for e in due if e.digest not in usable))
        parts = [part for entry in near if entry.digest in usable and (part := shares[entry.digest].part)]
        series = {found.granules[0].series: found for found in by_series(parts)}
        fields = {kind: Fields(kind, listing, *span) for kind, listing in self.listings.items()}
        yield from (found.fault for found in fields.values() if found.fault)
        for entry in due:
            part, winners = shares[entry.digest]
            ready = all(map(self._is_in_place, winners))
            if part is None or (entry.made and not ready):
                yield GiveWay(entry, winners, ready)
            elif entry.digest in usable:
                yield self._need(entry, series[part.series].job(part, self.pinned.halo_km), fields)
            else:
                yield Keep(entry)

    def _can_invert(self, entry: Entry) -> bool:
        return entry.digest in self.present and not entry.fault

    def _stand_in(self, entry: Entry) -> Entry:
        return replace(entry.published, path=self.contents.path(entry.product), inverted=True, decoded=None)

    def _source(self, entry: Entry) -> Entry | None:
        """Once an input is deleted, its product stands in for it: that holds the aliases too."""
        if self._can_invert(entry):
            path = self.inputs.path(self.present[entry.digest])
            return replace(entry, path=path, decoded=self.decoded.get(entry.digest))
        return (
            self._stand_in(entry)
            if entry.made and (entry.pruned or self.contents.has(entry.product))
            else None
        )

    def _is_in_place(self, part: Entry) -> bool:
        entry = self.ledger.entry(part.digest)
        return bool(entry and entry.made and not rows_left(part, [entry.published]).size)

    def _need(self, entry: Entry, job: Job, fields: Mapping[str, Fields]) -> Make | Keep:
        part, can_invert = job.granule, self._can_invert(entry)
        span = job.span(int(self.pinned.reach_s))
        wanted = Sources(
            {kind: found.serving(part, *span) for kind, found in fields.items()},
            [granule.digest[:DIGEST_LETTERS] for granule in job.neighbours],
        )
        if entry.fault:
            return Keep(entry)
        if not entry.made:
            return Make(entry, job, wanted, "new")
        if entry.redo and can_invert:
            return Make(entry, job, wanted, "reprocessing")
        if entry.pruned:
            return Keep(entry)
        old = Sources.from_json(entry.made)
        reason = self._reason(entry, old, wanted)
        if any(
            found.is_worse(wanted.fields[kind], old.fields[kind], entry) for kind, found in fields.items()
        ):
            reason = None
        if part.row_seconds == entry.product_seconds:
            return Make(entry, job, wanted, reason) if reason else Keep(entry)
        if reason or rows_left(part, [entry.published]).size:
            return Make(entry, job, wanted, OTHER_ROWS)
        return Make(entry, Job(self._stand_in(entry).only(part.seconds)), None, OTHER_ROWS)

    def _reason(self, entry: Entry, old: Sources, wanted: Sources) -> str | None:
        """Why the product should be made again, if it should.

        One of an earlier processing waits to be reprocessed, unless it gains its first forecast or analysis.
        It is never made from itself, as that would blend the two.
        """
        changed = [kind for kind in ARRIVALS if old.fields[kind] != wanted.fields[kind]]
        if entry.processing != self.pinned.processing:
            gained = [kind for kind in changed if not old.fields[kind].stamps and self._can_invert(entry)]
            return ARRIVALS[gained[0]] if gained else None
        if changed:
            return ARRIVALS[changed[0]]
        return "its neighbours have changed" if old.halo != wanted.halo else None
