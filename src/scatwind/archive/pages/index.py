"""The index of a tree, and its page for each month."""

import calendar
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from scatwind.archive.faults import as_text
from scatwind.archive.inventory import Inventory
from scatwind.archive.ledger import Entry, Totals
from scatwind.archive.pages.rendering import render
from scatwind.archive.pages.storms import Summary, current_storms, storms_of, write_storm_pages
from scatwind.archive.pages.trends import midnight, trends
from scatwind.archive.reports import MOST_FAULTS, faults, newest_data, rates, utc
from scatwind.archive.tree import INDEX, MONTHS
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.io.files.times import SECONDS_PER_DAY

INDEX_DAYS, INDEX_PRODUCTS, INDEX_EVENTS = 7, 20, 10
TREND_DAYS, LEAST_TREND_DAYS = 90, 7
MOST_EVENTS = 500

Daily = Mapping[tuple[str, str], Totals]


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


def _existing(inventory: Inventory, names: Iterable[str]) -> list[str]:
    """Products may have been pruned."""
    return list(filter(inventory.contents.has, names))


def _outputs(inventory: Inventory, kind: str, period: str) -> list[str]:
    rows = inventory.ledger.outputs(kind, period)
    return _existing(inventory, sorted(name for row in rows for name in row.files.splitlines()))


def _days(inventory: Inventory, daily: Daily, dates: list[str]) -> list[dict[str, Any]]:
    """Each day's satellites, with their figures and grids, and the day's zoomable map and mean."""
    grids: dict[str, dict[str, list[Any]]] = {day: defaultdict(list) for day in dates}
    for grid in inventory.ledger.grids(since=min(dates)) if dates else ():
        if grid.day in grids and (files := grid.files.splitlines()) and files == _existing(inventory, files):
            grids[grid.day][grid.platform].append({"direction": grid.direction, "files": files})
    return [
        {
            "date": day,
            "maps": _outputs(inventory, "day map", day),
            "means": _outputs(inventory, "daily mean", day),
            "platforms": [
                {
                    "name": PLATFORM_LABELS.get(name, name),
                    "grids": grids[day][name],
                    **rates(daily.get((day, name))),
                }
                for name in sorted({*grids[day], *(name for of, name in daily if of == day)})
            ],
        }
        for day in dates
    ]


def _rows(inventory: Inventory, entries: Iterable[Entry]) -> list[dict[str, Any]]:
    return [
        {
            "input": as_text(os.fsdecode(entry.name)),
            "platform": PLATFORM_LABELS.get(entry.platform, entry.platform),
            "stop": utc(entry.stop),
            "files": _existing(inventory, [str(entry.product)]),
            "entry": entry,
        }
        for entry in entries
    ]


def _listed(inventory: Inventory, storms: Iterable[Summary]) -> list[tuple[Summary, str | None]]:
    return [(storm, utc(storm.time)) for storm in storms if (inventory.tree.root / storm.page).exists()]


def _write_month(inventory: Inventory, month: str, daily: Daily, dates: list[str]) -> None:
    first = date.fromisoformat(f"{month}-01")
    last = first.replace(day=calendar.monthrange(first.year, first.month)[1])
    during = inventory.ledger.during(midnight(first), midnight(last) + SECONDS_PER_DAY - 1)
    events = sorted((e for e in during if e.made and e.notices), key=lambda e: (-e.stop, e.product))
    page = render(
        "month.html",
        name := f"{MONTHS}/{month}.html",
        month=month,
        storms=_listed(inventory, reversed(storms_of(inventory.ledger, month))),
        means=_outputs(inventory, "monthly mean", month),
        days=_days(inventory, daily, [day for day in dates if day.startswith(month)]),
        trends=trends(daily, first, last, events),
        events=_rows(inventory, events[:MOST_EVENTS]),
        event_count=len(events),
    )
    inventory.tree.publish_text(page, name)


def _write_index(inventory: Inventory, daily: Daily, dates: list[str]) -> None:
    """A granule with a date in the future is on its month's page, and does not push today's aside."""
    ledger, tree, found = inventory.ledger, inventory.tree, faults(inventory)
    newest = max(newest_data(ledger).values(), default=0)
    last = date.fromisoformat(str(utc(newest))[:10])
    past = [day for day in dates if day <= str(last)]
    recent = [day for day in past if day > str(last - timedelta(TREND_DAYS))]
    first = min(date.fromisoformat(min(recent, default=str(last))), last - timedelta(LEAST_TREND_DAYS - 1))
    events = [entry for entry in ledger.noticed(MOST_EVENTS) if midnight(first) <= entry.stop <= newest]
    page = render(
        "index.html",
        INDEX,
        storms=_listed(inventory, current_storms(ledger, newest)),
        days=_days(inventory, daily, past[:INDEX_DAYS]),
        months=sorted({day[:7] for day in dates}, reverse=True),
        whole=rates(*daily.values()),
        newest=utc(newest or None),
        faults=[_without_folders(fault, inventory) for fault in found[:MOST_FAULTS]],
        fault_count=len(found),
        trends=trends(daily, first, last, events),
        events=_rows(inventory, events[:INDEX_EVENTS]),
        event_count=len(events),
        latest=_rows(inventory, ledger.newest(INDEX_PRODUCTS)),
    )
    tree.publish_text(page, INDEX)


def write_pages(inventory: Inventory) -> None:
    """The index, and the changed months and storms. They hold no clock time, so an idle run leaves them."""
    ledger = inventory.ledger
    write_storm_pages(inventory)
    daily = ledger.daily_totals()
    dates = sorted(
        {day for day, _ in daily} | {grid.day for grid in ledger.grids() if grid.files}, reverse=True
    )
    for month in ledger.stale_months():
        _write_month(inventory, month, daily, dates)
        ledger.mark_fresh(month)
    ledger.commit()
    _write_index(inventory, daily, dates)
