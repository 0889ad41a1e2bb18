"""Checking the beams against the cells' positions. Nothing else shows a wrong azimuth."""

from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, TimeArray
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.errors import SwathError

FORE, MID, AFT = range(3)
CELLS_CHECKED = 4  # in every row: two on each side of ASCAT's track
#: Yaw errors reach ten degrees. A mistaken convention costs far more.
TOLERANCE_DEG = 30
#: Closer cells give no bearing, and farther ones lie across a gap.
NEIGHBOURS_KM = (2, 200)
LEAST_INCIDENCE_STEP_DEG = 0.05
STRAY_ROWS = 3  # so few wrong rows are damage, and more are a mistaken convention
_LABEL_THE_BEAMS = "label the beams fore, mid and aft in a coordinate 'beam'"


class Looks(NamedTuple):
    """Where the beams looked. The first three are (row, cell, beam), and the time is by row."""

    sigma0: FloatArray
    incidence: FloatArray
    look_azimuth: FloatArray
    lat: FloatArray
    lon: FloatArray
    time: TimeArray

    @classmethod
    def of(cls, swath: xr.Dataset) -> Self:
        return cls(*(swath.variables[name].data for name in cls._fields))

    @property
    def checked(self) -> np.ndarray:
        """Cells spread over the row, each with a next one."""
        pairs = self.lat.shape[1] - 1
        return np.unique((np.arange(CELLS_CHECKED) + 0.5) * pairs // CELLS_CHECKED).astype(int)[:pairs]

    def measured(self, angles: FloatArray, cells: np.ndarray, beam: int) -> FloatArray:
        """NaN where the beam is missing, as its angles can then be meaningless."""
        values = angles[:, cells, beam]
        return np.where(np.isfinite(self.sigma0[:, cells, beam]) & np.isfinite(values), values, np.nan)

    def bearing(self, start: tuple, end: tuple) -> FloatArray:
        ends = self.lat[start], self.lon[start], self.lat[end], self.lon[end]
        km = distance_km(*ends)
        return np.where((km > NEIGHBOURS_KM[0]) & (km < NEIGHBOURS_KM[1]), bearing_deg(*ends), np.nan)


def _mid_beam_error_deg(looks: Looks) -> FloatArray:
    """The mid beam looks along the row, towards higher incidence. NaN where the swath cannot tell."""
    cells = looks.checked
    along_row = looks.bearing(np.s_[:, cells], np.s_[:, cells + 1])
    rise = looks.measured(looks.incidence, cells + 1, MID) - looks.measured(looks.incidence, cells, MID)
    outward = np.where(abs(rise) > LEAST_INCIDENCE_STEP_DEG, along_row + np.float32(180) * (rise < 0), np.nan)
    return abs(turn_deg(looks.measured(looks.look_azimuth, cells, MID), outward))


def _side_beam_error_deg(looks: Looks) -> FloatArray:
    """The fore beam looks about 45° from the way ahead, and the aft beam as far from the way back."""
    cells = looks.checked
    heading = np.full((len(looks.time), len(cells)), np.nan, np.float32)
    later = looks.time[1:] > looks.time[:-1]
    heading[:-1] = np.where(later[:, None], looks.bearing(np.s_[:-1, cells], np.s_[1:, cells]), np.nan)
    fore, aft = (looks.measured(looks.look_azimuth, cells, beam) for beam in (FORE, AFT))
    return np.fmax(abs(turn_deg(fore, heading)), abs(turn_deg(aft, heading + 180)))


def is_reversed(swath: xr.Dataset) -> bool:
    """Whether most of the azimuths point from the cells to the radar."""
    error_deg = _mid_beam_error_deg(Looks.of(swath))
    return bool(2 * (error_deg > 180 - TOLERANCE_DEG).sum() > np.isfinite(error_deg).sum())


def _wrong_rows(error: FloatArray, limit: float, time: TimeArray, cause: str) -> BoolArray:
    """The rows in which half or more of the known errors pass the limit. Any but a few are refused."""
    over = error > limit
    if not over.any():
        return np.zeros(len(error), bool)
    known = np.isfinite(error).sum(axis=1)
    wrong = 2 * over.sum(axis=1) >= np.maximum(known, 2)
    if wrong.sum() == np.count_nonzero(known):
        raise SwathError(cause)
    if wrong.sum() > STRAY_ROWS:
        first, last = np.datetime_as_string(time[wrong][[0, -1]], "s")
        raise SwathError(f"in {wrong.sum()} rows, from {first} to {last}, {cause}")
    return wrong


def stray_rows(looks: Looks) -> BoolArray:
    """The few rows whose beams contradict their positions. If there are more, the swath is refused."""
    fore, mid, aft = (looks.measured(looks.incidence, looks.checked, beam) for beam in (FORE, MID, AFT))
    mid_deg = _mid_beam_error_deg(looks)
    turned_deg = mid_deg[mid_deg > TOLERANCE_DEG]
    checks = (
        (
            mid - np.minimum(fore, aft),
            1,
            f"its mid beam does not have the lowest incidence; {_LABEL_THE_BEAMS}",
        ),
        (
            mid_deg,
            180 - TOLERANCE_DEG,
            "its azimuths have the wrong sense for the cells' positions, which would reverse every wind; "
            "look_azimuth points from the radar to the cell, so add 180°",
        ),
        (
            mid_deg,
            TOLERANCE_DEG,
            f"its azimuths are {np.median(turned_deg) if turned_deg.size else 0:.0f}° from what the cells' "
            "positions imply; look_azimuth is in degrees clockwise from north, from the radar to the cell",
        ),
        (
            np.where(np.isfinite(mid_deg), _side_beam_error_deg(looks), np.nan),
            90,
            f"its fore beam points backwards, or its aft beam forwards; {_LABEL_THE_BEAMS}",
        ),
    )
    return np.any([_wrong_rows(error, limit, looks.time, cause) for error, limit, cause in checks], axis=0)
