"""Sums and extremes over the cells around each cell. None reaches across the nadir gap or a gap in time."""

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.layout import Layout

FINEST_SPACING_KM = 6.25


class Surroundings:
    """Squares around some cells of a swath, which hold only those cells.

    Values come and go as vectors, in the order of `values[among]`. For the work they are laid on one flat
    sheet, with blank margins wherever the swath is broken, so that a step to a neighbour is a shift of the
    whole sheet. No result depends on where the rows were cut, beyond its reach.
    """

    def __init__(self, among: BoolArray, layout: Layout, *, farthest_km: float) -> None:
        self._spacing_km = max(layout.spacing_km, FINEST_SPACING_KM)
        margin, counts = self._reach(farthest_km), among.sum(axis=1)
        row, column = (
            np.concatenate([np.arange(part.start, part.stop) + margin * n for n, part in enumerate(parts)])
            for parts in (layout.runs, layout.sides)
        )
        row = np.diff(row[counts > 0], prepend=0).clip(max=margin + 1).cumsum()  # empty rows close up
        self._width = int(column[-1]) + 1 + margin
        self._places = (self._width * row[:, None] + column)[among[counts > 0]]
        self._size = self._width * (int(row.max(initial=0)) + 1)

    def _reach(self, km: float) -> int:
        return round(km / self._spacing_km)

    def _fold(self, join: np.ufunc, blank: float, values: np.ndarray, km: float) -> FloatArray:
        sheet = np.full(self._size, blank, np.float32)
        sheet[self._places] = values
        for stride in (1, self._width):
            total = sheet.copy()
            for step in range(stride, (self._reach(km) + 1) * stride, stride):
                join(total[step:], sheet[:-step], out=total[step:])
                join(total[:-step], sheet[step:], out=total[:-step])
            sheet = total
        return sheet.take(self._places)

    def full(self, km: float) -> int:
        """How many cells a square holds, with none missing. `km` is from its middle to its sides."""
        return (2 * self._reach(km) + 1) ** 2

    def count(self, km: float) -> FloatArray:
        return self.sum(np.ones(1, np.float32), km)

    def sum(self, values: np.ndarray, km: float) -> FloatArray:
        return self._fold(np.add, 0, values, km)

    def least(self, values: FloatArray, km: float) -> FloatArray:
        return self._fold(np.minimum, np.inf, values, km)

    def most(self, values: FloatArray, km: float) -> FloatArray:
        return self._fold(np.maximum, -np.inf, values, km)

    def any(self, condition: BoolArray, km: float) -> BoolArray:
        return self.sum(condition, km) > 0
