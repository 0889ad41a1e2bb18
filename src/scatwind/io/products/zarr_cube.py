"""Writing a cube of Level 3 as a Zarr store, and adding to it.

Each map has chunks of its own. A new store is built beside the old one, from the new maps and hard links to
the chunks of the old, and then takes its place. So any day or satellite can be added, and nothing is
half-written.
"""

import logging
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.errors import InputError, OutputError, required
from scatwind.io.products.cube import HAS_GRID, OUTER, cube_of, open_level3
from scatwind.io.products.level3 import updating

log = logging.getLogger(__name__)

STORE_VERSION = 1
ZARR_FORMAT = 2  # which every reader of Zarr knows, and in which consolidated metadata is standard
CHUNK_CELLS = (360, 720)
#: Names one map: its platform and pass direction, unless it is a mean, and its day or month.
Slot = tuple[Any, ...]


def _slots(cube: xr.Dataset) -> dict[Slot, tuple[int, ...]]:
    """Each map's place in the cube."""
    unit = "datetime64[M]" if cube.attrs["time_period"] == "month" else "datetime64[D]"
    outer = [list(map(str, cube[dim].values)) for dim in cube["wind_speed"].dims[:-3]]
    labels = [*outer, list(cube["time"].values.astype(unit))]
    return dict(zip(product(*labels), np.ndindex(*map(len, labels)), strict=True))


def _filled(cube: xr.Dataset) -> dict[Slot, tuple[int, ...]]:
    has_grid = cube[HAS_GRID].values
    return {slot: at for slot, at in _slots(cube).items() if has_grid[at]}


def _earlier(store: Path, cube: xr.Dataset) -> xr.Dataset | None:
    """The store that is there, if the cube can join it."""
    if not store.exists() or (store.is_dir() and not any(store.iterdir())):
        return None
    attrs = xr.open_zarr(store, chunks=None).attrs if (store / ".zmetadata").is_file() else {}
    if attrs.get("store_version") != STORE_VERSION:
        raise OutputError(f"{store}: is not a store that this scatwind wrote; choose another name")
    stored = open_level3(store)
    same_kind = all(stored.attrs[key] == cube.attrs[key] for key in ("method", "time_period"))
    if not same_kind or not all(np.array_equal(stored[axis], cube[axis]) for axis in level3.GRID[1:]):
        raise OutputError(
            f"{store}: holds another kind of grid, or another region or step; choose another name"
        )
    return stored


def _lay_out(folder: Path, like: xr.Dataset, slots: Collection[Slot], labels: list[list[Any]]) -> xr.Dataset:
    """Write all of a store but its maps."""
    import dask.array

    lat, lon = like["lat"].values, like["lon"].values
    shape = (*map(len, labels), lat.size, lon.size)
    names = level3.OF_MEANS if like.attrs["method"] == "mean" else level3.OF_PASSES
    arrays = {name: dask.array.empty(shape, dtype=like[name].dtype, chunks=-1) for name in names}
    cube = cube_of(arrays, labels, lat, lon, like.attrs["resolution_deg"])
    for name in names:
        cube[name].encoding["chunks"] = (*[1] * len(labels), *map(min, CHUNK_CELLS, shape[-2:], strict=True))
        cube[name].attrs["_CRS"] = {"wkt": cube[level3.CRS].attrs["crs_wkt"]}  # where GDAL looks in Zarr
    cube = cube.assign_coords({dim: cube[dim].values.astype(str) for dim in OUTER if dim in cube.dims})
    has_grid = np.reshape([slot in slots for slot in _slots(cube)], shape[:-2])
    cube = cube.assign_coords({HAS_GRID: (cube["wind_speed"].dims[:-2], has_grid)})
    cube.attrs["store_version"] = STORE_VERSION
    cube.to_zarr(folder, compute=False, zarr_format=ZARR_FORMAT, consolidated=True)
    return cube


def _link_maps(old: Path, new: Path, moves: dict[tuple[int, ...], tuple[int, ...]]) -> None:
    """A chunk's file is named by its indices, joined by dots."""
    renamed = {".".join(map(str, was)): ".".join(map(str, now)) for was, now in moves.items()}
    for chunk in old.iterdir():
        step, *tile = chunk.name.rsplit(".", 2)
        if step in renamed:
            target = new / ".".join([renamed[step], *tile])
            try:
                os.link(chunk, target)
            except OSError:  # not every file system has hard links
                shutil.copyfile(chunk, target)


def _packed(values: np.ndarray, like: xr.Variable) -> np.ndarray:
    variable = xr.Variable(level3.GRID[1:], values, encoding=like.encoding)
    return xr.conventions.encode_cf_variable(variable).values


@contextmanager
def _replacing(store: Path) -> Iterator[Path]:
    """Yield a hidden folder, which takes the store's place once the block has filled it."""
    new, old = (store.with_name(f".{store.name}.{state}") for state in ("partial", "old"))
    with updating(store):
        try:
            if old.exists() and not store.exists():  # a run was killed between the two renamings
                old.rename(store)
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
            yield new
            if store.exists():
                store.rename(old)
            new.rename(store)
            shutil.rmtree(old, ignore_errors=True)
        except OSError as error:
            raise OutputError(f"{store}: cannot be written: {error.strerror or error}") from error
        finally:
            if old.exists() and not store.exists():
                old.rename(store)
            shutil.rmtree(new, ignore_errors=True)


def write_zarr(
    cube: xr.Dataset, store: Path | str, *, withdrawn: Collection[Sequence[Any]] = (), overwrite: bool = False
) -> Path:
    """Write a cube from `open_level3` as Zarr, or add it to the store that an earlier call wrote.

    The store changes whole or not at all, and only one map is in memory at a time.

    Parameters
    ----------
    cube
        Its maps replace those of the same satellite, direction and time. All others in the store stay.
    store
        The folder, whose name ends in ".zarr".
    withdrawn
        Maps to take out of the store, each as (platform, direction, day) or, for means, (day or month,).
    overwrite
        Keep nothing of the store that is there.

    Examples
    --------
    >>> write_zarr(scatwind.open_level3("l3", time="2017-02-20"), "winds.zarr")
    """
    zarr, store = required("zarr", extra="zarr"), Path(store).resolve()
    if store.suffix != ".zarr":
        raise OutputError(f"{store}: the name of a Zarr store must end in .zarr")
    if HAS_GRID not in cube.coords or cube["wind_speed"].dims not in (level3.GRID, (*OUTER, *level3.GRID)):
        raise InputError("only a cube from open_level3, with all its dimensions, can be written as a store")
    with _replacing(store) as folder:
        earlier = None if overwrite and (store / ".zmetadata").is_file() else _earlier(store, cube)
        new, old = _filled(cube), {} if earlier is None else _filled(earlier)
        gone = {(*slot[:-1], np.datetime64(slot[-1])) for slot in withdrawn}
        old = {slot: at for slot, at in old.items() if slot not in new and slot not in gone}
        slots = new.keys() | old.keys()
        labels = [sorted(set(along)) for along in zip(*(slots or _slots(cube)), strict=True)]
        whole = _lay_out(folder, cube, slots, labels)
        places, group = _slots(whole), zarr.open_group(folder, mode="r+")
        arrays = {str(name): group[name] for name in whole.data_vars if "lat" in whole[name].dims}
        for name in arrays if old else ():
            _link_maps(store / name, folder / name, {at: places[slot] for slot, at in old.items()})
        for slot, at in places.items():
            if slot in new:
                log.info("writing %s", " ".join(map(str, slot)))
                for name, array in arrays.items():
                    values = cube.variables[name][new[slot]].compute(scheduler="sync").values
                    array[at] = _packed(values, whole.variables[name])
            elif slot not in old and (flags := arrays.get("wvc_quality_flag")) is not None:
                flags[at] = level3.blank("wvc_quality_flag")  # it has no fill value to stand for that
    return store
