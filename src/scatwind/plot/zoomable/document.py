"""From Datasets to the page's text."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import xarray as xr

from scatwind.conventions.flags import MEANINGS
from scatwind.conventions.nautical import KNOTS_PER_M_S
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.errors import InputError, UsageError
from scatwind.plot import captions, page
from scatwind.plot.choices import FieldName, Region, Units, ViewName
from scatwind.plot.classes import GAPS
from scatwind.plot.fields import catalogue, chosen_field, read_field
from scatwind.plot.passes import time_span
from scatwind.plot.sources import each_source
from scatwind.plot.vectors import ALIAS, FORECAST
from scatwind.plot.views import View, chosen_view, framing_view
from scatwind.plot.zoomable.canvas import bokeh_plot, bokeh_script, require_bokeh
from scatwind.plot.zoomable.cells import SCALES
from scatwind.plot.zoomable.coasts import packed_coasts
from scatwind.plot.zoomable.layers import COLUMNS, USUAL, class_keys, layers
from scatwind.plot.zoomable.passes import Piece, gaps_seen, packed_passes, pieces_of

#: In the order in which they need each other.
SCRIPTS = ("unpack", "projections", "raster", "strokes", "base", "words", "card", "controls", "map")
FRAMING_STRIDE, OUTLINE_POINTS = 7, 15
COLOURS = {
    **{name.lower(): getattr(page, name) for name in ("INK", "SEA", "LAND", "DOUBT", "REJECTED")},
    "forecast": FORECAST,
    "alias": ALIAS,
}


def _framing(pieces: list[Piece]) -> View:
    lat, lon = (
        np.concatenate([[], *(SCALES[name].values(piece.codes[name][::FRAMING_STRIDE]) for piece in pieces)])
        for name in ("lat", "lon")
    )
    return framing_view(lat, lon)


def _start(view: View) -> dict[str, Any]:
    """The page's projection, and points that its first view must hold."""
    lat, east = view.raster(OUTLINE_POINTS, OUTLINE_POINTS, to_edges=True)
    if view.outline == "globe":
        lat, east = np.array([-70.0, 75.0]), np.array([-179.9, 179.9])
    elif view.outline == "disc":  # the corners are off the map, and the middle row and column reach its edge
        lat, east = (
            np.append(part[OUTLINE_POINTS // 2], part[:, OUTLINE_POINTS // 2]) for part in (lat, east)
        )
    known = np.isfinite(lat + east)
    return {
        "projection": "world" if view.cylindrical else "north" if lat.mean() > 0 else "south",
        "centre": view.central_lon,
        "lat": lat[known].round(3).tolist(),
        "lon": (view.central_lon + east[known]).round(3).tolist(),
    }


def _page(title: str, subtitle: str, credit: str, content: dict[str, Any]) -> str:
    folder = files(__package__) / "page"
    texts = {each.name: each.read_text(encoding="utf-8") for each in folder.iterdir()}
    templates = jinja2.Environment(autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"allow_nan": False}  # and unsorted, as Bokeh needs
    return templates.from_string(texts["page.html"]).render(
        title=page.one_line(title, page.MOST_LETTERS),
        subtitle=page.one_line(subtitle, page.MOST_LETTERS),
        credit=page.one_line(credit, page.MOST_LETTERS),
        style=texts["page.css"],
        bokeh=bokeh_script(),
        content=content,
        script="\n".join(texts[f"{name}.js"] for name in SCRIPTS),
    )


def html_map(
    data: xr.Dataset | Iterable[xr.Dataset],
    *,
    field: FieldName = "speed",
    view: ViewName = "auto",
    region: Region | None = None,
    units: Units = "knots",
    limits: tuple[float, float] | None = None,
    title: str | None = None,
) -> str:
    """Make a map to pan and zoom, as one web page that needs no network.

    It needs the extra "html". The options set how the page opens; its reader can change them.

    Parameters
    ----------
    data
        Level 2 of any maker, or Level 3, of any satellites. An iterator is read one Dataset at a time.
    field
        What colours the cells, as in `plot_map`. Speed, confidence, error, rain and flags are offered too.
    view, region
        The first view, as in `plot_map`. The page holds every cell, whatever the view.
    units
        Of speeds: "knots" or "m/s". Barbs always count knots.
    limits
        The ends of the field's colour scale, in `units`.
    title
        In place of the usual heading.

    Returns
    -------
    str
        The page. Save it as UTF-8.

    Examples
    --------
    >>> page = scatwind.plot.html_map(scatwind.open_level2("l2", time="2017-02-20"))
    >>> Path("winds.html").write_text(page, encoding="utf-8")
    """
    frame, shown = chosen_view(view, region), chosen_field(field, units=units, limits=limits)
    if field == "sigma0":
        raise UsageError("a zoomable map shows winds; draw σ0 as PNG, PDF or SVG")
    require_bokeh()
    usual = {name: catalogue()[name] for name in USUAL}
    fields: dict[str, Any] = {k: v for k, v in (usual | {field: shown}).items() if k not in COLUMNS}
    pieces, sources, spans = list[Piece](), [], []
    for source in each_source(data):
        if source.kind == "swath":
            raise InputError(f"{source.name}: a zoomable map shows winds; `scatwind retrieve` gives them")
        read_field(shown, source)
        pieces += pieces_of(source, fields)
        spans.append(time_span([source.time]))
        sources.append(source.described())
    passes = packed_passes(pieces, fields)
    columns = {COLUMNS.get(field, field), *(name for each in passes for name in each["columns"])}
    content = {
        "plot": bokeh_plot(),
        "passes": passes,
        "coasts": packed_coasts(),
        "layers": layers(field, shown, units, columns),
        "gaps": class_keys(GAPS),
        "gapsSeen": gaps_seen(pieces),
        "flags": [[int(bit), meaning.replace("_", " ")] for bit, meaning in MEANINGS.items()],
        "colours": COLOURS,
        "knots": KNOTS_PER_M_S,
        "earthKm": EARTH_RADIUS_KM,
        "start": _start(frame or _framing(pieces)) | {"layer": field, "units": units},
    }
    subtitle = [captions.instruments_text(sources), captions.when_text(sources, time_span(spans))]
    credit = captions.credit_text(sources, "Coasts: Natural Earth", "Drawn with Bokeh")
    return _page(title or "Wind at 10 m", captions.SEPARATOR.join(subtitle), credit, content)
