"""Many Level 2 files, of any agency, as one lazy Dataset."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import IntArray
from scatwind.conventions.flags import Flag
from scatwind.conventions.passes import SOURCE, SOURCES
from scatwind.errors import InputError
from scatwind.io.files.listing import name_as_text
from scatwind.io.products.level2 import read_level2
from scatwind.io.products.selection import Box, Paths, Span, files_of
from scatwind.io.products.winds import WANTED

log = logging.getLogger(__name__)

_PLACES = ("time", "lat", "lon", "wvc_index")


def _dims(name: str) -> tuple[str, ...]:
    return level2.dims_and_dtype(name)[0]


def _dtype(name: str) -> np.dtype[Any]:
    return np.dtype("float64" if name in ("lat", "lon") else level2.dims_and_dtype(name)[1])


def _blank(name: str) -> Any:
    return {"time": np.datetime64("NaT", "ns"), "wvc_quality_flag": int(Flag.NO_TRIPLET)}.get(name, np.nan)


@dataclass(frozen=True, eq=False)
class _Pass:
    """The rows wanted from one file, and what is known of it without its measurements."""

    path: Path
    box: Box | None
    start: np.datetime64
    rows: IntArray = field(repr=False)
    names: set[str] = field(repr=False)
    sizes: dict[Any, int] = field(repr=False)
    attrs: dict[str, Any] = field(repr=False)

    def read(self, names: list[str], sizes: dict[Any, int]) -> dict[str, np.ndarray]:
        """These variables, filled out to `sizes`."""
        l2 = read_level2(self.path, variables={*names, "time", "lat", "lon"}, required=())
        if l2.sizes[level2.ROWS] != self.sizes[level2.ROWS]:
            raise InputError(f"{self.path}: has changed since it was opened; open it again")
        l2, arrays = l2.isel({level2.ROWS: self.rows}), {}
        inside = self.box and xr.Variable(level2.GRID, self.box.holds(l2["lat"].values, l2["lon"].values))
        for name in names:
            shape = [self.rows.size if dim == level2.ROWS else sizes[dim] for dim in _dims(name)]
            arrays[name] = np.full(shape, _blank(name), _dtype(name))
            if (own := l2.variables.get(name)) is not None:
                own = own if inside is None or name in _PLACES else own.where(inside, _blank(name))
                values = own.values.astype("datetime64[s]") if name == "time" else own.values
                arrays[name][tuple(map(slice, own.shape))] = values
        return arrays


def _surveyed(path: Path, box: Box | None, span: Span | None) -> _Pass | None:
    log.info("reading %s", path)
    l2 = read_level2(path)
    time = level2.row_times(l2)
    wanted = span.meets(time, time) if span else np.ones(time.size, bool)
    if box:
        wanted &= box.holds(l2["lat"].values, l2["lon"].values).any(axis=1)
    if not wanted.any():
        return None
    attrs = {key: np.asarray(value).tolist() for key, value in l2.attrs.items()} | {
        "file": name_as_text(path)
    }
    names = level2.NAMES & l2.variables.keys()
    return _Pass(path, box, np.fmin.reduce(time), np.flatnonzero(wanted), names, dict(l2.sizes), attrs)


def _joined(passes: list[_Pass]) -> dict[str, Any]:
    """Each variable through all the files. One task reads a file's winds, and another all the rest."""
    import dask.array

    dims = {dim for each in passes for dim in each.sizes}
    sizes = {dim: max(each.sizes.get(dim, 0) for each in passes) for dim in dims}
    names, rows = {name for each in passes for name in each.names}, tuple(each.rows.size for each in passes)
    arrays = {}
    for group in sorted(names & set(WANTED)), sorted(names - set(WANTED)):
        source = f"level2-{os.urandom(16).hex()}"
        reads = {(source, number): (partial(each.read, group, sizes),) for number, each in enumerate(passes)}
        for name in group:
            key, tasks = f"{name}-{source}", dict[Any, Any](reads)
            for read in reads:
                place = (read[1] if dim == level2.ROWS else 0 for dim in _dims(name))
                tasks[(key, *place)] = (itemgetter(name), read)
            chunks = tuple(rows if dim == level2.ROWS else (sizes[dim],) for dim in _dims(name))
            # Zarr needs chunks of one length.
            array = dask.array.Array(tasks, key, chunks, dtype=_dtype(name))
            arrays[name] = array.rechunk({_dims(name).index(level2.ROWS): max(rows)})
    return arrays


def open_level2(paths: Paths, *, region: Sequence[float] | None = None, time: Any = None) -> xr.Dataset:
    """Open passes of Level 2 winds, ours or another agency's, as one lazy Dataset.

    Parameters
    ----------
    paths
        Files, folders or patterns.
    region
        West, east, south and north edges in degrees. Rows that miss it are left out, and in the others the
        cells outside it have no wind.
    time
        A UTC date or time, like "2017-02-20", or the first and the last as a pair. Either may be None.

    Returns
    -------
    xarray.Dataset
        The files one after another along `NUMROWS`, earliest first, with `platform` by row. Speeds are in m/s
        and directions in degrees blown towards. A narrower swath is filled out with empty cells, and a
        variable that a file lacks is NaN there. `source_index` is each row's place in the JSON attribute
        `sources`, which has every file's name and attributes. Winds that are not trusted are there too.

    Examples
    --------
    >>> l2 = scatwind.open_level2("l2", region=(-80, -10, 10, 60), time="2017-02-20")
    >>> good = l2.wind_speed.where(trusted(l2.wvc_quality_flag))
    >>> good.groupby("platform").mean(...).compute()
    """
    box, span = None if region is None else Box.of(region), None if time is None else Span.of(time)
    found = filter(None, (_surveyed(path, box, span) for path in files_of(paths)))
    if not (passes := sorted(found, key=lambda each: (str(each.start), each.path))):
        raise InputError("no row of these files lies in that region and time")
    shared = {
        key: value
        for key, value in passes[0].attrs.items()
        if key != "file" and all(each.attrs.get(key) == value for each in passes)
    }
    l2 = level2.dataset(_joined(passes), shared | {SOURCES: json.dumps([each.attrs for each in passes])})
    source = np.repeat(np.arange(len(passes), dtype=np.int32), [each.rows.size for each in passes])
    platform = np.array([each.attrs["platform"] for each in passes], object)[source]
    return l2.assign_coords({"platform": (level2.ROWS, platform), SOURCE: (level2.ROWS, source)})
