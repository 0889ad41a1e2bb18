"""Latitude-longitude grids, and the four nodes around a point on them."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray

EDGE_DEG = 1e-4  # a point this near the edge is on it: single precision holds longitudes no better
OPEN_GAP_STEPS = 1.5  # a grid whose widest step in longitude exceeds the next by this does not close


class Stencil(NamedTuple):
    """Bilinear interpolation onto the points that are `inside` a grid.

    `nodes`, which count along the stored rows, and `weights` have the shape (4, points inside).
    """

    inside: BoolArray
    nodes: IntArray
    weights: FloatArray


class Grid(Protocol):
    @property
    def step_deg(self) -> float: ...

    def stencil(self, lat: FloatArray, lon: FloatArray) -> Stencil: ...


class _Bracket(NamedTuple):
    """The stored indices on either side of each point along one axis, and the weight of the second."""

    low: IntArray
    high: IntArray
    share: FloatArray


def _bracket(points: FloatArray, rising: FloatArray, stored: IntArray) -> _Bracket:
    place = np.interp(points, rising, np.arange(rising.size))
    low = np.minimum(place.astype(np.intp), rising.size - 2)
    return _Bracket(stored[low], stored[low + 1], (place - low).astype(np.float32))


def _weights(north: FloatArray, low_east: FloatArray, high_east: FloatArray) -> FloatArray:
    south = 1 - north
    return np.stack([south * (1 - low_east), south * low_east, north * (1 - high_east), north * high_east])


@dataclass(frozen=True, eq=False)
class RegularGrid:
    """Rows of latitude by columns of longitude, in any order and range, global or regional."""

    lat: FloatArray
    lon: FloatArray

    @property
    def step_deg(self) -> float:
        return float(np.ptp(self.lat)) / (self.lat.size - 1)

    def _eastwards(self) -> tuple[FloatArray, IntArray]:
        """Longitudes rising from the western edge, and their columns. A global grid repeats its first."""
        lon, columns = np.unique(self.lon % 360, return_index=True)
        steps = np.diff(lon, append=lon[0] + 360)
        if steps.max() < OPEN_GAP_STEPS * np.sort(steps)[-2]:
            return np.append(lon, lon[0] + 360), np.append(columns, columns[0])
        west = steps.argmax() + 1
        return np.concatenate([lon[west:], lon[:west] + 360]), np.roll(columns, -west)

    def stencil(self, lat: FloatArray, lon: FloatArray) -> Stencil:
        grid_lat, rows = np.unique(self.lat, return_index=True)
        grid_lon, columns = self._eastwards()
        south, north = grid_lat[0], grid_lat[-1]
        if columns[0] == columns[-1]:  # the last rows of a global grid stand for the caps beyond them
            south = -90 if south - self.step_deg <= -90 else south
            north = 90 if north + self.step_deg >= 90 else north
        west = grid_lon[0] - EDGE_DEG
        lon = west + compass_deg(lon - west)
        inside = (lat >= south - EDGE_DEG) & (lat <= north + EDGE_DEG) & (lon <= grid_lon[-1] + EDGE_DEG)
        y = _bracket(lat[inside], grid_lat, rows * self.lon.size)
        x = _bracket(lon[inside], grid_lon, columns)
        nodes = np.stack([y.low + x.low, y.low + x.high, y.high + x.low, y.high + x.high])
        return Stencil(inside, nodes, _weights(y.share, x.share, x.share))


@dataclass(frozen=True, eq=False)
class ReducedGrid:
    """A global grid whose rows start at Greenwich and hold fewer points towards the poles."""

    lat: FloatArray
    row_points: IntArray

    @property
    def step_deg(self) -> float:
        return 180 / self.lat.size

    def _along(self, rows: IntArray, lon: FloatArray) -> _Bracket:
        points, start = self.row_points[rows], (np.cumsum(self.row_points) - self.row_points)[rows]
        place = compass_deg(lon) / 360 * points
        west = place.astype(np.intp)
        return _Bracket(start + west % points, start + (west + 1) % points, (place - west).astype(np.float32))

    def stencil(self, lat: FloatArray, lon: FloatArray) -> Stencil:
        inside = (abs(lat) <= 90) & np.isfinite(lon)
        y = _bracket(lat[inside], *np.unique(self.lat, return_index=True))
        low, high = self._along(y.low, lon[inside]), self._along(y.high, lon[inside])
        nodes = np.stack([low.low, low.high, high.low, high.high])
        return Stencil(inside, nodes, _weights(y.share, low.share, high.share))
