"""Deciding what each due granule needs. The answer does not depend on the order in which files came."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from scatwind.archive.copies import beats
from scatwind.archive.faults import Fault
from scatwind.archive.fields import Fields, Used
from scatwind.archive.folders import Listing
from scatwind.archive.ledger import Entry, Ledger
from scatwind.archive.pinning import Pinned
from scatwind.archive.tree import Tree
from scatwind.pipeline.level2.granules import Granule
from scatwind.pipeline.level2.neighbours import Job, Series, by_series

DIGEST_LETTERS = 12
#: What a product is made from, and what is said when that changes.
REASONS = {
    "generation": "reprocessing",
    "background": "a forecast has arrived",
    "surface": "an ice analysis has arrived",
    "halo": "its neighbours have changed",
}


class Make(NamedTuple):
    """`made` is what the ledger will say that the product was made from."""

    entry: Entry
    job: Job
    fields: dict[str, tuple[Path, ...]]
    made: str
    reason: str


class GiveWay(NamedTuple):
    """A copy that gives way to others."""

    entry: Entry
    winners: list[Entry]


class Keep(NamedTuple):
    """There is nothing to do."""

    entry: Entry


@dataclass(frozen=True)
class Planner:
    """`present` names, by digest, the `inputs` that are still in the folder, and `decoded` holds some."""

    ledger: Ledger
    tree: Tree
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
        start, stop = min(entry.start for entry in due), due[0].stop
        near = self.ledger.during(start - self.pinned.reach_s, stop + self.pinned.reach_s)
        # Whether a neighbour gives way to a copy can depend on granules beyond it.
        wider = self.ledger.during(min(entry.start for entry in near), max(entry.stop for entry in near))
        usable = {entry.digest: entry for entry in wider if self._is_usable(entry)}
        rivals = Series(usable.values())
        winners = {
            entry.digest: [
                usable[other.digest]
                for other in rivals.during(entry.start, entry.stop)
                if beats(usable[other.digest], entry)
            ]
            for entry in near
        }
        sources = {
            entry.digest: self._source(entry)
            for entry in near
            if entry.digest in usable and not winners[entry.digest]
        }
        series = {found.granules[0].series: found for found in by_series(sources.values())}
        span = start - self.pinned.reach_s, stop + self.pinned.reach_s
        fields = {kind: Fields(kind, listing, *span) for kind, listing in self.listings.items()}
        yield from (found.fault for found in fields.values() if found.fault)
        for entry in due:
            if winners[entry.digest]:
                yield GiveWay(entry, winners[entry.digest])
            elif entry.fault or not (source := sources.get(entry.digest)):
                yield Keep(entry)
            else:
                yield self._need(entry, series[source.series].job(source, self.pinned.halo_km), fields)

    def _is_usable(self, entry: Entry) -> bool:
        return entry.made is not None or (entry.digest in self.present and not entry.fault)

    def _source(self, entry: Entry) -> Granule:
        """Once an input is deleted, its product stands in for it: that holds the aliases too."""
        if entry.digest in self.present:
            return replace(
                entry,
                path=self.inputs.path(self.present[entry.digest]),
                decoded=self.decoded.get(entry.digest),
            )
        return replace(entry, path=self.tree.root / str(entry.product), inverted=True)

    def _need(self, entry: Entry, job: Job, fields: Mapping[str, Fields]) -> Make | Keep:
        reach_s = int(self.pinned.reach_s)
        start = max(min(granule.start for granule in (job.granule, *job.before)), entry.start - reach_s)
        stop = min(max(granule.stop for granule in (job.granule, *job.after)), entry.stop + reach_s)
        used = {kind: found.serving(entry, start, stop) for kind, found in fields.items()}
        old = json.loads(entry.made) if entry.made else None
        can_invert = entry.digest in self.present
        wanted: dict[str, Any] = {
            "generation": old["generation"] if old and not can_invert else self.pinned.generation,
            **{kind: list(files) for kind, files in used.items()},
            "halo": [granule.digest[:DIGEST_LETTERS] for granule in job.neighbours],
        }
        if old and old["generation"] == wanted["generation"]:
            if old == wanted or not (can_invert or job.granule.path.exists()):
                return Keep(entry)
            if any(found.is_worse(used[kind], Used(*old[kind]), entry) for kind, found in fields.items()):
                return Keep(entry)
        reason = _reason(old, wanted) if old else "new"
        return Make(
            entry, job, {kind: files.paths for kind, files in used.items()}, json.dumps(wanted), reason
        )


def _reason(old: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    return next(reason for key, reason in REASONS.items() if old[key] != wanted[key])
