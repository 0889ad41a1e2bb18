"""A cyclone's centre, from a robust fit of a lopsided vortex and a steering wind.

At z km from the centre, in the direction ẑ, the wind is

    steering + Σ_k swirl_k 2 R_k z / (R_k² + |z|²) + V (lean₀ + lean₂ ẑ² + strain ẑ*)

where V is the speed of the sum. Everything is complex, so each swirl has its own inflow. Weak priors hold
what a pass does not see, so that the centre's uncertainty grows as it leaves the swath.
"""

from typing import NamedTuple

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.flags import trusted
from scatwind.storms.cells import Cells, ComplexArray, Place, Plane

INFLOW_DEG = 20.0  # friction turns the surface wind in towards the centre
RADII_KM = np.array([25.0, 55.0, 120.0, 260.0, 560.0])
REACH_KM, CORE_KM = 260.0, 110.0  # cells count out to the first, and half as much at the second
FURTHEST_GAP_KM = 400.0  # from the centre to the nearest wind: the middle of ASCAT's nadir gap
INDEPENDENT_KM = 70.0  # departures from the vortex are alike over this distance
LEAST_NOISE_M_S = 1.5
LEAST_CELLS, MOST_CELLS = 25, 700
STEPS, LONGEST_STEP_KM, SETTLED_KM = 14, 60.0, 0.5

#: Prior standard deviations of the real and imaginary parts: each swirl (along and across the usual spiral),
#: the steering wind, the two leans, the strain, and a step of the centre.
_PRIOR_SD = np.array(
    [*[(15.0, 2.5)] * len(RADII_KM), (3.5, 3.5), (0.12, 0.12), (0.12, 0.12), (0.25, 0.25), (150, 150)]
)
_SWIRL = slice(len(RADII_KM))
_STEERING, _LEAN_0, _LEAN_2, _STRAIN, _STEP = range(len(RADII_KM), len(_PRIOR_SD))
_SPIRAL = np.exp(1j * np.radians(90 + INFLOW_DEG))


class _Bounds(NamedTuple):
    """The least turn and swirl, and the most strain and misfit."""

    turn_deg: float
    strain: float
    misfit: float
    swirl: float


# What tells a cyclone from a front, a trough, a jet or a shower. These were chosen on GFS analyses, in which
# the closed circulations are known.
LEAST_SWIRL_M_S = 9.0
LEAST_AGREEMENT = 0.7  # reversed, an anticyclone's aliases would fit
MOST_ERROR_KM = 120.0
SEEN_KM = 50.0  # a centre further than this from a wind is off the swath
#: The less the winds are seen to turn, the more like a vortex they must be. Across a straight front they turn
#: by 180° at most, and the strain is 1.
CLOSED = _Bounds(turn_deg=225.0, strain=0.65, misfit=0.55, swirl=LEAST_SWIRL_M_S)
HALF_SEEN = _Bounds(turn_deg=160.0, strain=0.37, misfit=0.3, swirl=LEAST_SWIRL_M_S)
OFF_SWATH = _Bounds(turn_deg=90.0, strain=0.3, misfit=0.2, swirl=12.0)


class Vortex(NamedTuple):
    centre: Place
    error_km: float  # root-mean-square
    gap_km: float  # to the nearest cell that was fitted
    swirl: float  # m/s, where it is strongest among the cells
    strain: float
    misfit: float  # as a share of the swirl
    agreement: float  # the share of the trusted winds that blow within 90° of it
    turn_deg: float  # of the strong trusted winds
    steering: float

    @property
    def is_cyclone(self) -> bool:
        shapes = (CLOSED, HALF_SEEN if self.is_seen else OFF_SWATH)
        return (
            self.agreement >= LEAST_AGREEMENT
            and self.error_km <= MOST_ERROR_KM
            and self.gap_km <= FURTHEST_GAP_KM
            and any(
                self.turn_deg >= shape.turn_deg
                and self.swirl >= max(shape.swirl, self.steering)
                and self.strain <= shape.strain
                and self.misfit <= shape.misfit
                for shape in shapes
            )
        )

    @property
    def is_seen(self) -> bool:
        return self.gap_km <= SEEN_KM


class _Winds(NamedTuple):
    """What each cell may be blowing: its trusted wind first, then its aliases, each at a price in nats."""

    km: ComplexArray
    options: ComplexArray
    price: FloatArray
    share: FloatArray  # of one independent measurement


def _winds(plane: Plane) -> _Winds:
    cells = plane.cells
    options = np.column_stack([np.where(cells.good, plane.wind, np.nan), plane.aliases()])
    price = np.column_stack([np.zeros(len(options)), 1 - np.log(cells.alias_probability.clip(1e-4))])
    price[np.isnan(options)] = np.inf
    usable = trusted(cells.flags, speed_only=True) & np.isfinite(cells.speed) & np.isfinite(price).any(1)
    return _Winds(
        plane.northern(plane.km[usable]),
        plane.northern(np.nan_to_num(options[usable])),
        price[usable],
        (cells.spacing_km[usable] / INDEPENDENT_KM) ** 2,
    )


def _terms(z: ComplexArray, swirl: ComplexArray) -> ComplexArray:
    """(cell, term), in the order of `_PRIOR_SD` but for the step."""
    square = z.real**2 + z.imag**2
    rings = _SPIRAL * z[:, None] * (2 * RADII_KM / (RADII_KM**2 + square[:, None]))
    speed, outward = abs(rings @ swirl), z / np.sqrt(square + 1e-6)
    return np.column_stack([rings, np.ones_like(z), speed, speed * outward**2, speed * outward.conj()])


def _turn_deg(wind: ComplexArray) -> float:
    """The arc that the winds' directions span."""
    angles = np.sort(np.angle(wind, deg=True))
    return 360 - float(np.diff(angles, append=angles[:1] + 360).max(initial=0)) if angles.size else 0.0


def fit_vortex(cells: Cells, seed: Place) -> Vortex | None:
    """Gauss–Newton steps from `seed`. None if there are too few winds, or it wanders off."""
    plane = cells.around(seed, 2 * REACH_KM + FURTHEST_GAP_KM)
    every, centre, values = _winds(plane), 0j, np.zeros(len(_PRIOR_SD) - 1, complex)
    for step in range(STEPS):
        distance = abs(every.km - centre)
        gap = distance.min(initial=np.inf)
        near = np.flatnonzero(distance < REACH_KM + 1.2 * gap)
        if near.size < LEAST_CELLS or gap > 1.2 * FURTHEST_GAP_KM or abs(centre) > REACH_KM:
            return None
        stride = -(-near.size // MOST_CELLS)
        km, options, price, share = (each[near[::stride]] for each in every)
        z, is_trusted = km - centre, np.isfinite(price[:, 0])
        terms = _terms(z, values[_SWIRL])
        model = terms @ values
        weight = stride * share / (1 + (abs(z) / (CORE_KM + gap)) ** 2)
        if step:
            misses = abs(options - model[:, None])
            noise = max(
                float(np.median(np.where(np.isfinite(price), misses, np.inf).min(1))), LEAST_NOISE_M_S
            )
            chosen = np.arange(len(z)), ((misses / noise) ** 2 / 2 + price).argmin(1)
            wind, weight = options[chosen], weight / (1 + (misses[chosen] / (2 * noise)) ** 2)
        else:
            wind, weight, noise = options[:, 0], weight * is_trusted, 2 * LEAST_NOISE_M_S

        design = np.empty((len(z), len(_PRIOR_SD), 2), complex)
        design[:, :_STEP] = terms[..., None] * [1, 1j]
        for axis, nudge in enumerate((1, 1j)):
            design[:, _STEP, axis] = _terms(z - nudge, values[_SWIRL]) @ values - model
        columns = design.reshape(len(z), -1)
        weighted = columns.conj().T * (weight / noise**2)
        covariance = np.linalg.inv((weighted @ columns).real + np.diag(_PRIOR_SD.ravel() ** -2))
        solution = (covariance @ (weighted @ wind).real).view(complex)
        values, move = solution[:_STEP], solution[_STEP]
        centre += move * min(1, LONGEST_STEP_KM / (abs(move) + 1e-9))
        if step > 2 and abs(move) < SETTLED_KM:
            break

    swirl = float(np.max((terms[:, _SWIRL] @ values[_SWIRL] * z.conj()).imag / (abs(z) + 1e-6)))
    seen, fitted = options[is_trusted, 0], model[is_trusted]
    strong = seen[abs(seen) > swirl / 2]
    return Vortex(
        plane.place(plane.northern(centre)),
        error_km=float(np.sqrt(covariance[-2, -2] + covariance[-1, -1])),
        gap_km=float(gap),
        swirl=swirl,
        strain=float(abs(values[_STRAIN])),
        misfit=float(np.sqrt(np.average(abs(wind - model) ** 2, weights=weight + 1e-12))) / max(swirl, 1e-6),
        agreement=float(((seen * fitted.conj()).real > 0).sum() / max(seen.size, 1)),
        turn_deg=_turn_deg(strong),
        steering=float(abs(values[_STEERING])),
    )
