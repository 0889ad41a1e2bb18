"""The grid of a NetCDF variable: latitude by longitude, or as its CF grid mapping says."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.errors import ForecastError
from scatwind.io.forecast.grids import Grid, RegularGrid
from scatwind.io.forecast.projections import DEGREE_M, ROTATED, ProjectedGrid, Projection

#: The dimensions of the rows and of the columns.
Axes = tuple[Hashable, Hashable]

LAT, LON = r"lat(itude)?(_?\d)?", r"lon(gitude)?(_?\d)?"
_Y = rf"projection_y_coordinate|grid_latitude|rlat|y(c|grid|_?\d)?|{LAT}"
_X = rf"projection_x_coordinate|grid_longitude|rlon|x(c|grid|_?\d)?|{LON}"
_METRES = {"m|met(er|re)s?": 1, "km|kilomet(er|re)s?": 1000}
#: A mapping may miss the file's own positions by a step, or by this, as it may assume another Earth.
_MISFIT_DEG = 0.1


def is_named(pattern: str, array: xr.DataArray) -> bool:
    """Whether the name or the standard name, in lower case, matches."""
    names = array.name, array.attrs.get("standard_name", "")
    return any(re.fullmatch(pattern, str(name).lower()) for name in names)


def coordinate(pattern: str, array: xr.DataArray, ndim: int | None = None) -> xr.DataArray | None:
    found = (coord for coord in array.coords.values() if is_named(pattern, coord))
    return next((coord for coord in found if ndim in (None, coord.ndim)), None)


def _values(axis: xr.DataArray | FloatArray, name: Hashable) -> FloatArray:
    values = np.asarray(axis)
    if values.dtype.kind not in "fiu" or not np.isfinite(values).all() or np.unique(values).size < 2:
        raise ForecastError(f"{name} needs two or more values, and none missing")
    return values.astype(float)


def _mapping(dataset: xr.Dataset, array: xr.DataArray) -> dict[str, Any] | None:
    """The one that the variable names or, as tools drop that attribute, the file's only one."""
    named = re.split("[: ]", str((array.encoding | array.attrs).get("grid_mapping", "")))[0]
    mappings = {name: v.attrs for name, v in dataset.variables.items() if "grid_mapping_name" in v.attrs}
    mapping = mappings.get(named) or (next(iter(mappings.values())) if len(mappings) == 1 else None)
    if mapping is None or mapping["grid_mapping_name"] == "latitude_longitude":
        return None
    # Tools that regrid to latitude by longitude often leave the old projection behind.
    lat = coordinate(LAT, array, ndim=1)
    if lat is not None and not _is_rotated(lat, array):
        is_stale = named not in mappings and lat.attrs.get("standard_name") == "latitude"
        if is_stale or mapping["grid_mapping_name"] != ROTATED:
            return None
    return dict(mapping)


def _is_rotated(lat: xr.DataArray, array: xr.DataArray) -> bool:
    words = (
        f"{lat.attrs.get('standard_name')} {lat.attrs.get('long_name')} {array.attrs.get('GRIB_gridType')}"
    )
    return bool(re.search("rotated|grid_latitude", words.lower()))


def _metres_in(axis: xr.DataArray, *, can_be_checked: bool) -> int:
    units = str(axis.attrs.get("units", "m" if can_be_checked else "")).lower()
    if factor := next((factor for pattern, factor in _METRES.items() if re.fullmatch(pattern, units)), None):
        return factor
    raise ForecastError(f"{axis.name} has units {units!r}; expected m or km")


def _positions(array: xr.DataArray) -> tuple[xr.Variable, xr.Variable] | None:
    lat, lon = coordinate(LAT, array, ndim=2), coordinate(LON, array, ndim=2)
    return None if lat is None or lon is None else (lat.variable, lon.variable.transpose(*lat.dims))


def _require_fit(grid: ProjectedGrid, axes: Axes, array: xr.DataArray) -> None:
    """Where the file gives its nodes' positions too, those of the corners check the mapping."""
    if not (positions := _positions(array)) or set(positions[0].dims) != set(axes):
        return
    lat, lon = (each.isel({axis: [0, -1] for axis in axes}).transpose(*axes).values for each in positions)
    y, x = grid.projection(lat, lon)
    along, across = y - grid.plane.y[[0, 0, -1, -1]], x - grid.plane.x[[0, -1, 0, -1]]
    is_rotation = grid.projection.is_rotation
    misfit_deg = np.hypot(along, turn_deg(across, 0)) if is_rotation else np.hypot(along, across) / DEGREE_M
    if (misfit_deg > max(grid.step_deg, _MISFIT_DEG)).any():
        raise ForecastError(f"the grid mapping of {array.name} contradicts its latitudes and longitudes")


def _projected(mapping: dict[str, Any], array: xr.DataArray) -> tuple[Grid, Axes]:
    y, x = coordinate(_Y, array, ndim=1), coordinate(_X, array, ndim=1)
    positions = _positions(array)
    if y is not None and x is not None:
        unit = 1 if mapping["grid_mapping_name"] == ROTATED else _metres_in(x, can_be_checked=bool(positions))
        mapping |= {key: unit * mapping[key] for key in ("false_easting", "false_northing") if key in mapping}
        axes = y.dims[0], x.dims[0]
        grid = Projection.from_cf(mapping).grid(unit * _values(y, y.name), unit * _values(x, x.name))
    elif positions:
        projection, axes = Projection.from_cf(mapping), (positions[0].dims[0], positions[0].dims[1])
        rows, _ = projection(*(each[:, 0].values for each in positions))
        _, columns = projection(*(each[0].values for each in positions))
        grid = projection.grid(_values(rows, "latitude"), _values(columns, "longitude"))
    else:
        raise ForecastError(f"{array.name} has a grid mapping, but no x and y coordinates; add them")
    _require_fit(grid, axes, array)
    return grid, axes


def grid_of(dataset: xr.Dataset, array: xr.DataArray) -> tuple[Grid, Axes]:
    if mapping := _mapping(dataset, array):
        return _projected(mapping, array)
    lat, lon = coordinate(LAT, array, ndim=1), coordinate(LON, array, ndim=1)
    if lat is None or lon is None or lat.dims == lon.dims or _is_rotated(lat, array):
        raise ForecastError(
            f"{array.name} is not on a grid of latitude by longitude, and has no CF grid mapping;"
            " add one, or give the GRIB file that it came from"
        )
    return RegularGrid(_values(lat, lat.name), _values(lon, lon.name)), (lat.dims[0], lon.dims[0])
