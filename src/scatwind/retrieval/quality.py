"""Quality control: whether a triplet lies further from the model function than open water does.

A MoTBF gives the density of the distance, given speed and incidence. `bs_distance` is the χ² value, of one
degree of freedom, that has the same tail probability. So one limit rejects the same share everywhere.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.motbf import ConditionalDensity
from scatwind.retrieval.compiled import compiled, inlined
from scatwind.retrieval.lookup import Axis, Lookup, grid, squashed
from scatwind.retrieval.noise import DB_PER_FRACTION, nominal_sd_db
from scatwind.retrieval.triplets import Triplets

BS_DISTANCE_LIMIT = 7.0  # a tail probability of 0.8%
MOST_BS_DISTANCE = 50.0  # the end of OSI SAF's valid range
KP_LIMIT = 0.2
WEAK_ECHO_SPEED = 1.0  # m/s; the limit on Kp is doubled here, since calm water returns little signal
LEAST_AZIMUTH_SPREAD_DEG = 20.0  # the beams are 45° apart by design
#: Each of these sets `Flag.REJECTED` with it.
REASONS = Flag.FAR_FROM_MODEL | Flag.NOISY_BEAM | Flag.POOR_AZIMUTH_DIVERSITY | Flag.INVERSION_FAILED

INCIDENCE = Axis(17.0, 55.0, 20)  # of the mid beam
ROOT_SPEED = Axis(0.0, MAX_SPEED**0.5, 24)
DISTANCE = Axis(0.0, 1.0, 49)

_NOISY, _ALIGNED = (int(reason | Flag.REJECTED) for reason in (Flag.NOISY_BEAM, Flag.POOR_AZIMUTH_DIVERSITY))


class Scale(NamedTuple):
    """A residual's expected size is √((kp_share × Kp)² + (the wind's own variation)² + floor²), in dB.

    The density takes up whatever this gets wrong with speed and incidence. It cannot see Kp, so this is what
    makes one table serve both resolutions.
    """

    kp_share: float
    floor_db: float


class Misfit(NamedTuple):
    """How each cell sits beside the model function at its first alias."""

    incidence_deg: FloatArray
    root_speed: FloatArray
    distance: FloatArray  # the residual in units of `scale_db`, squashed; positive inside the cone
    scale_db: FloatArray


@compiled
def _misfit(
    incidence: FloatArray,
    kp: FloatArray,
    speed: FloatArray,
    residual: FloatArray,
    wind_sd: FloatArray,
    per_kp: float32,
    floor: float32,
    out: FloatArray,
) -> None:
    for i in range(len(speed)):
        noise = (kp[i, 0] + kp[i, 1] + kp[i, 2]) * per_kp / float32(3)
        scale = np.sqrt(noise * noise + wind_sd[i] * wind_sd[i] + floor * floor)
        out[0, i], out[1, i] = incidence[i, 1], np.sqrt(speed[i])
        out[2, i], out[3, i] = squashed(residual[i], scale), scale


def misfit_of(triplets: Triplets, speed: FloatArray, residual_db: FloatArray, scale: Scale) -> Misfit:
    """Scale each residual by what the cell's Kp and wind lead one to expect."""
    out = np.empty((len(Misfit._fields), len(speed)), float32)
    wind_sd_db = nominal_sd_db(np.zeros(1, float32), speed)
    arrays = (triplets.incidence_deg, triplets.kp, speed, residual_db, wind_sd_db)
    per_kp, floor = float32(scale.kp_share * DB_PER_FRACTION), float32(scale.floor_db)
    _misfit(*(np.ascontiguousarray(values, float32) for values in arrays), per_kp, floor, out)
    return Misfit(*out)


def distance_lookup(density: ConditionalDensity) -> Lookup:
    """Tabulate the size of `bs_distance`, from the density of |distance| given (incidence, root speed)."""
    incidence, root_speed, distance = grid(INCIDENCE, ROOT_SPEED, DISTANCE)
    tail = density.sf(distance, (incidence, root_speed))
    deviates = np.linspace(MOST_BS_DISTANCE**0.5, 0, 200)
    tails = [2 * NormalDist().cdf(-deviate) for deviate in deviates]
    return Lookup(np.interp(tail, tails, deviates) ** 2, INCIDENCE, ROOT_SPEED, DISTANCE)


def bs_distance(lookup: Lookup, misfit: Misfit) -> FloatArray:
    size = lookup(misfit.incidence_deg, misfit.root_speed, abs(misfit.distance))
    return size * np.sign(misfit.distance)


@inlined
def _spread_deg(a_deg: float32, b_deg: float32) -> float32:
    """The angle between two lines of sight. Opposite looks see nearly the same sea, so it is at most 90°."""
    return abs(a_deg - b_deg - float32(180) * np.rint((a_deg - b_deg) / float32(180)))


@compiled
def _beam_flags(azimuth: FloatArray, kp: FloatArray, speed: FloatArray, out: IntArray) -> None:
    for i in range(len(speed)):
        fore, mid, aft = azimuth[i, 0], azimuth[i, 1], azimuth[i, 2]
        spread = min(_spread_deg(fore, mid), _spread_deg(mid, aft), _spread_deg(fore, aft))
        kp_limit = float32(KP_LIMIT) * (float32(1) + float32(WEAK_ECHO_SPEED) / speed[i])
        noisy, aligned = max(kp[i, 0], kp[i, 1], kp[i, 2]) > kp_limit, spread < LEAST_AZIMUTH_SPREAD_DEG
        out[i] = (_NOISY if noisy else 0) | (_ALIGNED if aligned else 0)


def quality_flags(triplets: Triplets, speed: FloatArray, distance: FloatArray) -> IntArray:
    """The bits that a cell's beams and its `bs_distance` call for."""
    flags = np.empty(len(speed), np.int32)
    arrays = (triplets.look_azimuth_deg, triplets.kp, speed)
    _beam_flags(*(np.ascontiguousarray(values, float32) for values in arrays), flags)
    return flags | bits_where(abs(distance) > BS_DISTANCE_LIMIT, Flag.FAR_FROM_MODEL | Flag.REJECTED)


def withdrawn(flags: IntArray, bit: Flag, rejected: BoolArray) -> IntArray:
    """The flags without an earlier run's `bit`, nor its rejections where a cell has no other reason."""
    flags = flags & ~np.int32(bit)
    return flags & ~bits_where(rejected & ~flagged(flags, REASONS), Flag.REJECTED)
