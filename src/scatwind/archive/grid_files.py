"""The Level 3 files in a tree: what each says that it holds, and which name each processing gets."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.archive.contents import Contents
from scatwind.archive.index_page import THUMBNAIL_ENDING
from scatwind.archive.ledger import GridRecord, Ledger
from scatwind.archive.ledger_schema import FIRST_PROCESSING
from scatwind.archive.products import PROCESSING
from scatwind.archive.tree import LEVEL3, MAPS
from scatwind.conventions import level3
from scatwind.conventions.instruments import platform_slug
from scatwind.conventions.layout import TIME_GAP_S
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.products.level3 import opened_level3, product_name
from scatwind.pipeline.level2.granules import seconds_of
from scatwind.pipeline.level3.inputs import Record
from scatwind.pipeline.level3.provenance import Provenance

ROUNDING_S = 2  # by which two formats may differ on the time of a row


class Header(NamedTuple):
    """`grid` is None for a mean. `inputs` are the Level 2 files that gave the winds, on a month's `days`."""

    grid: GridRecord | None
    processing: str
    inputs: frozenset[Record]
    days: list[str]


def read_header(path: Path) -> Header:
    with opened_level3(path) as l3:
        attrs, day = l3.attrs, str(l3["time"].values[0].astype("datetime64[D]"))
        processing, direction = str(attrs.get(PROCESSING, FIRST_PROCESSING)), attrs["pass_direction"]
        grid = GridRecord(day, attrs["platform"], direction, processing)
        days = attrs["days"].split(level3.LIST_SEPARATOR) if "days" in attrs else []
        inputs = Provenance.from_attributes(attrs).records
    return Header(grid if direction in level3.PASS_DIRECTIONS else None, processing, inputs, days)


def write_grid(l3: xr.Dataset, path: Path, processing: str) -> None:
    """One that stands beside another processing's is set apart, so that no tool merges them unseen."""
    if path.stem.endswith(f"_{processing}"):
        l3 = level3.set_apart(l3, f"{product_name(l3)}_{processing}")
    write_netcdf(l3.assign_attrs({PROCESSING: processing}), path)


def in_month_folder(top: str, period: str, file: str) -> str:
    return f"{top}/{period[:7].replace('-', '/')}/{file}"


def files_of(grid: str, *, maps: bool) -> list[str]:
    """A grid, and then its map and that one's thumbnail."""
    picture = MAPS + grid.removeprefix(LEVEL3).removesuffix(".nc")
    return [grid, f"{picture}.png", f"{picture}{THUMBNAIL_ENDING}"] if maps else [grid]


class StoredGrids:
    """Answers from the files themselves, so that a lost ledger loses no winds."""

    def __init__(self, ledger: Ledger, contents: Contents) -> None:
        self._ledger, self._contents = ledger, contents
        self._headers: dict[tuple[str, tuple[int, int]], Header] = {}

    def header(self, name: str) -> Header | None:
        if not self._contents.has(name):
            return None
        if (key := (name, self._contents.stamp(name))) not in self._headers:
            self._headers[key] = read_header(self._contents.path(name))
        return self._headers[key]

    def lost_inputs(self, name: str) -> list[Record]:
        """The Level 2 files whose winds are now only in this grid. A better copy leaves nothing lost."""
        header = self.header(name)
        return sorted(filter(self._is_lost, header.inputs)) if header else []

    def _is_lost(self, record: Record) -> bool:
        start, stop = (seconds_of(np.datetime64(time)) for time in (record.start, record.stop))
        near = [entry for entry in self._ledger.during(start, stop) if entry.made]
        for entry in near:
            if Path(str(entry.product)).name == record.name:
                return not self._contents.has(entry.product)
        own = (entry for entry in near if platform_slug(entry.platform) == record.platform)
        reached = start + ROUNDING_S - TIME_GAP_S
        for first, last in sorted(
            (e.published.start, e.published.stop) for e in own if self._contents.has(e.product)
        ):
            if first <= reached + TIME_GAP_S:
                reached = max(reached, last)
        return reached < stop - ROUNDING_S

    def name_for(self, plain: str, processing: str, processings: Collection[str]) -> str:
        """Of several `processings` with winds for one grid, the one that came first keeps the plain name."""
        tagged, stored = f"{plain.removesuffix('.nc')}_{processing}.nc", self.header(plain)
        if self.lost_inputs(tagged):
            return tagged
        if stored and (stored.processing in processings or self.lost_inputs(plain)):
            return plain if stored.processing == processing else tagged
        return plain if processing == min(processings, default=processing) else tagged
