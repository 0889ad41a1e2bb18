"""Pairing winds that are near each other in space and time."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray, TimeArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM, unit_vectors

CANDIDATES = 4  # the nearest may break one limit while the next keeps both
EPOCH = np.datetime64("1990-01-01", "s")


class Points(NamedTuple):
    """Winds with their places and times, all (point,). `label` is a cell's index, or a buoy's number.

    `covariance` is (point, 3): uu, vv and uv of the wind's error, in (m/s)², or NaN where it is not stated.
    """

    lat: FloatArray
    lon: FloatArray
    seconds: FloatArray
    u: FloatArray
    v: FloatArray
    label: IntArray
    covariance: FloatArray

    @classmethod
    def known(
        cls,
        lat: FloatArray,
        lon: FloatArray,
        time: TimeArray,
        u: FloatArray,
        v: FloatArray,
        label: IntArray,
        covariance: FloatArray | float = np.nan,
    ) -> Self:
        """The points that have a place, a time and a wind, from arrays that broadcast together."""
        seconds = (time - EPOCH) / np.timedelta64(1, "s")
        arrays = np.broadcast_arrays(lat, lon, seconds, u, v, label)
        known = np.isfinite(sum(arrays))
        return cls(*(array[known] for array in (*arrays, np.broadcast_to(covariance, (*known.shape, 3)))))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            none = np.empty(0)
            return cls(none, none, none, none, none, np.empty(0, np.intp), np.empty((0, 3)))
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def select(self, chosen: BoolArray | IntArray) -> Self:
        arrays: list[Any] = [array[chosen] for array in self]
        return type(self)(*arrays)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.seconds.min(initial=np.inf)), float(self.seconds.max(initial=-np.inf))


class Window(NamedTuple):
    km: float
    seconds: float

    def overlap(self, span: tuple[float, float], other: tuple[float, float]) -> bool:
        return span[0] - self.seconds <= other[1] and other[0] <= span[1] + self.seconds

    def during(self, points: Points, span: tuple[float, float]) -> Points:
        """The points that are near enough in time to some part of the span."""
        return points.select(
            (points.seconds >= span[0] - self.seconds) & (points.seconds <= span[1] + self.seconds)
        )

    def _scaled(self, points: Points) -> FloatArray:
        space = unit_vectors(points.lat.astype(float), points.lon.astype(float)) * (EARTH_RADIUS_KM / self.km)
        return np.column_stack([space, points.seconds / self.seconds])

    def pair(self, seekers: Points, others: Points) -> tuple[Points, Points]:
        """The seekers that have one of the others within both limits, and the nearest such one for each."""
        here, there = self._scaled(seekers), self._scaled(others)
        tree = KDTree(there, balanced_tree=False, compact_nodes=False)
        distance, found = tree.query(here, CANDIDATES, distance_upper_bound=np.sqrt(2))
        seeker, rank = np.nonzero(np.isfinite(distance))
        other = found[seeker, rank]
        apart = here[seeker] - there[other]
        within = (np.linalg.norm(apart[:, :3], axis=1) <= 1) & (abs(apart[:, 3]) <= 1)
        paired, first = np.unique(seeker[within], return_index=True)
        return seekers.select(paired), others.select(other[within][first])
