"""Gridded fields in NetCDF files and Datasets, as ECMWF, NOAA, cfgrib, wgrib2 and GHRSST lay them out."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.neutral import WIND_HEIGHT_M
from scatwind.errors import ForecastError, InputError
from scatwind.io.files.eccodes_lock import ECCODES_LOCK
from scatwind.io.files.faults import naming
from scatwind.io.files.limits import MAX_TIME_STEPS
from scatwind.io.files.netcdf import NETCDF_LOCK, netcdf_in_memory, open_netcdf
from scatwind.io.forecast.fields import WINDS, GriddedField, Part
from scatwind.io.forecast.grids import Grid
from scatwind.io.forecast.netcdf_grids import Axes, coordinate, grid_of, is_named
from scatwind.io.forecast.netcdf_variables import is_along_grid, is_height, variables_of
from scatwind.io.forecast.projections import ProjectedGrid

TILE = 1024  # nodes along each side of the largest block that is read at once

_COORDINATES = ("time", "valid_time", "step", "lat", "lon", "latitude", "longitude")
_VERSIONS = "expver"  # ERA5's final and preliminary data, each missing where the other is present
_MEMBERS = r"number|realization|(ensemble_)?member|ens(emble)?\d?"
_HOURS = {"d": 24, "h": 1, "m": 1 / 60, "s": 1 / 3600, "n": 1 / 3.6e12}  # by the first letter of a unit


@contextmanager
def _opened(source: Part | xr.Dataset, **decoding: bool) -> Iterator[xr.Dataset]:
    if isinstance(source, Part):
        try:
            if source.member is None:
                with open_netcdf(source.file.path, **decoding) as dataset:
                    yield dataset
            else:
                with netcdf_in_memory(source.unpacked(), name=source.file.path, **decoding) as dataset:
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
    """One horizontal plane of a variable."""

    source: Part | xr.Dataset
    variable: Hashable
    position: dict[Hashable, int]
    axes: Axes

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


def _times(array: xr.DataArray) -> tuple[xr.Variable, xr.Variable | None]:
    """The time that each plane is valid for, and the start of its run if the file gives that."""
    dates = {str(key).lower(): coord for key, coord in array.coords.items() if coord.dtype.kind == "M"}
    start = next((c for c in dates.values() if is_named(r"forecast_reference_time|reftime\d?", c)), None)
    others = sorted((coord for coord in dates.values() if coord is not start), key=lambda c: -c.ndim)
    valid = dates.get("valid_time", others[0] if others else start)
    if valid is None:
        raise ForecastError(f"{array.name} has no dates; give it a time or valid_time coordinate")
    step = coordinate(r"step|forecast_period|lead_?time|forecast_time\d|prediction_timedelta", array)
    if "valid_time" in dates:
        start = dates.get("time") if start is None else start
    elif step is not None and (start is None or start is valid):
        _require_few(math.prod({**valid.sizes, **step.sizes}.values()), array)
        return valid.variable + _duration(step), valid.variable
    return valid.variable, None if start is None else start.variable


def _require_few(planes: int, array: xr.DataArray) -> None:
    if planes > MAX_TIME_STEPS:
        raise ForecastError(
            f"too large: {array.name} has {planes:,} time steps, over the limit of {MAX_TIME_STEPS:,};"
            " select the days that you need"
        )


def _duration(step: xr.DataArray) -> xr.Variable:
    if step.dtype.kind == "m":
        return step.variable
    hours = _HOURS.get(str(step.attrs.get("units", ""))[:1].lower())
    if hours is None:
        raise ForecastError(f"{step.name} has no units of time; set them, such as 'hours'")
    return xr.Variable(step.dims, np.round(step.values * (hours * 3600.0)).astype("timedelta64[s]"))


def _choices(array: xr.DataArray, dim: Hashable) -> range:
    """The places to use along a dimension that is neither time nor horizontal."""
    if str(dim) == _VERSIONS:
        return range(array.sizes[dim])
    if is_height(array[dim]) and WIND_HEIGHT_M in array[dim].values:
        place = np.argmax(array[dim].values == WIND_HEIGHT_M)
    elif array.sizes[dim] == 1 or is_named(_MEMBERS, array[dim]):
        place = np.argmin(array[dim].values)
    else:
        raise ForecastError(f"{array.name} has {array.sizes[dim]} values of {dim}; select one")
    return range(place, place + 1)


def _member(array: xr.DataArray) -> tuple[int, ...]:
    numbers = coordinate(_MEMBERS, array)
    lowest = int(numbers.values.min()) if numbers is not None and numbers.dtype.kind in "iu" else 0
    return (lowest,) if lowest else ()


def _planes(
    array: xr.DataArray, axes: Axes, valid: xr.Variable, start: xr.Variable
) -> Iterator[tuple[np.datetime64, np.datetime64, dict[Hashable, int]]]:
    """The valid time, run and position of each plane."""
    dated = {*valid.dims, *start.dims}
    if set(axes) & dated:
        raise ForecastError(f"{array.name} has a time for each point, so it is not a gridded field")
    sizes = {dim: size for dim, size in array.sizes.items() if dim not in axes}
    places = [range(size) if dim in dated else _choices(array, dim) for dim, size in sizes.items()]
    _require_few(math.prod(map(len, places)), array)
    times, runs = (dates.set_dims(sizes).values for dates in (valid, start))
    for place in product(*places):
        if not np.isnat(times[place]):
            yield (
                np.datetime64(times[place], "s"),
                np.datetime64(runs[place], "s"),
                dict(zip(sizes, place, strict=True)),
            )


def _fields(dataset: xr.Dataset, source: Part | xr.Dataset) -> Iterator[GriddedField]:
    dataset = dataset.set_coords([key for key in _COORDINATES if key in dataset])
    grids: dict[Hashable, Grid] = {}
    for quantity, array in variables_of(dataset).items():
        grid, axes = grid_of(dataset, array)
        valid, start = _times(array)
        along_grid = quantity in WINDS and isinstance(grid, ProjectedGrid) and is_along_grid(array)
        field = partial(
            GriddedField,
            quantity,
            units=str(array.attrs.get("units", "")),
            grid=grids.setdefault((axes, grid.footprint), grid),
            file=source.file if isinstance(source, Part) else None,
            member=_member(array),
            along_grid=along_grid,
            run_is_stated=start is not None,
        )
        # With no word of the run, a file that starts later is the later one.
        for time, run, position in _planes(array, axes, valid, valid.min() if start is None else start):
            yield field(time=time, run=run, store=_Slab(source, array.name, position, axes))


def index_netcdf(source: Part | xr.Dataset) -> list[GriddedField]:
    """List the fields of a file or Dataset, reading only its coordinates."""
    with _opened(source) as dataset, naming(source.file.path if isinstance(source, Part) else "the Dataset"):
        return list(_fields(dataset, source))
