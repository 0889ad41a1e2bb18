"""Checking the beams against the cells' positions. Nothing else shows a wrong azimuth."""

import numpy as np
import xarray as xr

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.errors import SwathError

FORE, MID, AFT = range(3)
ROWS_CHECKED = 64
#: Yaw errors reach ten degrees. A mistaken convention costs far more.
TOLERANCE_DEG = 30
#: Closer cells give no bearing, and farther ones lie across a gap.
NEIGHBOURS_KM = (2, 200)
LEAST_INCIDENCE_STEP_DEG = 0.05
_LABEL_THE_BEAMS = "label the beams fore, mid and aft in a coordinate 'beam'"


def _median(values: FloatArray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else np.nan


def _some_rows(swath: xr.Dataset) -> np.ndarray:
    """Rows that have measurements, as the azimuth of a missing beam can be meaningless."""
    rows = np.flatnonzero(np.isfinite(swath.variables["sigma0"].data[..., MID]).any(axis=1))
    return rows[:: rows.size // ROWS_CHECKED + 1]


def _beams(swath: xr.Dataset, name: str, rows: np.ndarray) -> FloatArray:
    values = swath.variables[name].data[rows]
    return np.where(np.isfinite(swath.variables["sigma0"].data[rows]) & np.isfinite(values), values, np.nan)


def _bearing_between(swath: xr.Dataset, start: tuple, end: tuple) -> FloatArray:
    lat, lon = swath.variables["lat"].data, swath.variables["lon"].data
    ends = lat[start], lon[start], lat[end], lon[end]
    distance = distance_km(*ends)
    return np.where((distance > NEIGHBOURS_KM[0]) & (distance < NEIGHBOURS_KM[1]), bearing_deg(*ends), np.nan)


def _mid_beam_error_deg(swath: xr.Dataset, rows: np.ndarray) -> float:
    """The mid beam looks along the row, towards higher incidence. NaN if the swath cannot tell."""
    along_row = _bearing_between(swath, np.s_[rows, :-1], np.s_[rows, 1:])
    rise = np.diff(_beams(swath, "incidence", rows)[..., MID], axis=1)
    outward = np.where(abs(rise) > LEAST_INCIDENCE_STEP_DEG, along_row + 180 * (rise < 0), np.nan)
    return _median(abs(turn_deg(_beams(swath, "look_azimuth", rows)[:, :-1, MID], outward)))


def _fore_beam_error_deg(swath: xr.Dataset, rows: np.ndarray) -> float:
    """The fore beam looks about 45° from the direction of flight."""
    time = swath.variables["time"].data
    rows = rows[rows < time.size - 1]
    rows = rows[time[rows + 1] > time[rows]]
    heading = _bearing_between(swath, np.s_[rows, :], np.s_[rows + 1, :])
    return _median(abs(turn_deg(_beams(swath, "look_azimuth", rows)[..., FORE], heading)))


def is_reversed(swath: xr.Dataset) -> bool:
    """Whether the azimuths point from the cells to the radar."""
    return _mid_beam_error_deg(swath, _some_rows(swath)) > 180 - TOLERANCE_DEG


def require_consistent_beams(swath: xr.Dataset, *, may_be_turned: bool = False) -> None:
    """Refuse beams that contradict the positions. `may_be_turned` allows any turn short of a reversal."""
    rows = _some_rows(swath)
    incidence = _beams(swath, "incidence", rows)
    if _median(incidence[..., MID] - np.minimum(incidence[..., FORE], incidence[..., AFT])) > 1:
        raise SwathError(f"its mid beam does not have the lowest incidence; {_LABEL_THE_BEAMS}")
    error_deg = _mid_beam_error_deg(swath, rows)
    if error_deg > 180 - TOLERANCE_DEG:
        raise SwathError(
            "its azimuths have the wrong sense for the cells' positions, which would reverse every wind; "
            "look_azimuth points from the radar to the cell, so add 180°"
        )
    if may_be_turned:
        return
    if error_deg > TOLERANCE_DEG:
        raise SwathError(
            f"its azimuths are {error_deg:.0f}° from what the cells' positions imply; "
            "look_azimuth is in degrees clockwise from north, from the radar to the cell"
        )
    if np.isfinite(error_deg) and _fore_beam_error_deg(swath, rows) > 90:
        raise SwathError(f"the azimuth of its fore beam points backwards; {_LABEL_THE_BEAMS}")
