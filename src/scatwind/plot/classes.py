"""Sorting cells into classes by their quality flags, for maps that colour a class and not a number."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.colorizer import Colorizer
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Patch

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.flags import Flag
from scatwind.plot.page import MUTED
from scatwind.plot.sources import Drawable


@dataclass(frozen=True)
class CellClass:
    label: str
    colour: str
    holds: Callable[[Drawable], BoolArray] | None = None  # None takes every cell that is left


def _with(bits: Flag) -> Callable[[Drawable], BoolArray]:
    return lambda source: source.flagged(bits)


def over_land(source: Drawable) -> BoolArray:
    """A coastal cell has the land flag too, and a wind."""
    return source.flagged(Flag.LAND) & np.isnan(source.wind[0])


@dataclass(frozen=True)
class Classes:
    """A cell belongs to the first class that fits it."""

    members: tuple[CellClass, ...]

    def of(self, source: Drawable) -> FloatArray:
        """Each cell's index in `members`; NaN where a grid is empty."""
        index = np.full(source.shape, len(self.members) - 1, dtype=np.float32)
        for number, member in reversed(list(enumerate(self.members))):
            if member.holds:
                index[member.holds(source)] = number
        return np.where(np.isnan(source.wind[0]), np.nan, index) if source.kind == "Level 3" else index

    def colours(self) -> Colorizer:
        colours = ListedColormap([member.colour for member in self.members])
        return Colorizer(colours, Normalize(-0.5, len(self.members) - 0.5))

    def keys(self, indices: FloatArray, *, shares: bool = False) -> list[Patch]:
        """Legend entries for the classes that occur."""
        counts = np.bincount(indices[np.isfinite(indices)].astype(int), minlength=len(self.members))
        keys = []
        for member, count in zip(self.members, counts, strict=True):
            if count:
                percent = 100 * count / counts.sum()
                share = "" if not shares else f" ({percent:.1f}%)" if percent >= 0.1 else " (<0.1%)"
                keys.append(Patch(fc=member.colour, ec=MUTED, linewidth=0.4, label=member.label + share))
        return keys


SEA_ICE = CellClass("sea ice", "#b9e2f2", _with(Flag.ICE))
MONITORING = CellClass("rejected: faulty stretch of the pass", "#882255", _with(Flag.MONITORING_EVENT))
DOUBTFUL = CellClass("doubtful direction", "#e9c3d7", lambda source: source.doubtful)

#: Why a cell has no colour.
GAPS = Classes(
    (
        SEA_ICE,
        replace(MONITORING, colour="#b58d8d"),
        CellClass("rejected: rain", "#7d6a58", lambda source: source.rejected & source.flagged(Flag.RAIN)),
        CellClass("rejected", "#989da4", lambda source: source.rejected & ~over_land(source)),
        DOUBTFUL,
        CellClass("no value", "#dde2e8"),
    )
)

#: Beside a scale that holds pale blue.
GREY_GAPS = Classes((replace(SEA_ICE, colour="#c9c4d8"), *GAPS.members[1:]))
#: Beside a scale that holds white too.
PLAIN_GAPS = Classes((CellClass("no trusted value", "#989da4"),))

#: Most colours are Okabe and Ito's, which colour-blind readers can tell apart.
FLAGS = Classes(
    (
        CellClass("land", "#a39a88", over_land),
        SEA_ICE,
        CellClass("no usable σ0", "#555555", _with(Flag.NO_TRIPLET)),
        MONITORING,
        CellClass("inversion failed", "#000000", _with(Flag.INVERSION_FAILED)),
        CellClass("rain", "#0072b2", _with(Flag.RAIN)),
        CellClass("rejected", "#d55e00", lambda source: source.rejected),
        replace(DOUBTFUL, colour="#cc79a7"),
        CellClass("good, near land", "#1b7f62", _with(Flag.LAND)),
        CellClass("good, over 30 m/s", "#e69f00", _with(Flag.LARGE_WIND)),
        CellClass("good, 3 m/s or less", "#f0e442", _with(Flag.SMALL_WIND)),
        CellClass("good", "#5cc4a5"),
    )
)
