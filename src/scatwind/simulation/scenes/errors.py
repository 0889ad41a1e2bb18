"""How a training pass's σ0 departs from the model function."""

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.retrieval import departure
from scatwind.retrieval.model_functions import CMOD5N
from scatwind.retrieval.noise import DB_PER_FRACTION, GaussianField

#: Real ASCAT's departure from CMOD5.N is about this large, in harmonics 0 to 4.
DEPARTURE_DB = np.array([0.16, 0.07, 0.2, 0.07, 0.07])
#: For each range of lengths in km: the least share of it that a pass has; the error of each beam in dB; and
#: that in harmonics 1, 2 and 3.
SEA_STATE_DB = {
    (18, 35): (0.1, 0.10, 0.0, 0.15, 0.0),
    (60, 200): (0.4, 0.05, 0.06, 0.15, 0.04),
    (300, 900): (0.4, 0.04, 0.08, 0.13, 0.05),
}
LIGHT_WIND_GAIN, LIGHT_WIND_SCALE = 1.8, 3.0  # errors grow by 1 + gain × exp(−speed / scale)


def _light_wind_factor(speed: FloatArray, patches: FloatArray | float = 1.0) -> FloatArray:
    return 1 + LIGHT_WIND_GAIN * patches * np.exp(-speed / LIGHT_WIND_SCALE)


def model_error(size: float, rng: np.random.Generator, *, with_speed: bool) -> departure.Departed:
    """A random departure, `size` times as large as real ASCAT's, that varies with incidence."""
    draws = rng.normal(size=(*departure.SHAPE[:2], 1)) * np.ones(departure.SHAPE)
    if with_speed:
        draws = 0.7 * (draws + rng.normal(size=departure.SHAPE))
        draws *= _light_wind_factor(np.array(departure.SPEED_KNOTS))
    draws = (draws + np.roll(draws, 1, axis=1)) / np.sqrt(2)
    return departure.Departed(CMOD5N, size * DEPARTURE_DB[:, None, None] * draws)


def sea_state_noise_db(
    kp: FloatArray, speed: FloatArray, phi_deg: FloatArray, field: GaussianField, rng: np.random.Generator
) -> FloatArray:
    """In place of `noise_db`: errors as real ASCAT's residuals show them.

    Hardly any of a real residual is independent from cell to cell. Footprints overlap, and the rest comes
    from swell, stability and gusts, over tens to thousands of kilometres, and most of all in light winds.
    """
    phi, error = np.radians(phi_deg), np.zeros_like(phi_deg)
    waves = [np.cos(harmonic * phi) for harmonic in (1, 2, 3)]
    for lengths_km, (least, beam_db, *harmonics_db) in SEA_STATE_DB.items():
        length_km, size = rng.uniform(*lengths_km), rng.uniform(least, 1.1)
        error += size * beam_db * np.stack([field(length_km) for _ in range(3)], axis=-1)
        for wave, sd_db in zip(waves, harmonics_db, strict=True):
            error += size * sd_db * field(length_km)[..., None] * wave if sd_db else 0
    patches = np.exp(0.4 + 0.7 * field(600))[..., None]
    error *= _light_wind_factor(speed, patches) * np.exp(0.35 * field(100) - 0.1)[..., None]
    white = rng.standard_normal((len(phi) + 1, *phi.shape[1:]), dtype=np.float32)
    overlap = rng.uniform(0.2, 1)
    white = (white[1:] + overlap * white[:-1]) / (1 + overlap**2) ** 0.5
    return error + rng.uniform(0.3, 1.1) * DB_PER_FRACTION * kp * white
