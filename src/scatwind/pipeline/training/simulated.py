"""Independent simulated cells, over every geometry and wind that a model should serve."""

from typing import NamedTuple

import numpy as np

from scatwind.conventions.angles import relative_direction_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import Instrument
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.retrieval.model_functions import ModelFunction
from scatwind.retrieval.noise import noise_db
from scatwind.retrieval.triplets import KP_LIMITS, Triplets
from scatwind.simulation.orbit import BEAM_TURNS_DEG, across_track_km, beam_incidences_deg

WEIBULL_SHAPE, WEIBULL_SCALE = 2.2, 8.6  # the world ocean's winds
EVEN_SPEED_SHARE = 0.12  # drawn evenly up to 50 m/s, so that storms are not pulled towards common winds
SWATH_MARGINS_KM = (-35.0, 55.0)
ALTITUDE_SPREAD = 0.025
WIDE_SHARE = 0.12  # cells of unusual geometry or noise: a yaw error, or a weak signal
USUAL_JITTER_DEG, WIDE_JITTER_DEG = (0.5, 1.5), (3.5, 4.5)  # of the side beams' incidence and azimuth
GROSS_SHARE, GROSS_SD_DB = 0.003, 2.0  # so that rain, ice and land give a bounded answer


class Labelled(NamedTuple):
    triplets: Triplets
    speed: FloatArray
    wind_to_deg: FloatArray


def _geometry(instrument: Instrument, count: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Incidence and azimuth, with the mid beam looking north."""
    edges = np.array([instrument.inner_cell_km, across_track_km(instrument, 25.0).max()]) + SWATH_MARGINS_KM
    altitude = instrument.altitude_km * (1 + ALTITUDE_SPREAD * rng.uniform(-1, 1, (count, 1)))
    incidence = beam_incidences_deg(rng.uniform(edges[0], edges[1], count), altitude)
    reach = np.where(rng.random((count, 1)) < WIDE_SHARE, WIDE_JITTER_DEG, USUAL_JITTER_DEG).T[..., None]
    jitter = reach * rng.uniform(-1, 1, (2, count, 3)) * (1, 0, 1)
    return (incidence + jitter[0]).astype(np.float32), (BEAM_TURNS_DEG + jitter[1]).astype(np.float32)


def _kp(instrument: Instrument, count: int, rng: np.random.Generator) -> FloatArray:
    usual = rng.choice(list(instrument.usual_kp.values()), count, p=(0.7, 0.3)) * rng.lognormal(0, 0.2, count)
    low, high = np.log(np.multiply(KP_LIMITS, (0.9, 1.1)))
    wide = np.exp(rng.uniform(low, high, count))
    return np.repeat(np.where(rng.random(count) < WIDE_SHARE, wide, usual)[:, None], 3, 1).astype(np.float32)


def simulated_cells(
    instrument: Instrument, function: ModelFunction, count: int, rng: np.random.Generator
) -> Labelled:
    """Draw cells whose wind direction is uniform, so that the network learns no prevailing wind."""
    common, even = WEIBULL_SCALE * rng.weibull(WEIBULL_SHAPE, count), rng.uniform(0, MAX_SPEED, count)
    speed = np.where(rng.random(count) < EVEN_SPEED_SHARE, even, common).astype(np.float32)
    wind_to = rng.uniform(0, 360, count).astype(np.float32)
    (incidence, azimuth), kp = _geometry(instrument, count, rng), _kp(instrument, count, rng)
    phi = relative_direction_deg(wind_to[:, None], azimuth)
    sigma0 = function(incidence, speed[:, None], phi)
    sigma0 += noise_db(kp, speed[:, None], phi, lambda _: rng.standard_normal(count, dtype=np.float32), rng)
    gross = np.flatnonzero(rng.random(count) < GROSS_SHARE)
    sigma0[gross] += rng.normal(0, GROSS_SD_DB, (gross.size, 3))
    return Labelled(Triplets(sigma0, incidence, azimuth, kp), speed, wind_to)
