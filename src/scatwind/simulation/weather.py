"""Analytic wind fields. A field maps latitude and longitude to eastward and northward wind, in m/s."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.sphere import bearing_deg, distance_km

Wind = tuple[FloatArray, FloatArray]
WindField = Callable[[FloatArray, FloatArray], Wind]

INFLOW_DEG = 20.0  # friction turns the surface wind in towards the centre


def _polar(centre: tuple[float, float], lat: FloatArray, lon: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Distance from a centre, and the direction at each point that leads away from it."""
    centre_lat, centre_lon = np.asarray(centre[0]), np.asarray(centre[1])
    return distance_km(lat, lon, centre_lat, centre_lon), bearing_deg(lat, lon, centre_lat, centre_lon) + 180


@dataclass(frozen=True)
class Cyclone:
    """A Rankine-like vortex that turns as its hemisphere demands, and fades beyond `reach_km`."""

    centre: tuple[float, float]
    peak_speed: float = 32.0
    peak_radius_km: float = 70.0
    reach_km: float = 800.0
    decay: float = 0.6  # outside the peak, speed falls as this power of the radius

    def __call__(self, lat: FloatArray, lon: FloatArray) -> Wind:
        radius, outward = _polar(self.centre, lat, lon)
        r = radius / self.peak_radius_km
        profile = r * ((1 + self.decay) / (self.decay + r**2)) ** ((1 + self.decay) / 2)
        speed = self.peak_speed * profile * np.exp(-((radius / self.reach_km) ** 2))
        return components(speed, outward - np.copysign(90 + INFLOW_DEG, self.centre[0]))


@dataclass(frozen=True)
class Front:
    """A line through `centre` across which the wind converges and shears cyclonically."""

    centre: tuple[float, float]
    along_deg: float = 50.0
    jump: float = 11.0
    width_km: float = 15.0
    reach_km: float = 700.0

    def __call__(self, lat: FloatArray, lon: FloatArray) -> Wind:
        radius, outward = _polar(self.centre, lat, lon)
        right_km = radius * np.sin(np.radians(outward - self.along_deg))
        speed = self.jump / 2 * np.tanh(right_km / self.width_km) * np.exp(-((radius / self.reach_km) ** 2))
        return components(speed, np.full_like(speed, self.along_deg - (45 if self.centre[0] >= 0 else 135)))


def prevailing(lat: FloatArray, lon: FloatArray) -> Wind:
    """Trade winds and westerlies."""
    belt = np.cos(np.radians(5.6 * (abs(lat) - 15).clip(0, 40)))
    return 1 - 7 * belt, -2.5 * belt * np.tanh(lat / 5)


def combined(*fields: WindField) -> WindField:
    def wind(lat: FloatArray, lon: FloatArray) -> Wind:
        u, v = np.array([field(lat, lon) for field in fields], np.float32).sum(0)
        return u, v

    return wind


def built_in(centre: tuple[float, float]) -> WindField:
    """The prevailing winds, with a cyclone at `centre` and a front 1,200 km poleward of it."""
    poleward = np.copysign(1, centre[0])
    front = (float(np.clip(centre[0] + 11 * poleward, -89, 89)), centre[1] - 3)
    return combined(prevailing, Cyclone(centre), Front(front, along_deg=90 - 40 * poleward))
