"""The large-scale wind of a training pass, made from a real analysis and the climatology."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.dealias.climatology import sample_globe, usual_wind
from scatwind.io.forecast import open_forecast
from scatwind.io.swaths.land import land_fraction
from scatwind.simulation.orbit import Geometry

GLOBE_STEP_DEG = 0.25
TRANSPLANT_TRIES = 6
HALF_YEAR = np.timedelta64(183, "D")
IN_PLACE_SHARE = 0.4  # these show where on Earth the wind is steady, and where it is not
OUT_OF_SEASON_SHARE = 0.15  # a monsoon comes early or late, and El Niño moves the tropics' winds east
OTHER_SEASON_SHARE = 0.12  # far more than in nature, so that the season alone never makes a wind sure


class Analysis(NamedTuple):
    time: np.datetime64
    winds: FloatArray  # (component, lat, lon), for `sample_globe`


def read_analyses(paths: Sequence[Path]) -> list[Analysis]:
    """The first wind field of each global GRIB or NetCDF file."""
    lat, lon = np.mgrid[-90:90.01:GLOBE_STEP_DEG, 0:360.01:GLOBE_STEP_DEG]
    snapshots = (open_forecast(path).snapshot() for path in paths)
    return [Analysis(time, np.stack(sample(lat, lon)).astype(np.float32)) for time, sample in snapshots]


@dataclass(frozen=True)
class _Transplant:
    """An analysis's departure from the climatology, moved in longitude and perhaps to the other hemisphere.

    A few analyses then give other weather everywhere, and in every season.
    """

    analysis: Analysis
    east_deg: float = 0.0
    mirror: int = 1  # -1 for the other hemisphere, half a year on

    @classmethod
    def draw(cls, analysis: Analysis, geometry: Geometry, rng: np.random.Generator) -> _Transplant:
        """Of a few tries, the one that least often takes the wind from over land."""
        lat, lon = (values[::16, ::9].ravel() for values in (geometry.lat, geometry.lon))
        east_deg, mirror = rng.uniform(0, 360, TRANSPLANT_TRIES), rng.choice([-1, 1], TRANSPLANT_TRIES)
        land = land_fraction(np.outer(mirror, lat), east_deg[:, None] + lon, spacing_km=25.0)
        sea_here = land_fraction(lat, lon, spacing_km=25.0) == 0
        best = int((land * sea_here).sum(1).argmin())
        return cls(analysis, float(east_deg[best]), int(mirror[best]))

    def anomaly(self, lat: FloatArray, lon: FloatArray) -> FloatArray:
        source = self.mirror * lat, lon + self.east_deg
        anomaly = sample_globe(self.analysis.winds, *source) - usual_wind(
            *source, np.array([self.analysis.time])
        )
        anomaly[1] *= self.mirror
        return anomaly


@dataclass(frozen=True)
class LargeScale:
    """The usual wind, and two transplants in random shares, so that a network cannot learn them by heart."""

    time: np.datetime64
    transplants: tuple[_Transplant, _Transplant]
    shares: tuple[float, float]
    usual_share: float
    usual_east_deg: float
    usual_time: np.datetime64

    @classmethod
    def draw(
        cls, analysis: Analysis, geometry: Geometry, rng: np.random.Generator, usual_share: float
    ) -> LargeScale:
        def days(most: int) -> np.timedelta64:
            return np.timedelta64(int(rng.integers(-most, most)), "D")

        first, second = (_Transplant.draw(analysis, geometry, rng) for _ in range(2))
        first = _Transplant(analysis) if rng.random() < IN_PLACE_SHARE else first
        time = analysis.time + days(45) + HALF_YEAR * int(first.mirror < 0)
        shares = rng.uniform(0.85, 1.15), max(rng.uniform(-0.3, 0.7), 0)
        out_of_season = rng.random() < OUT_OF_SEASON_SHARE
        usual_at = (rng.normal(0, 30), time + days(150)) if out_of_season else (0.0, time)
        stated_time = time + (HALF_YEAR + days(30)) * int(rng.random() < OTHER_SEASON_SHARE)
        return cls(stated_time, (first, second), shares, usual_share, *usual_at)

    def wind(self, lat: FloatArray, lon: FloatArray) -> FloatArray:
        usual = self.usual_share * usual_wind(lat, lon + self.usual_east_deg, np.array([self.usual_time]))
        parts = zip(self.shares, self.transplants, strict=True)
        return sum((share * transplant.anomaly(lat, lon) for share, transplant in parts if share), usual)
