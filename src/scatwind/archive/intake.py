"""Reading new inputs, and entering them in the ledger."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from scatwind.archive.copies import SHARED, processed_at, same_track
from scatwind.archive.faults import Fault, as_text, guarded
from scatwind.archive.ledger import Entry, Ledger, Seen
from scatwind.pipeline.level2.granules import Granule, survey


class Arrival(NamedTuple):
    path: Path
    seen: Seen
    hold: bool

    def __str__(self) -> str:
        return str(self.path)


def examine(arrival: Arrival) -> Granule | Fault | None:
    """None if the file has changed or gone since it was listed."""
    outcome = guarded(survey, arrival.path, hold=arrival.hold)
    try:
        status = arrival.path.stat()
    except OSError:
        return None
    return outcome if (status.st_size, status.st_mtime_ns) == arrival.seen.stamp else None


def mark_around(ledger: Ledger, entry: Entry, reach_s: float) -> None:
    """Have every granule checked that could borrow rows from this one, or from a copy of it."""
    reach_s += (1 - SHARED) * (entry.stop - entry.start)
    ledger.mark_due(entry.start - reach_s, entry.stop + reach_s)


def admit(ledger: Ledger, seen: Seen, granule: Granule, *, before: Seen | None, reach_s: float) -> Seen:
    """Enter a file. `before` is what had its name until now. Content that is known keeps its product."""
    entry = ledger.entry(granule.digest)
    if entry is None:
        processed = processed_at(granule, seen.modified_ns)
        entry = Entry(**vars(granule), name=seen.name, processed=processed, modified_ns=seen.modified_ns)
    ledger.put(replace(entry, due=True, overwritten=False, fault=None))
    mark_around(ledger, entry, reach_s)

    old = ledger.entry(before.digest) if before and before.digest != entry.digest else None
    if old and same_track(old, entry) and (old.damage or not entry.damage):
        ledger.put(replace(old, overwritten=True))
        mark_around(ledger, old, reach_s)
    damage = granule.damage and as_text(f"{granule.path}: {granule.damage}; the rest was kept")
    return seen._replace(digest=granule.digest, fault=damage)
