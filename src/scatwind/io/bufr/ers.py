"""The ERS wind scatterometer's BUFR sequence."""

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.instruments import ERS
from scatwind.errors import SwathError
from scatwind.io.bufr.subsets import DATE, IDENTITY, Placement, Subsets, beam_keys, ranked
from scatwind.io.swaths.agencies import ers_swath

SEQUENCES = ((312021,), (301047, 101003, 301049, 11012, 11011, 21067))
PLATFORMS = {1: "ers-1", 2: "ers-2"}
KEYS = [
    *ranked(IDENTITY),
    *ranked(DATE, [2]),  # the first date is that of the orbit's state vector
    *ranked(["latitude", "longitude", "softwareIdentification"]),
    *ranked(["windProductConfidenceData"]),
    *beam_keys("backscatter", "radarIncidenceAngle", "radarLookAngle", "radiometricResolutionNoiseValue"),
]
CELLS = ERS.cells[25.0]

# WMO flag table 0 21 067 numbers its 13 bits from the highest.
_BIT = 1 << (13 - np.arange(13))
NOT_CALCULATED, ARCING = _BIT[1:4], _BIT[4:7]  # fore, mid, aft
TOO_NOISY, LAND, CHECKSUM_ERROR = _BIT[7], _BIT[8], _BIT[12]


def _cell_numbers(mid_incidence: FloatArray, opens_message: BoolArray) -> IntArray:
    """The sequence has no cell number, but incidence rises along each row.

    A message of whole rows is counted off. In any other, a cell is matched to the nearest whole row.
    """
    cell = np.full(mid_incidence.size, -1)
    for members in np.split(np.arange(cell.size), np.flatnonzero(opens_message)[1:]):
        if members.size % CELLS == 0 and not (np.diff(mid_incidence[members].reshape(-1, CELLS)) <= 0).any():
            cell[members] = np.arange(members.size) % CELLS
    unplaced = np.flatnonzero((cell < 0) & np.isfinite(mid_incidence))
    if unplaced.size:
        rises = np.r_[0, np.cumsum(np.diff(mid_incidence) > 0)]
        whole = np.flatnonzero(rises[CELLS - 1 :] - rises[: 1 - CELLS] == CELLS - 1)
        if not whole.size:
            raise SwathError(f"it has no whole row of {CELLS} cells, by which to place the others")
        nearest = whole[np.minimum(np.searchsorted(whole, unplaced), whole.size - 1)]
        misfit = abs(mid_incidence[nearest[:, None] + np.arange(CELLS)] - mid_incidence[unplaced, None])
        cell[unplaced] = misfit.argmin(axis=1)
    return cell


def build(subsets: Subsets, platform: str) -> xr.Dataset:
    incidence = subsets.beams("radarIncidenceAngle")
    cell = _cell_numbers(incidence[:, 1], subsets.opens_message)
    place = Placement(cell, subsets.times(rank=2), cells=CELLS, row_ends=subsets.opens_message[1:])
    flags = np.nan_to_num(place(subsets["windProductConfidenceData"])).astype(int)
    swath = ers_swath(
        sigma0=place(subsets.beams("backscatter")),
        incidence=place(incidence),
        azimuth=place(subsets.beams("radarLookAngle")),
        kp=place(subsets.beams("radiometricResolutionNoiseValue")) / 100,
        rejected=flags[..., None] & (NOT_CALCULATED | ARCING | TOO_NOISY | CHECKSUM_ERROR) != 0,
        land=flags & LAND != 0,
        lat=place(subsets["latitude"]),
        lon=place(subsets["longitude"]),
        time=place.row_time,
        platform=platform,
    )
    swath.attrs |= subsets.first_known(level1_software="softwareIdentification") | place.damage
    return swath
