"""Putting the rows of messages or granules into one pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import IntArray
from scatwind.conventions.sphere import distance_km
from scatwind.conventions.swath import CELL, FIELDS, TABLE, swath_dataset
from scatwind.errors import SwathError

#: Attributes that describe a whole pass by its first granule. Others survive only if all granules agree.
FROM_FIRST = ("orbit_number", "level1_software")
#: Rows this close in time and place are the same row, whichever format rounded them.
SAME_ROW_S = 1.0
SAME_ROW_KM = 2.0


def _repeats(swath: xr.Dataset, order: IntArray) -> IntArray:
    """The places in `order` that hold the same row as the place before."""
    time, lat, lon = (swath.variables[name].data for name in ("time", "lat", "lon"))
    step_s = np.diff(time[order]) / np.timedelta64(1, "s")
    close = np.flatnonzero(step_s <= SAME_ROW_S)
    a, b = order[close], order[close + 1]
    apart_km = np.fmin.reduce(distance_km(lat[a], lon[a], lat[b], lon[b]), axis=1, initial=np.nan)
    return close[np.where(np.isnan(apart_km), step_s[close] == 0, apart_km < SAME_ROW_KM)] + 1


def in_time_order(swath: xr.Dataset) -> xr.Dataset:
    """Sort the rows and merge any that are repeated, taking each cell from the copy with most beams."""
    rows, cells = swath.variables["lat"].shape
    order = np.argsort(swath.variables["time"].data, kind="stable")
    firsts = np.delete(np.arange(rows), _repeats(swath, order))
    if np.array_equal(order[firsts], np.arange(rows)):
        return swath
    arrays = {name: swath.variables[name].data for name in FIELDS if name in swath.variables}
    known = np.isfinite(arrays["sigma0"]).sum(axis=-1) + np.isfinite(arrays["lat"])
    best = np.minimum.reduceat(-known[order] * rows + np.arange(rows)[:, None], firsts) % rows
    time = arrays.pop("time")[order[firsts]]
    return _rebuilt(
        {name: values[order[best], np.arange(cells)] for name, values in arrays.items()} | {"time": time},
        swath.attrs,
    )


def _rebuilt(arrays: dict[str, Any], attrs: dict[str, Any]) -> xr.Dataset:
    return swath_dataset(**arrays, instrument=attrs["instrument"], platform=attrs["platform"]).assign_attrs(
        attrs
    )


def _product(swath: xr.Dataset) -> str:
    layout = "in a table" if swath.attrs.get("layout") == TABLE else f"with {swath.sizes[CELL]} cells a row"
    return f"{swath.attrs['platform']} {swath.attrs['instrument']} {layout}"


def _joined_attributes(swaths: Sequence[xr.Dataset]) -> dict[str, Any]:
    attrs = {
        key: value
        for key, value in swaths[0].attrs.items()
        if key in FROM_FIRST or all(np.array_equal(value, swath.attrs.get(key, ())) for swath in swaths)
    }
    attrs["source_files"] = "\n".join(dict.fromkeys(swath.attrs["source_files"] for swath in swaths))
    damage = [f"{s.attrs['source_files']}: {s.attrs['damage']}" for s in swaths if "damage" in s.attrs]
    return attrs | ({"damage": "; ".join(damage)} if damage else {})


def _values_or_nan(swath: xr.Dataset, name: str) -> np.ndarray:
    if name in swath.variables:
        return swath.variables[name].data
    return np.full([swath.sizes[dim] for dim in FIELDS[name].dims], np.nan)


def join(swaths: Sequence[xr.Dataset]) -> xr.Dataset:
    """Join complete swaths of one product. A variable that only some have is NaN in the others."""
    first = swaths[0]
    for other in swaths:
        if _product(other) != _product(first):
            raise SwathError(
                f"{other.attrs['source_files']}: it is {_product(other)}, but {first.attrs['source_files']} "
                f"is {_product(first)}; open them separately"
            )
    is_table = first.attrs.get("layout") == TABLE
    if not is_table:
        swaths = [
            swaths[index]
            for index in np.argsort([s.variables["time"].data[0] for s in swaths], kind="stable")
        ]
    arrays = {
        name: np.concatenate([_values_or_nan(swath, name) for swath in swaths])
        for name in FIELDS
        if any(name in swath.variables for swath in swaths)
    }
    joined = _rebuilt(arrays, _joined_attributes(swaths))
    return joined if is_table else in_time_order(joined)
