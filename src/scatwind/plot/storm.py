"""The view of a storm that a forecaster wants: knots, warning thresholds, pass times, and nothing hidden."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.nautical import KM_PER_NAUTICAL_MILE, KNOTS_PER_M_S
from scatwind.plot import captions
from scatwind.plot.chart import Chart
from scatwind.plot.choices import STORM_RADIUS_KM, Beam, FieldName, Vectors, require_choice
from scatwind.plot.fields import STORM_SPEED, MapField, chosen_field, coloured_values, usual_field
from scatwind.plot.fix import Fix
from scatwind.plot.page import INK, LITERAL, MUTED, PAPER, POINTS_PER_INCH, REJECTED, SMALL_PT, one_line
from scatwind.plot.sources import as_sources
from scatwind.plot.thinning import Picks, pick
from scatwind.plot.views import stereographic_m, view_around

MAP_IN, PANEL_IN, PANEL_GAP_IN, LINE_IN = 7.6, 2.5, 0.2, 0.17
#: The least inches between vectors at which they can still be read.
SPACING_IN = {"arrows": 0.12, "barbs": 0.14, "aliases": 0.15}
BETWEEN_PASSES = np.timedelta64(10, "m")
LABEL_LETTERS = 22
MOST_PASSES = 10


@dataclass
class _Panel:
    """The column of text beside the map, written from the top down."""

    chart: Chart
    used_in: float = 0.0

    def write(self, text: str, across_in: float = 0.0, **style: Any) -> None:
        offset = POINTS_PER_INCH * (PANEL_GAP_IN + across_in), -POINTS_PER_INCH * self.used_in
        usual: dict[str, Any] = {"size": SMALL_PT, "color": INK, "va": "top", "linespacing": 1.45}
        self.chart.axes.annotate(
            text, (1, 1), offset, "axes fraction", "offset points", **usual | LITERAL | style
        )

    def paragraph(self, text: str, after_in: float = 0.1, **style: Any) -> None:
        self.write(text, **style)
        self.used_in += LINE_IN * len(text.splitlines()) + after_in

    def table(self, rows: list[list[str]]) -> None:
        for row in rows:
            for column, text in enumerate(row):
                heading = not column or row is rows[0]
                self.write(
                    text, 0.33 + 0.51 * column, ha="right", color=MUTED if heading else INK, gid="radii"
                )
            self.used_in += LINE_IN
        self.used_in += LINE_IN


def _range_rings(chart: Chart, radius_km: float) -> None:
    """Their numbers stand above the map, where they cover no wind."""
    miles = radius_km / KM_PER_NAUTICAL_MILE
    rings = [ring for ring in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, miles) if 0 < ring <= miles]
    reaches = [stereographic_m(ring * KM_PER_NAUTICAL_MILE) for ring in rings]
    for reach in reaches:
        chart.axes.add_artist(Circle((0, 0), reach, fill=False, ec=INK, lw=0.5, ls=":", alpha=0.6, zorder=7))
    ruler = chart.axes.secondary_xaxis("top")
    ruler.set_xticks([0, *reaches], ["0", *(f"{ring:g} nmi" for ring in rings)])
    ruler.tick_params(labelsize=SMALL_PT - 1, colors=MUTED, length=3, width=0.6, pad=1)
    ruler.spines[:].set_visible(False)


def _strongest_text(knots: FloatArray, doubtful: BoolArray, rejected: BoolArray) -> str:
    parts, strongest = [], -1
    for which, word in ((~doubtful & ~rejected, "knots"), (doubtful, "doubtful"), (rejected, "rejected")):
        # Rounded down, so that the number never crosses a threshold that the colour has not.
        if (whole := int(np.nanmax(knots[which], initial=-1))) > strongest:
            parts.append(f"{whole} {word}")
            strongest = whole
    return f"\nstrongest {'; '.join(parts)}" if parts else ""


def _pass_notes(chart: Chart, cells: Picks) -> Iterator[str]:
    """When a pass came nearest the centre, and its strongest wind in view."""
    source = cells.parts[0][0]
    distance = np.hypot(*chart.view.project(*cells.position))
    time, knots = (
        cells.gather(lambda each: each.time),
        KNOTS_PER_M_S * cells.gather(lambda each: each.wind[0]),
    )
    doubtful, rejected = cells.gather(lambda each: each.doubtful), cells.gather(lambda each: each.rejected)
    order = np.argsort(time)
    passes = np.split(order, np.flatnonzero(np.diff(time[order]) > BETWEEN_PASSES) + 1)  # a grid has several
    for one in reversed(passes) if order.size else ():
        nearest = time[one[distance[one].argmin()]].astype("datetime64[m]").item()
        when = f"  {nearest:%d %b %H:%M} UTC" if nearest and not source.is_mean else ""
        yield (
            one_line(source.label, LABEL_LETTERS)
            + when
            + _strongest_text(knots[one], doubtful[one], rejected[one])
        )


def _list_passes(chart: Chart, panel: _Panel) -> None:
    latest_first = (pick(chart.view, [sheets], chart.coloured, 0) for sheets in reversed(chart.passes))
    notes = [note for cells in latest_first for note in _pass_notes(chart, cells)]
    panel.paragraph("Passes, from the top down" if len(notes) > 1 else "Pass", 0.03, weight="bold")
    for note in notes[:MOST_PASSES]:
        panel.paragraph(note, gid="pass")
    if len(notes) > MOST_PASSES:
        panel.paragraph(f"and {len(notes) - MOST_PASSES} earlier")


def _outline_later_passes(chart: Chart) -> None:
    """So that the step from one time to another is not taken for weather."""
    for sheet in chart.sheets[len(chart.passes[0]) :]:
        lines = LineCollection(sheet.edges(), colors=PAPER, linewidths=1.4, zorder=chart.zorder(sheet))
        chart.axes.add_collection(lines, autolim=False)


def _mark_rejected(chart: Chart) -> None:
    cell_in = min(sheet.cell_size for sheet in chart.sheets) / chart.units_per_inch
    size_pt = np.clip(0.5 * POINTS_PER_INCH * cell_in, 1.5, 6)
    style = {"ms": size_pt, "mew": 1.0, "color": REJECTED, "label": "rejected wind", "gid": "rejected"}
    marks = []
    for sheet in chart.sheets:
        source = sheet.source
        x, y = sheet.points(chart.coloured[source] & source.rejected & np.isfinite(source.wind[0]))
        if x.size:
            marks += chart.axes.plot(x, y, "x", zorder=chart.zorder(sheet), **style)
    chart.keys[:0] = marks[:1]


def _storm_field(name: FieldName, beam: Beam, limits: tuple[float, float] | None) -> MapField:
    field = chosen_field(name, units="knots", beam=beam, limits=limits)
    if name == "speed" and limits is None:
        return STORM_SPEED
    return replace(field, hides="nothing") if name in ("speed", "aliases") else field


def plot_storm(
    data: xr.Dataset | Iterable[xr.Dataset],
    lat: float,
    lon: float,
    *,
    fix: Any = None,
    field: FieldName | None = None,
    radius_km: float | None = None,
    vectors: Vectors = "barbs",
    limits: tuple[float, float] | None = None,
    beam: Beam = "mid",
    title: str | None = None,
) -> Figure:
    """Draw the winds around a point, in knots, with colour breaks at 34, 50 and 64.

    Quality control often rejects a storm's core, so rejected winds are drawn too, each with a cross.
    A doubtful direction is drawn in pink.

    Parameters
    ----------
    data
        Level 2 or Level 3. Where passes overlap, the later one is on top.
    lat, lon
        The middle of the map, in degrees north and east.
    fix
        A row of the table from `find_storms`. Its centre, the centre's error, its strongest wind and its
        radii are drawn and listed. A radius that is a lower bound is dashed.
    field
        What colours the cells, as in `plot_map`. "aliases" draws a stick for each alias, in place of barbs.
    radius_km
        From the middle to the edge of the map. By default enough for the fix's gale radii, or else 600.
    vectors
        "barbs", "arrows" or "none". Every cell has one if they fit.
    limits
        The ends of the colour scale, with speeds in knots.
    beam
        Whose σ0 is shown, if `data` is a swath.
    title
        In place of the usual heading.

    Returns
    -------
    matplotlib.figure.Figure
        Its first axes is a cartopy `GeoAxes`, on which you can draw more.

    Examples
    --------
    >>> l2 = scatwind.retrieve(scatwind.simulate())
    >>> fix = scatwind.storms.find_storms(l2).iloc[0]
    >>> plot_storm(l2, fix.lat, fix.lon, fix=fix).savefig("storm.png")
    >>> plot_storm(l2, fix.lat, fix.lon, field="aliases", radius_km=250).savefig("centre.png")
    """
    require_choice("kind of vector", vectors, Vectors)
    storm = None if fix is None else Fix(fix)
    if radius_km is None:
        radius_km = storm.frame_km(lat, lon) if storm else STORM_RADIUS_KM
    view, sources = view_around(lat, lon, radius_km), as_sources(data)
    name = field or usual_field(sources)
    shown = _storm_field(name, beam, limits)
    values = {source: coloured_values(shown, source) for source in sources}
    chart = Chart(view, shown, values, largest_in=(MAP_IN, MAP_IN), panel_in=PANEL_IN)
    panel = _Panel(chart)
    _range_rings(chart, radius_km)
    if storm:
        chart.keys += storm.draw(chart)
        panel.paragraph("Fix", 0.03, weight="bold")
        panel.paragraph("\n".join(one_line(line, 2 * LABEL_LETTERS) for line in storm.lines()), gid="fix")
        panel.table(storm.table())
    else:
        for colour, width in ((PAPER, 3.0), (INK, 1.2)):
            chart.axes.plot(0, 0, "+", ms=9 + width, mew=width, color=colour, zorder=8)
    if not chart.empty:
        _outline_later_passes(chart)
        _mark_rejected(chart)
        chart.mark_doubt()
        chart.draw_vectors(name, vectors, SPACING_IN, chart.coloured)
        _list_passes(chart, panel)
    around = f"{shown.title} around {captions.position_text(lat, lon)}"
    return chart.finish(title or (f"{storm.name}: {around}" if storm and storm.name else around))
