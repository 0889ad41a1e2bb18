"""Picking the cells that carry a vector, few enough that each can be read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.plot.sheets import Lattice, Sheet
from scatwind.plot.sources import Drawable
from scatwind.plot.views import View


@dataclass(frozen=True)
class Picks:
    """Some cells of several sheets."""

    parts: list[tuple[Drawable, Lattice]]

    def gather(self, read: Callable[[Drawable], Any]) -> Any:
        return np.concatenate([read(source)[lattice.index] for source, lattice in self.parts])

    @property
    def position(self) -> tuple[FloatArray, FloatArray]:
        lattices = [lattice for _, lattice in self.parts]
        return np.concatenate([at.lat for at in lattices]), np.concatenate([at.lon for at in lattices])


def pick(
    view: View, passes: Sequence[Sequence[Sheet]], coloured: Mapping[Drawable, BoolArray], spacing: float
) -> Picks:
    """Coloured cells in view, `spacing` map units apart, without those that a later pass covers."""
    size = max(spacing / 2, *(1.5 * sheet.cell_size for sheets in passes for sheet in sheets))
    covered = np.zeros((int(view.width / size) + 2, int(view.height / size) + 2), dtype=bool)

    def boxes(x: FloatArray, y: FloatArray) -> tuple[Any, Any]:
        return ((x - view.x[0]) / size).astype(int), ((y - view.y[0]) / size).astype(int)

    parts = []
    for sheets in reversed(passes):
        for sheet in sheets:
            lattice = sheet.lattice(spacing)
            x, y = view.project(lattice.lat, lattice.lon)
            keep = coloured[sheet.source][lattice.index] & view.shows(x, y)
            keep[keep] = ~covered[boxes(x[keep], y[keep])]
            index = lattice.index[0][keep], lattice.index[1][keep]
            parts.append(
                (sheet.source, Lattice(index, lattice.lat[keep], lattice.lon[keep], lattice.spacing))
            )
        for sheet in sheets if sheets is not passes[0] else ():
            covered[boxes(*sheet.points(coloured[sheet.source]))] = True
    return Picks(parts)
