"""Gridded fields in NetCDF files and Datasets, as ECMWF, NOAA, cfgrib, wgrib2 and GHRSST lay them out."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.neutral import WIND_HEIGHT_M
from scatwind.errors import ForecastError, InputError
from scatwind.io.files.eccodes_lock import ECCODES_LOCK
from scatwind.io.files.netcdf import NETCDF_LOCK, open_netcdf
from scatwind.io.forecast.fields import GriddedField, Quantity, Stamp
from scatwind.io.forecast.grids import RegularGrid

TILE = 1024  # nodes along each side of the largest block that is read at once

# Patterns for a variable's name or standard name, in lower case.
_AT_10_M = "{0}_?10m?|(var_)?10{0}|{0}as|{0}grd_?10m(aboveground)?|{0}_?(wi?nd)_?10m?"
_NAMES = {
    Quantity.U: _AT_10_M.format("u"),
    Quantity.V: _AT_10_M.format("v"),
    Quantity.NEUTRAL_U: "(var_)?(u10n|10un)",
    Quantity.NEUTRAL_V: "(var_)?(v10n|10vn)",
    Quantity.SST: "(analysed_)?sst|(var_)?sstk|sea_surface_(foundation_)?temperature",
    Quantity.ICE: "sea_ice_(area_)?fraction|siconc|(var_)?ci|ice_conc|icec(_surface)?|ice_cover_surface",
}
_AT_SOME_HEIGHT = {
    Quantity.U: "u|uwnd|eastward_wind|ugrd.*|u-component_of_wind_height_above_ground",
    Quantity.V: "v|vwnd|northward_wind|vgrd.*|v-component_of_wind_height_above_ground",
}
_COORDINATES = ("time", "valid_time", "step", "lat", "lon", "latitude", "longitude")
_HEIGHT = "height.*|lv_htgl.*"
_VERSIONS = "expver"  # ERA5's final and preliminary data, each missing where the other is present
_MEMBERS = "number|realization|member|ens"
_HOURS = {"d": 24, "h": 1, "m": 1 / 60, "s": 1 / 3600, "n": 1 / 3.6e12}  # by the first letter of a unit


@contextmanager
def _opened(source: Path | xr.Dataset, **decoding: bool) -> Iterator[xr.Dataset]:
    if isinstance(source, Path):
        try:
            with open_netcdf(source, **decoding) as dataset:
                yield dataset
        except InputError as error:
            raise ForecastError(str(error)) from error.__cause__
    elif any(variable.chunks for variable in source.variables.values()):
        yield source  # Dask reads on other threads, which must not wait for this one's locks
    else:
        with NETCDF_LOCK, ECCODES_LOCK:  # it may be lazily backed by either library
            yield source


@dataclass(frozen=True, eq=False)
class _Slab:
    """One latitude-longitude plane of a variable."""

    source: Path | xr.Dataset
    variable: Hashable
    position: dict[Hashable, int]
    axes: tuple[Hashable, Hashable]

    def values_at(self, nodes: IntArray) -> FloatArray:
        with _opened(self.source, decode_times=False) as dataset:
            return self._gather(dataset, nodes)

    def _gather(self, dataset: xr.Dataset, nodes: IntArray) -> FloatArray:
        """Read, in each tile, the box around the nodes that are needed."""
        plane = dataset.variables[self.variable].isel(self.position)
        width = plane.sizes[self.axes[1]]
        rows, columns = np.divmod(nodes.ravel(), width)
        tiles = rows // TILE * (width // TILE + 1) + columns // TILE
        values = np.empty(nodes.size, np.float32)
        for tile in np.flatnonzero(np.bincount(tiles)):
            chosen = np.flatnonzero(tiles == tile)
            y, x = rows[chosen], columns[chosen]
            box = {axis: slice(i.min(), i.max() + 1) for axis, i in zip(self.axes, (y, x), strict=True)}
            values[chosen] = plane.isel(box).load().transpose(*self.axes).values[y - y.min(), x - x.min()]
        return values.reshape(nodes.shape)


def _is(pattern: str, array: xr.DataArray) -> bool:
    names = array.name, array.attrs.get("standard_name", "")
    return any(re.fullmatch(pattern, str(name).lower()) for name in names)


def _coordinate(pattern: str, array: xr.DataArray) -> xr.DataArray | None:
    return next((coord for coord in array.coords.values() if _is(pattern, coord)), None)


def _at_wind_height(array: xr.DataArray) -> bool:
    if re.search(r"\b10 ?m(et(re|er)s?)?\b", str(array.attrs.get("long_name", "")).lower()):
        return True
    height = _coordinate(_HEIGHT, array)
    return height is not None and WIND_HEIGHT_M in height.values


def _variables(dataset: xr.Dataset) -> dict[Quantity, xr.DataArray]:
    arrays = [array for array in dataset.data_vars.values() if array.ndim >= 2 or "values" in array.dims]
    found = {
        q: a for q, names in _AT_SOME_HEIGHT.items() for a in arrays if _is(names, a) and _at_wind_height(a)
    }
    return found | {q: a for q, names in _NAMES.items() for a in reversed(arrays) if _is(names, a)}


def _axes(array: xr.DataArray, name: str) -> tuple[xr.DataArray, xr.DataArray]:
    lat, lon = _coordinate(r"lat(itude)?(_\d)?", array), _coordinate(r"lon(gitude)?(_\d)?", array)
    if lat is None or lon is None or lat.ndim != 1 or lon.ndim != 1 or lat.dims == lon.dims:
        raise ForecastError(
            f"{name}: {array.name} is not on a grid of latitude by longitude; regrid it to one"
        )
    for axis in (lat, lon):
        if axis.dtype.kind not in "fiu" or not np.isfinite(axis.values).all() or np.unique(axis).size < 2:
            raise ForecastError(f"{name}: {axis.name} needs two or more values, and none missing")
    return lat, lon


def _times(array: xr.DataArray, name: str) -> tuple[xr.Variable, xr.Variable]:
    """The time that each plane is valid for, and the start of its run."""
    dates = {str(key).lower(): coord for key, coord in array.coords.items() if coord.dtype.kind == "M"}
    start = next((c for c in dates.values() if _is(r"forecast_reference_time|reftime\d?", c)), None)
    others = [coord for coord in dates.values() if coord is not start]
    valid = dates.get("valid_time", others[0] if others else start)
    if valid is None:
        raise ForecastError(f"{name}: {array.name} has no dates; give it a time or valid_time coordinate")
    step = _coordinate("step|forecast_period|lead_?time", array)
    if "valid_time" in dates:
        start = dates.get("time") if start is None else start
    elif step is not None and (start is None or start is valid):
        return valid.variable + _duration(step, name), valid.variable
    # With no word of the run, a file that starts later is the later one.
    return valid.variable, (valid.min() if start is None else start).variable


def _duration(step: xr.DataArray, name: str) -> xr.Variable:
    if step.dtype.kind == "m":
        return step.variable
    hours = _HOURS.get(str(step.attrs.get("units", ""))[:1].lower())
    if hours is None:
        raise ForecastError(f"{name}: {step.name} has no units of time; set them, such as 'hours'")
    return xr.Variable(step.dims, np.round(step.values * (hours * 3600.0)).astype("timedelta64[s]"))


def _choices(array: xr.DataArray, dim: Hashable, name: str) -> list[int]:
    """The places to use along a dimension that is not time, latitude or longitude."""
    if str(dim) == _VERSIONS:
        return list(range(array.sizes[dim]))
    if _is(_HEIGHT, array[dim]) and WIND_HEIGHT_M in array[dim].values:
        return [int(np.argmax(array[dim].values == WIND_HEIGHT_M))]
    if array.sizes[dim] == 1 or _is(_MEMBERS, array[dim]):
        return [0]
    raise ForecastError(f"{name}: {array.name} has {array.sizes[dim]} values of {dim}; select one")


def index_netcdf(source: Stamp | xr.Dataset) -> list[GriddedField]:
    """List the fields of a file or Dataset, reading only its coordinates."""
    file = source if isinstance(source, Stamp) else None
    origin = source.path if isinstance(source, Stamp) else source
    name = str(file.path) if file else "the Dataset"
    fields = []
    grids: dict[tuple[Hashable, Hashable], RegularGrid] = {}
    with _opened(origin) as dataset:
        dataset = dataset.set_coords([key for key in _COORDINATES if key in dataset])
        for quantity, array in _variables(dataset).items():
            lat, lon = _axes(array, name)
            axes = lat.dims[0], lon.dims[0]
            grid = grids.setdefault(axes, RegularGrid(lat.values.astype(float), lon.values.astype(float)))
            units = str(array.attrs.get("units", ""))
            for time, run, position in _planes(array, axes, name):
                fields.append(
                    GriddedField(
                        quantity, time, run, units, grid, _Slab(origin, array.name, position, axes), file
                    )
                )
    return fields


def _planes(
    array: xr.DataArray, axes: tuple[Hashable, Hashable], name: str
) -> Iterator[tuple[np.datetime64, np.datetime64, dict[Hashable, int]]]:
    """The valid time, run and position of each plane."""
    valid, start = _times(array, name)
    if set(axes) & {*valid.dims, *start.dims}:
        raise ForecastError(f"{name}: {array.name} has a time for each point, so it is not a gridded field")
    sizes = {dim: size for dim, size in array.sizes.items() if dim not in axes}
    places = [
        range(size) if dim in (*valid.dims, *start.dims) else _choices(array, dim, name)
        for dim, size in sizes.items()
    ]
    times, runs = (dates.set_dims(sizes).values.astype("datetime64[s]") for dates in (valid, start))
    for place in product(*places):
        if not np.isnat(times[place]):
            yield times[place], runs[place], dict(zip(sizes, place, strict=True))
