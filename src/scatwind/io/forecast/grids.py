"""Grids, and the four nodes around a point on them."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray

EDGE_DEG = 1e-4  # a point this near the edge is on it: single precision holds longitudes no better
EDGE_STEPS = 0.01  # likewise, where the unit is not a degree
GAP_STEPS = 1.5  # a step that exceeds its neighbours and the usual one by this lies outside the grid
MOST_STRETCH = 8  # of a stretched grid's steps over its usual one


class Stencil(NamedTuple):
    """Bilinear interpolation onto the points that are `inside` a grid.

    `nodes`, which count along the stored rows, and `weights` have the shape (4, points inside).
    """

    inside: BoolArray
    nodes: IntArray
    weights: FloatArray


class Grid(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def step_deg(self) -> float: ...

    @property
    def footprint(self) -> Hashable:
        """Equal for grids that are the same, whichever file or precision they came in."""

    def stencil(self, lat: FloatArray, lon: FloatArray) -> Stencil: ...

    def north_deg(self, lat: FloatArray, lon: FloatArray) -> FloatArray | float:
        """The direction of true north, clockwise from the grid's y axis."""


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


def _gaps(steps: FloatArray) -> BoolArray:
    """Which steps along an axis lie between separate boxes, or round the back of a regional grid."""
    beside = np.maximum(np.roll(steps, 1), np.roll(steps, -1))
    usual = np.quantile(steps, 0.5, method="lower")
    return steps > GAP_STEPS * np.clip(beside, usual, MOST_STRETCH * usual)


def _on_axis(points: FloatArray, rising: FloatArray, edge: float) -> BoolArray:
    gaps = np.flatnonzero(_gaps(np.diff(rising)))
    starts, stops = rising[np.r_[0, gaps + 1]] - edge, rising[np.r_[gaps, -1]] + edge
    return np.searchsorted(starts, points, "right") > np.searchsorted(stops, points)


def _stencil(inside: BoolArray, y: _Bracket, x: _Bracket) -> Stencil:
    nodes = np.stack([y.low + x.low, y.low + x.high, y.high + x.low, y.high + x.high])
    return Stencil(inside, nodes, _weights(y.share, x.share, x.share))


@dataclass(frozen=True, eq=False)
class PlaneGrid:
    """Rows by columns, in any order, in one box or several."""

    y: FloatArray
    x: FloatArray

    @property
    def size(self) -> int:
        return self.y.size * self.x.size

    @cached_property
    def step(self) -> float:
        return float(f"{np.median(np.diff(np.unique(self.y))):.3g}")

    @cached_property
    def footprint(self) -> Hashable:
        corner = np.round(np.array([self.y.min(), self.x.min()]) / self.step, 1)
        return self.y.size, self.x.size, self.step, *corner.tolist()

    def stencil(self, y: FloatArray, x: FloatArray, /) -> Stencil:
        (grid_y, rows), (grid_x, columns) = (np.unique(axis, return_index=True) for axis in (self.y, self.x))
        inside = _on_axis(y, grid_y, EDGE_STEPS * self.step) & _on_axis(x, grid_x, EDGE_STEPS * self.step)
        return _stencil(
            inside, _bracket(y[inside], grid_y, rows * self.x.size), _bracket(x[inside], grid_x, columns)
        )


class RegularGrid(PlaneGrid):
    """Rows of latitude, `y`, by columns of longitude, `x`, in any range, global or regional."""

    @property
    def step_deg(self) -> float:
        return self.step

    def north_deg(self, lat: FloatArray, lon: FloatArray) -> float:
        return 0.0

    def stencil(self, lat: FloatArray, lon: FloatArray) -> Stencil:
        grid_lat, rows = np.unique(self.y, return_index=True)
        grid_lon, columns = np.unique(self.x % 360, return_index=True)
        grid_lon, columns = np.append(grid_lon, grid_lon[0] + 360), np.append(columns, columns[0])
        if not _gaps(
            np.diff(grid_lon)
        ).any():  # the last rows of a global grid stand for the caps beyond them
            reach = self.step * (1 + EDGE_STEPS)
            south, north = grid_lat[[0, -1]]
            capped = lat.clip(south if south - reach <= -90 else -90, north if north + reach >= 90 else 90)
            lat = np.where(abs(lat) <= 90, capped, np.nan)
        lon = grid_lon[0] + compass_deg(lon - grid_lon[0])
        inside = _on_axis(lat, grid_lat, EDGE_DEG) & _on_axis(lon, grid_lon, EDGE_DEG)
        y = _bracket(lat[inside], grid_lat, rows * self.x.size)
        return _stencil(inside, y, _bracket(lon[inside], grid_lon, columns))


@dataclass(frozen=True, eq=False)
class ReducedGrid:
    """A global grid whose rows start at Greenwich and hold fewer points towards the poles."""

    lat: FloatArray
    row_points: IntArray

    @property
    def step_deg(self) -> float:
        return 180 / self.lat.size

    @property
    def size(self) -> int:
        return int(self.row_points.sum())

    @property
    def footprint(self) -> Hashable:
        return self.lat.size, self.size

    def north_deg(self, lat: FloatArray, lon: FloatArray) -> float:
        return 0.0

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
