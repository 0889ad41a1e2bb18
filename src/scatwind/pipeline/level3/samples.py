"""Gathering a day's samples, and reducing them to one value a grid point: the latest, or the mean."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scatwind.conventions import level3
from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.arrays import BoolArray, IntArray
from scatwind.conventions.flags import Flag
from scatwind.conventions.layout import TIME_GAP_S
from scatwind.pipeline.level3.interpolation import Samples, sample_track
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.tracks import Track, joined

#: The variables of each method, and what they hold where no wind was seen.
_NO_WIND: dict[str, np.generic] = dict.fromkeys(level3.FIELDS, np.float32(np.nan))
LATEST_BLANKS = _NO_WIND | {
    "measurement_time": np.datetime64("NaT", "s"),
    "wvc_quality_flag": np.int32(Flag.NO_TRIPLET),
}
MEAN_BLANKS = _NO_WIND | dict.fromkeys(level3.COUNTS, np.int16(0))

#: The count behind each mean.
COUNTED_BY = {name: "pass_count" for name in level3.FIELDS if name != "wind_to_dir"} | {
    **dict.fromkeys(("wind_curl", "wind_divergence", "stress_curl", "stress_divergence"), "derivative_count"),
    **dict.fromkeys(("eastward_model_wind", "northward_model_wind"), "model_count"),
    "wind_dir_confidence": "confidence_count",
}

_NO_SAMPLES: Samples = {
    name: np.full(0, blank)
    for name, blank in (LATEST_BLANKS | {"point": 0, "ascending": False, "spacing_km": np.int16(0)}).items()
    if name != "wind_to_dir"
}
_DAY_BITS = 17  # a day's seconds fit in these


def take(samples: Samples, which: BoolArray | IntArray) -> Samples:
    index = np.flatnonzero(which) if which.dtype == bool else which
    return {name: column[index] for name, column in samples.items()}


def concatenate(parts: Sequence[Samples]) -> Samples:
    """The columns of the first part, through all of them."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _by_point_and_time(samples: Samples) -> tuple[IntArray, IntArray]:
    """The order, which keeps ties as they stand, and the sorted keys, whose unit is the second."""
    time = samples["measurement_time"]
    keys = (samples["point"] << _DAY_BITS) + (time - time.astype("datetime64[D]")) // np.timedelta64(1, "s")
    order = np.argsort(keys, kind="stable")
    return order, keys[order]


def _last_of_each(groups: IntArray) -> BoolArray:
    return np.diff(groups, append=-1) != 0


def day_samples(tracks: Iterable[Track], mesh: Mesh) -> Samples:
    """One satellite's samples of one day. A pass that came twice counts once, at its finer spacing."""
    parts = (samples for track in joined(tracks) for samples in sample_track(track, mesh))
    samples = concatenate([_NO_SAMPLES, *parts])
    order, keys = _by_point_and_time(samples)
    repeats = np.diff(keys) <= TIME_GAP_S
    if repeats.any():
        passes = np.cumsum(np.append(True, ~repeats))
        order = order[np.lexsort((-samples["spacing_km"][order], passes))][_last_of_each(passes)]
    return take(samples, order)


def heading(samples: Samples, direction: str) -> Samples:
    return take(samples, samples["ascending"] == (direction == level3.ASCENDING))


def latest(samples: Samples) -> Samples:
    """The last sample of the day at each point, with `pass_count`. Of two at the same time, the second."""
    order, keys = _by_point_and_time(samples)
    last = np.flatnonzero(_last_of_each(keys >> _DAY_BITS))
    return take(samples, order[last]) | {"pass_count": np.diff(last, prepend=-1).astype(np.int16)}


def from_vectors(samples: Samples) -> Samples:
    """Give one pass's samples the lengths and direction of their interpolated vectors."""
    speed, direction = speed_and_direction(samples["eastward_wind"], samples["northward_wind"])
    stress, _ = speed_and_direction(samples["eastward_stress"], samples["northward_stress"])
    return samples | {"wind_speed": speed, "wind_to_dir": direction, "wind_stress_magnitude": stress}


class Mean:
    """Running sums over a mesh. Each pass has the same weight."""

    def __init__(self, mesh: Mesh) -> None:
        self.size = mesh.size
        self.sums = {name: np.zeros(mesh.size) for name in (*COUNTED_BY, *level3.COUNTS)}

    @classmethod
    def of(cls, parts: Iterable[Samples], mesh: Mesh) -> Samples:
        mean = cls(mesh)
        for samples in parts:
            mean.add(samples)
        return mean.result()

    def add(self, samples: Samples) -> None:
        """Add passes, or earlier means, which bring their counts."""
        weights = {
            count: samples[count] if count in samples else np.isfinite(samples[name])
            for name, count in COUNTED_BY.items()
        }
        totals = {name: np.nan_to_num(samples[name]) * weights[count] for name, count in COUNTED_BY.items()}
        for name, values in (totals | weights).items():
            self.sums[name] += np.bincount(samples["point"], values, self.size)

    def result(self) -> Samples:
        points = np.flatnonzero(self.sums["pass_count"])
        counts = {name: self.sums[name][points].astype(np.int16) for name in level3.COUNTS}
        means = {
            name: (self.sums[name][points] / np.where(counts[count], counts[count], np.nan)).astype(
                np.float32
            )
            for name, count in COUNTED_BY.items()
        }
        _, direction = speed_and_direction(means["eastward_wind"], means["northward_wind"])
        return means | counts | {"wind_to_dir": direction, "point": points}


def spread(samples: Samples, blanks: dict[str, Any], mesh: Mesh) -> dict[str, NDArray[Any]]:
    """Lay out one sample a point as (1, lat, lon) arrays."""
    arrays = {name: np.full(mesh.size, blank) for name, blank in blanks.items()}
    for name, array in arrays.items():
        array[samples["point"]] = samples[name]
    return {name: array.reshape(1, *mesh.shape) for name, array in arrays.items()}


def gathered(product: xr.Dataset, blanks: dict[str, Any]) -> Samples:
    """The reverse of `spread`."""
    points = np.flatnonzero(np.isfinite(product["wind_speed"].values))
    columns = {
        name: product[name].values.ravel()[points].astype(blank.dtype) for name, blank in blanks.items()
    }
    return columns | {"point": points}
