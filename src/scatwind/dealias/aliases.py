"""Choosing among a cell's aliases, as the classic methods do."""

import numpy as np

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.dealias.scene import Choice, Scene

UNIFORM_SD_DEG = 360 / np.sqrt(12)


def least(cost: FloatArray) -> IntArray:
    """Index of the least cost along the first axis, ignoring NaN; 0 where all are NaN."""
    best, index = np.full(cost.shape[1:], np.inf, cost.dtype), np.zeros(cost.shape[1:], np.intp)
    for rank, values in enumerate(cost):
        index = np.where(values < best, rank, index)
        best = np.fmin(best, values)
    return index


def alias_choice(scene: Scene, index: IntArray, *, doubtful: BoolArray | None = None) -> Choice:
    """Take one alias of each cell. Its spread is that of the kernels whose centres lie nearest to it."""
    speed, to_deg = scene.at_alias(index)
    weight, centre, width, mean, slope, sd = scene.kernels
    owner = np.stack([least(abs(turn_deg(scene.alias_to_deg, kernel))) for kernel in centre])
    weight = weight * ((owner == index) + np.float32(1e-6))
    weight /= weight.sum(0)
    width = np.minimum(width, np.float32(UNIFORM_SD_DEG))
    direction_variance = turn_deg(centre, to_deg) ** 2 + width**2
    speed_variance = (mean - speed) ** 2 + sd**2 + slope**2 * np.minimum(np.radians(width) ** 2, 0.5)
    return Choice(
        speed,
        to_deg,
        np.sqrt((weight * speed_variance).sum(0)),
        np.sqrt((weight * direction_variance).sum(0)),
        np.full_like(speed, np.nan),
        np.zeros(speed.shape, bool) if doubtful is None else doubtful,
        np.zeros(speed.shape, bool),
    )
