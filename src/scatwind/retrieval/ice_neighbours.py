"""The probability of ice, by Bayes' rule over neighbours.

    log odds = evidence + prior + COUPLING × mean over the neighbours of (2 p − 1)

Neighbours share a wind, so their evidence is not independent, and summing it would turn a patch of water that
happens to look like ice into a certainty. Their verdicts are averaged instead, as in a mean-field model. They
settle a cell in doubt, and cannot overrule a clear one, which keeps the ice edge sharp.
"""

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.layout import Layout
from scatwind.retrieval.surroundings import Surroundings

ICE_FROM = 0.5  # the probability at which a cell is flagged
REACH_KM = 100.0
COUPLING = 7.0
ROUNDS = 4
FEWEST_NEIGHBOURS = 0.2  # of a full window; fewer than this count for less


def ice_probability(log_odds: FloatArray, layout: Layout) -> FloatArray:
    """Join each cell's own log odds, (row, cell) and NaN where it has none, with its neighbours'."""
    known = np.isfinite(log_odds)
    around, own = Surroundings(known, layout, farthest_km=REACH_KM), log_odds[known] / 2
    pull = COUPLING / 2 / np.maximum(around.count(REACH_KM) - 1, FEWEST_NEIGHBOURS * around.full(REACH_KM))
    verdicts = np.tanh(own)  # 2 p − 1
    for _ in range(ROUNDS):
        verdicts = np.tanh(own + pull * (around.sum(verdicts, REACH_KM) - verdicts))
    probability = np.full(log_odds.shape, np.nan, np.float32)
    probability[known] = (1 + verdicts) / 2
    return probability
