"""Judging each stretch of a pass as a whole, by whether its σ0 fits the model function.

One cell cannot show a beam that is 1 dB off: the inversion finds another wind. But the bias adds its share
along the cone's normal to every residual, in a pattern that weather and errors of the model function do not
keep up for long. So each cell weighs a few suspicions against a few innocent accounts of its residual. A
stretch fails if one suspicion beats them all by a limit, summed over its rows, and ends where the evidence
turns.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.instruments import BEAMS
from scatwind.retrieval.compiled import compiled
from scatwind.retrieval.model_functions import CMOD5N
from scatwind.retrieval.residuals import cone_residuals
from scatwind.retrieval.triplets import Triplets

BIAS_DB = 1.0  # a bias of half this weighs neither way, and a larger one weighs more
#: Each bias in turn, and then any other fault that leaves most cells far from the cone.
SUSPICIONS = (
    *(f"the {beam} beam were too {kind}" for kind in ("strong", "weak") for beam in BEAMS),
    "it were noisy or badly calibrated",
)
#: The residual of a sound instrument, if the true cone is the model function's, or narrower, or wider.
INNOCENT_DB = np.array([0, 0.15, -0.15], float32)
RESIDUAL_SCALE_DB = 0.4  # of a Cauchy law
#: A sound instrument has 5% of its cells past this `bs_distance`, and heavy rain about half.
FAR_DISTANCE, MOST_FAR_SHARE, FAR_WEIGHT = 3.8, 0.5, 3.0
LEAST_SPEED = 4.0  # m/s; lighter winds vary too much within a cell
#: Evidence is in nats for each patch of this area, which is a row of ASCAT's.
PATCH_KM2 = 26_000.0
#: With errors in the model function as large as ASCAT's, the worst of 220 simulated orbits reached 12.
LIMIT = 14.0
MARGIN = 2.0  # a failed stretch goes on until this much speaks for a sound instrument
FEWEST_PATCHES = 15.0  # of open sea; in fewer, not even a gross fault reaches the limit
ASKED_EVERY_KM = 100.0  # along a row; neighbours say much the same
SIDE_INCIDENCE = (1.13, 5.5)  # the side beams', as slope and offset on the mid beam's, to 1°
SIDE_TURN_DEG = 45.0


class Fits(NamedTuple):
    """How each (row, cell) fits the model function. The first three have its first two aliases in front."""

    speed: FloatArray
    to_deg: FloatArray
    residual_db: FloatArray
    bs_distance: FloatArray
    mid_incidence_deg: FloatArray
    mid_azimuth_deg: FloatArray
    open_sea: BoolArray


class Verdict(NamedTuple):
    """For each row, whether it could be judged, and whether it failed."""

    judged: BoolArray
    failed: BoolArray


def _nominal_triplets(incidence_deg: FloatArray, azimuth_deg: FloatArray, side: FloatArray) -> Triplets:
    """The beams that go with a mid beam's. `side` is 1 on the right of the track and −1 on the left."""
    beyond = SIDE_INCIDENCE[0] * incidence_deg + SIDE_INCIDENCE[1]
    incidence, turn = np.stack([beyond, incidence_deg, beyond], -1), SIDE_TURN_DEG * side
    azimuth = np.stack([azimuth_deg - turn, azimuth_deg, azimuth_deg + turn], -1)
    return Triplets(np.zeros_like(incidence), incidence, azimuth, np.zeros_like(incidence))


def _loss(residuals_db: FloatArray, expected_db: FloatArray) -> FloatArray:
    """Of whichever of a cell's two aliases fits the better. The arguments are (..., alias, cell)."""
    squares = np.square(residuals_db - expected_db)
    return np.log(np.fmin(squares[..., 0, :], squares[..., 1, :]) + float32(RESIDUAL_SCALE_DB**2))


def evidence(fits: Fits, spacing_km: float) -> tuple[FloatArray, FloatArray]:
    """Each row's evidence, as (suspicion, innocent account, row); and its open sea, in patches."""
    (rows, cells), step = fits.open_sea.shape, max(round(ASKED_EVERY_KM / spacing_km), 1)
    asked = np.s_[:, : cells - 1 : step]
    # Incidence rises away from the track, and cells are numbered from the left.
    side = np.sign(fits.mid_incidence_deg[:, 1::step] - fits.mid_incidence_deg[asked])
    heard = fits.open_sea[asked] & (fits.speed[0][asked] > LEAST_SPEED) & (abs(side) == 1)
    row, place = np.nonzero(heard)
    speed, to_deg, residuals_db, distance, incidence, azimuth = (
        values[..., row, step * place] for values in fits[:-1]
    )
    triplets = _nominal_triplets(incidence, azimuth, side[heard])
    normals = np.stack([cone_residuals(CMOD5N, triplets, speed[rank], to_deg[rank])[1] for rank in (0, 1)], 1)
    biased = _loss(residuals_db, BIAS_DB * np.concatenate([normals, -normals]))
    innocent = _loss(residuals_db, INNOCENT_DB[:, None, None])
    far = FAR_WEIGHT * ((abs(distance) > FAR_DISTANCE) - MOST_FAR_SHARE)
    weight = step * spacing_km**2 / PATCH_KM2
    biased, innocent, far = (
        weight * np.array([np.bincount(row, each, rows) for each in some])
        for some in (biased, innocent, [far])
    )
    gains = np.concatenate([innocent - biased[:, None], np.broadcast_to(far, (1, *innocent.shape))])
    return gains, weight * heard.sum(axis=1)


@compiled
def _in_failed_stretch(gains: FloatArray, reach: int) -> BoolArray:
    """Viterbi's recursion towards each row from both sides, where a failed stretch has a fixed cost.

    The state is how much worse the best account with the fault going on is than the best account of all.
    """
    failed, cost = np.empty(len(gains), np.bool_), LIMIT + MARGIN
    for row in range(len(gains)):
        before = after = -cost
        for other in range(max(row - reach, 0), row):
            before = min(max(before + gains[other], -cost), 0.0)
        for other in range(min(row + reach, len(gains) - 1), row, -1):
            after = min(max(after + gains[other], -cost), 0.0)
        failed[row] = before + gains[row] + after + cost > -MARGIN
    return failed


def judge(fits: Fits, *, spacing_km: float, reach_rows: int) -> Verdict:
    """Judge each row by those within `reach_rows`, so a part with that halo is judged as in the whole."""
    gains, sea = evidence(fits, spacing_km)
    totals = gains.cumsum(axis=-1)
    strongest = (totals - np.minimum.accumulate(totals, axis=-1).clip(max=0)).max(axis=-1)
    failed = np.zeros(len(sea), bool)
    for suspicion in gains[strongest.min(axis=1) > LIMIT]:  # no other can fail anywhere
        failed |= np.all([_in_failed_stretch(against, reach_rows) for against in suspicion], axis=0)
    near = np.convolve(sea, np.ones(2 * reach_rows + 1))[reach_rows : reach_rows + len(sea)]
    return Verdict((near >= FEWEST_PATCHES) | failed, failed)
