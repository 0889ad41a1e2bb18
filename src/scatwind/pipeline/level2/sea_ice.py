"""From each cell's evidence, or an analysis, to `ice_prob` and the ice flag."""

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.layout import Layout
from scatwind.io.surface import Surface
from scatwind.pipeline.level2.lazy import Fields
from scatwind.retrieval.ice_neighbours import ICE_FROM, ice_probability
from scatwind.retrieval.ice_prior import prior_log_odds
from scatwind.retrieval.quality import REASONS

#: The attribute that says what decided the ice, and its values.
ICE_SOURCE, BACKSCATTER, SURFACE_FIELD = "ice_source", "backscatter", "surface field"
ICE_EDGE_FRACTION = 0.15  # as on ice charts
CERTAIN_LOG_ODDS = 30.0


def _as_stored(values: FloatArray, name: str) -> FloatArray:
    """Round as the file does, so that a stored file gives the same flags as the cells that it came from."""
    scale = np.float32(level2.FIELDS[name].scale or 1)
    return np.rint(values.astype(np.float32, copy=False) / scale) * scale


def _probability(cells: xr.Dataset, layout: Layout, surface: Surface | None) -> FloatArray:
    lat, lon, evidence, residual = (
        cells.variables[name].values for name in ("lat", "lon", "ice_evidence", "first_residual")
    )
    sea, time = np.isfinite(residual), level2.row_times(cells)
    log_odds, polar = _as_stored(evidence, "ice_evidence"), np.isfinite(evidence).any(axis=1)
    log_odds[polar] += prior_log_odds(lat[polar], lon[polar], time[polar])
    if surface:
        fraction = surface.ice_fraction_at(np.where(sea, lat, np.nan), lon, time)
        log_odds[fraction >= ICE_EDGE_FRACTION] = CERTAIN_LOG_ODDS
        log_odds[fraction < ICE_EDGE_FRACTION] = -CERTAIN_LOG_ODDS
    probability = ice_probability(log_odds, layout)
    probability[sea & np.isnan(log_odds)] = 0
    return _as_stored(probability, "ice_prob")


def ice_fields(cells: xr.Dataset, flags: IntArray, layout: Layout, surface: Surface | None) -> Fields:
    """`ice_prob`, and the flags with the ice marked afresh. Ice is also rejected, as in OSI SAF's files.

    Cells whose ice came from a surface field keep it unless another is given, as they keep their forecast.
    """
    if surface is None and cells.attrs.get(ICE_SOURCE) == SURFACE_FIELD:
        return {"ice_prob": cells.variables["ice_prob"].values.astype(np.float32), "wvc_quality_flag": flags}
    probability = _probability(cells, layout, surface)
    only_ice = flagged(flags, Flag.ICE) & ~flagged(flags, REASONS)
    thawed = flags & ~(np.int32(Flag.ICE) | bits_where(only_ice, Flag.REJECTED))
    frozen = bits_where(probability >= ICE_FROM, Flag.ICE | Flag.REJECTED)
    return {"ice_prob": probability, "wvc_quality_flag": thawed | frozen}


def ice_attributes(cells: xr.Dataset, surface: Surface | None) -> dict[str, str]:
    return {ICE_SOURCE: SURFACE_FIELD if surface else cells.attrs.get(ICE_SOURCE, BACKSCATTER)}
