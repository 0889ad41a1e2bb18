"""Many Level 3 files as one lazy cube. Their names say what they hold, so only those in use are opened."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK
from xarray.core import indexing

from scatwind.conventions import level3
from scatwind.conventions.instruments import platform_name
from scatwind.conventions.periods import following
from scatwind.conventions.version import require_readable
from scatwind.errors import InputError, ScatwindWarning, UsageError, required
from scatwind.io.files.netcdf import NETCDF_LOCK
from scatwind.io.products.level3 import opened_level3, parse_name
from scatwind.io.products.selection import Box, Paths, Span, files_of

OUTER = ("platform", "pass_direction")
HAS_GRID = "has_grid"
_UNITS = {"day": "datetime64[D]", "month": "datetime64[M]"}


class _Step(NamedTuple):
    """One day or month in one file. `outer` is its platform and direction, and is empty for a mean."""

    path: Path
    position: int
    period: np.datetime64
    outer: tuple[str, ...]
    mesh: str
    tag: str | None = None

    @property
    def mean(self) -> str | None:
        return None if self.outer else "monthly" if self.period.dtype == _UNITS["month"] else "daily"


def _steps(paths: Iterable[Path]) -> list[_Step]:
    steps, platforms = [], {}
    for path in paths:
        if name := parse_name(path.name):
            outer: tuple[str, ...] = ()
            if name.platform and name.direction:
                if name.platform not in platforms:  # a name does not keep its spelling
                    with opened_level3(path) as stored:
                        platforms[name.platform] = platform_name(stored.attrs.get("platform", name.platform))
                outer = (platforms[name.platform] + (f" ({name.tag})" if name.tag else ""), name.direction)
            steps.append(_Step(path, 0, name.period, outer, name.mesh_label, name.tag))
            continue
        with opened_level3(path) as stored:
            attrs = stored.attrs
            if stored["wind_speed"].dims != level3.GRID or attrs.get("time_period") not in _UNITS:
                raise InputError(f"{path}: is not a grid as scatwind writes them; open it with xarray")
            outer = () if attrs["method"] == "mean" else (attrs["platform"], attrs["pass_direction"])
            periods = stored["time"].values.astype(_UNITS[attrs["time_period"]])
        steps += [_Step(path, position, period, outer, "") for position, period in enumerate(periods)]
    return steps


def _chosen(steps: list[_Step], mean: str | None, span: Span) -> list[_Step]:
    kinds = {step.mean for step in steps}
    kind = mean or next(kind for kind in (None, "daily", "monthly") if kind in kinds)
    if not (steps := [step for step in steps if step.mean == kind]):
        raise InputError(f"these files hold no {kind} means; make them with scatwind grid --mean {kind}")
    if len(meshes := sorted({step.mesh for step in steps} - {""})) > 1:
        raise InputError(
            f"these files are on different grids ({', '.join(meshes)}); "
            f"choose one with a pattern like '*_{meshes[0]}_????????.nc'"
        )
    periods = np.array([step.period for step in steps])
    if not (within := _within(periods, span)).any():
        raise InputError(f"no grid is of that time; these run from {periods.min()} to {periods.max()}")
    slots: dict[tuple[Any, ...], _Step] = {}
    for step in sorted((steps[i] for i in np.flatnonzero(within)), key=lambda step: bool(step.tag)):
        if (first := slots.setdefault((*step.outer, step.period), step)) is not step:
            both = f"{first.path} and {step.path} hold the same grid of {step.period}"
            if not step.tag:
                raise InputError(f"{both}; leave one of them out")
            warnings.warn(f"{both}, of different processing; the first is used", ScatwindWarning, 3)
    return list(slots.values())


def _within(periods: np.ndarray, span: Span) -> np.ndarray:
    return span.meets(periods, following(periods).astype("datetime64[s]") - np.timedelta64(1, "s"))


@dataclass(frozen=True, eq=False)
class _Stack(xr.backends.BackendArray):
    """One variable through all the files. `steps` is keyed by the indices before lat and lon."""

    name: str
    steps: Mapping[tuple[int, ...], _Step]
    axes: Mapping[str, np.ndarray]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        spans = [slice(k, k + 1) if isinstance(k, int) else k for k in key]
        wanted = [range(size)[span] for span, size in zip(spans, self.shape, strict=True)]
        values = np.full(tuple(map(len, wanted)), level3.blank(self.name), self.dtype)
        for at in np.ndindex(values.shape[:-2]) if values.size else ():
            if step := self.steps.get(tuple(indices[i] for indices, i in zip(wanted, at, strict=False))):
                values[at] = self._from_file(step, *spans[-2:])
        return values[tuple(0 if isinstance(k, int) else slice(None) for k in key)]

    def _from_file(self, step: _Step, rows: slice, columns: slice) -> Any:
        """Through the NetCDF library itself: xarray would first describe every variable in the file."""
        import netCDF4

        try:
            with NETCDF_LOCK, NETCDF4_PYTHON_LOCK, closing(netCDF4.Dataset(step.path)) as file:
                file.set_auto_maskandscale(False)
                require_readable(getattr(file, "format_version", 1), level3.FORMAT_VERSION, str(step.path))
                if not all(np.array_equal(file[axis][:], values) for axis, values in self.axes.items()):
                    raise InputError(f"{step.path}: is on another grid than the other files")
                if not (name := level3.stored_as(self.name, file.variables)):
                    return level3.blank(self.name)
                raw = xr.Variable(level3.GRID[1:], file[name][step.position, rows, columns], vars(file[name]))
        except (OSError, RuntimeError, IndexError) as error:
            raise InputError(f"{step.path}: cannot be read: {getattr(error, 'strerror', error)}") from error
        return xr.conventions.decode_cf_variable(name, raw).values


def cube_of(
    arrays: Mapping[str, Any], labels: Sequence[Sequence[Any]], lat: np.ndarray, lon: np.ndarray, step: float
) -> xr.Dataset:
    """A cube of these arrays. `labels` are the platforms and directions, if it has them, and the periods."""
    *outer, periods = labels
    dims, attrs = OUTER[: len(outer)], {"resolution_deg": step}
    cube = level3.dataset(arrays, periods=np.array(periods), lat=lat, lon=lon, attrs=attrs, outer=dims)
    return cube.assign_coords({dim: np.array(own, object) for dim, own in zip(dims, outer, strict=True)})


def _stacked(steps: list[_Step]) -> xr.Dataset:
    with opened_level3(steps[0].path) as first:
        axes, resolution = (
            {name: first[name].values for name in level3.GRID[1:]},
            first.attrs["resolution_deg"],
        )
    keys = [(*step.outer, step.period) for step in steps]
    labels = [sorted(set(along)) for along in zip(*keys, strict=True)]
    places = [{label: index for index, label in enumerate(along)} for along in labels]
    placed = {
        tuple(place[label] for place, label in zip(places, key, strict=True)): step
        for key, step in zip(keys, steps, strict=True)
    }
    shape = (*map(len, labels), *map(len, axes.values()))
    arrays = {}
    for name in level3.OF_MEANS if steps[0].mean else level3.OF_PASSES:
        dtype = np.dtype("datetime64[ns]") if name == "measurement_time" else level3.blank(name).dtype
        arrays[name] = indexing.LazilyIndexedArray(_Stack(name, placed, axes, shape, dtype))
    cube = cube_of(arrays, labels, axes["lat"], axes["lon"], resolution)
    has_grid = np.zeros(shape[:-2], bool)
    has_grid[tuple(zip(*placed, strict=True))] = True
    return cube.assign_coords({HAS_GRID: (cube["wind_speed"].dims[:-2], has_grid)})


def _in_box(cube: xr.Dataset, box: Box) -> xr.Dataset:
    """As on a regional grid, longitudes rise from the west edge."""
    lat, lon = cube["lat"].values, cube["lon"].values
    lon = np.round(lon - 360 * np.floor((lon - box.west) / 360), 9)
    rows, columns = np.flatnonzero((lat >= box.south) & (lat <= box.north)), np.flatnonzero(lon <= box.east)
    if not rows.size or not columns.size:
        raise InputError("no point of the grid lies in that region, which is west, east, south, north")
    columns = columns[np.argsort(lon[columns])]
    part = cube.isel(lat=slice(rows[0], rows[-1] + 1), lon=columns)
    return part.assign_coords(lon=part["lon"].variable.copy(data=lon[columns]))


def _from_store(store: Path, span: Span) -> xr.Dataset:
    required("zarr", extra="zarr")
    cube = xr.open_zarr(store, chunks=None)
    if not level3.is_level3(cube) or cube.attrs.get("time_period") not in _UNITS:
        raise InputError(f"{store}: not Level 3: it has no winds on lat × lon")
    require_readable(cube.attrs.get("format_version", 1), level3.FORMAT_VERSION, str(store))
    periods = cube["time"].values.astype(_UNITS[cube.attrs["time_period"]])
    if not (within := np.flatnonzero(_within(periods, span))).size:
        raise InputError(f"no grid is of that time; these run from {periods.min()} to {periods.max()}")
    for variable in cube.variables.values():  # how this store is laid out must not bind another
        variable.encoding = {k: v for k, v in variable.encoding.items() if k in level3.PACKING_KEYS}
        if "dtype" in variable.encoding:  # without the byte order, of which the NetCDF library would warn
            variable.encoding["dtype"] = np.dtype(np.dtype(variable.encoding["dtype"]).type)
        variable.attrs.pop("_CRS", None)  # NetCDF could not hold it
    cube = cube.assign_coords({dim: cube[dim].values.astype(object) for dim in OUTER if dim in cube.dims})
    return cube.isel(time=slice(within[0], within[-1] + 1))


def open_level3(
    paths: Paths,
    *,
    region: Sequence[float] | None = None,
    time: Any = None,
    mean: Literal["daily", "monthly"] | None = None,
) -> xr.Dataset:
    """Open Level 3 grids as one lazy cube.

    Parameters
    ----------
    paths
        Files, folders or patterns, all on one grid; or a Zarr store that `scatwind export` wrote.
    region
        West, east, south and north edges in degrees. It may cross 0° or 180°; `lon` rises from the west edge.
    time
        A day or month, like "2017-02", or the first and the last as a pair. Either may be None.
    mean
        Take the daily or the monthly means. By default: the passes if there are any, else the daily means,
        else the monthly ones.

    Returns
    -------
    xarray.Dataset
        Passes on (platform, pass_direction, time, lat, lon), or means on (time, lat, lon), with winds in m/s.
        It is Dask-backed, a map a chunk. Where `has_grid` is false there is no file, and so no wind.

    Examples
    --------
    >>> cube = scatwind.open_level3("l3", region=(-80, -10, 10, 60), time=("2017-01", "2017-12"))
    >>> series = cube.wind_speed.sel(lat=45, lon=-30, method="nearest").compute()
    >>> scatwind.open_level3("l3", mean="daily").to_zarr("daily.zarr")
    """
    if mean not in (None, "daily", "monthly"):
        raise UsageError(f"mean must be 'daily' or 'monthly', not {mean!r}")
    box, span = None if region is None else Box.of(region), Span.of(time)
    if isinstance(paths, str | os.PathLike) and Path(paths).suffix == ".zarr" and Path(paths).is_dir():
        cube = _from_store(Path(paths), span)
    else:
        files = [path for path in files_of(paths) if not any(up.suffix == ".zarr" for up in path.parents)]
        if not files:
            raise InputError("a Zarr store is opened on its own: give its path, and no other")
        cube = _stacked(_chosen(_steps(files), mean, span))
    cube = _in_box(cube, box) if box else cube
    maps = dict.fromkeys(cube["wind_speed"].dims[:-2], 1)
    small = {name: cube.variables[name].load() for name in (HAS_GRID, "time_bnds") if name in cube.variables}
    lazy = cube.chunk(maps, token=os.urandom(16).hex())  # so that Dask need not hash the list of files
    return lazy.assign(small)
