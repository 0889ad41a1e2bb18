"""Removing reversals that only doubt has made.

Cell by cell, the likelier sense can flip in the middle of a smooth flow, wherever the odds pass evens. No
real wind does that. So the senses are chosen together, trading each cell's odds against the jumps between
neighbours. That is an Ising model, solved by sequential tree-reweighted message passing (Kolmogorov 2006).
"""

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.layout import NOMINAL_SPACING_KM
from scatwind.retrieval.compiled import compiled

JUMP_PER_NAT = 0.5  # m/s of jump between neighbours that weigh as much as one nat of one cell's odds
LARGEST_JUMP = 16.0  # m/s; a greater one is no less likely
SURE_LOG_ODDS = 4.0  # beyond this, odds count for more and more: a jump between sure winds is a real one
MOST_SWEEPS, SETTLED_NATS = 20, 0.01
_NEIGHBOURS = [(np.s_[..., :-1], np.s_[..., 1:]), (np.s_[..., :-1, :], np.s_[..., 1:, :])]


@compiled
def _beliefs(odds: FloatArray, bonds: FloatArray, width: int) -> FloatArray:
    """Min-marginal odds of each flattened cell. Its two `bonds` tie it to the next cell and the next row."""
    belief, messages = odds.copy(), np.zeros((2, 2, len(odds)), float32)
    heard = np.flatnonzero(odds != 0)
    stale = np.ones((2, len(odds)), np.bool_)  # for each way: has a cell heard news since it last spoke?
    for _ in range(MOST_SWEEPS):
        for back in range(2):
            for here in heard[::-1] if back else heard[::1]:
                if not stale[back, here]:
                    continue
                stale[back, here] = False
                for axis, reach in enumerate((1, width)):
                    there = here - reach if back else here + reach
                    if 0 <= there < len(odds):
                        edge = min(here, there)
                        bond = bonds[axis, edge]
                        pull = float32(0.5) * belief[here] - messages[1 - back, axis, edge]
                        message = min(max(pull, -abs(bond)), abs(bond)) * (
                            float32(1) if bond > 0 else float32(-1)
                        )
                        step = message - messages[back, axis, edge]
                        belief[there] += step
                        messages[back, axis, edge] = message
                        if abs(step) > SETTLED_NATS:
                            stale[0, there] = stale[1, there] = True
    return belief


def reversals(
    likelier: FloatArray, other: FloatArray, log_odds: FloatArray, trusted: BoolArray, *, spacing_km: float
) -> BoolArray:
    """Where to take the `other` wind. Winds are (x or y, row, cell), and the odds favour the `likelier`."""

    def jump(a: FloatArray, b: FloatArray) -> FloatArray:
        return np.minimum(np.sqrt(((a - b) ** 2).sum(0)), float32(LARGEST_JUMP))

    bonds = np.zeros((2, *log_odds.shape), float32)
    for bond, (first, second) in zip(bonds, _NEIGHBOURS, strict=True):
        unlike = jump(likelier[first], other[second]) + jump(other[first], likelier[second])
        alike = jump(likelier[first], likelier[second]) + jump(other[first], other[second])
        bond[first] = np.where(trusted[first] & trusted[second], (unlike - alike) / (2 * JUMP_PER_NAT), 0)
    # Odds add up over a patch's area, and jumps along its edge, so smaller cells have less say.
    say = float32(spacing_km / NOMINAL_SPACING_KM) * (1 + (log_odds / float32(SURE_LOG_ODDS)) ** 2)
    odds = np.where(trusted, say * log_odds, float32(0))
    return _beliefs(odds.ravel(), bonds.reshape(2, -1), odds.shape[1]).reshape(odds.shape) < 0
