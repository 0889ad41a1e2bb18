"""Reading new inputs, and entering them in the ledger."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from scatwind.archive.copies import SHARED, is_short_copy, named_time, same_track
from scatwind.archive.faults import Fault, as_text, guarded
from scatwind.archive.ledger import Entry, Ledger, Seen
from scatwind.pipeline.level2.granules import Granule, survey


class Arrival(NamedTuple):
    """With `hold`, there is room to keep it decoded until it is retrieved."""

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
    """Enter a file. `before` is what had its name until now.

    Content that is known keeps its product, and the name and date with which it first came.
    """
    processed = named_time(seen.name, granule) or seen.modified_ns / 1e9
    entry = Entry(**vars(granule), name=seen.name, processed=processed, modified_ns=seen.modified_ns)
    if known := ledger.entry(granule.digest):
        first = known if known.modified_ns else entry  # one that was known only from its product has no date
        known = replace(known, name=first.name, processed=first.processed, modified_ns=first.modified_ns)
        entry = replace(known, **vars(granule), overwritten=False, fault=None)
    ledger.put(entry)
    mark_around(ledger, entry, reach_s)
    for old in ledger.during(entry.start, entry.stop):
        was_here = old.digest == before.digest if before else old.name == seen.name and not old.modified_ns
        is_replaced = was_here and old.digest != entry.digest and same_track(old, entry)
        if is_replaced and (old.damage or not entry.damage) and not is_short_copy(entry, old):
            ledger.put(replace(old, overwritten=True))
            mark_around(ledger, old, reach_s)
    damage = granule.damage and as_text(f"{granule.path}: {granule.damage}; the rest was kept")
    return seen._replace(digest=granule.digest, fault=damage)
