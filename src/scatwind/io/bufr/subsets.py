"""Placing BUFR subsets, one for each cell, on the rows and cells of a swath."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray, TimeArray
from scatwind.conventions.instruments import BEAMS
from scatwind.errors import SwathError
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.files.times import from_calendar

DATE = ("year", "month", "day", "hour", "minute", "second")
_BEAM_RANKS = range(1, len(BEAMS) + 1)
#: The first of every product's keys.
IDENTITY = ("satelliteIdentifier", "satelliteInstruments")


def ranked(names: Iterable[str], ranks: Iterable[int] = (1,)) -> list[str]:
    """ecCodes' keys. The rank is always given, as later parts of a sequence use the same names."""
    return [f"#{rank}#{name}" for rank in ranks for name in names]


def beam_keys(*names: str) -> list[str]:
    return ranked(names, _BEAM_RANKS)


@dataclass(frozen=True)
class Subsets:
    """The values of all messages, end to end, by key."""

    values: dict[str, FloatArray]
    opens_message: BoolArray

    def __getitem__(self, name: str) -> FloatArray:
        return self.values[f"#1#{name}"]

    def stacked(self, name: str, ranks: Iterable[int]) -> FloatArray:
        return np.stack([self.values[key] for key in ranked([name], ranks)], axis=-1)

    def beams(self, name: str) -> FloatArray:
        return self.stacked(name, _BEAM_RANKS)

    def times(self, *, rank: int) -> TimeArray:
        parts = np.array([self.values[key] for key in ranked(DATE, [rank])])
        changes = np.r_[True, (parts[:, 1:] != parts[:, :-1]).any(axis=0)]  # a row shares one time
        return from_calendar(parts[:, changes].astype(float))[np.cumsum(changes) - 1]

    def first_known(self, **names: str) -> dict[str, int]:
        """Attributes from the first subset, where it has them."""
        return {
            attribute: int(self[name][0]) for attribute, name in names.items() if np.isfinite(self[name][0])
        }


class Placement:
    """Where each subset goes. A row ends where the cell number stops rising, or `row_ends` says so."""

    def __init__(self, cell: IntArray, time: TimeArray, *, cells: int, row_ends: BoolArray) -> None:
        self.kept = np.flatnonzero((cell >= 0) & (cell < cells) & ~np.isnat(time))
        if not self.kept.size:
            raise SwathError("no cell in it has a possible time and place in its row")
        self.lost = cell.size - self.kept.size
        cell, stretch = cell[self.kept], np.cumsum(np.r_[False, row_ends])[self.kept]
        opens_row = np.r_[True, (np.diff(cell) <= 0) | (np.diff(stretch) > 0)]
        self.row_time = time[self.kept[opens_row]]
        self.shape = (self.row_time.size, cells)
        require_within(self.row_time.size * cells, MAX_CELLS, "cells")
        self.place = (np.cumsum(opens_row) - 1) * cells + cell

    def __call__(self, values: FloatArray | BoolArray) -> FloatArray:
        """Values of subsets as (row, cell, ...), with NaN for absent cells."""
        if self.lost or self.place.size < np.prod(self.shape):
            grid = np.full((np.prod(self.shape), *values.shape[1:]), np.nan, np.float32)
            grid[self.place] = values[self.kept]
            values = grid
        return values.reshape(*self.shape, *values.shape[1:]).astype(np.float32, copy=False)

    @property
    def damage(self) -> dict[str, str]:
        return (
            {"damage": f"cells with no possible time or place were left out ({self.lost})"}
            if self.lost
            else {}
        )
