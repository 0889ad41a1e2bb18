"""From the cells' residuals to the bits that judge a stretch of the pass."""

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import IntArray
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.layout import spacing_of
from scatwind.retrieval.monitoring import SUSPICIONS, Fits, evidence, judge

#: A large bias in one beam speaks for the last, vague suspicion too, and the beam's name is of more use.
VAGUE_SHARE = 0.3


def _fits(cells: xr.Dataset, flags: IntArray) -> Fits:
    def values(name: str) -> np.ndarray:
        return cells.variables[name].values.astype(np.float32, copy=False)

    return Fits(
        speed=np.moveaxis(values("alias_speed"), -1, 0)[:2],
        to_deg=np.moveaxis(values("alias_dir"), -1, 0)[:2],
        residual_db=np.stack([values("first_residual"), values("second_residual")]),
        bs_distance=values("bs_distance"),
        mid_incidence_deg=values("mid_incidence"),
        mid_azimuth_deg=values("mid_azimuth"),
        open_sea=~flagged(flags, Flag.ICE | Flag.LAND),
    )


def monitored(cells: xr.Dataset, flags: IntArray, *, spacing_km: float, reach_rows: int) -> IntArray:
    """The flags with bit 18 on the rows that fail, and bit 19 cleared on those that could be judged.

    An earlier verdict stands, since it may have seen neighbouring granules that are not here now.
    """
    judged, failed = judge(_fits(cells, flags), spacing_km=spacing_km, reach_rows=reach_rows)
    flags = flags & ~bits_where(judged, Flag.MONITORING_UNUSED)[:, None]
    return flags | bits_where(failed, Flag.MONITORING_EVENT)[:, None]


def likeliest_fault(cells: xr.Dataset, flags: IntArray) -> str:
    """What the σ0 of these rows, which failed, looks like."""
    totals = evidence(_fits(cells, flags), spacing_of(cells))[0].sum(axis=-1).min(axis=-1)
    totals[-1] *= VAGUE_SHARE
    return SUSPICIONS[totals.argmax() if totals.max() > 0 else -1]
