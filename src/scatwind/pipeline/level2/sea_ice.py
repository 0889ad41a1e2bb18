"""From each cell's evidence, or an analysis, to `ice_prob` and the flags of the ice and its edge."""

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.layout import Layout
from scatwind.io.surface import Surface
from scatwind.pipeline.level2.lazy import Fields
from scatwind.pipeline.level2.rounding import as_stored
from scatwind.retrieval.ice_edge import in_doubt, with_suspects
from scatwind.retrieval.ice_neighbours import ICE_FROM, ice_probability
from scatwind.retrieval.ice_prior import prior_log_odds
from scatwind.retrieval.quality import withdrawn

#: The attribute that says what decided the ice, and its values.
ICE_SOURCE, BACKSCATTER, SURFACE_FIELD = "ice_source", "backscatter", "surface field"
ICE_EDGE_FRACTION = 0.15  # as on ice charts
CERTAIN_LOG_ODDS = 30.0


def _speed(cells: xr.Dataset) -> FloatArray:
    return as_stored(cells.variables["alias_speed"].values[..., 0], "alias_speed")


def _probability(cells: xr.Dataset, flags: IntArray, layout: Layout, surface: Surface | None) -> FloatArray:
    lat, lon, evidence, residual = (
        cells.variables[name].values for name in ("lat", "lon", "ice_evidence", "first_residual")
    )
    sea, time = np.isfinite(residual), level2.row_times(cells)
    log_odds, polar = as_stored(evidence, "ice_evidence"), np.isfinite(evidence).any(axis=1)
    log_odds[polar] += prior_log_odds(lat[polar], lon[polar], time[polar])
    if surface:
        fraction = surface.ice_fraction_at(np.where(sea, lat, np.nan), lon, time)
        log_odds[fraction >= ICE_EDGE_FRACTION] = CERTAIN_LOG_ODDS
        log_odds[fraction < ICE_EDGE_FRACTION] = -CERTAIN_LOG_ODDS
    probability = ice_probability(log_odds, layout)
    probability[sea & np.isnan(log_odds)] = 0
    amended = with_suspects(
        probability,
        own_log_odds=log_odds,
        speed=_speed(cells),
        coastal=flagged(flags, Flag.LAND),
        layout=layout,
    )
    return as_stored(np.where(log_odds >= CERTAIN_LOG_ODDS, probability, amended), "ice_prob")


def ice_fields(cells: xr.Dataset, flags: IntArray, layout: Layout, surface: Surface | None) -> Fields:
    """`ice_prob`, and the flags with the ice marked afresh. Ice and its edge are also rejected.

    Cells whose ice came from a surface field keep it unless another is given, as they keep their forecast.
    """
    earlier, speed = cells.variables["ice_prob"].values.astype(np.float32), _speed(cells)
    keep = surface is None and cells.attrs.get(ICE_SOURCE) == SURFACE_FIELD
    probability = earlier if keep else _probability(cells, flags, layout, surface)
    if np.isfinite(earlier).any():
        flags = withdrawn(flags, Flag.ICE, in_doubt(earlier, speed, layout))
    flags = flags | bits_where(probability >= ICE_FROM, Flag.ICE)
    flags |= bits_where(in_doubt(probability, speed, layout), Flag.REJECTED)
    return {"ice_prob": probability, "wvc_quality_flag": flags}


def ice_attributes(cells: xr.Dataset, surface: Surface | None) -> dict[str, str]:
    return {ICE_SOURCE: SURFACE_FIELD if surface else cells.attrs.get(ICE_SOURCE, BACKSCATTER)}
