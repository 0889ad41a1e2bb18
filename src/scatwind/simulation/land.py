"""The land's echo in a simulated swath."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import correlate1d

from scatwind.conventions.arrays import FloatArray
from scatwind.retrieval.land import SAMPLE_SD_KM, usual_land
from scatwind.simulation.random_fields import RandomFields

#: Land's σ0 varies over these distances in km, by these SDs in dB. So the real orbits' shores do, roughly.
VARIATION_DB = {300.0: 1.8, 25.0: 0.8}
BEAM_SD_DB = 0.25


def with_land(
    sigma0_db: FloatArray, incidence_deg: FloatArray, land_fraction: FloatArray, fields: RandomFields
) -> FloatArray:
    """Mix land into the sea's (row, cell, beam) σ0. Cells with no land stay exactly as they are."""
    if not land_fraction.any():
        return sigma0_db
    fields = replace(fields, rng=fields.rng.spawn(1)[0])  # so that land changes no other draw
    share = land_fraction.astype(np.float32)
    for axis, sd_km in enumerate(SAMPLE_SD_KM):
        spill = (sd_km / fields.spacing_km) ** 2 / 2
        share = correlate1d(share, [spill, 1 - 2 * spill, spill], axis, mode="nearest")
    variation_db = BEAM_SD_DB * fields.rng.standard_normal(sigma0_db.shape, np.float32)
    variation_db += np.sum([sd * fields.gaussian(km) for km, sd in VARIATION_DB.items()], 0)[..., None]
    share, land = share[..., None], usual_land(incidence_deg) * 10 ** (variation_db / 10)
    mixed = 10 * np.log10((1 - share) * 10 ** (sigma0_db / 10) + share * land)
    return np.where(land_fraction[..., None] > 0, mixed, sigma0_db)
