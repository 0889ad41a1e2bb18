"""Rain over a swath, and what it does to σ0."""

from typing import NamedTuple, Self

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.simulation.random_fields import RandomFields

SHOWER_WIDTHS_KM = (13.0, 60.0)  # as an SD, with the footprint's blur
MOST_ELONGATION = 6.0  # that of a band
PEAK_RATES_MM_H = (1.5, 35.0)
SHOWER_REACH = 3.0  # lengths, beyond which it is dry
TEXTURE_KM, MOST_TEXTURE = 25.0, 0.5  # the rate varies within a shower, by this much in its logarithm


class RainLaw(NamedTuple):
    """Rain attenuates the sea's echo and adds its own, from the splashes, as powers of the rate in mm/h.

    These are round numbers of the size reported for C band: enough to find rain, not to measure it.
    """

    attenuation_db: float = 0.012
    attenuation_power: float = 1.1
    echo_db: float = -27.0
    echo_power: float = 0.85
    echo_db_per_deg: float = 0.0  # of incidence beyond 45°

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Another law that could as well be the true one."""
        spread = cls(0.006, 0.1, 3.0, 0.15, 0.08)
        return cls(*(np.array(cls()) + np.array(spread) * rng.uniform(-1, 1, len(spread))).tolist())

    def __call__(self, sigma0_db: FloatArray, incidence_deg: FloatArray, rain_mm_h: FloatArray) -> FloatArray:
        """The σ0, (row, cell, beam), that is measured under a rate, (row, cell)."""
        rate = rain_mm_h[..., None]
        loss_db = self.attenuation_db * rate**self.attenuation_power / np.cos(np.radians(incidence_deg))
        echo = 10 ** ((self.echo_db + self.echo_db_per_deg * (incidence_deg - 45)) / 10)
        return 10 * np.log10(10 ** ((sigma0_db - loss_db) / 10) + echo * rate**self.echo_power)


def showers(fields: RandomFields, per_km2: FloatArray) -> FloatArray:
    """Rates in mm/h from showers and bands of many sizes, whose centres have this density, (row, cell)."""
    rng, rate = fields.rng, np.zeros(per_km2.shape, np.float32)
    place = fields.spacing_km * np.arange(fields.rows)[:, None] + 1j * fields.across_km
    for cell in place[rng.random(rate.shape) < per_km2 * fields.spacing_km**2]:
        centre = cell + fields.spacing_km * complex(*rng.uniform(-0.5, 0.5, 2))
        width, elongation, peak = (
            np.exp(rng.uniform(*np.log(ends)))
            for ends in (SHOWER_WIDTHS_KM, (1, MOST_ELONGATION), PEAK_RATES_MM_H)
        )
        rows = abs(place[:, 0].real - centre.real) < SHOWER_REACH * width * elongation
        offset = (place[rows] - centre) * np.exp(1j * rng.uniform(0, np.pi)) / width
        square = offset.real**2 + (offset.imag / elongation) ** 2
        rate[rows] += peak * np.exp(-(square ** rng.uniform(0.7, 1.6)) / 2)  # from peaked to flat-topped
    return rate * np.exp(np.float32(rng.uniform(0, MOST_TEXTURE)) * fields.gaussian(TEXTURE_KM))
