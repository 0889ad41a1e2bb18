"""A storm's fix, which is a row of `find_storms`' table, as marks on a map and as lines of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.conventions.nautical import KM_PER_NAUTICAL_MILE, QUADRANTS, THRESHOLDS_KT
from scatwind.conventions.sphere import destination, distance_km
from scatwind.errors import UsageError
from scatwind.plot import captions
from scatwind.plot.chart import Chart
from scatwind.plot.page import INK, PAPER

RADIUS_COLOURS = dict(zip(THRESHOLDS_KT, ("#0b3d91", "#9e0c0c", "#4b0a63"), strict=True))
DASHES = (0, (2.2, 1.4))
HALO = [withStroke(linewidth=3.2, foreground=PAPER)]
ZORDER, ARC_POINTS = 8, 46
FRAME_SHARE, LEAST_FRAME_KM, BEYOND_GAP_KM = 1.15, 350.0, 200.0
CENTRES = {"estimated": "estimated: no winds there", "track": "the track's: the winds give none"}


class Radius(NamedTuple):
    """`nmi` is NaN in an unseen quadrant. A radius that is `cut` is a lower bound."""

    knots: int
    quadrant: int
    nmi: float
    cut: bool

    @property
    def text(self) -> str:
        return "unseen" if np.isnan(self.nmi) else f"{'≥' * self.cut}{self.nmi:.0f}"


@dataclass(frozen=True)
class Fix:
    """Only the centre is needed, so a row read back from CSV, or a forecaster's own mapping, serves too."""

    row: Any

    def __post_init__(self) -> None:
        if not (
            hasattr(self.row, "get") and np.ndim(self.row.get("lat")) == 0 and abs(self.number("lat")) <= 90
        ):
            raise UsageError("a fix is one row of the table from find_storms, such as fixes.iloc[0]")

    def number(self, name: str) -> float:
        return float(self.row.get(name, np.nan))

    def word(self, name: str) -> str:
        value = self.row.get(name)
        return value if isinstance(value, str) else ""

    @property
    def centre(self) -> FloatArray:
        return np.array([self.number("lat"), self.number("lon")])

    @property
    def name(self) -> str:
        return f"{self.word('name')} {self.word('storm_id')}".strip()

    def radii(self, knots: int) -> list[Radius]:
        stems = (f"r{knots}_{quadrant}" for quadrant in QUADRANTS)
        return [
            Radius(knots, number, self.number(f"{stem}_nmi"), bool(self.word(f"{stem}_cut")))
            for number, stem in enumerate(stems)
        ]

    def frame_km(self, lat: float, lon: float) -> float:
        """The radius about a point that holds the gales, and some winds if the centre is off the swath."""
        gales = [FRAME_SHARE * KM_PER_NAUTICAL_MILE * radius.nmi for radius in self.radii(THRESHOLDS_KT[0])]
        reach = np.nanmax([LEAST_FRAME_KM, self.number("nearest_wind_km") + BEYOND_GAP_KM, *gales])
        return float(reach + distance_km(*self.centre, *np.array([lat, lon])))

    def _line(self, chart: Chart, bearing_deg: Any, km: Any, **style: Any) -> None:
        lat, lon = self.centre
        x, y = chart.view.project(*destination(lat, lon, np.asarray(bearing_deg), np.asarray(km)))
        chart.axes.plot(x, y, zorder=ZORDER, path_effects=HALO, **style)

    def _draw_radii(self, chart: Chart, knots: int) -> Iterator[Artist]:
        radii, colour = self.radii(knots), RADIUS_COLOURS[knots]
        for before, radius in zip([radii[-1], *radii], radii, strict=False):
            start_deg, km = 90.0 * radius.quadrant, KM_PER_NAUTICAL_MILE * np.array([before.nmi, radius.nmi])
            if km.max() > 0:  # and both are seen
                self._line(chart, start_deg, km, color=colour, lw=0.8)
            if radius.nmi > 0:
                arc = start_deg + np.linspace(0, 90, ARC_POINTS)
                name = f"r{knots}_{QUADRANTS[radius.quadrant]}"
                self._line(
                    chart, arc, km[1], color=colour, lw=1.7, ls=DASHES if radius.cut else "-", gid=name
                )
        if any(radius.nmi > 0 for radius in radii):
            yield Line2D([], [], color=colour, lw=1.7, label=f"{knots} knot radius")

    def draw(self, chart: Chart) -> list[Artist]:
        """Returns the entries for the legend."""
        keys = [key for knots in THRESHOLDS_KT for key in self._draw_radii(chart, knots)]
        if any(radius.cut and radius.nmi > 0 for knots in THRESHOLDS_KT for radius in self.radii(knots)):
            keys.append(Line2D([], [], color=INK, lw=1.7, ls=DASHES, label="at least this far"))
        if (error_km := self.number("centre_error_km")) > 0:
            circle = np.linspace(0, 360, ARC_POINTS)
            self._line(chart, circle, error_km, color=INK, lw=0.9, gid="centre error")
        peak = np.array([self.number("max_wind_lat"), self.number("max_wind_lon")])
        for place, marker, name in ((self.centre, "+", "centre"), (peak, "D", "strongest")):
            if np.isfinite(place).all():
                label = f"{name}, in a ring of its error" if name == "centre" and error_km > 0 else name
                style: dict[str, Any] = {
                    "ms": 8,
                    "mew": 1.3,
                    "mfc": "none",
                    "color": INK,
                    "path_effects": HALO,
                }
                x, y = chart.view.project(*place)
                keys += chart.axes.plot(x, y, marker, zorder=ZORDER, label=label, gid=name, **style)
        return keys

    def lines(self) -> Iterator[str]:
        time = np.array([self.row.get("time")], "datetime64[m]")
        platform = self.word("platform")
        yield f"{PLATFORM_LABELS.get(platform, platform)}  {captions.period_text(time)}".strip()
        error_km = self.number("centre_error_km")
        yield f"centre {captions.position_text(*self.centre)}" + f" ± {error_km:.0f} km" * (error_km > 0)
        if remark := CENTRES.get(self.word("centre")):
            yield f"({remark})"
        if (offset_km := self.number("track_offset_km")) >= 0:
            yield f"{offset_km:.0f} km from the track"
        if (knots := self.number("max_wind_kt")) >= 0:
            yield f"peak at least {int(knots)} knots, {self.number('max_wind_radius_nmi'):.0f} nmi out"

    def table(self) -> list[list[str]]:
        rows = [[f"{knots} kt", *(radius.text for radius in self.radii(knots))] for knots in THRESHOLDS_KT]
        return [["nmi", *map(str.upper, QUADRANTS)], *rows]
