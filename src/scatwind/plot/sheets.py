"""Laying cells on a map. A sheet is one pass of a swath through the view, or one grid."""

from dataclasses import dataclass
from typing import Any, Protocol

from matplotlib.axes import Axes
from matplotlib.colorizer import Colorizer

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.plot.sources import Drawable


@dataclass(frozen=True)
class Lattice:
    """Cells picked to carry a vector, and where to draw each."""

    index: tuple[IntArray, IntArray]
    lat: FloatArray
    lon: FloatArray
    spacing: float  # in map units


class Sheet(Protocol):
    """Arrays going in and out have the shape of the whole source."""

    source: Drawable

    @property
    def cell_size(self) -> float:
        """In map units."""

    def seen(self, values: Any) -> Any:
        """The values of the cells in view, flat."""

    def points(self, where: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Map coordinates of some of the cells in view."""

    def paint(self, axes: Axes, values: FloatArray, colours: Colorizer, zorder: float) -> None:
        """Fill each cell that has a value."""

    def edges(self) -> list[FloatArray]:
        """Lines along the sides of a swath, with x and y along the last axis."""

    def lattice(self, spacing: float) -> Lattice:
        """Cells at least `spacing` map units apart."""
