"""Sharpening a chosen wind field: each cell's density, joined with what its neighbours predict for it.

The neighbours give a prior over speed and direction, as wide as they disagree. Where a cell's own density is
narrow it wins; where it is broad the wind moves, perhaps to between two aliases. Neighbours that differ
greatly from the cell, as across a front or a storm's eye, count for little, so such features stay sharp.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import FloatArray
from scatwind.dealias.scene import Kernels
from scatwind.retrieval.compiled import compiled, inlined

ROUNDS = 2
WIDEST_TURN = np.pi / np.sqrt(3)  # the standard deviation of a direction that is wholly unknown
ZERO, ONE, TWO, TWO_PI = (float32(value) for value in (0, 1, 2, 2 * np.pi))


class Tuning(NamedTuple):
    """Speeds are in m/s. On simulated passes, the error is flat within a factor of two of each."""

    step: float = 0.25  # the least by which a cell's true wind differs from its neighbours' mean
    scatter_share: float = 0.25  # of the neighbours' variance about their mean, added to that
    edge: float = 4.0  # a neighbour this far from the cell's wind has a quarter of its say
    diagonal: float = 0.5
    own_say: float = 0.02  # keeps a cell with no like neighbours where it is
    own_sd: float = 4.0


TUNING = Tuning()


class Refined(NamedTuple):
    """Each is (row, cell). Directions are in radians, in the frame of the kernels."""

    speed: FloatArray
    direction: FloatArray
    speed_sd: FloatArray
    direction_sd: FloatArray


@compiled
def _predict(winds: FloatArray, say: FloatArray, tuning: Tuning, out: FloatArray) -> None:
    """From padded, flattened winds: the neighbours' mean x and y, and the variance of the truth about it."""
    step, scatter_share, edge, diagonal, own_say, own_sd = tuning
    width, count = winds.shape[2], (winds.shape[1] - 2) * winds.shape[2] - 2
    x, y, variance, says = winds[0].ravel(), winds[1].ravel(), winds[2].ravel(), say.ravel()
    own_x, own_y, own_variance = x[width + 1 :], y[width + 1 :], variance[width + 1 :]
    sums = np.zeros((5, count), float32)
    for neighbour in (0, 1, 2, 3, 5, 6, 7, 8):
        start, nearness = neighbour // 3 * width + neighbour % 3, ONE if neighbour % 2 else diagonal
        other_x, other_y, other_variance, other_say = x[start:], y[start:], variance[start:], says[start:]
        for i in range(count):
            dx, dy = other_x[i] - own_x[i], other_y[i] - own_y[i]
            likeness = ONE / (ONE + (dx * dx + dy * dy) / (edge * edge + float32(8) * own_variance[i]))
            weight = nearness * other_say[i] * likeness * likeness / (ONE + other_variance[i])
            sums[0, i] += weight
            sums[1, i] += weight * dx
            sums[2, i] += weight * dy
            sums[3, i] += weight * (dx * dx + dy * dy)
            sums[4, i] += weight * weight * other_variance[i]
    mean_x, mean_y, spread = (
        out[0].ravel()[width + 1 :],
        out[1].ravel()[width + 1 :],
        out[2].ravel()[width + 1 :],
    )
    for i in range(count):
        total = sums[0, i] + own_say
        dx, dy = sums[1, i] / total, sums[2, i] / total
        scatter = max(sums[3, i] / total - dx * dx - dy * dy, ZERO) / TWO
        mean_x[i], mean_y[i] = own_x[i] + dx, own_y[i] + dy
        spread[i] = (
            step * step
            + scatter_share * scatter
            + sums[4, i] / (total * total)
            + own_say / total * own_sd * own_sd
        )


@inlined
def _heavy_tail(square: float32) -> float32:
    """A bivariate Student's t with 6 degrees of freedom, at a squared distance, relative to its peak."""
    base = ONE / (ONE + square / float32(6))
    return (base * base) * (base * base)


@compiled
def _update(
    kernels: Kernels, speed: FloatArray, direction: FloatArray, spread: FloatArray, sums: FloatArray
) -> None:
    """A Kalman update of each kernel in (direction, speed). `sums` gets the moments about the prior."""
    for k in range(len(kernels.weight)):
        weight, centre, width = kernels.weight[k], kernels.centre[k], kernels.width[k]
        mean, slope, sd = kernels.speed[k], kernels.speed_slope[k], kernels.speed_sd[k]
        for i in range(len(speed)):
            turn = centre[i] - direction[i]
            turn -= TWO_PI * np.rint(turn / TWO_PI)
            gap, turn_variance = mean[i] - speed[i], min(width[i] * width[i], float32(9))
            shared = slope[i] * turn_variance / (ONE + turn_variance)
            speed_variance = sd[i] * sd[i] + shared * shared / turn_variance
            prior_turn = spread[i] / (mean[i] * speed[i] + float32(0.05))
            a, d = turn_variance + prior_turn, speed_variance + spread[i]
            inverse = ONE / (a * d - shared * shared)
            pull_turn, pull_speed = inverse * (d * turn - shared * gap), inverse * (a * gap - shared * turn)
            mass = (
                weight[i] * np.sqrt(inverse * prior_turn) * _heavy_tail(turn * pull_turn + gap * pull_speed)
            )
            turn, gap = prior_turn * pull_turn, spread[i] * pull_speed
            sums[0, i] += mass
            sums[1, i] += mass * turn
            sums[2, i] += mass * gap
            sums[3, i] += mass * (turn * turn + prior_turn * (ONE - prior_turn * d * inverse))
            sums[4, i] += mass * (gap * gap + spread[i] * (ONE - spread[i] * a * inverse))


def refine(kernels: Kernels, first: Refined, say: FloatArray) -> Refined:
    """Refine the winds of one side of a swath.

    The kernels' angles are in radians. `say` is each cell's weight in its neighbours' priors, from 0 to 1.
    """
    rows, cells = say.shape
    flat, result = Kernels(*(np.ascontiguousarray(a).reshape(len(a), -1) for a in kernels)), first
    winds, predicted = np.zeros((2, 3, rows + 2, cells + 2), float32)
    for _ in range(ROUNDS):
        variance = (result.speed_sd**2 + (result.speed * result.direction_sd) ** 2) / 2
        state = np.stack(
            [result.speed * np.cos(result.direction), result.speed * np.sin(result.direction), variance]
        )
        winds[:, 1:-1, 1:-1] = np.where(state == state, state, ZERO)
        _predict(winds, np.pad(say, 1), Tuning(*np.array(TUNING, float32)), predicted)
        x, y, spread = np.ascontiguousarray(predicted[:, 1:-1, 1:-1])
        speed, direction, sums = np.sqrt(x * x + y * y), np.arctan2(y, x), np.zeros((5, rows, cells), float32)
        _update(flat, speed.ravel(), direction.ravel(), spread.ravel(), sums.reshape(5, -1))
        turn, gap, turn_square, gap_square = sums[1:] / sums[0]
        speed_sd, turn_sd = (
            np.sqrt(np.maximum(v, 1e-6)) for v in (gap_square - gap * gap, turn_square - turn * turn)
        )
        result = Refined(
            np.maximum(speed + gap, 0), direction + turn, speed_sd, np.minimum(turn_sd, float32(WIDEST_TURN))
        )
    return result
