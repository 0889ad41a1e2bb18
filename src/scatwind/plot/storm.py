"""The view of a storm that a forecaster wants: knots, warning thresholds, pass times, and nothing hidden."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.nautical import KM_PER_NAUTICAL_MILE
from scatwind.plot import captions
from scatwind.plot.chart import NOTE_BOX, Chart
from scatwind.plot.choices import STORM_RADIUS_KM, Vectors, require_choice
from scatwind.plot.fields import STORM_SPEED, coloured_values
from scatwind.plot.page import INK, PAPER, POINTS_PER_INCH, REJECTED, SMALL_PT, one_line
from scatwind.plot.sources import as_sources
from scatwind.plot.thinning import Picks, pick
from scatwind.plot.views import stereographic_m, view_around

SPACING_IN = 0.2
BETWEEN_PASSES = np.timedelta64(10, "m")
LABEL_LETTERS = 30
NOTE_IN = (2.2, 0.38)  # the room that a pass's label takes


def _range_rings(chart: Chart, radius_km: float) -> None:
    miles = radius_km / KM_PER_NAUTICAL_MILE
    for ring in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, miles):
        if 0 < ring <= miles:
            reach = stereographic_m(ring * KM_PER_NAUTICAL_MILE)
            chart.axes.add_artist(Circle((0, 0), reach, fill=False, ec=INK, lw=0.5, ls=(0, (5, 4)), zorder=7))
            at = reach * np.sqrt(0.5)
            box = NOTE_BOX | {"linewidth": 0, "boxstyle": "round,pad=0.15"}
            chart.write(at, -at, f"{ring:g} nmi", size=SMALL_PT - 1.5, ha="center", va="center", bbox=box)
    for colour, width in ((PAPER, 3.0), (INK, 1.2)):
        chart.axes.plot(0, 0, "+", ms=9 + width, mew=width, color=colour, zorder=8)


def _strongest_text(knots: FloatArray, rejected: BoolArray) -> str:
    accepted, doubted = (knots[which].max(initial=-1) for which in (~rejected, rejected))
    # Rounded down, so that the number never crosses a threshold that the colour has not.
    parts = [f"{int(accepted)} knots"] * bool(accepted >= 0)
    parts += [f"{int(doubted)} rejected"] * bool(doubted > accepted)
    return f"strongest {'; '.join(parts)}"


def _pass_notes(chart: Chart, cells: Picks) -> Iterator[tuple[str, FloatArray, FloatArray]]:
    """When a pass came nearest the centre and its strongest wind in view, with its cells' places."""
    source = cells.parts[0][0]
    x, y = chart.view.project(*cells.position)
    time, knots = cells.gather(lambda each: each.time), cells.gather(chart.values.__getitem__)
    rejected, order = cells.gather(lambda each: each.rejected), np.argsort(time)
    for one in np.split(
        order, np.flatnonzero(np.diff(time[order]) > BETWEEN_PASSES) + 1
    ):  # a grid has several
        if one.size:
            nearest = time[one[np.hypot(x[one], y[one]).argmin()]].astype("datetime64[m]").item()
            when = f"  {nearest:%d %b %H:%M} UTC" if nearest and not source.is_mean else ""
            strongest = _strongest_text(knots[one], rejected[one])
            yield f"{one_line(source.label, LABEL_LETTERS)}{when}\n{strongest}", x[one], y[one]


def _label_passes(chart: Chart, notes: Iterable[tuple[str, FloatArray, FloatArray]]) -> None:
    """Put each note at the end of its pass that is clearer of the passes before it in `notes`."""
    placed: list[FloatArray] = []
    others = np.empty((0, 2))
    size = np.array(NOTE_IN) * chart.units_per_inch
    furthest = chart.view.x[1] - 0.6 * size
    for text, xs, ys in notes:
        ends = []
        for up in (1, -1):
            end = (up * ys).max()
            spot = np.clip(
                [np.median(xs[up * ys >= end - size[1]]), up * (end + size[1] / 2)], -furthest, furthest
            )
            while any((abs(spot - other) < size).all() for other in placed):
                spot[1] -= up * size[1] / 4
            ends.append(spot)
        spot = max(ends, key=lambda at: np.hypot(*(others - at).T).min(initial=size[0]))
        if abs(spot[1]) <= furthest[1]:
            chart.write(spot[0], spot[1], text, ha="center", va="center", linespacing=1.3, gid="pass")
            placed.append(spot)
        others = np.concatenate([others, np.column_stack([xs, ys])])


def _outline_later_passes(chart: Chart) -> None:
    """So that the step from one time to another is not taken for weather."""
    for sheet in chart.sheets[len(chart.passes[0]) :]:
        lines = LineCollection(sheet.edges(), colors=PAPER, linewidths=1.4, zorder=chart.zorder(sheet))
        chart.axes.add_collection(lines, autolim=False)


def _mark_rejected(chart: Chart) -> list[Artist]:
    cell_in = min(sheet.cell_size for sheet in chart.sheets) / chart.units_per_inch
    size_pt = np.clip(0.5 * POINTS_PER_INCH * cell_in, 1.5, 6)
    style = {
        "ms": size_pt,
        "mew": 1.0,
        "color": REJECTED,
        "label": "rejected by quality control",
        "gid": "rejected",
    }
    marks: list[Artist] = []
    for sheet in chart.sheets:
        x, y = sheet.points(chart.coloured[sheet.source] & sheet.source.rejected)
        if x.size:
            marks += chart.axes.plot(x, y, "x", zorder=chart.zorder(sheet), **style)
    return marks[:1]


def plot_storm(
    data: xr.Dataset | Iterable[xr.Dataset],
    lat: float,
    lon: float,
    *,
    radius_km: float = STORM_RADIUS_KM,
    vectors: Vectors = "barbs",
    title: str | None = None,
) -> Figure:
    """Draw the winds around a point, in knots, with colour breaks at 34, 50 and 64.

    Quality control often rejects a storm's core, so rejected winds are drawn too, each with a cross.

    Parameters
    ----------
    data
        Level 2 or Level 3. Where passes overlap, the later one is on top.
    lat, lon
        The centre, in degrees north and east.
    radius_km
        From the centre to the edge of the map.
    """
    require_choice("kind of vector", vectors, Vectors)
    view = view_around(lat, lon, radius_km)
    values = {source: coloured_values(STORM_SPEED, source) for source in as_sources(data)}
    chart = Chart(view, STORM_SPEED, values)
    _range_rings(chart, radius_km)
    if not chart.empty:
        _outline_later_passes(chart)
        chart.keys[:0] = _mark_rejected(chart)
        chart.mark_doubt()
        if vectors != "none":
            chart.keys[:0] = chart.pen(SPACING_IN, chart.coloured).winds(vectors)
        latest_first = [pick(view, [sheets], chart.coloured, 0) for sheets in reversed(chart.passes)]
        _label_passes(chart, (note for cells in latest_first for note in _pass_notes(chart, cells)))
    return chart.finish(title or f"Wind at 10 m around {captions.position_text(lat, lon)}")
