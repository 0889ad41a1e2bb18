"""Which of two copies of a pass gets the product."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from scatwind.archive.ledger import Entry
from scatwind.pipeline.level2.granules import Granule
from scatwind.pipeline.level2.neighbours import apart_km

SHARED = 0.9  # of their time, by two copies: each processing cuts an orbit a few rows differently
SAME_PLACE_KM = 100.0
_STAMP = re.compile(r"(?<!\d)(\d{8})[T_]?(\d{6})(?!\d)")
#: Names also give the end of sensing, rounded up by less than this.
_SENSING_SLACK_S = 60


def processed_at(granule: Granule, modified_ns: int) -> float:
    """The latest time in the file's name, if that is after the pass, as in EUMETSAT's. Or else its date."""
    stamps = []
    for date, time in _STAMP.findall(granule.path.name):
        with suppress(ValueError):
            stamps.append(datetime.strptime(date + time, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp())
    latest = max(stamps, default=0)
    return latest if latest > granule.stop + _SENSING_SLACK_S else modified_ns / 1e9


def same_track(a: Granule, b: Granule) -> bool:
    """Whether they overlap. Simulated passes can share their times and still lie far apart."""
    if a.series != b.series:
        return False
    return a.start <= b.stop and b.start <= a.stop and apart_km(a, b) < SAME_PLACE_KM


def _covers(a: Entry, b: Entry) -> bool:
    return min(a.stop, b.stop) - max(a.start, b.start) >= SHARED * (b.stop - b.start)


def _rank(entry: Entry) -> tuple[object, ...]:
    return not entry.damage, entry.software, entry.processed, entry.modified_ns, entry.digest


def beats(a: Entry, b: Entry) -> bool:
    """Whether `a` takes the place of `b`.

    A file's new content beats its old. Otherwise a whole copy beats a damaged one, then the later version of
    the Level 1 processor wins, and then the later processing.
    """
    if a.digest == b.digest or a.overwritten or not same_track(a, b):
        return False
    if b.overwritten:
        return True
    if _covers(a, b) and _covers(b, a):
        return _rank(a) > _rank(b)
    return _covers(a, b) and bool(b.damage) and not a.damage
