"""Where the verdict on ice is not to be relied on: stray ice, bright shores, and the ice edge."""

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.layout import Layout
from scatwind.retrieval.ice_neighbours import ICE_FROM, REACH_KM
from scatwind.retrieval.surroundings import Surroundings

#: A pack covers this share of a whole square within `REACH_KM`, or the second share of the sea seen there.
PACK_SHARE, SEEN_PACK_SHARE = 0.4, 0.7
#: The probability of ice in a cell that is only suspected, and so counts as an edge. A cell on a front holds
#: two winds, and so looks the same from every side; but stray ice could also be an iceberg.
SUSPECTED = 0.4
EDGE_FROM = 0.3
EDGE_KM = 32.0  # a footprint's radius, and some loose floes
BRIGHT_ICE_SPEED = 12.0  # m/s; what looks like a stronger wind may be ice, by a coast or amid ice
FAST_ICE_LOG_ODDS = 1.0
ENCLOSED_SHARE = 0.5  # of ice within `REACH_KM`


def _sea_near(icy: BoolArray, probability: FloatArray, layout: Layout) -> tuple[BoolArray, Surroundings]:
    """Most rows are far from any ice, and are left out."""
    reach = round(REACH_KM / layout.spacing_km)
    rows = np.convolve(icy.any(axis=1), np.ones(2 * reach + 1))[reach : reach + len(icy)] > 0
    among = np.isfinite(probability) & rows[:, None]
    return among, Surroundings(among, layout, farthest_km=REACH_KM)


def _stray_ice(probability: FloatArray, coastal: BoolArray, layout: Layout) -> BoolArray:
    """Ice that is neither near a pack nor near a coast. The arrays are (row, cell)."""
    stray = probability >= ICE_FROM
    among, around = _sea_near(stray, probability, layout)
    ice = stray[among]
    enough = np.minimum(PACK_SHARE * around.full(REACH_KM), SEEN_PACK_SHARE * around.count(REACH_KM))
    pack = ice & (around.sum(ice, REACH_KM) >= enough)
    stray[among] = ice & ~around.any(pack | coastal[among], REACH_KM)
    return stray


def with_suspects(
    probability: FloatArray,
    *,
    own_log_odds: FloatArray,
    speed: FloatArray,
    coastal: BoolArray,
    layout: Layout,
) -> FloatArray:
    """Amend the verdicts where neighbours mislead. The arrays are (row, cell).

    Stray ice is doubted. So is a gale by the shore that looks like ice, as fast ice is a strip too narrow to
    outvote the open water beside it.
    """
    fast_ice = (
        coastal & (own_log_odds > FAST_ICE_LOG_ODDS) & (speed > BRIGHT_ICE_SPEED) & (probability < SUSPECTED)
    )
    return np.where(fast_ice | _stray_ice(probability, coastal, layout), np.float32(SUSPECTED), probability)


def in_doubt(probability: FloatArray, speed: FloatArray, layout: Layout) -> BoolArray:
    """The ice, and the cells whose σ0 may hold some of its echo. The arrays are (row, cell)."""
    doubt = probability >= EDGE_FROM
    among, around = _sea_near(doubt, probability, layout)
    icy = doubt[among]
    enclosed = around.sum(icy, REACH_KM) > ENCLOSED_SHARE * around.count(REACH_KM)
    doubt[among] = around.any(icy, EDGE_KM) | enclosed & (speed[among] > BRIGHT_ICE_SPEED)
    return doubt
