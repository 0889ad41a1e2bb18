"""Grids on a map projection, or about a rotated pole."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.errors import ForecastError
from scatwind.io.forecast.grids import PlaneGrid, RegularGrid, Stencil

if TYPE_CHECKING:
    import pyproj

ROTATED = "rotated_latitude_longitude"
DEGREE_M = np.radians(1000 * EARTH_RADIUS_KM)
_NUDGE_DEG = 1e-4  # along a meridian, to see which way that runs on the grid


@lru_cache(64)
def _transformer(definition: str) -> pyproj.Transformer:
    import pyproj

    try:
        crs = pyproj.CRS.from_cf(json.loads(definition)) if definition[0] == "{" else pyproj.CRS(definition)
        return pyproj.Transformer.from_crs(crs.source_crs, crs, always_xy=True)
    except (pyproj.exceptions.ProjError, KeyError, TypeError, ValueError) as error:
        raise ForecastError(f"its projection is incomplete or unknown ({error}); correct it") from error


@dataclass(frozen=True)
class Projection:
    """`definition` is a PROJ string, or the attributes of a CF grid mapping as JSON."""

    definition: str

    @classmethod
    def from_cf(cls, attrs: Mapping[str, Any]) -> Projection:
        plain = {key: np.asarray(value).tolist() for key, value in attrs.items() if not key.startswith("_")}
        plain.setdefault("longitude_of_prime_meridian", 0.0)  # spares pyproj a slow search for Greenwich
        return cls(json.dumps(plain, sort_keys=True, default=str))

    @property
    def is_rotation(self) -> bool:
        return ROTATED in self.definition

    def __call__(self, lat: FloatArray | float, lon: FloatArray | float) -> tuple[FloatArray, FloatArray]:
        """y and x: in degrees about a rotated pole, and otherwise in metres. NaN where there is no image."""
        x, y = np.array(_transformer(self.definition).transform(np.ravel(lon), np.ravel(lat)))
        known = np.isfinite(x) & np.isfinite(y)
        return np.where(known, y, np.nan), np.where(known, x, np.nan)

    def grid(self, y: FloatArray, x: FloatArray) -> ProjectedGrid:
        _transformer(self.definition)  # so that a fault shows when the file is opened
        return ProjectedGrid(self, (RegularGrid if self.is_rotation else PlaneGrid)(y, x))


@dataclass(frozen=True, eq=False)
class ProjectedGrid:
    projection: Projection
    plane: PlaneGrid

    @property
    def size(self) -> int:
        return self.plane.size

    @property
    def step_deg(self) -> float:
        return self.plane.step / (1 if self.projection.is_rotation else DEGREE_M)

    @property
    def footprint(self) -> Hashable:
        return self.projection, self.plane.footprint

    def stencil(self, lat: FloatArray, lon: FloatArray) -> Stencil:
        return self.plane.stencil(*self.projection(lat, lon))

    def north_deg(self, lat: FloatArray, lon: FloatArray) -> FloatArray:
        lat = lat.clip(-90 + _NUDGE_DEG, 90 - _NUDGE_DEG)
        (y, x), (to_y, to_x) = (self.projection(lat + nudge, lon) for nudge in (-_NUDGE_DEG, _NUDGE_DEG))
        across = turn_deg(to_x, x) * np.cos(np.radians(y)) if self.projection.is_rotation else to_x - x
        return np.degrees(np.arctan2(across, to_y - y))
