"""What people and monitors read of a tree: its pages and its status file."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from scatwind.archive import index_page
from scatwind.archive.faults import as_text
from scatwind.archive.inventory import Inventory
from scatwind.archive.ledger import Ledger, Totals
from scatwind.archive.tree import INDEX, MONTHS, STATUS
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.conventions.version import __version__
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.pipeline.level2.granules import as_time

STATUS_VERSION = 1
INDEX_DAYS, INDEX_PRODUCTS, MOST_FAULTS = 7, 20, 200
BASELINE_DAYS = 30


def _utc(seconds: float | None) -> str | None:
    return None if seconds is None else f"{as_time(int(seconds))}Z"


def _rates(totals: Totals | None) -> dict[str, Any]:
    totals = totals or Totals(0, 0, 0, 0.0, 0, 0)
    return {
        "products": totals.products,
        "without_forecast": totals.without_forecast,
        "winds": totals.winds,
        "rejection_rate": round(totals.rejected / totals.winds, 5) if totals.winds else None,
        "mean_residual": round(totals.residual_sum / totals.winds, 4) if totals.winds else None,
    }


def _sum(parts: list[Totals]) -> Totals | None:
    if not parts:
        return None
    *counts, newest = zip(*parts, strict=True)
    return Totals._make([*map(sum, counts), max(newest)])


def _faults(inventory: Inventory) -> list[str]:
    return sorted({*inventory.standing_faults(), *inventory.journal.faults})


def _without_folders(fault: str, inventory: Inventory) -> str:
    """The page may be public, and need not say where the machine keeps its files."""
    settings = inventory.settings
    folders = [
        settings.input,
        settings.out,
        *(path.parent for path in (*settings.background, *settings.surface)),
    ]
    for folder in sorted((as_text(path.absolute()) for path in folders), key=len, reverse=True):
        fault = fault.replace(f"{folder}{os.sep}", "")
    return fault


def _days(ledger: Ledger, daily: Mapping[tuple[str, str], Totals]) -> list[dict[str, Any]]:
    """Each day's satellites, with their figures and grids, the newest day first."""
    grids = defaultdict(list)
    for grid in ledger.grids():
        if grid.files:
            grids[grid.day, grid.platform].append(
                {"direction": grid.direction, "files": grid.files.splitlines()}
            )
    days: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for day, platform in sorted(daily.keys() | grids.keys()):
        name = PLATFORM_LABELS.get(platform, platform)
        days[day].append({"name": name, "grids": grids[day, platform], **_rates(daily.get((day, platform)))})
    return [{"date": day, "platforms": days[day]} for day in sorted(days, reverse=True)]


def write_pages(inventory: Inventory) -> None:
    """The index, and each changed month's page. They hold no clock time, so an idle run leaves them."""
    ledger, tree = inventory.ledger, inventory.tree
    daily = ledger.daily_totals()
    days, whole, faults = _days(ledger, daily), _sum(list(daily.values())), _faults(inventory)
    for month in ledger.stale_months():
        shown = [day for day in days if day["date"].startswith(month)]
        tree.publish_text(index_page.render(month=month, days=shown), f"{MONTHS}/{month}.html")
        ledger.mark_fresh(month)
    ledger.commit()
    latest = [
        {"input": as_text(os.fsdecode(entry.name)), "stop": _utc(entry.stop), "entry": entry}
        for entry in ledger.newest(INDEX_PRODUCTS)
    ]
    page = index_page.render(
        month=None,
        days=days[:INDEX_DAYS],
        months=sorted({day["date"][:7] for day in days}, reverse=True),
        whole=_rates(whole),
        newest=_utc(whole and whole.newest),
        faults=[_without_folders(fault, inventory) for fault in faults[:MOST_FAULTS]],
        fault_count=len(faults),
        latest=latest,
    )
    tree.publish_text(page, INDEX)


def _platform(ledger: Ledger, platform: str, newest: int, now: float) -> dict[str, Any]:
    day_before = newest - SECONDS_PER_DAY
    return {
        "newest_data": _utc(newest),
        "newest_data_age_seconds": round(now - newest),
        "last_day": _rates(ledger.totals(platform, after=day_before, until=newest)),
        "baseline": _rates(
            ledger.totals(platform, after=day_before - BASELINE_DAYS * SECONDS_PER_DAY, until=day_before)
        ),
    }


def write_status(inventory: Inventory) -> dict[str, Any]:
    ledger, journal, now = inventory.ledger, inventory.journal, time.time()
    if not journal.faults:
        ledger.set_note("last_success", now)
        ledger.commit()
    daily, faults = ledger.daily_totals(), _faults(inventory)
    newest: dict[str, int] = {}
    for (_, platform), totals in daily.items():
        newest[platform] = max(totals.newest, newest.get(platform, totals.newest))
    latest = max(newest.values(), default=None)
    status = {
        "format_version": STATUS_VERSION,
        "scatwind_version": __version__,
        "ok": not journal.faults,
        "last_run": _utc(now),
        "last_success": _utc(ledger.note("last_success")),
        "newest_data": _utc(latest),
        "newest_data_age_seconds": None if latest is None else round(now - latest),
        "products": sum(totals.products for totals in daily.values()),
        "products_made": journal.products,
        "grids_made": journal.grids,
        "files_growing": sum(len(listing.growing) for listing in inventory.listings),
        "platforms": {name: _platform(ledger, name, newest[name], now) for name in sorted(newest)},
        "warnings": journal.warnings,
        "failure_count": len(faults),
        "failures": faults[:MOST_FAULTS],
    }
    inventory.tree.publish_text(json.dumps(status, indent=1) + "\n", STATUS)
    return status


def summary_lines(status: Mapping[str, Any]) -> list[str]:
    """A status for people to read. The first line sums up the run."""
    lines = [
        f"Level 2 files made: {status['products_made']}; grids made: {status['grids_made']};"
        f" files that may still be growing: {status['files_growing']}; failures: {status['failure_count']}"
    ]
    for name, platform in status["platforms"].items():
        day = platform["last_day"]
        lines.append(
            f"{name}: data up to {platform['newest_data']}, with {day['winds']} winds in the last day"
        )
        if day["winds"]:
            lines[-1] += f"; {day['rejection_rate']:.1%} rejected, mean residual {day['mean_residual']:.2f}"
    return [as_text(line) for line in (*lines, *status["warnings"], *status["failures"])]
