"""Gridded fields in GRIB 1 and 2. The index is kept in memory, and nothing is written beside the data."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import eccodes
import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.neutral import WIND_HEIGHT_M
from scatwind.errors import ForecastError
from scatwind.io.files.eccodes_lock import ECCODES_LOCK
from scatwind.io.files.faults import naming
from scatwind.io.forecast.fields import NOT_WEATHER, WINDS, GriddedField, Part, Quantity
from scatwind.io.forecast.grib_grids import by_rows, grid_of
from scatwind.io.forecast.grib_messages import Spans, run_and_header, surface_fields, whole_message
from scatwind.io.forecast.grids import Grid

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
# From WMO's code tables 4.0, 4.3 and 4.7.
_PROBABILITY_TEMPLATES, _ERROR_PROCESSES, _MEANS = (5, 6, 7), (6, 7), (0, 1, 6)
_MEAN = (1 << 16,)  # it ranks after every member


def _mapped(part: Part) -> mmap.mmap:
    if part.member is None:
        with part.file.path.open("rb") as stream:
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    content = mmap.mmap(-1, len(data := part.unpacked()))
    content[:] = data
    return content


@contextmanager
def _reading(part: Part) -> Iterator[mmap.mmap]:
    try:
        with _mapped(part) as content, naming(part.file.path):
            yield content
    except (OSError, ValueError, IndexError, eccodes.CodesInternalError) as error:
        cause = getattr(error, "strerror", error)
        raise ForecastError(f"{part.file.path}: cannot be read as GRIB: {cause}; fetch it again") from error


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
    part: Part
    spans: Spans

    def values_at(self, nodes: IntArray) -> FloatArray:
        with _reading(self.part) as content, _message(content, self.spans, to_unpack=True) as handle:
            eccodes.codes_set(handle, "missingValue", _MISSING)
            values = by_rows(handle, eccodes.codes_get_values(handle))
        chosen = values[nodes]
        return np.where(chosen == _MISSING, np.nan, chosen).astype(np.float32)


def _optional(handle: int, key: str, kind: type = int) -> Any:
    return eccodes.codes_get(handle, key, kind) if eccodes.codes_is_defined(handle, key) else None


def _quantity(handle: int) -> Quantity | None:
    """Wave models label the 10 m wind that drove them as at the surface."""
    name, level = (eccodes.codes_get(handle, key) for key in ("shortName", "typeOfLevel"))
    if name in ("u", "v") and level in ("heightAboveGround", "surface"):
        name = f"{WIND_HEIGHT_M if level == 'surface' else eccodes.codes_get(handle, 'level')}{name}"
    quantity = _SHORT_NAMES.get(name)
    return quantity if quantity and eccodes.codes_get(handle, "stepType") == "instant" else None


def _member(handle: int) -> tuple[int, ...] | None:
    """The field's rank within an ensemble, or None if it is a spread, an error or a probability."""
    kind, derived = _optional(handle, "marsType", str), _optional(handle, "derivedForecast")
    if (
        kind in NOT_WEATHER
        or derived not in (None, *_MEANS)
        or _optional(handle, "productDefinitionTemplateNumber") in _PROBABILITY_TEMPLATES
        or _optional(handle, "typeOfGeneratingProcess") in _ERROR_PROCESSES
    ):
        return None
    if derived is not None or kind == "em":
        return _MEAN
    number = _optional(handle, "perturbationNumber")
    return (number, _optional(handle, "typeOfEnsembleForecast") or 0) if number else ()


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
    along_grid: bool
    member: tuple[int, ...]
    lead: np.timedelta64


@dataclass(frozen=True)
class _Header:
    """A field's header, equal to any that differs only in its date. An archive has few distinct ones."""

    undated: bytes
    content: mmap.mmap = field(compare=False)
    spans: Spans = field(compare=False)


@lru_cache(CACHED_HEADERS)
def _describe(header: _Header) -> _Description | None:
    with _message(header.content, header.spans) as handle:
        if not (quantity := _quantity(handle)) or (member := _member(handle)) is None:
            return None
        units, section = (eccodes.codes_get(handle, key) for key in ("units", "md5GridSection"))
        lead = _time(handle, "validity") - _time(handle, "data")
        grid, along_grid = grid_of(handle)
        return _Description(quantity, units, section, grid, along_grid and quantity in WINDS, member, lead)


def index_grib(part: Part) -> list[GriddedField]:
    """List the fields of a file, each once, unpacking none."""
    fields: dict[tuple[object, ...], GriddedField] = {}
    grids: dict[str, Grid] = {}
    with _reading(part) as content:
        for spans in surface_fields(content):
            run, undated = run_and_header(content, spans)
            if found := _describe(_Header(undated, content, spans)):
                quantity, units, section, grid, along_grid, member, lead = found
                grid, store = grids.setdefault(section, grid), _Packed(part, spans)
                entry = GriddedField(
                    quantity, run + lead, run, units, grid, store, part.file, member, along_grid
                )
                fields.setdefault((quantity, lead, run, section, member), entry)
    return list(fields.values())
