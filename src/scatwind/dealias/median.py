"""The classic 7×7 vector median filter."""

import numpy as np
import torch

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.dealias.aliases import alias_choice, least
from scatwind.dealias.scene import Choice, Scene
from scatwind.dealias.sides import by_side
from scatwind.retrieval.compiled import compiled

REACH = 3  # cells on each side of the centre
MOST_SWEEPS = 40


@compiled
def _filter(u: FloatArray, v: FloatArray, trusted: BoolArray, index: IntArray) -> None:
    """Give each cell the alias of least summed distance to the window's winds, until none changes."""
    aliases, rows, cells = u.shape
    stale = np.ones((rows, cells), np.bool_)
    for _ in range(MOST_SWEEPS):
        before, due = index.copy(), stale.copy()  # all cells move together, so no direction is favoured
        stale[:] = False
        for row, cell in zip(*np.nonzero(due)):  # noqa: B905
            top, bottom = max(int(row) - REACH, 0), min(int(row) + REACH + 1, rows)
            left, right = max(int(cell) - REACH, 0), min(int(cell) + REACH + 1, cells)
            best = np.inf
            for alias in range(aliases):
                own_u, own_v, total, voters = u[alias, row, cell], v[alias, row, cell], 0.0, 0
                if np.isnan(own_u):
                    break
                for r in range(top, bottom):
                    for c in range(left, right):
                        if trusted[r, c]:
                            total += np.sqrt(
                                (u[before[r, c], r, c] - own_u) ** 2 + (v[before[r, c], r, c] - own_v) ** 2
                            )
                            voters += 1
                if voters and total < best:
                    best, index[row, cell] = total, alias
            if index[row, cell] != before[row, cell] and trusted[row, cell]:
                stale[top:bottom, left:right] = True


def _choose_side(scene: Scene) -> Choice:
    """Start from the alias nearest the forecast, or the most probable one where there is none."""
    u, v = components(scene.alias_speed, scene.alias_to_deg)
    index = least((u - scene.background_u) ** 2 + (v - scene.background_v) ** 2)
    _filter(*(np.ascontiguousarray(values) for values in (u, v, scene.trusted)), index)
    return alias_choice(scene, index)


def median_filter(scene: Scene, *, device: torch.device) -> Choice:
    return by_side(scene, _choose_side)
