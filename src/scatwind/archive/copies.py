"""Which copy of a pass serves each row. A copy only ever gives up rows that another holds."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.archive.ledger import Entry
from scatwind.conventions.arrays import IntArray
from scatwind.pipeline.level2.granules import Granule
from scatwind.pipeline.level2.neighbours import GROUND_SPEED_KM_S, Series, apart_km

SHARED = 0.9  # of their time, by two copies: each processing cuts an orbit a few rows differently
SAME_PLACE_KM = 100.0
_STAMP = re.compile(r"(?<!\d)(\d{8})[T_]?(\d{6})(?!\d)")
#: Names also give the end of sensing, rounded up by less than this.
_SENSING_SLACK_S = 60


class Share(NamedTuple):
    """The `part` of a granule that is left to it, if any, and the parts of others that serve the rest."""

    part: Entry | None
    winners: list[Entry]


def named_time(name: bytes, granule: Granule) -> float | None:
    """The latest time in a file's name, if that is after the pass: EUMETSAT gives the processing's so."""
    stamps = []
    for date, time in _STAMP.findall(Path(os.fsdecode(name)).name):
        with suppress(ValueError):
            stamps.append(datetime.strptime(date + time, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp())
    latest = max(stamps, default=0)
    return latest if latest > granule.stop + _SENSING_SLACK_S else None


def same_track(a: Granule, b: Granule) -> bool:
    """Whether they overlap. Simulated passes can share their times and still lie far apart."""
    return a.series == b.series and a.start <= b.stop and b.start <= a.stop and apart_km(a, b) < SAME_PLACE_KM


def rows_left(granule: Granule, others: Iterable[Granule]) -> IntArray:
    """The times of its rows that none of the others has. Formats round a row's time differently."""
    seconds = granule.seconds
    held = np.sort(np.concatenate([seconds[:0], *(other.seconds for other in others)]))
    slack_s = max(int(granule.spacing_km / GROUND_SPEED_KM_S) - 1, 0)
    return seconds[held.searchsorted(seconds - slack_s) == held.searchsorted(seconds + slack_s, "right")]


def _covers(a: Granule, b: Granule) -> bool:
    return min(a.stop, b.stop) - max(a.start, b.start) >= SHARED * (b.stop - b.start)


def _is_reprocessing(a: Entry, b: Entry) -> bool:
    """Whether `a` says that it was processed after `b`. A file's date says only when it came."""
    if a.software and b.software and a.software != b.software:
        return a.software > b.software
    ours, theirs = named_time(a.name, a), named_time(b.name, b)
    return bool(ours and theirs and ours > theirs and _covers(a, b))


def is_short_copy(a: Entry, b: Entry) -> bool:
    """Whether `a`, which overlaps `b`, is no more than a piece of it."""
    return not rows_left(a, [b]).size and rows_left(b, [a]).size > 0 and not _is_reprocessing(a, b)


def _rank(entry: Entry) -> tuple[object, ...]:
    """A whole copy beats a damaged one, a file's new content its old, and a later processing an earlier."""
    return (
        not entry.damage,
        not entry.overwritten,
        entry.software,
        entry.processed,
        entry.modified_ns,
        entry.digest,
    )


def share_of(entry: Entry, better: Sequence[Entry]) -> Share:
    """What is left to a granule beside better ones that overlap it.

    Granules that only overlap at their ends are no copies, and each keeps all its rows.
    """
    if better:
        left = rows_left(entry, better)
        if not left.size:
            return Share(None, list(better))
        is_copy = any(_covers(entry, other) or _covers(other, entry) for other in better)
        if is_copy and left.size < entry.seconds.size:
            return Share(entry.only(left), list(better))
    return Share(entry, [])


def share_out(entries: Sequence[Entry], *, bystanders: Iterable[Entry] = ()) -> dict[str, Share]:
    """Each granule's share, by its digest, whatever their order. `bystanders` serve no rows to others."""
    by_time = Series(entries)

    def overlapping(entry: Entry) -> list[Entry]:
        near = by_time.during(entry.start, entry.stop)
        return [other for other in near if other.digest != entry.digest and same_track(entry, other)]

    def order(entry: Entry) -> tuple[object, ...]:
        return not any(is_short_copy(entry, other) for other in overlapping(entry)), *_rank(entry)

    shares: dict[str, Share] = {}
    for entry in [*sorted(entries, key=order, reverse=True), *bystanders]:
        served = (shares[other.digest].part for other in overlapping(entry) if other.digest in shares)
        shares[entry.digest] = share_of(entry, [part for part in served if part])
    return shares
