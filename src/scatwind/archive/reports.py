"""What monitors read of a tree, its status file, and the figures that the pages share with it."""

import json
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from math import sqrt
from typing import Any

from scatwind.archive.faults import as_text
from scatwind.archive.inventory import Inventory
from scatwind.archive.ledger import Ledger, Totals
from scatwind.archive.tree import STATUS
from scatwind.conventions.version import __version__
from scatwind.io.files.times import SECONDS_PER_DAY

STATUS_VERSION = 1
MOST_FAULTS = 200
BASELINE_DAYS = 30
CLOCK_SLACK_S = 600  # by which this machine's clock may be slow


def utc(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def rates(*parts: Totals | None) -> dict[str, Any]:
    """The figures of these totals together. A mean of nothing is None."""

    def total(name: str) -> Any:
        return sum(getattr(part, name) for part in parts if part)

    winds, compared = total("winds"), total("compared")
    return {
        "products": total("products"),
        "without_forecast": total("without_forecast"),
        "winds": winds,
        "rejection_rate": round(total("rejected") / winds, 5) if winds else None,
        "mean_residual": round(total("residual_sum") / winds, 4) if winds else None,
        "forecast_speed_bias": round(total("speed_difference_sum") / compared, 3) if compared else None,
        "forecast_vector_rms": round(sqrt(total("vector_difference_squares") / compared), 3)
        if compared
        else None,
    }


def faults(inventory: Inventory) -> list[str]:
    return sorted({*inventory.standing_faults(), *inventory.journal.faults})


def newest_data(ledger: Ledger) -> dict[str, int]:
    """When each satellite's data end. A granule dated in the future must not make a stale feed look fresh."""
    return ledger.latest(time.time() + CLOCK_SLACK_S)


def _platform(ledger: Ledger, platform: str, newest: int, now: float) -> dict[str, Any]:
    day_before = newest - SECONDS_PER_DAY
    return {
        "newest_data": utc(newest),
        "newest_data_age_seconds": round(now - newest),
        "last_day": rates(ledger.totals(platform, after=day_before, until=newest)),
        "events": [
            {"stop": utc(entry.stop), "product": entry.product, "notices": entry.notices.splitlines()}
            for entry in ledger.noticed(MOST_FAULTS)
            if entry.platform == platform and day_before < entry.stop <= newest
        ],
        "baseline": rates(
            ledger.totals(platform, after=day_before - BASELINE_DAYS * SECONDS_PER_DAY, until=day_before)
        ),
    }


def write_status(inventory: Inventory) -> dict[str, Any]:
    ledger, journal, now = inventory.ledger, inventory.journal, time.time()
    if not journal.faults:
        ledger.set_note("last_success", now)
        ledger.commit()
    daily, found, newest = ledger.daily_totals(), faults(inventory), newest_data(ledger)
    latest = max(newest.values(), default=None)
    status = {
        "format_version": STATUS_VERSION,
        "scatwind_version": __version__,
        "ok": not journal.faults,
        "last_run": utc(now),
        "last_success": utc(ledger.note("last_success")),
        "newest_data": utc(latest),
        "newest_data_age_seconds": None if latest is None else round(now - latest),
        "products": sum(totals.products for totals in daily.values()),
        "products_made": journal.products,
        "grids_made": journal.grids,
        "files_growing": sum(len(listing.growing) for listing in inventory.listings),
        "platforms": {name: _platform(ledger, name, newest[name], now) for name in sorted(newest)},
        "warnings": journal.warnings,
        "failure_count": len(found),
        "failures": found[:MOST_FAULTS],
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
