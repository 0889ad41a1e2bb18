"""The classic inversion: a search of the model function's table for the winds that fit a triplet best.

With z = σ0^0.625, the misfit Σ_beams (z measured − z model)² is minimised over speed at each of 144
directions. Up to four local minima over direction, each refined by a parabola, are the aliases.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import float32

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.conventions.level2 import MAX_ALIASES
from scatwind.retrieval import noise, stored
from scatwind.retrieval.compiled import compiled, inlined
from scatwind.retrieval.heads import NARROWEST, VonMisesMixture
from scatwind.retrieval.model import Solution
from scatwind.retrieval.model_functions import (
    CMOD5N,
    TABLE_INCIDENCE_DEG,
    TABLE_PHI_DEG,
    TABLE_SPEED,
    ModelFunction,
)
from scatwind.retrieval.triplets import KP_LIMITS, SIGMA0_FLOOR_DB, Triplets

NAME = "mle"
LOG_Z_PER_DB = float32(0.625 * np.log(10) / 10)
DIRECTIONS = 2 * (len(TABLE_PHI_DEG) - 1)  # the search steps round the circle as the table does
STEP_DEG = 360 / DIRECTIONS
WIDEST_DEG, SPEED_SD_LIMITS = 60.0, (0.02, 20.0)


_SPEEDS, _PHIS = len(TABLE_SPEED), DIRECTIONS + 1
_ROOT_SPEED_STEP = np.diff(np.sqrt(TABLE_SPEED))[0]
_FIRST_GUESS_STRIDE = 6
# At low incidence σ0 falls again in a storm. No walk starts above this, or it could stick past the peak.
_HIGHEST_START = int(np.searchsorted(TABLE_SPEED, 22.0))
_NEXT_PHI, _NEXT_INCIDENCE = np.uint64(_SPEEDS), np.uint64(_SPEEDS * _PHIS)
ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)


@inlined
def _z(table: FloatArray, at: np.uint64, share: FloatArray, beam: int) -> float32:
    """Interpolate between the four table entries round a beam's incidence and φ."""
    near = share[beam, 0] * table[at] + share[beam, 1] * table[at + _NEXT_PHI]
    at += _NEXT_INCIDENCE
    return near + share[beam, 2] * table[at] + share[beam, 3] * table[at + _NEXT_PHI]


@inlined
def _segment(
    table: FloatArray, rows: IntArray, share: FloatArray, z: FloatArray, node: int
) -> tuple[float32, float32, float32]:
    """The misfit from a speed node to the next is a − 2 b t + c t², for t from 0 to 1. Return a, b and c."""
    a = b = c = ZERO
    for beam in range(3):
        slow = _z(table, np.uint64(rows[beam] + node), share, beam)
        miss, rise = z[beam] - slow, _z(table, np.uint64(rows[beam] + node + 1), share, beam) - slow
        a, b, c = a + miss * miss, b + miss * rise, c + rise * rise
    return a, b, c + float32(1e-20)


@inlined
def _first_guess(table: FloatArray, rows: IntArray, share: FloatArray, z: FloatArray) -> int:
    best, least = 0, float32(np.inf)
    for node in range(0, _HIGHEST_START, _FIRST_GUESS_STRIDE):
        misfit = _segment(table, rows, share, z, node)[0]
        if misfit < least:
            best, least = node, misfit
    return best


@compiled
def _trace(table: FloatArray, z: FloatArray, incidence: FloatArray, phi: FloatArray, out: FloatArray) -> None:
    """Fill in one cell's least misfit at each direction, its speed in nodes, and its curvature in speed.

    `incidence`, and `phi` at the first direction, are positions on the table's axes.
    """
    share, rows = np.empty((3, 4), float32), np.empty(3, np.int64)
    planes, turns = np.empty(3, np.int64), np.empty(3, np.int64)
    for beam in range(3):
        planes[beam], turns[beam] = int(incidence[beam]) * _PHIS, int(phi[beam]) % DIRECTIONS
        far, on = incidence[beam] - np.floor(incidence[beam]), phi[beam] - np.floor(phi[beam])
        share[beam] = (ONE - far) * (ONE - on), (ONE - far) * on, far * (ONE - on), far * on
    node, position, drift = 0, ZERO, ZERO
    for direction in range(DIRECTIONS):
        for beam in range(3):
            rows[beam] = (planes[beam] + turns[beam]) * _SPEEDS
            turns[beam] = turns[beam] + 1 if turns[beam] < DIRECTIONS - 1 else 0
        # The best speed changes smoothly, so the walk from where it was heading is short.
        node = (
            min(max(int(position + drift), 0), _HIGHEST_START)
            if direction
            else _first_guess(table, rows, share, z)
        )
        a, b, c = _segment(table, rows, share, z, node)
        sense = 1 if b > 0 else -1
        while (b > c and sense > 0 and node < _SPEEDS - 2) or (b < 0 and sense < 0 and node > 0):
            node += sense
            a, b, c = _segment(table, rows, share, z, node)
        t = min(max(b / c, ZERO), ONE)
        drift, position = float32(node) + t - position if direction else ZERO, float32(node) + t
        out[0, direction], out[1, direction], out[2, direction] = a + t * (c * t - b - b), position, c


@compiled
def _minima(curve: FloatArray, out: FloatArray) -> None:
    """Fill in the lowest minima of a traced curve, as (alias, the fields of `_Minima`)."""
    misfit, speed = curve[0], curve[1]
    out[:] = np.inf
    lowest = misfit.argmin()
    for here in range(DIRECTIONS):
        before, after = here - 1, here + 1 if here < DIRECTIONS - 1 else 0
        if not (misfit[before] > misfit[here] <= misfit[after] or here == lowest):
            continue
        slope = HALF * (misfit[after] - misfit[before])
        bend = HALF * (misfit[after] + misfit[before]) - misfit[here] + float32(1e-20)
        shift = min(max(-HALF * slope / bend, -HALF), HALF)
        least = max(misfit[here] + HALF * slope * shift, ZERO)
        speed_slope = HALF * (speed[after] - speed[before])
        rank = MAX_ALIASES
        while rank and least < out[rank - 1, 0]:
            rank -= 1
            if rank + 1 < MAX_ALIASES:
                for column in range(out.shape[1]):
                    out[rank + 1, column] = out[rank, column]
        if rank < MAX_ALIASES:
            out[rank] = (
                least,
                float32(here) + shift,
                speed[here] + shift * speed_slope,
                speed_slope,
                bend,
                curve[2, here],
            )


@compiled
def _search(
    table: FloatArray, z: FloatArray, incidence: FloatArray, phi: FloatArray, out: FloatArray
) -> None:
    curve = np.empty((3, DIRECTIONS), float32)
    for cell in range(len(z)):
        _trace(table, z[cell], incidence[cell], phi[cell], curve)
        _minima(curve, out[cell])


class _Minima(NamedTuple):
    """Each is (alias, cell), best first, and NaN where a cell has fewer. Lengths are in the table's steps."""

    misfit: FloatArray
    turn: FloatArray  # from the direction that blows towards the mid beam
    speed: FloatArray
    speed_slope: FloatArray
    direction_bend: FloatArray  # the misfit grows as this times the square of a step
    speed_bend: FloatArray


def _expected_misfit(z: FloatArray, kp: FloatArray, speed: FloatArray) -> FloatArray:
    """The mean misfit that noise gives. Two of its three dimensions go into speed and direction."""
    mean_square_scale = noise.MEDIAN_SCALE**2 * np.exp(2 * noise.LOG_SCALE_SD**2)
    white = mean_square_scale * noise.nominal_sd_db(kp.clip(*KP_LIMITS), speed[:, None]) ** 2
    return ((LOG_Z_PER_DB * z) ** 2 * (white + 2 * noise.SHARED_SD_DB**2)).mean(1, dtype=float32)


@dataclass(frozen=True, eq=False)
class TableSearch:
    """An `Inverter`. Each alias is also given as a von Mises kernel, as wide as its minimum is shallow."""

    instrument: str
    function: ModelFunction = CMOD5N
    tables: Mapping[str, Any] = field(default_factory=dict)

    head = VonMisesMixture.name
    kernels = MAX_ALIASES

    @cached_property
    def hash(self) -> str:
        return stored.digest({NAME: self.instrument, "table": self.function.table_db})

    @cached_property
    def _table(self) -> FloatArray:
        """z as (incidence, φ round the whole circle, speed), flattened."""
        half = np.exp(LOG_Z_PER_DB * self.function.table_db).transpose(0, 2, 1)
        return np.concatenate([half, half[:, -2::-1]], axis=1).ravel()

    def _minima(self, z: FloatArray, triplets: Triplets) -> _Minima:
        incidence = np.interp(
            triplets.incidence_deg, TABLE_INCIDENCE_DEG[[0, -1]], (0, len(TABLE_INCIDENCE_DEG) - 1)
        )
        incidence = incidence.clip(max=len(TABLE_INCIDENCE_DEG) - 1.001)
        phi = compass_deg(triplets.look_azimuth_deg[:, 1:2] - triplets.look_azimuth_deg) / STEP_DEG
        out = np.empty((len(z), MAX_ALIASES, len(_Minima._fields)), float32)
        _search(self._table, *(np.ascontiguousarray(a, float32) for a in (z, incidence, phi)), out)
        return _Minima(*np.ascontiguousarray(np.where(np.isfinite(out), out, np.nan).T))

    def solve(self, triplets: Triplets, *, device: torch.device) -> Solution:
        z = np.exp(LOG_Z_PER_DB * np.maximum(triplets.sigma0_db, SIGMA0_FLOOR_DB))
        found = self._minima(z, triplets)
        root = float32(np.sqrt(TABLE_SPEED[0])) + float32(_ROOT_SPEED_STEP) * found.speed.clip(0, _SPEEDS - 1)
        speed, speed_step = root**2, float32(2 * _ROOT_SPEED_STEP) * root
        to_deg = compass_deg(triplets.look_azimuth_deg[:, 1] + 180 + STEP_DEG * found.turn)

        variance = _expected_misfit(z, triplets.kp, speed[0])
        probability = np.exp(
            (found.misfit[0] - found.misfit) / (INSTRUMENTS[self.instrument].misfit_scale * variance)
        )
        probability /= np.nansum(probability, 0)
        shapes = (
            to_deg,
            (STEP_DEG * np.sqrt(variance / found.direction_bend)).clip(np.degrees(NARROWEST), WIDEST_DEG),
            speed,
            speed_step * found.speed_slope / float32(np.radians(STEP_DEG)),
            (speed_step * np.sqrt(variance / found.speed_bend)).clip(*SPEED_SD_LIMITS),
        )
        # A missing alias leaves a kernel of no weight, on top of the first.
        kernels = (
            np.nan_to_num(probability),
            *(np.where(np.isnan(shape), shape[0], shape) for shape in shapes),
        )
        beyond = (triplets.incidence_deg < TABLE_INCIDENCE_DEG[0]) | (
            triplets.incidence_deg > TABLE_INCIDENCE_DEG[-1]
        )
        return Solution(kernels, speed, to_deg, probability, beyond.any(1))


@cache
def table_search(instrument: str) -> TableSearch:
    """The search of CMOD5.N, whose table is then made only once."""
    return TableSearch(instrument)
