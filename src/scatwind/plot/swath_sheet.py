"""A swath on a map: each cell is a quadrilateral."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colorizer import Colorizer

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM, unit_vectors
from scatwind.plot.sheets import Lattice
from scatwind.plot.sources import Drawable
from scatwind.plot.views import SEAM_DEG, View

MARGIN_CELLS = 4  # a projection may magnify a cell several times


def corner_vectors(lat: FloatArray, lon: FloatArray, spacing_km: float) -> FloatArray:
    """Corners between the cells of an unbroken patch, as unit vectors, which know no seam."""
    centres = unit_vectors(lat.astype(np.float32), lon.astype(np.float32))
    for axis in (0, 1):
        if centres.shape[axis] > 1:
            widths = [(1, 1) if other == axis else (0, 0) for other in range(3)]
            centres = np.pad(centres, widths, mode="reflect", reflect_type="odd")
        else:  # a lone row or column gets its width at right angles to its length
            length = np.gradient(centres, axis=1 - axis) if centres.shape[1 - axis] > 1 else np.ones(3)
            side = np.cross(centres, length)
            side *= spacing_km / EARTH_RADIUS_KM / np.linalg.norm(side, axis=-1, keepdims=True)
            centres = np.concatenate([centres - side, centres, centres + side], axis=axis)
    centres = np.nan_to_num(centres)  # a cell without a position has no say
    corners = centres[:-1, :-1] + centres[1:, :-1] + centres[:-1, 1:] + centres[1:, 1:]
    return corners / np.linalg.norm(corners, axis=-1, keepdims=True).clip(min=1e-9)


def _corners(lat: FloatArray, lon: FloatArray, spacing_km: float) -> tuple[FloatArray, FloatArray]:
    x, y, z = np.moveaxis(corner_vectors(lat, lon, spacing_km), -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def _near(source: Drawable, view: View, x: FloatArray, y: FloatArray) -> BoolArray:
    """A cell whose centre is just outside the view still shows in part."""
    return view.shows(x, y, MARGIN_CELLS * 1000 * source.layout.spacing_km)


def _every(size: int, stride: int) -> IntArray:
    """Indices `stride` apart, centred in `size`."""
    count = max(1, round(size / stride))
    return (size - 1 - (count - 1) * stride) // 2 + stride * np.arange(count)


@dataclass(eq=False)
class SwathSheet:
    """Consecutive rows of a swath. `x` and `y` are their cells' centres."""

    source: Drawable
    view: View
    rows: slice
    x: FloatArray
    y: FloatArray

    @cached_property
    def _in_view(self) -> BoolArray:
        return self.view.shows(self.x, self.y)

    @cached_property
    def cell_size(self) -> float:
        steps = np.hypot(np.diff(self.x), np.diff(self.y))
        steps = steps[np.isfinite(steps)]
        return float(np.median(steps)) if steps.size else 1000 * self.source.layout.spacing_km

    @cached_property
    def _meshes(self) -> list[tuple[slice, FloatArray, BoolArray]]:
        """For each side of the swath: its cells, their corners on the map, and which can be drawn."""
        meshes, layout = [], self.source.layout
        near = _near(self.source, self.view, self.x, self.y)
        for side in layout.sides:
            patch = self.rows, side
            lat, lon = _corners(self.source.lat[patch], self.source.lon[patch], layout.spacing_km)
            whole = near[:, side]
            if self.view.cylindrical:  # a cell with a corner on each side of the seam would streak across
                east = turn_deg(lon.astype(float), self.view.central_lon).clip(-SEAM_DEG, SEAM_DEG)
                lon = self.view.central_lon + east
                whole = whole & (
                    np.ptp([east[:-1, :-1], east[1:, :-1], east[:-1, 1:], east[1:, 1:]], 0) < 180
                )
            meshes.append((side, np.stack(self.view.project(lat, lon), axis=-1), whole))
        return meshes

    def seen(self, values: Any) -> Any:
        return values[self.rows][self._in_view]

    def points(self, where: BoolArray) -> tuple[FloatArray, FloatArray]:
        where = where[self.rows] & self._in_view
        return self.x[where], self.y[where]

    def paint(self, axes: Axes, values: FloatArray, colours: Colorizer, zorder: float) -> None:
        for side, corners, whole in self._meshes:
            patch = values[self.rows, side]
            drawn = whole & np.isfinite(patch)
            if drawn.any():
                # Corners that no drawn cell uses are dropped: an invisible cell costs as much as any other.
                used = np.pad(drawn, 1)
                used = used[:-1, :-1] | used[1:, :-1] | used[:-1, 1:] | used[1:, 1:]
                mesh = QuadMesh(
                    np.where(used[..., None], corners, np.nan), antialiased=False, colorizer=colours
                )
                mesh.set(
                    array=np.ma.array(patch, mask=~drawn), edgecolor="none", zorder=zorder, rasterized=True
                )
                axes.add_collection(mesh, autolim=False)

    def edges(self) -> list[FloatArray]:
        return [corners[:, end] for _, corners, _ in self._meshes for end in (0, -1)]

    def lattice(self, spacing: float) -> Lattice:
        stride = max(1, int(np.ceil(spacing / self.cell_size - 0.15)))
        rows = self.rows.start + _every(self.x.shape[0], stride)
        cells = np.concatenate([s.start + _every(s.stop - s.start, stride) for s in self.source.layout.sides])
        index = np.repeat(rows, cells.size), np.tile(cells, rows.size)
        return Lattice(index, self.source.lat[index], self.source.lon[index], stride * self.cell_size)


def swath_sheets(source: Drawable, view: View) -> Iterator[SwathSheet]:
    """One sheet for each stretch of rows that comes into view."""
    x, y = view.project(source.lat, source.lon)
    near = _near(source, view, x, y).sum(axis=1) > 0
    for run in source.layout.runs:
        edges = run.start + np.flatnonzero(np.diff(near[run], prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            yield SwathSheet(source, view, slice(start, stop), x[start:stop], y[start:stop])
