"""What is known of an input file before its winds are retrieved."""

import hashlib
import zlib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import IntArray, TimeArray
from scatwind.conventions.instruments import INSTRUMENTS, platform_slug
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.swath import ROW, TABLE
from scatwind.errors import InputError
from scatwind.io.files.listing import name_as_text
from scatwind.io.products.claims import file_digest
from scatwind.io.products.level2 import as_level2
from scatwind.io.products.summary import Kind, load_product, summarise
from scatwind.io.swaths.stray_times import are_stray

WINDS, ALIASES = "ovw.l2.nc", "aliases.l2.nc"
TAG_LETTERS = 8


@dataclass(frozen=True, order=True)
class Granule:
    """One input, from a few rows to an orbit.

    `start` and `stop` are the times of the first and last rows, in whole seconds since 1970, and `lat` and
    `lon` the first known position. `cells` counts those of one row, and is 0 for a table of triplets.
    `software` is the version of the agency's Level 1 processor. It and `orbit` are 0 if unknown.
    `row_seconds` holds the time of each row that has one, as `pack_seconds` gives them.
    `decoded` is the file's content, where that is held so that it need not be decoded again.
    """

    path: Path
    digest: str
    platform: str
    instrument: str
    cells: int
    spacing_km: float
    rows: int
    start: int
    stop: int
    row_seconds: bytes = field(repr=False)
    lat: float
    lon: float
    orbit: int
    software: int
    damage: str | None
    inverted: bool
    decoded: xr.Dataset | None = field(default=None, compare=False, repr=False)

    @property
    def series(self) -> tuple[str, str, int]:
        """Granules can be joined only if this is the same."""
        return self.platform, self.instrument, self.cells

    @property
    def seconds(self) -> IntArray:
        """The times of its rows, rising."""
        return unpack_seconds(self.row_seconds)

    def only(self, seconds: IntArray) -> Self:
        """The part of it that has these row times, of which there must be some."""
        if (packed := pack_seconds(seconds)) == self.row_seconds:
            return self
        start, stop = int(seconds[0]), int(seconds[-1])
        return replace(self, rows=seconds.size, start=start, stop=stop, row_seconds=packed)

    def rows_in(self, dataset: xr.Dataset) -> xr.Dataset:
        """Its rows, from a swath or Level 2 that may have more. Those with no time go with every part."""
        if dataset.sizes[dim := row_dimension(dataset)] == self.rows:
            return dataset
        times = row_times(dataset).astype("datetime64[s]")
        return dataset.isel({dim: np.isnat(times) | np.isin(times.astype(np.int64), self.seconds)})

    def load(self) -> xr.Dataset:
        """Its swath or Level 2, which must not be changed."""
        return self.rows_in(load(self.path)[1] if self.decoded is None else self.decoded)

    def file_names(self, ending: str = WINDS) -> tuple[str, str]:
        """OSI SAF's name with the end time added, and a second for when another input has taken the first."""
        start, stop = (f"{as_time(time).item():%Y%m%d_%H%M%S}" for time in (self.start, self.stop))
        stem = (
            f"{self.instrument}_{start}_{platform_slug(self.platform)}_{self.orbit:05d}"
            f"_{INSTRUMENTS[self.instrument].service}_o_{10 * self.spacing_km:.0f}_scatwind_{stop}"
        )
        tag = hashlib.sha256(f"{self.digest}{name_as_text(self.path)}".encode()).hexdigest()[:TAG_LETTERS]
        return f"{stem}_{ending}", f"{stem}_{tag}_{ending}"


def as_time(seconds: int) -> np.datetime64:
    return np.datetime64(seconds, "s")


def seconds_of(time: np.datetime64) -> int:
    return 0 if np.isnat(time) else int(time.astype("datetime64[s]").astype(np.int64))


def row_dimension(dataset: xr.Dataset) -> str:
    return level2.ROWS if level2.ROWS in dataset.dims else ROW


def row_times(dataset: xr.Dataset) -> TimeArray:
    """Of a swath or of Level 2."""
    return level2.row_times(dataset) if level2.ROWS in dataset.dims else dataset["time"].values


def known_seconds(dataset: xr.Dataset) -> IntArray:
    """The times of the rows that have one, rising. Products of release 0.1.0 may hold stray ones."""
    times = row_times(dataset).astype("datetime64[s]")
    return np.sort(times[~(np.isnat(times) | are_stray(times))]).astype(np.int64)


def pack_seconds(seconds: IntArray) -> bytes:
    """Rows come at a steady rate, so an orbit's times take about a hundred bytes."""
    return zlib.compress(np.diff(seconds, prepend=0).astype("<i8").tobytes())


def unpack_seconds(packed: bytes) -> IntArray:
    return np.frombuffer(zlib.decompress(packed), "<i8").cumsum()


@lru_cache(maxsize=3)  # an orbit and those on either side
def _load(path: Path, digest: str) -> tuple[Kind, xr.Dataset]:
    kind, _, dataset = load_product(path)
    if kind == "level3":
        raise InputError(f"{path}: is a Level 3 grid; give backscatter, or a file from `scatwind invert`")
    return kind, as_level2(dataset, str(path)) if kind == "level2" else dataset


def load(path: Path) -> tuple[Kind, xr.Dataset]:
    """A swath or Level 2 file. The last few are remembered by their content, and must not be changed."""
    return _load(path, file_digest(path))


def survey(path: Path, *, hold: bool = False) -> Granule:
    """Describe a file. With `hold`, the description holds its decoded content too."""
    digest = file_digest(path)
    kind, dataset = _load(path, digest)
    if kind == "level2" and ("head" not in dataset.attrs or dataset.attrs["instrument"] not in INSTRUMENTS):
        raise InputError(
            f"{path}: holds winds but no aliases; give backscatter, or a file that scatwind made"
        )
    summary = summarise(dataset, kind)
    lat, lon = (dataset.variables[name].values.ravel() for name in ("lat", "lon"))
    first = np.isfinite(lat + lon).argmax()
    seconds = known_seconds(dataset)
    orbit = str(dataset.attrs.get("orbit_number"))
    return Granule(
        path,
        digest,
        summary.platform,
        summary.instrument,
        cells=0 if dataset.attrs.get("layout") == TABLE else summary.cells,
        spacing_km=spacing_of(dataset),
        rows=summary.rows,
        start=int(seconds[0]) if seconds.size else 0,
        stop=int(seconds[-1]) if seconds.size else 0,
        row_seconds=pack_seconds(seconds),
        lat=float(np.nan_to_num(lat[first])),
        lon=float(np.nan_to_num(lon[first])),
        orbit=int(orbit) if orbit.isdecimal() else 0,
        software=summary.level1_software or 0,
        damage=summary.damage,
        inverted=kind == "level2",
        decoded=dataset if hold else None,
    )
