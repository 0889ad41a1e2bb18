"""A map of any swath, Level 2 or Level 3 Dataset."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from scatwind.conventions.arrays import FloatArray
from scatwind.plot.chart import Chart
from scatwind.plot.choices import Beam, FieldName, Region, Units, Vectors, ViewName, require_choice
from scatwind.plot.fields import chosen_field, coloured_values, usual_field
from scatwind.plot.sources import Drawable, as_sources
from scatwind.plot.views import View, chosen_view, framing_view

#: Inches between vectors. On the globe they are closer, since a swath is only a few millimetres wide.
SPACING_IN = {"arrows": 0.16, "barbs": 0.24, "aliases": 0.28}
GLOBE_SPACING = 0.72
WITH_VECTORS: tuple[FieldName, ...] = ("speed", "confidence", "stress", "difference", "aliases")
FRAMING_POINTS = 20_000


def _framing(values: dict[Drawable, FloatArray]) -> View:
    """The view of the cells that have a colour, or of all cells if none has."""
    placed = {source: np.isfinite(source.lat + source.lon) for source in values}
    coloured = {source: placed[source] & np.isfinite(values[source]) for source in values}
    wanted = coloured if any(mask.any() for mask in coloured.values()) else placed
    lat, lon = [], []
    for source, mask in wanted.items():
        at = np.flatnonzero(mask)
        index = np.unravel_index(at[:: at.size // FRAMING_POINTS + 1], mask.shape)
        lat.append(source.lat[index])
        lon.append(source.lon[index])
    return framing_view(np.concatenate(lat), np.concatenate(lon))


def plot_map(
    data: xr.Dataset | Iterable[xr.Dataset],
    *,
    field: FieldName | None = None,
    view: ViewName = "auto",
    region: Region | None = None,
    vectors: Vectors | None = None,
    units: Units = "m/s",
    limits: tuple[float, float] | None = None,
    beam: Beam = "mid",
    title: str | None = None,
) -> Figure:
    """Draw one Dataset, or several on one map with the later passes on top.

    Parameters
    ----------
    data
        Swaths, Level 2 or Level 3. Open another agency's Level 2 with `open_level2`, and select the days
        that you want from `open_level3`.
    field
        What colours the cells: "speed", "confidence", "error", "u-error", "v-error", "flags", "rain", "ice",
        "sigma0", "curl", "divergence", "stress", "stress-curl", "difference", "speed-difference" or
        "aliases". By default "speed"; "sigma0" for a swath, and "aliases" for the result of `invert`.
        A rejected wind gets no colour or vector, and a doubtful direction is marked in pink.
    view
        "auto" frames the data. "global" is centred on 0° and "pacific" on 180°. "north" and "south" are
        the caps poleward of 50°.
    region
        West, east, south and north in degrees, in place of `view`. (170, -170, ...) crosses the date line.
    vectors
        "arrows", "barbs" or "none". By default arrows go with speed, confidence, stress and difference.
    units
        Of speeds on the colour scale: "m/s" or "knots". Barbs always count knots.
    limits
        The ends of the colour scale, in the unit shown.
    beam
        Whose σ0 is shown.
    title
        In place of the field's name.

    Returns
    -------
    matplotlib.figure.Figure
        Its first axes is a cartopy `GeoAxes`, on which you can draw more.

    Examples
    --------
    >>> l2 = scatwind.open_level2("l2", time="2017-02-20")
    >>> plot_map(l2, region=(115, 140, 10, 30), vectors="barbs", units="knots").savefig("winds.png")
    >>> plot_map(scatwind.open_level3("l3", mean="monthly").isel(time=-1), field="stress")
    """
    require_choice("kind of vector", vectors or "none", Vectors)
    frame = chosen_view(view, region)
    sources = as_sources(data)
    name = field or usual_field(sources)
    shown = chosen_field(name, units=units, beam=beam, limits=limits)
    values = {source: coloured_values(shown, source) for source in sources}
    chart = Chart(frame or _framing(values), shown, values)

    style = vectors or ("arrows" if name in WITH_VECTORS else "none")
    if style != "none" or shown.hides == "rejected":
        chart.mark_doubt()
    closer = GLOBE_SPACING if chart.view.outline == "globe" else 1
    wanted = {source: coloured & ~source.rejected for source, coloured in chart.coloured.items()}
    chart.draw_vectors(name, style, {key: closer * inches for key, inches in SPACING_IN.items()}, wanted)
    return chart.finish(title or shown.title)
