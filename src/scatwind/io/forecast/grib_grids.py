"""The grid of a GRIB field."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import eccodes
import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.errors import ForecastError
from scatwind.io.forecast.grids import Grid, ReducedGrid, RegularGrid
from scatwind.io.forecast.projections import ROTATED, Projection

Keys = Callable[[str], Any]

#: Each projection's keys for the steps between its rows and between its columns.
_STEPS = {
    "lambert": ("DyInMetres", "DxInMetres"),
    "polar_stereographic": ("DyInMetres", "DxInMetres"),
    "mercator": ("DjInMetres", "DiInMetres"),
}
_ALONG_GRID = 0x08  # among the resolution and component flags


def _latitudes(key: Keys) -> FloatArray:
    """Gaussian latitudes are evenly spaced to within 2% of a step."""
    first, last = (key(f"latitudeOf{end}GridPointInDegrees") for end in ("First", "Last"))
    return np.linspace(first, last, key("Nj"))


def _longitudes(key: Keys) -> FloatArray:
    first, last = (key(f"longitudeOf{end}GridPointInDegrees") for end in ("First", "Last"))
    sense = -1 if key("iScansNegatively") else 1
    return first + sense * np.linspace(0, (sense * (last - first)) % 360 or 360, key("Ni"))


def _rotated(key: Keys) -> Grid:
    mapping = {
        "grid_mapping_name": ROTATED,
        "grid_north_pole_latitude": -key("latitudeOfSouthernPoleInDegrees"),
        "grid_north_pole_longitude": key("longitudeOfSouthernPoleInDegrees") - 180,
    }
    return Projection.from_cf(mapping).grid(_latitudes(key), _longitudes(key))


def _projected(key: Keys, kind: str) -> Grid:
    lat, lon = (key(f"{axis}OfFirstGridPointInDegrees") for axis in ("latitude", "longitude"))
    definition = key("projString")
    if kind == "mercator":  # so that a grid across 180° stays in one piece
        definition = re.sub(r"lon_0=\S+", f"lon_0={lon}", definition)
    projection = Projection(definition)
    (y, x), (row_m, column_m) = projection(lat, lon), (abs(key(name)) for name in _STEPS[kind])
    if not np.isfinite(y + x).all() or not row_m or not column_m:
        raise ForecastError(f"its {kind} grid is damaged; fetch it again")
    return projection.grid(
        y + (row_m if key("jScansPositively") else -row_m) * np.arange(key("Nj")),
        x + (-column_m if key("iScansNegatively") else column_m) * np.arange(key("Ni")),
    )


def grid_of(handle: int) -> tuple[Grid, bool]:
    """The grid, and whether winds on it are along its axes rather than east and north."""
    key = partial(eccodes.codes_get, handle)
    kind = key("gridType")
    if kind == "reduced_gg":
        lat, row_points = _latitudes(key), eccodes.codes_get_array(handle, "pl")
        if row_points.sum() == key("numberOfDataPoints") and lat.size == 2 * key("N"):
            return ReducedGrid(lat, row_points), False
    elif kind in ("regular_ll", "regular_gg", "rotated_ll", *_STEPS) and min(key("Ni"), key("Nj")) > 1:
        if kind.startswith("regular"):
            return RegularGrid(_latitudes(key), _longitudes(key)), False
        along_grid = bool(eccodes.codes_get(handle, "resolutionAndComponentFlags", int) & _ALONG_GRID)
        if kind in _STEPS:
            return _projected(key, kind), along_grid
        if not key("angleOfRotationInDegrees"):
            return _rotated(key), along_grid
    raise ForecastError(
        f"its {kind} grid cannot be used; regrid it to latitude by longitude, with true east and north winds"
    )


def by_rows(handle: int, values: FloatArray) -> FloatArray:
    """The values in the order of a grid's nodes, however the message scans them."""
    key = partial(eccodes.codes_get, handle)
    if key("gridType") == "reduced_gg":
        return values
    by_columns = key("jPointsAreConsecutive")
    lines = values.reshape(key("Ni" if by_columns else "Nj"), -1)
    if eccodes.codes_is_defined(handle, "alternativeRowScanning") and key("alternativeRowScanning"):
        lines[1::2] = lines[1::2, ::-1]
    return (lines.T if by_columns else lines).ravel()
