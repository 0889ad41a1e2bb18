"""Finding the beams that were not really measured. Every swath is screened, from a file or from memory."""

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.chunks import is_lazy
from scatwind.conventions.swath import FIELDS, TABLE
from scatwind.io.swaths.geometry import AFT, FORE, MID, Looks, stray_rows

POSSIBLE_SIGMA0_DB = (-70, 30)  # the noise of a calm reaches −57 dB
#: Noise never repeats a value so often. At the agencies' 0.01 dB, real orbits have runs of up to four.
RUN = 6


def _in_run(same: BoolArray) -> BoolArray:
    """Which values lie in a run along the first axis, from whether each is the same as the next."""
    inside = np.zeros_like(same, shape=(len(same) + 1, *same.shape[1:]))
    if (count := len(inside) - RUN + 1) > 0:
        starts = same[:count].copy("K")
        for step in range(1, RUN - 1):
            starts &= same[step : step + count]
        for step in range(RUN) if starts.any() else ():
            inside[step : step + count] |= starts
    return inside


def filled(sigma0_db: FloatArray) -> BoolArray:
    """Where σ0, (row, cell, beam), is a fill value.

    That is, where it is impossible, or one beam's repeats along the row, or the three beams have one value,
    or the triplet repeats from row to row.
    """
    by_cell = sigma0_db.swapaxes(0, 1)
    found = _in_run(by_cell[1:] == by_cell[:-1]).swapaxes(0, 1)
    found |= (sigma0_db < POSSIBLE_SIGMA0_DB[0]) | (sigma0_db > POSSIBLE_SIGMA0_DB[1])
    fore, mid, aft = np.moveaxis(sigma0_db, -1, 0)
    same = sigma0_db[1:] == sigma0_db[:-1]
    whole = (fore == mid) & (mid == aft) | _in_run(same[..., FORE] & same[..., MID] & same[..., AFT])
    return found | whole[..., None] if whole.any() else found


def screened(swath: xr.Dataset) -> xr.Dataset:
    """A complete swath with its fill values and stray rows made unusable. Wrong azimuths are refused.

    A lazy swath is left as it is, for each block of its rows to be screened when it is computed.
    """
    if is_lazy(swath) or swath.attrs.get("layout") == TABLE:  # a table's rows and cells are no neighbours
        return swath
    looks = Looks.of(swath)
    unsound = filled(looks.sigma0)
    unsound[stray_rows(looks)] = True
    if not unsound.any():
        return swath
    return swath.assign(usable=FIELDS["usable"].variable(swath.variables["usable"].data & ~unsound))
