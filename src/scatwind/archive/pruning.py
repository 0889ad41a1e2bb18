"""Removing what is old, if the settings ask for it. Age counts back from the newest data, not from today."""

import time
from typing import NamedTuple

from scatwind.archive import products
from scatwind.archive.contents import Contents
from scatwind.archive.ledger import Entry, GridRecord, Ledger, OutputRecord
from scatwind.archive.outputs.day_maps import DAY_MAP
from scatwind.archive.outputs.means import DAILY_MEAN
from scatwind.archive.settings import Pruning
from scatwind.io.files.times import SECONDS_PER_DAY


class Old(NamedTuple):
    products: list[Entry]
    grids: list[GridRecord]
    outputs: list[OutputRecord]

    @property
    def listed(self) -> list[GridRecord | OutputRecord]:
        """Those that have a list of files."""
        return [*self.grids, *self.outputs]


def find_old(ledger: Ledger, settings: Pruning) -> Old:
    """What is old enough, and no longer needed to make anything else."""
    old = Old([], [], [])
    if not (settings.level2_days or settings.level3_days) or not (latest := ledger.latest(time.time())):
        return old
    day_after = (max(latest.values()) // SECONDS_PER_DAY + 1) * SECONDS_PER_DAY
    if settings.level2_days:
        old.products.extend(ledger.finished_before(day_after - settings.level2_days * SECONDS_PER_DAY))
    if settings.level3_days:
        first, busy = (
            products.day_of(day_after - settings.level3_days * SECONDS_PER_DAY),
            ledger.changed_days(),
        )
        old.grids.extend(
            grid for grid in ledger.grids() if grid.day < first and grid.files and grid.day not in busy
        )
        for kind, limit in (
            (DAY_MAP, first),
            (DAILY_MEAN, first[:7]),
        ):  # a month's mean is made from its days'
            rows = ledger.outputs(kind.name)
            old.outputs.extend(
                row for row in rows if row.period < limit and row.files and row.period not in busy
            )
    return old


def prune(ledger: Ledger, contents: Contents, old: Old) -> None:
    for entry in old.products:
        products.prune(ledger, contents, entry)
    for row in old.listed:
        for name in row.files.splitlines():
            contents.remove(name)
        ledger.put(row._replace(files=""))
        ledger.mark_stale((row.day if isinstance(row, GridRecord) else row.period)[:7])
    ledger.commit()
