"""Which cells of a swath are neighbours. Nothing is smoothed across the nadir gap or a gap in time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import BoolArray, FloatArray, TimeArray
from scatwind.conventions.chunks import in_memory
from scatwind.conventions.sphere import distance_km
from scatwind.conventions.swath import TABLE

NOMINAL_SPACING_KM = 25.0
ROW_GAP_SPACINGS = 1.6  # one lost row doubles the step
NADIR_GAP_SPACINGS = 3.0
TIME_GAP_S = 15.0  # four rows at 25 km
SPACING_STEP_KM = 0.5
MEASURED_ROWS = 64


@dataclass(frozen=True)
class Layout:
    """Every pairing of one of `runs` (rows) with one of `sides` (cells) is an unbroken patch."""

    spacing_km: float
    runs: list[slice]
    sides: list[slice]

    @property
    def patches(self) -> list[tuple[slice, slice]]:
        return [(rows, cells) for rows in self.runs for cells in self.sides]


def _split(breaks: BoolArray) -> list[slice]:
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), breaks.size + 1]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _median(values: FloatArray, default: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else default


def _steps_km(lat: FloatArray, lon: FloatArray) -> FloatArray:
    """From each row of positions to the next."""
    return distance_km(lat[:-1], lon[:-1], lat[1:], lon[1:])


def measure_spacing_km(lat: FloatArray, lon: FloatArray) -> float:
    """The distance between neighbouring cells, to half a kilometre, from positions (row, cell).

    Only the first rows that have positions are read, so lazy ones cost little.
    """
    for first in range(0, len(lat), MEASURED_ROWS):
        some = in_memory(lat[first : first + MEASURED_ROWS], lon[first : first + MEASURED_ROWS])
        spacing = _median(_steps_km(*map(np.transpose, some)), _median(_steps_km(*some), 0))
        if spacing >= SPACING_STEP_KM:
            return SPACING_STEP_KM * round(spacing / SPACING_STEP_KM)
    return NOMINAL_SPACING_KM


def spacing_of(dataset: xr.Dataset) -> float:
    """The cell spacing, in km, of a swath or of Level 2."""
    if dataset.attrs.get("layout") == TABLE:
        return NOMINAL_SPACING_KM
    return measure_spacing_km(*(dataset.variables[name].data for name in ("lat", "lon")))


def find_layout(lat: FloatArray, lon: FloatArray, row_time: TimeArray) -> Layout:
    """Find the layout from the positions, (row, cell), and times, (row,), which may have holes."""
    across, along = (np.fmin.reduce(_steps_km(*at), 1, initial=np.nan) for at in ((lat.T, lon.T), (lat, lon)))
    spacing = measure_spacing_km(lat, lon)
    step_s = abs(np.diff(row_time) / np.timedelta64(1, "s"))
    late = step_s > max(TIME_GAP_S, 4 * _median(step_s, 0))
    far = along > ROW_GAP_SPACINGS * max(spacing, min(_median(along, spacing), 2 * spacing))
    return Layout(spacing, _split(late | far), _split(across > NADIR_GAP_SPACINGS * spacing))
