"""A regular grid of latitude and longitude, global or regional."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import xarray as xr

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.errors import UsageError
from scatwind.io.products.selection import Box

DEFAULT_RESOLUTION_DEG = 0.25
MAX_POINTS = 50_000_000  # over 3 GB a day in memory; the globe at 0.05° has 26 million
#: A cell further than this from the mesh bears on no point, even through the curl of a neighbour.
REACH_DEG = 1.5
DECIMALS = 9  # so that a centre is 0.15, and not 0.15000000000000002


@dataclass(frozen=True, eq=False)
class Mesh:
    """Cell centres, both rising. A point's index counts along `lon` first. `label` goes into file names."""

    resolution: float
    lat: FloatArray
    lon: FloatArray
    label: str

    @property
    def shape(self) -> tuple[int, int]:
        return self.lat.size, self.lon.size

    @property
    def size(self) -> int:
        return self.lat.size * self.lon.size

    def is_that_of(self, grid: xr.Dataset) -> bool:
        """Whether a grid has one step on this mesh."""
        same = np.array_equal(grid["lat"], self.lat) and np.array_equal(grid["lon"], self.lon)
        return same and grid["wind_speed"].shape == (1, *self.shape)

    def is_reached_by(self, lat: FloatArray, lon: FloatArray) -> BoolArray:
        """Whether each row of a swath can bear on a point."""
        box = Box(self.lon[0], self.lon[-1], self.lat[0], self.lat[-1])
        return np.logical_or.reduce(box.holds(lat, lon, REACH_DEG + self.resolution / 2), axis=1)

    def box_of(self, lat: FloatArray, lon: FloatArray) -> tuple[BoolArray, IntArray, IntArray]:
        """Which places lie in the box around a point, and for those the grid row and column."""
        row = np.floor((lat - self.lat[0]) / self.resolution + 0.5).astype(int)
        column = (compass_deg(lon - self.lon[0] + self.resolution / 2) // self.resolution).astype(int)
        inside = (row >= 0) & (row < self.lat.size) & (column < self.lon.size)
        return inside, row[inside], column[inside]

    def near(self, lat: FloatArray, lon: FloatArray, radius_deg: FloatArray) -> tuple[IntArray, ...]:
        """Pair each circle with the points in its bounding box: (circle, grid row, grid column)."""
        south = np.searchsorted(self.lat, lat - radius_deg)
        rows = np.searchsorted(self.lat, lat + radius_deg) - south
        reach = np.sin(np.radians(radius_deg)) / np.cos(np.radians(lat))
        half_width = np.where(reach < 1, np.degrees(np.arcsin(np.minimum(reach, 1))), 180)  # 180 round a pole
        twice_round = np.concatenate([self.lon, self.lon + 360])
        west_deg = self.lon[0] + compass_deg(lon - half_width - self.lon[0])
        west = np.searchsorted(twice_round, west_deg)
        columns = np.minimum(np.searchsorted(twice_round, west_deg + 2 * half_width) - west, self.lon.size)
        counts = rows * columns
        circle = np.repeat(np.arange(counts.size), counts)
        north, east = np.divmod(
            np.arange(circle.size) - (np.cumsum(counts) - counts)[circle], columns[circle]
        )
        return circle, south[circle] + north, (west[circle] + east) % self.lon.size


def _centres(low: float, high: float, origin: float, step: float) -> FloatArray:
    """Those of origin + (k + ½) step, for whole k, that lie in [low, high)."""
    first, stop = (math.ceil(round((edge - origin) / step - 0.5, DECIMALS)) for edge in (low, high))
    return np.round(origin + (np.arange(first, stop) + 0.5) * step, DECIMALS)


def make_mesh(resolution: float = DEFAULT_RESOLUTION_DEG, region: Sequence[float] | None = None) -> Mesh:
    """The global grid with this step in degrees, or the part of it in (west, east, south, north)."""
    if not isinstance(resolution, Real) or not 0 < resolution <= 180:
        raise UsageError(f"the resolution must be over 0 and at most 180 degrees, not {resolution!r}")
    west, east, south, north = (0.0, 360.0, -90.0, 90.0) if region is None else Box.of(region)
    if max((east - west) / resolution, 1) * max((north - south) / resolution, 1) > MAX_POINTS:
        raise UsageError(
            f"a {resolution:g}° grid would have over {MAX_POINTS:,} points; choose a coarser one, or a region"
        )
    lat, lon = _centres(south, north, -90, resolution), _centres(west, east, 0, resolution)
    if not lat.size or not lon.size:
        raise UsageError(
            f"the region holds no centre of a {resolution:g}° grid; widen it, or choose a finer one"
        )
    label = f"{resolution:.10g}deg"
    if region is not None:
        label += "".join(
            f"_{abs(edge):.10g}{signs[edge < 0]}"
            for edge, signs in ((west, "EW"), (east, "EW"), (south, "NS"), (north, "NS"))
        )
    return Mesh(float(resolution), lat, lon, label)
