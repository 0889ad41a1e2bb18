"""A grid of latitude and longitude on a map."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorizer import Colorizer

from scatwind.conventions.angles import compass_deg, turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.plot.sheets import Lattice
from scatwind.plot.sources import Drawable
from scatwind.plot.views import View

USUAL_GRID_STEP_DEG = 0.25


def _step_deg(axis: FloatArray) -> float:
    """Past a jump at the date line, and past the rounding of 32-bit coordinates."""
    steps = turn_deg(axis[1:].astype(float), axis[:-1])
    return float(steps[abs(steps) < 1.5 * abs(steps).min()].mean())


def grid_steps_deg(source: Drawable) -> tuple[float, float]:
    """From row to row, and from column to column."""
    steps = [_step_deg(axis) for axis in (source.lat[:, 0], source.lon[0]) if axis.size > 1]
    return (steps[0], abs(steps[-1])) if steps else (USUAL_GRID_STEP_DEG, USUAL_GRID_STEP_DEG)


@dataclass(eq=False)
class GridSheet:
    """A regular grid, looked up at each pixel of the map: the cost is the picture's, not the grid's."""

    source: Drawable
    view: View
    pixels: tuple[int, int]

    def _cells_at(self, lat: FloatArray, east: FloatArray) -> IntArray:
        """Flat index of the cell at each position, or -1."""
        (rows, columns), (lat_step, lon_step) = self.source.shape, grid_steps_deg(self.source)
        lon = self.source.lon[0]
        column_at = np.full(round(360 / lon_step) + 1, -1)  # longitudes may start anywhere, and jump
        column_at[np.rint(compass_deg(lon - lon[0]) / lon_step).astype(int)] = np.arange(columns)
        along = compass_deg(east + (self.view.central_lon - lon[0] + lon_step / 2)) / lon_step
        row = np.rint((lat - self.source.lat[0, 0]) / lat_step)
        inside = (row >= 0) & (row < rows) & np.isfinite(along)
        column = column_at[np.where(inside, along, 0).astype(int)]
        return np.where(inside & (column >= 0), row * columns + column, -1).astype(int)

    @cached_property
    def _pixel_cells(self) -> IntArray:
        return self._cells_at(*self.view.raster(*self.pixels))

    @cached_property
    def _in_view(self) -> BoolArray:
        in_view = np.zeros(np.prod(self.source.shape) + 1, dtype=bool)
        in_view[self._pixel_cells] = True
        return in_view[:-1].reshape(self.source.shape)

    @cached_property
    def cell_size(self) -> float:
        _, _, south, north = self.view.bounds
        return abs(grid_steps_deg(self.source)[0]) / (north - south) * self.view.height

    def _on_pixels(self, values: Any, outside: Any) -> Any:
        return np.where(self._pixel_cells >= 0, np.ravel(values)[self._pixel_cells], outside)

    def seen(self, values: Any) -> Any:
        return values[self._in_view]

    def points(self, where: BoolArray) -> tuple[FloatArray, FloatArray]:
        row, column = np.nonzero(self._on_pixels(where, False))
        x = self.view.x[0] + (column + 0.5) * self.view.width / self.pixels[0]
        return x, self.view.y[0] + (row + 0.5) * self.view.height / self.pixels[1]

    def paint(self, axes: Axes, values: FloatArray, colours: Colorizer, zorder: float) -> None:
        image = np.ma.masked_invalid(self._on_pixels(values, np.nan).astype(np.float32))
        if image.count():
            extent = (*self.view.x, *self.view.y)
            axes.imshow(
                image,
                colorizer=colours,
                extent=extent,
                origin="lower",
                interpolation="nearest",
                zorder=zorder,
            )

    def edges(self) -> list[FloatArray]:
        return []

    def lattice(self, spacing: float) -> Lattice:
        if self.cell_size >= spacing:
            rows, columns = np.nonzero(self._in_view)
            lat, lon = self.source.lat[rows, columns], self.source.lon[rows, columns]
            return Lattice((rows, columns), lat, lon, self.cell_size)
        lat, east = self.view.raster(
            *(max(1, round(side / spacing)) for side in (self.view.width, self.view.height))
        )
        cells = self._cells_at(lat, east)
        inside = cells >= 0
        index = np.divmod(cells[inside], self.source.shape[1])
        return Lattice(index, lat[inside], east[inside] + self.view.central_lon, spacing)
