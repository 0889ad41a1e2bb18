"""Samples, which are values at some points of a mesh, and how they become a grid and come back from one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scatwind.conventions import level3
from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.arrays import BoolArray, IntArray
from scatwind.pipeline.level3.mesh import Mesh

#: Columns of equal length: `point`, an index into the mesh, and Level 3 variables by name.
Samples = dict[str, NDArray[Any]]

LATEST_BLANKS = {name: level3.blank(name) for name in level3.OF_PASSES}
_DAY_BITS = 17  # a day's seconds fit in these


def take(samples: Samples, which: BoolArray | IntArray) -> Samples:
    index = np.flatnonzero(which) if which.dtype == bool else which
    return {name: column[index] for name, column in samples.items()}


def concatenate(parts: Sequence[Samples]) -> Samples:
    """The columns that all the parts have."""
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return (
        parts[0] if len(parts) == 1 else {name: np.concatenate([p[name] for p in parts]) for name in shared}
    )


def by_point_and_time(samples: Samples, among: IntArray | slice = slice(None)) -> tuple[IntArray, IntArray]:
    """The order, which keeps ties as they stand, and the sorted keys, whose unit is the second."""
    point, time = samples["point"][among], samples["measurement_time"][among]
    keys = (point << _DAY_BITS) + (time - time.astype("datetime64[D]")) // np.timedelta64(1, "s")
    order = np.argsort(keys, kind="stable")
    return order, keys[order]


def last_of_each(groups: IntArray) -> BoolArray:
    return np.diff(groups, append=-1) != 0


def with_direction(samples: Samples) -> Samples:
    _, direction = speed_and_direction(samples["eastward_wind"], samples["northward_wind"])
    return samples | {"wind_to_dir": direction}


def latest(samples: Samples) -> Samples:
    """The day's last trusted wind at each point, with `pass_count`. Of two at the same time, the second."""
    trusted = np.flatnonzero(np.isfinite(samples["eastward_wind"]))
    order, keys = by_point_and_time(samples, trusted)
    last = np.flatnonzero(last_of_each(keys >> _DAY_BITS))
    counts = {"pass_count": np.diff(last, prepend=-1).astype(np.int16)}
    return with_direction(take(samples, trusted[order[last]])) | counts


def spread(samples: Samples, blanks: dict[str, Any], mesh: Mesh) -> dict[str, NDArray[Any]]:
    """Lay out one sample a point as (1, lat, lon) arrays."""
    arrays = {name: np.full(mesh.size, blank) for name, blank in blanks.items()}
    for name, array in arrays.items():
        array[samples["point"]] = samples[name]
    return {name: array.reshape(1, *mesh.shape) for name, array in arrays.items()}


def gathered(product: xr.Dataset, blanks: dict[str, Any]) -> Samples:
    """The reverse of `spread`, for a grid of any format version."""
    points = np.flatnonzero(np.isfinite(product["wind_speed"].values))
    columns = {}
    for name, blank in blanks.items():
        stored = level3.stored_as(name, product.variables)
        values = product[stored].values.ravel()[points] if stored else np.full(points.size, blank)
        columns[name] = values.astype(blank.dtype)
    return columns | {"point": points}
