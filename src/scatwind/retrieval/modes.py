"""The modes of a mixture on the circle, and the mass around each.

The density is sampled at 64 directions. Each run from one minimum to the next is a basin, whose sum is its
mass. The peaks of the heaviest basins are then polished on the density itself. Modes less than two samples
(11°) apart count as one.

Cells are handled in blocks, with the cell as the innermost loop, so that the compiler can use SIMD.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import float32

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.level2 import MAX_ALIASES, MAX_SPEED
from scatwind.retrieval.compiled import compiled, inlined

SAMPLES = 64
STEP = float32(2 * np.pi / SAMPLES)
NARROWEST_SAMPLED = float32(0.6 * STEP)  # a kernel this wide sums to its mass within 0.2%, wherever it sits
LEAST_MASS = float32(1e-4)  # what a Level 2 file can store
POLISHES = 3
BLOCK = 128
ZERO, HALF, ONE, TWO_PI, ROOT_TWO_PI = map(float32, (0, 0.5, 1, 2 * np.pi, np.sqrt(2 * np.pi)))
#: Least squares of 2π I0(κ) exp(−κ) / √(2πt) on t = 1 / (1 + κ), highest power first.
_AREA_FIT = np.array(
    [29.33459, -124.00998, 210.47265, -178.76612, 75.28428, -13.22537, 1.83114, 0.58597, 1.00028], float32
)
_COSINES, _SINES = (wave(STEP * np.arange(SAMPLES)).astype(float32) for wave in (np.cos, np.sin))


class Modes(NamedTuple):
    """Each is (mode, cell), heaviest first, and NaN where a cell has fewer modes."""

    direction: FloatArray
    mass: FloatArray
    speed: FloatArray


@inlined
def bell(half_square: float32) -> float32:
    """exp(-x), to 0.03% for x under 10. It levels off near 1e-28, and unlike the library's it vectorises."""
    y = min(half_square * float32(1 / 64), ONE)
    y = ONE - y * (ONE - y * (HALF - y * float32(0.16)))
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@inlined
def _wrap(angle: float32) -> float32:
    return angle - TWO_PI * np.rint(angle / TWO_PI)


@inlined
def _versine(turn: float32) -> float32:
    """1 - cos, to 0.0002 on [-π, π], and to 0.02% of itself near 0."""
    square = turn * turn
    return square * (
        float32(0.49989882)
        + square * (float32(-0.04153462) + square * (float32(0.00134294) - square * float32(1.884826e-5)))
    )


@inlined
def _sine(turn: float32) -> float32:
    """The derivative of `_versine`."""
    square = turn * turn
    return turn * (
        float32(0.99979763)
        + square * (float32(-0.16613848) + square * (float32(0.00805764) - square * float32(1.507861e-4)))
    )


@inlined
def _von_mises(turn: float32, precision: float32) -> tuple[float32, float32, float32]:
    """A kernel of peak 1, with its first and second derivatives."""
    versine, pull = _versine(turn), precision * _sine(turn)
    value = bell(precision * versine)
    return value, -pull * value, (pull * pull - precision * (ONE - versine)) * value


@inlined
def _wrapped_gaussian(turn: float32, precision: float32) -> tuple[float32, float32, float32]:
    value = slope = bend = ZERO
    for period in (-TWO_PI, ZERO, TWO_PI):
        pull = precision * (turn + period)
        image = bell(HALF * pull * (turn + period))
        value, slope, bend = value + image, slope - pull * image, bend + (pull * pull - precision) * image
    return value, slope, bend


@inlined
def _kernel(turn: float32, precision: float32, wrapped: bool) -> tuple[float32, float32, float32]:
    return _wrapped_gaussian(turn, precision) if wrapped else _von_mises(turn, precision)


@inlined
def _rotate(bits: np.uint64, places: int) -> np.uint64:
    return (bits >> np.uint64(places)) | (bits << np.uint64((SAMPLES - places) % SAMPLES))


@inlined
def _lowest_bit(bits: np.uint64) -> int:
    return np.int64(trailing_zeros(bits))  # type: ignore[call-arg, return-value]


@inlined
def _area(width: float32, wrapped: bool) -> float32:
    """The integral of a kernel of peak 1. For von Mises it is 2π I0(κ) exp(−κ), here to 0.03%."""
    if wrapped:
        return ROOT_TWO_PI * width
    t, fit = width * width / (ONE + width * width), ZERO
    for n in range(len(_AREA_FIT)):
        fit = fit * t + _AREA_FIT[n]
    return ROOT_TWO_PI * np.sqrt(t) * fit


@inlined
def _sample(kernels: FloatArray, wrapped: bool, density: FloatArray, heights: FloatArray) -> None:
    """Fill in each sample's share of the mass, and each kernel's height at its centre."""
    terms = np.empty((4, BLOCK), float32)
    precision, peak, cosine, sine = terms[0], terms[1], terms[2], terms[3]
    density[:] = 0
    for k in range(kernels.shape[1]):
        weight, centre, width = kernels[0, k], kernels[1, k], kernels[2, k]
        for i in range(BLOCK):
            sampled_width = max(width[i], NARROWEST_SAMPLED)
            precision[i] = ONE / (sampled_width * sampled_width)
            peak[i] = weight[i] * STEP / _area(sampled_width, wrapped)
            heights[k, i] = peak[i] * sampled_width / width[i]
            x, y = ONE - _versine(_wrap(centre[i])), _sine(_wrap(centre[i]))
            scale = precision[i] / np.sqrt(x * x + y * y)
            cosine[i], sine[i] = scale * x, scale * y
        for g in range(SAMPLES):
            if wrapped:
                for i in range(BLOCK):
                    density[g, i] += (
                        peak[i] * _wrapped_gaussian(_wrap(float32(g) * STEP - centre[i]), precision[i])[0]
                    )
            else:  # the cosine of a difference, expanded: this loop is most of the work
                x, y = _COSINES[g], _SINES[g]
                for i in range(BLOCK):
                    density[g, i] += peak[i] * bell(precision[i] - x * cosine[i] - y * sine[i])


@inlined
def _heaviest_basins(density: FloatArray, masses: FloatArray, peaks: FloatArray) -> None:
    """Fill in the mass and the highest sample of each cell's heaviest basins, as (rank, cell)."""
    rising = np.zeros(BLOCK, np.uint64)  # bit g is set where sample g + 1 is above sample g
    below = np.zeros((SAMPLES + 1, BLOCK), float32)
    for g in range(SAMPLES):
        for i in range(BLOCK):
            rising[i] |= np.uint64(density[(g + 1) % SAMPLES, i] > density[g, i]) << np.uint64(g)
            below[g + 1, i] = below[g, i] + density[g, i]
    masses[:], peaks[:] = 0, 0
    for i in range(BLOCK):
        rose = _rotate(rising[i], SAMPLES - 1)
        valleys, tops = rising[i] & ~rose, rose & ~rising[i]
        masses[0, i] = ZERO if valleys else ONE  # a flat density is one basin
        waiting = valleys
        while waiting:
            start = _lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            stop = _lowest_bit(waiting if waiting else valleys)
            mass = below[stop, i] - below[start, i] + HALF * (density[stop, i] - density[start, i])
            mass += ZERO if waiting else below[SAMPLES, i]
            peak = float32(start + _lowest_bit(_rotate(tops, start))) * STEP
            for rank in range(MAX_ALIASES):
                held, held_peak = masses[rank, i], peaks[rank, i]
                masses[rank, i], peaks[rank, i] = max(mass, held), peak if mass > held else held_peak
                mass, peak = min(mass, held), held_peak if mass > held else peak


@inlined
def _polish(
    kernels: FloatArray, heights: FloatArray, wrapped: bool, peak: FloatArray, speed: FloatArray
) -> None:
    """Move each peak to the mode by Newton's method on the log density, and fill in the mean speed there."""
    value, slope, bend = np.empty(BLOCK, float32), np.empty(BLOCK, float32), np.empty(BLOCK, float32)
    for step in range(POLISHES):
        value[:], slope[:], bend[:], speed[:] = 0, 0, 0, 0
        for k in range(kernels.shape[1]):
            centre, width, mean, mean_slope = kernels[1, k], kernels[2, k], kernels[3, k], kernels[4, k]
            for i in range(BLOCK):
                turn = _wrap(peak[i] - centre[i])
                kernel = _kernel(turn, ONE / (width[i] * width[i]), wrapped)
                value[i] += heights[k, i] * kernel[0]
                slope[i] += heights[k, i] * kernel[1]
                bend[i] += heights[k, i] * kernel[2]
                speed[i] += heights[k, i] * kernel[0] * (mean[i] + mean_slope[i] * _sine(turn))
        reach = float32(0.4 * 0.7**step) * STEP  # shrinks, so that overshooting cannot go on
        for i in range(BLOCK):
            log_slope = slope[i] / value[i]
            concavity = max(log_slope * log_slope - bend[i] / value[i], float32(1e-6))
            peak[i] += min(max(log_slope / concavity, -reach), reach)
            speed[i] /= value[i]


@compiled
def _load(parameters: tuple[FloatArray, ...], start: int, kernels: FloatArray) -> int:
    """Copy the block of cells from `start` into (parameter, kernel, cell), and return how many there were."""
    size = min(BLOCK, parameters[0].shape[1] - start)
    for p in range(len(parameters)):
        for k in range(kernels.shape[1]):
            source, target = parameters[p][k, start:], kernels[p, k]
            for i in range(size):
                target[i] = source[i]
    return size


@compiled
def _sample_all(parameters: tuple[FloatArray, ...], wrapped: bool, out: FloatArray) -> None:
    count, cells = parameters[0].shape
    kernels, heights = np.ones((len(parameters), count, BLOCK), float32), np.empty((count, BLOCK), float32)
    density = np.empty((SAMPLES, BLOCK), float32)
    for start in range(0, cells, BLOCK):
        size = _load(parameters, start, kernels)
        _sample(kernels, wrapped, density, heights)
        for g in range(SAMPLES):
            target = out[g, start:]
            for i in range(size):
                target[i] = density[g, i]


@compiled
def _find(parameters: tuple[FloatArray, ...], wrapped: bool, out: FloatArray) -> None:
    count, cells = parameters[0].shape
    kernels, heights = np.ones((len(parameters), count, BLOCK), float32), np.empty((count, BLOCK), float32)
    density, found = np.empty((SAMPLES, BLOCK), float32), np.empty((3, MAX_ALIASES, BLOCK), float32)
    peaks, masses, speeds, kept = found[0], found[1], found[2], np.empty(BLOCK, float32)
    for start in range(0, cells, BLOCK):
        size = _load(parameters, start, kernels)
        _sample(kernels, wrapped, density, heights)
        _heaviest_basins(density, masses, peaks)
        for rank in range(MAX_ALIASES):
            if masses[rank].max() >= LEAST_MASS:
                _polish(kernels, heights, wrapped, peaks[rank], speeds[rank])
        kept[:] = 0
        for rank in range(MAX_ALIASES):
            for i in range(size):
                kept[i] += masses[rank, i] if masses[rank, i] >= LEAST_MASS else ZERO
        for rank in range(MAX_ALIASES):
            direction, mass, speed = out[0, rank, start:], out[1, rank, start:], out[2, rank, start:]
            for i in range(size):
                keep = ONE if masses[rank, i] >= LEAST_MASS else float32(np.nan)
                direction[i] = keep * _wrap(peaks[rank, i])
                mass[i] = keep * masses[rank, i] / kept[i]
                speed[i] = keep * min(max(speeds[rank, i], ZERO), float32(MAX_SPEED))


def find_modes(
    weight: FloatArray,
    centre: FloatArray,
    width: FloatArray,
    speed: FloatArray,
    speed_slope: FloatArray,
    *,
    wrapped: bool,
) -> Modes:
    """Find up to four modes of each cell, whose masses sum to one.

    The arguments are (kernel, cell), with angles in radians. The kernels are wrapped Gaussians if `wrapped`,
    and von Mises otherwise.
    """
    parameters = tuple(np.ascontiguousarray(p, float32) for p in (weight, centre, width, speed, speed_slope))
    out = np.empty((3, MAX_ALIASES, weight.shape[1]), float32)
    _find(parameters, wrapped, out)
    return Modes(*out)


def sampled_masses(weight: FloatArray, centre: FloatArray, width: FloatArray, *, wrapped: bool) -> FloatArray:
    """Each cell's mass near each of the directions `STEP` × (0 … 63), as (direction, cell)."""
    out = np.empty((SAMPLES, weight.shape[1]), float32)
    _sample_all(tuple(np.ascontiguousarray(p, float32) for p in (weight, centre, width)), wrapped, out)
    return out
