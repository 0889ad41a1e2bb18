"""Gridded fields in GRIB 1 and 2. The index is kept in memory, and nothing is written beside the data."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import eccodes
import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.errors import ForecastError
from scatwind.io.files.eccodes_lock import ECCODES_LOCK
from scatwind.io.forecast.fields import GriddedField, Quantity, Stamp
from scatwind.io.forecast.grib_messages import Spans, run_and_header, surface_fields, whole_message
from scatwind.io.forecast.grids import Grid, ReducedGrid, RegularGrid

_SHORT_NAMES = {
    "10u": Quantity.U,
    "10v": Quantity.V,
    "u10n": Quantity.NEUTRAL_U,
    "v10n": Quantity.NEUTRAL_V,
    "sst": Quantity.SST,
    "ci": Quantity.ICE,
    "siconc": Quantity.ICE,
    "icec": Quantity.ICE,
}
_MISSING = 1e20
CACHED_HEADERS = 4096


@contextmanager
def _reading(path: Path) -> Iterator[mmap.mmap]:
    try:
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content
    except (OSError, ValueError, IndexError, eccodes.CodesInternalError) as error:
        cause = getattr(error, "strerror", error)
        raise ForecastError(f"{path}: cannot be read as GRIB: {cause}; fetch it again") from error


@contextmanager
def _message(content: mmap.mmap, spans: Spans, *, to_unpack: bool = False) -> Iterator[int]:
    """An ecCodes handle on one field."""
    message = whole_message(content, spans, to_unpack=to_unpack)
    with ECCODES_LOCK:
        handle = eccodes.codes_new_from_message(message)
        try:
            yield handle
        finally:
            eccodes.codes_release(handle)


@dataclass(frozen=True)
class _Packed:
    path: Path
    spans: Spans

    def values_at(self, nodes: IntArray) -> FloatArray:
        with _reading(self.path) as content, _message(content, self.spans, to_unpack=True) as handle:
            eccodes.codes_set(handle, "missingValue", _MISSING)
            values = eccodes.codes_get_values(handle)
            if eccodes.codes_get(handle, "gridType").startswith("regular"):
                values = _by_rows(handle, values)
        chosen = values[nodes]
        return np.where(chosen == _MISSING, np.nan, chosen).astype(np.float32)


def _by_rows(handle: int, values: FloatArray) -> FloatArray:
    columns, rows = (eccodes.codes_get(handle, key) for key in ("Ni", "Nj"))
    by_columns = eccodes.codes_get(handle, "jPointsAreConsecutive")
    return (values.reshape(columns, rows).T if by_columns else values.reshape(rows, columns)).ravel()


def _quantity(handle: int) -> Quantity | None:
    name = eccodes.codes_get(handle, "shortName")
    if name in ("u", "v") and eccodes.codes_get(handle, "typeOfLevel") == "heightAboveGround":
        name = f"{eccodes.codes_get(handle, 'level')}{name}"
    quantity = _SHORT_NAMES.get(name)
    return quantity if quantity and eccodes.codes_get(handle, "stepType") == "instant" else None


def _grid(handle: int, path: Path) -> Grid:
    def ends(axis: str) -> tuple[float, float]:
        first, last = (
            eccodes.codes_get(handle, f"{axis}Of{end}GridPointInDegrees") for end in ("First", "Last")
        )
        return first, last

    kind = eccodes.codes_get(handle, "gridType")
    if kind in ("regular_ll", "regular_gg", "reduced_gg") and not eccodes.codes_get(
        handle, "alternativeRowScanning"
    ):
        # Gaussian latitudes are evenly spaced to within 2% of a step.
        lat = np.linspace(*ends("latitude"), num=eccodes.codes_get(handle, "Nj"))
        if kind == "reduced_gg":
            row_points = eccodes.codes_get_array(handle, "pl")
            whole = row_points.sum() == eccodes.codes_get(handle, "numberOfDataPoints")
            if whole and lat.size == 2 * eccodes.codes_get(handle, "N"):
                return ReducedGrid(lat, row_points)
        elif min(lat.size, columns := eccodes.codes_get(handle, "Ni")) > 1:
            first, last = ends("longitude")
            sense = -1 if eccodes.codes_get(handle, "iScansNegatively") else 1
            width = (sense * (last - first)) % 360 or 360
            return RegularGrid(lat, first + sense * np.linspace(0, width, columns))
    raise ForecastError(
        f"{path}: its {kind} grid cannot be used; regrid it to latitude by longitude, as with `cdo remapbil`"
    )


def _time(handle: int, kind: str) -> np.datetime64:
    date, clock = (
        f"{eccodes.codes_get(handle, kind + 'Date'):08}",
        f"{eccodes.codes_get(handle, kind + 'Time'):04}",
    )
    return np.datetime64(f"{date[:4]}-{date[4:6]}-{date[6:]}T{clock[:2]}:{clock[2:]}", "s")


class _Description(NamedTuple):
    quantity: Quantity
    units: str
    grid_section: str
    grid: Grid
    lead: np.timedelta64


@dataclass(frozen=True)
class _Header:
    """A field's header, equal to any that differs only in its date. An archive has few distinct ones."""

    undated: bytes
    content: mmap.mmap = field(compare=False)
    spans: Spans = field(compare=False)
    path: Path = field(compare=False)


@lru_cache(CACHED_HEADERS)
def _describe(header: _Header) -> _Description | None:
    with _message(header.content, header.spans) as handle:
        if not (quantity := _quantity(handle)):
            return None
        units, section = (eccodes.codes_get(handle, key) for key in ("units", "md5GridSection"))
        lead = _time(handle, "validity") - _time(handle, "data")
        return _Description(quantity, units, section, _grid(handle, header.path), lead)


def index_grib(file: Stamp) -> list[GriddedField]:
    """List the fields of a file, unpacking none. Of an ensemble, the first member in the file is listed."""
    fields: dict[tuple[object, ...], GriddedField] = {}
    grids: dict[str, Grid] = {}
    with _reading(file.path) as content:
        for spans in surface_fields(content):
            run, undated = run_and_header(content, spans)
            if found := _describe(_Header(undated, content, spans, file.path)):
                grid, store = grids.setdefault(found.grid_section, found.grid), _Packed(file.path, spans)
                entry = GriddedField(found.quantity, run + found.lead, run, found.units, grid, store, file)
                fields.setdefault((found.quantity, found.lead, run, found.grid_section), entry)
    return list(fields.values())
