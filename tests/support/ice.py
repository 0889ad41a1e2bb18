"""Simulated swaths with sea ice on them."""

import numpy as np

from scatwind.conventions.flags import flagged
from scatwind.retrieval.model_functions import CMOD5N, incidence_offset_db
from scatwind.simulation.swaths import simulate

SOUTHERN_OCEAN = (-62.0, 220.0)  # no land within a short pass, and cold in August


def turning_wind(speed):
    """One speed, from every direction within 6.3 degrees of latitude."""
    return lambda lat, lon: (speed * np.sin(lat), speed * np.cos(lat))


def cold_sea(instrument="ascat", *, rows=60, over=SOUTHERN_OCEAN, speed=9.0, **options):
    return simulate(instrument, wind=turning_wind(speed), over=over, rows=rows, start="2020-08-15", **options)


def with_ice(swath, where, *, level_db=-15.0, fall_db_per_deg=0.18):
    """Put isotropic ice, with the instrument's noise, in the cells that `where` indexes."""
    incidence, sigma0 = swath.incidence.values, swath.sigma0.values.copy()
    noise = 4.343 * swath.kp.values * np.random.default_rng(0).standard_normal(sigma0.shape)
    ice = level_db - fall_db_per_deg * (incidence - 40) + noise
    sigma0[where] = (ice + incidence_offset_db(swath.instrument, CMOD5N, incidence))[where]
    return swath.assign(sigma0=swath.sigma0.copy(data=sigma0))


def has(l2, bits):
    return flagged(l2.wvc_quality_flag.values, bits)
