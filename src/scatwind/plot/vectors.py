"""Arrows, barbs and alias sticks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.nautical import KNOTS_PER_M_S
from scatwind.plot import quantities
from scatwind.plot.page import DOUBT, INK, PAPER, POINTS_PER_INCH
from scatwind.plot.sources import Drawable
from scatwind.plot.thinning import Picks
from scatwind.plot.views import View

ZORDER = 6
FORECAST, ALIAS, CHOSEN = "#1b8fd6", "#39424d", "#d81b3c"
ARROW_LENGTH, BARB_LENGTH, STICK_LENGTH = 0.85, 0.8, 0.44  # as shares of the spacing
SHORTEST_STICK = 0.35  # of the longest, for an alias of no probability
BARB_PARTS = {"spacing": 0.17, "height": 0.42, "width": 0.3, "emptybarb": 0.12}
_ARROW_KEY = Path([(-1, 0), (1, 0), (0.4, 0.35), (1, 0), (0.4, -0.35)], [1, 2, 1, 2, 2])
_BARB_KEY = Path([(1, 0), (-1, 0), (-1.25, 0.7), (-0.6, 0), (-0.73, 0.35)], [1, 2, 2, 1, 2])


def _key(label: str, colour: str, marker: Path) -> Artist:
    return Line2D([], [], ls="", marker=marker, ms=14, mew=0.9, mec=colour, mfc="none", label=label)


@dataclass(frozen=True)
class Pen:
    """Draws vectors at the picked cells. Each method returns its entries for the legend."""

    axes: Axes
    view: View
    picks: Picks
    spacing_in: float
    map_units_per_inch: float

    def _headings(self, to_deg: FloatArray) -> tuple[FloatArray, ...]:
        lat, lon = self.picks.position
        return *self.view.project(lat, lon), *self.view.heading(lat, lon, to_deg)

    def _arrows(self, to_deg: FloatArray, colour: str, doubtful: BoolArray, gid: str) -> None:
        """All of one length: the colour beneath says how strong."""
        length = ARROW_LENGTH * self.spacing_in
        self.axes.quiver(
            *self._headings(to_deg),
            units="inches",
            scale_units="inches",
            scale=1 / length,
            width=length * 0.085,
            headwidth=4.2,
            headlength=4.6,
            headaxislength=4.0,
            pivot="middle",
            facecolor=np.where(doubtful, DOUBT, colour),
            edgecolor=INK,
            linewidth=0.2 if colour == PAPER else 0,
            zorder=ZORDER,
            gid=gid,
        )

    def _barbs(
        self, speed: FloatArray, to_deg: FloatArray, colour: str, doubtful: BoolArray, gid: str
    ) -> None:
        """The feathers lie on the side of low pressure, so they change sides at the equator."""
        x, y, east, north = self._headings(to_deg)
        knots = np.maximum(speed * KNOTS_PER_M_S, 1e-3)
        # Matplotlib draws a barb of `length` L over L²/2 points.
        length = np.sqrt(2 * BARB_LENGTH * self.spacing_in * POINTS_PER_INCH)
        doubtful = doubtful[np.isfinite(east + knots)]  # Matplotlib skips the others
        strokes: list[tuple[Any, float, str | None]] = [
            (np.where(doubtful, DOUBT, colour).tolist(), 0.7, gid)
        ]
        if colour == PAPER or doubtful.any():
            outline = np.where(doubtful, PAPER, INK if colour == PAPER else "none")
            strokes.insert(0, (outline.tolist(), 1.4, None))
        for stroke, width, name in strokes:
            self.axes.barbs(
                x,
                y,
                east * knots,
                north * knots,
                flip_barb=self.picks.position[0] < 0,
                length=length,
                sizes=BARB_PARTS,
                color=stroke,
                linewidth=width,
                zorder=ZORDER,
                gid=name,
            )

    def _wind(self, name: str, read: Callable[[Drawable], Any], style: str, colour: str) -> list[Artist]:
        speed = self.picks.gather(lambda source: read(source)[0])
        to_deg = self.picks.gather(lambda source: read(source)[1])
        if not np.isfinite(speed + to_deg).any():
            return []
        key_colour = INK if colour == PAPER else colour
        doubtful = self.picks.gather(lambda source: source.doubtful) & (name == "wind")
        if style == "arrows":
            self._arrows(to_deg, colour, doubtful, name)
            return [_key(f"{name} direction", key_colour, _ARROW_KEY)]
        self._barbs(speed, to_deg, colour, doubtful, name)
        return [
            _key("half barb 5 knots, full 10, pennant 50" if name == "wind" else name, key_colour, _BARB_KEY)
        ]

    def winds(self, style: str, *, light: bool = False) -> list[Artist]:
        return self._wind("wind", lambda source: source.wind, style, PAPER if light else INK)

    def forecast(self, style: str) -> list[Artist]:
        return self._wind("forecast", quantities.forecast, style, FORECAST)

    def _sticks(self, to_deg: FloatArray, share: FloatArray | float, **style: Any) -> None:
        x, y, east, north = self._headings(to_deg)
        reach = share * STICK_LENGTH * self.spacing_in * self.map_units_per_inch
        ends = np.stack([x, y, x + reach * east, y + reach * north], axis=-1).reshape(-1, 2, 2)
        lines = LineCollection(list(ends[np.isfinite(east)]), capstyle="round", zorder=ZORDER, **style)
        self.axes.add_collection(lines, autolim=False)

    def aliases(self) -> list[Artist]:
        """A stick downwind for each alias, longer the more probable it is."""
        to_deg = self.picks.gather(lambda source: source.values("alias_dir"))
        probability = self.picks.gather(lambda source: source.values("alias_probability"))
        chosen_deg = self.picks.gather(lambda source: source.wind[1])
        for direction, mass in zip(to_deg.T, probability.T, strict=True):
            share = SHORTEST_STICK + (1 - SHORTEST_STICK) * mass
            self._sticks(direction, share, colors=ALIAS, linewidths=0.7, gid="alias")
        self._sticks(chosen_deg, 1.0, colors=CHOSEN, linewidths=1.3, gid="chosen")
        self.axes.plot(*self.view.project(*self.picks.position), "o", ms=2.2, mew=0, color=INK, zorder=ZORDER)
        keys: list[Artist] = [
            Line2D([], [], color=ALIAS, lw=0.8, label="alias, downwind; longer is likelier")
        ]
        return keys + [Line2D([], [], color=CHOSEN, lw=1.5, label="chosen")] * bool(
            np.isfinite(chosen_deg).any()
        )
