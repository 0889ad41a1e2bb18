"""A cell's belief about its direction: its own density times the prior, at the sampled directions.

Cells are handled in blocks, with the cell as the innermost loop, so that the compiler can use SIMD.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import FloatArray
from scatwind.retrieval.compiled import compiled, inlined
from scatwind.retrieval.modes import BLOCK, SAMPLES, STEP, bell

HARMONICS = 3  # of the log prior
LEAST_MASS = float32(3e-4 / SAMPLES)  # no direction is impossible, whatever the cell's own density says
LEAST_ODDS = 1e-9
ZERO, HALF, ONE = map(float32, (0, 0.5, 1))


class Half(NamedTuple):
    """Half the circle of each cell's belief. Angles are in radians."""

    direction: FloatArray
    spread: FloatArray
    mass: FloatArray


def harmonics(count: int) -> FloatArray:
    """cos nθ and sin nθ at the sampled directions, for n from 1 to `count`, as (2 count, direction)."""
    angle = np.outer(np.arange(1, count + 1), STEP * np.arange(SAMPLES))
    return np.stack([np.cos(angle), np.sin(angle)], 1).reshape(-1, SAMPLES).astype(float32)


WAVES = harmonics(HARMONICS)


def moments_of(masses: FloatArray, count: int) -> FloatArray:
    """The mean of each of the `harmonics`, as (2 count, cell)."""
    return _moments(masses, harmonics(count))


@compiled
def _moments(masses: FloatArray, waves: FloatArray) -> FloatArray:
    """A matrix product. BLAS would start threads for it."""
    out = np.zeros((len(waves), masses.shape[1]), float32)
    for start in range(0, masses.shape[1], 4 * BLOCK):
        for g in range(SAMPLES):
            mass = masses[g, start : start + 4 * BLOCK]
            for n in range(len(waves)):
                moment, wave = out[n, start:], waves[n, g]
                for i in range(len(mass)):
                    moment[i] += wave * mass[i]
    return out


@inlined
def _join(masses: FloatArray, prior: FloatArray, start: int, belief: FloatArray) -> int:
    """Fill in the beliefs of the block of cells from `start`, and return how many there are."""
    size = min(BLOCK, masses.shape[1] - start)
    terms = np.zeros((2 * HARMONICS, BLOCK), float32)
    for n in range(2 * HARMONICS):
        for i in range(size):
            terms[n, i] = prior[n, start + i]
    peak, total = np.full(BLOCK, -np.inf, float32), np.zeros(BLOCK, float32)
    for g in range(SAMPLES):
        for i in range(BLOCK):
            log_prior = ZERO
            for n in range(2 * HARMONICS):
                log_prior += WAVES[n, g] * terms[n, i]
            belief[g, i], peak[i] = log_prior, max(peak[i], log_prior)
    for g in range(SAMPLES):
        mass, joint = masses[g, start:], belief[g]
        for i in range(size):
            joint[i] = bell(peak[i] - joint[i]) * (mass[i] + LEAST_MASS)
            total[i] += joint[i]
    for g in range(SAMPLES):
        for i in range(size):
            belief[g, i] /= total[i]
    return size


@inlined
def _store(block: FloatArray, size: int, out: FloatArray, start: int) -> None:
    """Assigning to a slice would take Numba seconds to compile."""
    for n in range(len(block)):
        target = out[n, start:]
        for i in range(size):
            target[i] = block[n, i]


@compiled
def posterior(masses: FloatArray, prior: FloatArray) -> FloatArray:
    """Join densities, (direction, cell), with their priors, (harmonic, cell). Each column sums to one."""
    out, belief = np.empty_like(masses), np.empty((SAMPLES, BLOCK), float32)
    for start in range(0, masses.shape[1], BLOCK):
        _store(belief, _join(masses, prior, start, belief), out, start)
    return out


@inlined
def _lean(belief: FloatArray, towards_x: FloatArray, towards_y: FloatArray) -> None:
    """Fill in a unit vector towards each belief's bulk. Between two opposite modes the mean says little."""
    x, y, x2, y2 = np.zeros(BLOCK, float32), np.zeros(BLOCK, float32), towards_x, towards_y
    x2[:], y2[:] = 0, 0
    for g in range(SAMPLES):
        for i in range(BLOCK):
            x[i] += WAVES[0, g] * belief[g, i]
            y[i] += WAVES[1, g] * belief[g, i]
            x2[i] += WAVES[2, g] * belief[g, i]
            y2[i] += WAVES[3, g] * belief[g, i]
    for i in range(BLOCK):
        cosine = x2[i] / (np.sqrt(x2[i] * x2[i] + y2[i] * y2[i]) + float32(1e-6))
        axis_x = np.sqrt(max(HALF + HALF * cosine, ZERO))
        axis_y = np.copysign(np.sqrt(max(HALF - HALF * cosine, ZERO)), y2[i])
        lean = np.copysign(HALF, x[i] * axis_x + y[i] * axis_y)
        bulk_x, bulk_y = x[i] + lean * axis_x, y[i] + lean * axis_y
        length = np.sqrt(bulk_x * bulk_x + bulk_y * bulk_y)
        towards_x[i], towards_y[i] = bulk_x / length, bulk_y / length


@compiled
def _half_moments(masses: FloatArray, prior: FloatArray) -> FloatArray:
    """The x moment, y moment and mass of the half circle around each belief's bulk, then of the other."""
    out, belief = np.empty((6, masses.shape[1]), float32), np.zeros((SAMPLES, BLOCK), float32)
    towards_x, towards_y = np.empty(BLOCK, float32), np.empty(BLOCK, float32)
    for start in range(0, masses.shape[1], BLOCK):
        size, sums = _join(masses, prior, start, belief), np.zeros((6, BLOCK), float32)
        _lean(belief, towards_x, towards_y)
        for g in range(SAMPLES):
            x, y = WAVES[0, g], WAVES[1, g]
            for i in range(BLOCK):
                share = min(max((x * towards_x[i] + y * towards_y[i]) / STEP + HALF, ZERO), ONE)
                near, far = share * belief[g, i], (ONE - share) * belief[g, i]
                sums[0, i] += x * near
                sums[1, i] += y * near
                sums[2, i] += near
                sums[3, i] += x * far
                sums[4, i] += y * far
                sums[5, i] += far
        _store(sums, size, out, start)
    return out


def halves(masses: FloatArray, prior: FloatArray) -> tuple[Half, Half]:
    """The likelier half of each cell's belief, and the other. The prior is (harmonic, row, cell)."""

    def half(x: FloatArray, y: FloatArray, mass: FloatArray) -> Half:
        mass = np.maximum(mass, LEAST_ODDS)
        return Half(np.arctan2(y, x), np.sqrt(np.maximum(2 - 2 * np.sqrt(x * x + y * y) / mass, 1e-4)), mass)

    found = _half_moments(masses, prior.reshape(len(prior), -1))
    likelier, other = found.reshape(2, -1, *prior.shape[1:])
    return half(*likelier), half(*other)
