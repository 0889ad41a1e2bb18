"""A page for each storm, and the summaries from which the index and the months list them.

A storm belongs to the month of its first fix. The ledger keeps each month's summaries, so that a run reads
only the fixes near what has changed.
"""

import csv
import hashlib
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from scatwind.archive.inventory import Inventory
from scatwind.archive.ledger import Ledger
from scatwind.archive.pages.charts import Chart, Line, Point, chart
from scatwind.archive.pages.rendering import render
from scatwind.archive.pages.storm_fixes import LONGEST_GAP_S, Fix, link, read_fixes
from scatwind.archive.reports import utc
from scatwind.archive.tree import STORMS
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.conventions.periods import following
from scatwind.conventions.version import __version__

MARGIN_S = 3 * 3600
PEAK_COLOUR = "#1d2733"
RADIUS_COLOURS = {34: "#0072b2", 50: "#e69f00", 64: "#d55e00"}


class Summary(NamedTuple):
    """`time`, `place` and `latest_kt` are those of the last fix. `signature` changes with the page."""

    page: str
    title: str
    passes: int
    highest_kt: float | None
    time: float
    place: str
    latest_kt: float | None
    signature: str


def _months_around(month: str, reach: int) -> list[str]:
    return [str(following(np.datetime64(month), step)) for step in range(-reach, reach + 1)]


def _place(fix: Fix) -> str:
    return f"{abs(fix.lat):.1f}°{'NS'[fix.lat < 0]} {abs(fix.lon):.1f}°{'EW'[fix.lon < 0]}"


def _summary(storm: list[Fix]) -> Summary:
    """No text from a track file goes into the page's name."""
    first, last = storm[0], storm[-1]
    began, where = datetime.fromtimestamp(first.time, UTC), _place(first)
    title = f"Storm first seen at {where}"
    if named := [fix for fix in storm if fix.storm_id]:
        title = f"{named[-1].name} ({named[-1].storm_id})" if named[-1].name else named[-1].storm_id
    return Summary(
        f"{STORMS}/{began:%Y-%m-%d_%H%M}_{where.replace('°', '').replace(' ', '_')}.html",
        title,
        len(storm),
        max((fix.peak_kt for fix in storm if fix.peak_kt is not None), default=None),
        last.time,
        _place(last),
        last.peak_kt,
        hashlib.sha256(repr((__version__, storm)).encode()).hexdigest(),
    )


def _charts(storm: list[Fix]) -> Iterable[Chart | None]:
    def point(fix: Fix, value: float, unit: str, hollow: bool) -> Point:
        return Point(fix.time, value, f"{utc(fix.time)}: {value:.0f} {unit}", hollow)

    def size(kt: int) -> Line:
        points = [
            point(fix, max(seen), "nmi", any(radius.nmi is None or radius.cut for radius in fix.radii[kt]))
            for fix in storm
            if (seen := [radius.nmi for radius in fix.radii[kt] if radius.nmi is not None])
        ]
        return Line(RADIUS_COLOURS[kt], points)

    peaks = [point(fix, fix.peak_kt, "kt", fix.centre != "seen") for fix in storm if fix.peak_kt is not None]
    plot = partial(chart, span=(storm[0].time - MARGIN_S, storm[-1].time + MARGIN_S), gap_s=LONGEST_GAP_S)
    yield plot("Strongest trusted wind, knots", [Line(PEAK_COLOUR, peaks)])
    yield plot("Largest radius, nautical miles", [size(kt) for kt in reversed(RADIUS_COLOURS)])


def _write_page(inventory: Inventory, storm: list[Fix], summary: Summary) -> None:
    passes = [
        {
            "fix": fix,
            "time": utc(fix.time),
            "place": _place(fix),
            "platform": PLATFORM_LABELS.get(fix.platform, fix.platform),
            "has_picture": inventory.contents.has(fix.picture),
        }
        for fix in reversed(storm)
    ]
    charts = list(filter(None, _charts(storm)))
    colours = {f"{kt} kt": colour for kt, colour in RADIUS_COLOURS.items()}
    page = render("storm.html", summary.page, storm=summary, passes=passes, charts=charts, colours=colours)
    inventory.tree.publish_text(page, summary.page)


def _fixes_of(inventory: Inventory, month: str) -> list[Fix]:
    root, fixes = inventory.tree.root, []
    for path in (root / STORMS / month.replace("-", "/")).glob("*/*.csv"):
        if inventory.contents.has(name := path.relative_to(root).as_posix()):
            try:
                fixes += read_fixes(root, name)
            except (OSError, ValueError, KeyError, csv.Error) as error:
                inventory.journal.warn(
                    f"{path}: cannot be read as storm fixes ({error!r}), so no page has them"
                )
    return fixes


def storms_of(ledger: Ledger, month: str) -> list[Summary]:
    return [Summary(*row) for row in json.loads(ledger.note(f"storms {month}") or "[]")]


def current_storms(ledger: Ledger, newest: float) -> list[Summary]:
    """Those that may still be alive when the newest data end, the strongest first."""
    known = (storm for month in _months_around(str(utc(newest))[:7], 2) for storm in storms_of(ledger, month))
    current = (storm for storm in known if 0 <= newest - storm.time <= LONGEST_GAP_S)
    return sorted(current, key=lambda storm: (-(storm.latest_kt or 0), storm.page))


def write_storm_pages(inventory: Inventory) -> None:
    """For the stale months, and those on either side, as a late fix can join two storms or part them."""
    ledger, tree = inventory.ledger, inventory.tree
    fixes_of = lru_cache(3)(partial(_fixes_of, inventory))
    for month in sorted({near for stale in ledger.stale_months() for near in _months_around(stale, 1)}):
        linked = link(fix for near in _months_around(month, 1) for fix in fixes_of(near))
        storms = {_summary(storm): storm for storm in linked if str(utc(storm[0].time)).startswith(month)}
        before = storms_of(ledger, month)
        for summary, storm in storms.items():
            if summary not in before or not (tree.root / summary.page).exists():
                _write_page(inventory, storm, summary)
        there = {f"{STORMS}/{path.name}" for path in (tree.root / STORMS).glob(f"{month}-??_????_*[EW].html")}
        for name in there - {summary.page for summary in storms}:
            tree.remove(name)
        if list(storms) != before:
            ledger.set_note(f"storms {month}", json.dumps(list(storms)))
            ledger.mark_stale(month)
