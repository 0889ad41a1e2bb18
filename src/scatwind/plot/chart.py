"""A map being made: the base, then coloured cells, vectors, keys and captions."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colorizer import ColorizingArtist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, TimeArray
from scatwind.plot import captions
from scatwind.plot.choices import FieldName, Vectors
from scatwind.plot.classes import PLAIN_GAPS, over_land
from scatwind.plot.fields import MapField
from scatwind.plot.grid_sheet import GridSheet
from scatwind.plot.land import draw_land
from scatwind.plot.page import (
    CREDIT_IN,
    DOUBT,
    DPI,
    HEADING_IN,
    INK,
    MARGIN_IN,
    MUTED,
    PAPER,
    SEA,
    SMALL_PT,
    TEXT_PT,
    Page,
)
from scatwind.plot.passes import in_passes, span_in_view, time_span
from scatwind.plot.sheets import Sheet
from scatwind.plot.sources import Drawable
from scatwind.plot.swath_sheet import swath_sheets
from scatwind.plot.thinning import pick
from scatwind.plot.vectors import Pen
from scatwind.plot.views import View

GREY_SEA = "#c8cdd4"
LARGEST_MAP_IN = (9.6, 6.6)
NARROWEST_PAGE_IN = 7.0
KEYS_IN = 1.4  # from the map down to the credit: labels, colour bar and legend
LABELS_ABOVE_IN = 0.15
BAR_IN = (4.6, 0.12)
LEGEND_COLUMNS = 3
LETTERS_PER_INCH, KEY_LETTERS = 15, 7  # in the legend; an entry's mark and gap count as letters
LARGEST_VECTOR_IN = {"arrows": 0.26, "barbs": 0.34, "aliases": 0.45}
STIPPLE_IN = 0.04
NOTE_BOX = {
    "facecolor": PAPER,
    "edgecolor": MUTED,
    "linewidth": 0.4,
    "boxstyle": "round,pad=0.3",
    "alpha": 0.92,
}
_CIRCLE = Path(0.5 + np.divide(Path.unit_regular_polygon(180).vertices, 2))  # cartopy would ignore curves
GAPS_Z, LAND_Z, CELLS_Z, GRATICULE_Z, COAST_Z, DOUBT_Z, NOTE_Z = 1, 2, 3, 4, 5, 6.5, 10


def _sheets(source: Drawable, view: View, pixels: tuple[int, int]) -> list[Sheet]:
    return [GridSheet(source, view, pixels)] if source.kind == "Level 3" else list(swath_sheets(source, view))


def _graticule(axes: Any, view: View) -> None:
    """Left to itself, cartopy gives a view across 180° no other meridian."""
    west, east, south, north = view.bounds
    round_values, disc = MaxNLocator(7, steps=[1, 2, 3, 5, 6, 10]).tick_values, view.outline == "disc"
    axes.gridlines(
        xlocs=np.unique(
            turn_deg(np.array(round_values(view.central_lon + west, view.central_lon + east)), 0)
        ),
        ylocs=round_values(south, north),
        draw_labels=disc or {"bottom": "x", "left": "y"},
        x_inline=False,
        y_inline=disc,
        rotate_labels=False,
        xlabel_style={"size": SMALL_PT, "color": MUTED},
        ylabel_style={"size": SMALL_PT, "color": MUTED},
        color=INK,
        alpha=0.16,
        linewidth=0.4,
        zorder=GRATICULE_Z,
    )


class Chart:
    """`values` holds each source's `coloured_values`. Where passes overlap, the later lies on top.

    `panel_in` is left free to the right of the map.
    """

    def __init__(
        self,
        view: View,
        field: MapField,
        values: dict[Drawable, FloatArray],
        *,
        largest_in: tuple[float, float] = LARGEST_MAP_IN,
        panel_in: float = 0.0,
    ) -> None:
        self.view, self.field, self.values = view, field, values
        self.units_per_inch = max(view.width / largest_in[0], view.height / largest_in[1])
        width, height = view.width / self.units_per_inch, view.height / self.units_per_inch
        heading_in = HEADING_IN + LABELS_ABOVE_IN * (view.outline == "disc" or panel_in > 0)
        self.page = Page(
            max(width + panel_in + 2 * MARGIN_IN, NARROWEST_PAGE_IN),
            heading_in + height + KEYS_IN + CREDIT_IN,
        )
        self.axes = self._base_map((self.page.width_in - panel_in - width) / 2, width, height)
        pixels = math.ceil(width * DPI), math.ceil(height * DPI)
        self.passes = in_passes([sheet for source in values for sheet in _sheets(source, view, pixels)])
        self.sheets = [sheet for sheets in self.passes for sheet in sheets]
        self.keys: list[Artist] = []
        self.seen = np.concatenate([[], *(sheet.seen(values[sheet.source]) for sheet in self.sheets)])
        self.empty = not np.isfinite(self.seen).any()
        self._paint()

    def _base_map(self, left_in: float, width_in: float, height_in: float) -> Axes:
        box = self.page.box(left_in, CREDIT_IN + KEYS_IN, width_in, height_in)
        sea = GREY_SEA if self.field.gaps is PLAIN_GAPS else SEA  # white is then a value
        axes = self.page.figure.add_axes(box, projection=self.view.projection, facecolor=sea)
        axes.set(xlim=self.view.x, ylim=self.view.y)
        if self.view.outline != "globe":
            frame = _CIRCLE if self.view.outline == "disc" else Path.unit_rectangle()
            axes.set_boundary(frame, transform=axes.transAxes)  # type: ignore[attr-defined]
        axes.spines["geo"].set(edgecolor=MUTED, linewidth=0.6, zorder=NOTE_Z)
        draw_land(axes, self.view, land_zorder=LAND_Z, coast_zorder=COAST_Z)
        _graticule(axes, self.view)
        return axes

    def _paint(self) -> None:
        reasons = self.field.gaps
        self.colours, gap_colours = self.field.colours(self.seen), reasons.colours()
        gaps = {
            source: np.where(np.isnan(values), reasons.of(source), np.nan)
            for source, values in self.values.items()
            if source.kind != "Level 3"
        }
        gaps_seen = [np.empty(0)]
        gaps_z = CELLS_Z if self.empty else GAPS_Z  # a pass that is all land must still be seen
        for sheet in self.sheets:
            sheet.paint(self.axes, self.values[sheet.source], self.colours, self.zorder(sheet))
            if sheet.source in gaps:
                sheet.paint(self.axes, gaps[sheet.source], gap_colours, gaps_z)
                gaps_seen.append(sheet.seen(gaps[sheet.source]))
        if self.field.classes:
            self.keys += self.field.classes.keys(self.seen, shares=True)
        self.keys += reasons.keys(np.concatenate(gaps_seen))

    def zorder(self, sheet: Sheet) -> float:
        """Of a sheet's colours. Marks of the same order lie on them, and under later sheets."""
        return CELLS_Z + self.sheets.index(sheet) / len(self.sheets)

    @cached_property
    def coloured(self) -> dict[Drawable, BoolArray]:
        return {source: np.isfinite(values) for source, values in self.values.items()}

    def _pen(self, style: str, spacing_in: float, wanted: Mapping[Drawable, BoolArray]) -> Pen:
        """For vectors at least about so far apart. They grow to fill the room they have, up to a point."""
        picks = pick(self.view, self.passes, wanted, spacing_in * self.units_per_inch)
        room_in = min(lattice.spacing for _, lattice in picks.parts) / self.units_per_inch
        return Pen(self.axes, self.view, picks, min(room_in, LARGEST_VECTOR_IN[style]), self.units_per_inch)

    def draw_vectors(
        self,
        name: FieldName,
        style: Vectors,
        spacing_in: Mapping[str, float],
        wanted: Mapping[Drawable, BoolArray],
    ) -> None:
        """The vectors that go with the field `name`. `spacing_in` is by style, and for "aliases"."""
        if style == "none" or self.empty:
            return
        if name == "aliases":
            self.keys[:0] = self._pen(name, spacing_in[name], wanted).aliases()
        else:
            pen = self._pen(style, spacing_in[style], wanted)
            self.keys[:0] = pen.forecast(style) if name == "difference" else []
            self.keys[:0] = pen.winds(style, light=self.field.dark)

    def mark_doubt(self) -> None:
        """Stipple the cells whose direction is in doubt, since few of them may get a vector."""
        if not any(source.doubtful.any() for source in self.values):
            return
        picks = pick(self.view, self.passes, self.coloured, STIPPLE_IN * self.units_per_inch)
        doubtful = picks.gather(lambda source: source.doubtful)
        if doubtful.any():
            room_in = min(lattice.spacing for _, lattice in picks.parts) / self.units_per_inch
            x, y = self.view.project(*(part[doubtful] for part in picks.position))
            style: dict[str, Any] = {"ls": "", "marker": "o", "mew": 0, "color": DOUBT}
            self.axes.plot(x, y, ms=np.clip(22 * room_in, 1.3, 3.5), zorder=DOUBT_Z, gid="doubtful", **style)
            self.keys.insert(0, Line2D([], [], ms=4, label="doubtful direction, good speed", **style))

    def _colour_bar(self) -> None:
        box = self.page.box((self.page.width_in - BAR_IN[0]) / 2, CREDIT_IN + 0.92, *BAR_IN)
        bar = self.page.figure.colorbar(
            ColorizingArtist(self.colours),
            self.page.figure.add_axes(box),
            orientation="horizontal",
            extend=self.field.extend,
            extendfrac=0.025,
            ticks=self.field.ticks,
            spacing="proportional",
        )
        bar.minorticks_off()
        bar.set_label(self.field.label, fontsize=SMALL_PT + 0.5, color=INK, labelpad=2)
        bar.ax.tick_params(labelsize=SMALL_PT, colors=INK, length=2, width=0.5, pad=2)
        bar.ax.spines["outline"].set(linewidth=0.4, edgecolor=MUTED)

    def _period(self) -> TimeArray:
        """Of the cells in view, or else of all."""
        span = span_in_view(self.sheets)
        return time_span(source.time for source in self.values) if np.isnat(span).any() else span

    def _key_columns(self) -> int:
        """One row if it fits the page."""
        letters = [len(str(key.get_label())) + KEY_LETTERS for key in self.keys]
        room = int(self.page.width_in * LETTERS_PER_INCH)
        return len(letters) if sum(letters) <= room else room // max(letters)

    def finish(self, title: str) -> Figure:
        in_view = {sheet.source for sheet in self.sheets if sheet.seen(sheet.source.lat).size}
        sources = [source for source in self.values if source in in_view] or list(self.values)
        if self.empty:
            land = [sheet.seen(over_land(sheet.source)) for sheet in self.sheets]
            all_land = any(part.size for part in land) and all(part.all() for part in land)
            note = "Every cell in this view is over land" if all_land else "No values in this view"
            style: dict[str, Any] = {"size": TEXT_PT, "color": INK, "zorder": NOTE_Z, "bbox": NOTE_BOX}
            self.axes.text(0.5, 0.04, note, transform=self.axes.transAxes, ha="center", **style)
        if self.field.classes:
            self.page.legend(self.keys, CREDIT_IN + 1.05, LEGEND_COLUMNS)
        else:
            self._colour_bar()
            self.page.legend(self.keys, CREDIT_IN + 0.5, self._key_columns())
        subtitle = [captions.instruments_text(sources), captions.when_text(sources, self._period())]
        credit = captions.credit_text(sources, "Coasts: Natural Earth")
        self.page.caption(title, captions.SEPARATOR.join(subtitle), credit)
        return self.page.figure
