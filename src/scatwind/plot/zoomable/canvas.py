"""The Bokeh plot, with an empty source for each thing that `page/map.js` draws."""

from functools import cache
from typing import Any

from scatwind.errors import required
from scatwind.plot.page import COAST, INK, LAND, MUTED, SEA


def require_bokeh() -> None:
    required("bokeh", extra="html")


@cache
def bokeh_script() -> str:
    from bokeh.resources import Resources

    return "\n".join(Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw)


@cache
def bokeh_plot() -> Any:
    """As `Bokeh.embed.embed_item` takes it. It is the same on every page, and holds no user's text."""
    from bokeh.embed import json_item

    models = required("bokeh.models", extra="html")
    pan, zoom = models.PanTool(), models.WheelZoomTool(zoom_on_axis=False, speed=1 / 400)
    plot = models.Plot(
        name="plot",
        x_range=models.Range1d(),
        y_range=models.Range1d(),
        toolbar=models.Toolbar(tools=[pan, zoom], active_drag=pan, active_scroll=zoom),
        toolbar_location=None,
        sizing_mode="stretch_both",
        min_border=0,
        outline_line_color=None,
        background_fill_color=SEA,
        lod_threshold=None,
        context_menu=None,
    )
    lines = {"xs": "xs", "ys": "ys"}
    glyphs = {
        "land": models.Patches(**lines, fill_color="colour", line_color=None),
        "cells": models.ImageRGBA(image="image", x="x", y="y", dw="dw", dh="dh"),
        "graticule": models.MultiLine(**lines, line_color=INK, line_alpha=0.16),
        "shore": models.MultiLine(**lines, line_color=LAND, line_width=2, line_join="round"),
        "coast": models.MultiLine(**lines, line_color=COAST, line_width=0.8, line_join="round"),
        "strokes": models.MultiLine(
            **lines, line_color="colour", line_width="width", line_cap="round", line_join="round"
        ),
        "labels": models.Text(
            x="x",
            y="y",
            text="text",
            text_color=MUTED,
            text_font_size="11px",
            x_offset=3,
            y_offset=-2,
            background_fill_color=SEA,
            background_fill_alpha=0.8,
            padding=1,
        ),
        "chosen": models.Scatter(x="x", y="y", size=16, fill_color=None, line_color="red", line_width=2),
    }
    for name, glyph in glyphs.items():
        specs = (getattr(glyph, each) for each in glyph.dataspecs())
        columns: dict[str, Any] = {spec: [] for spec in specs if isinstance(spec, str)}
        plot.add_glyph(models.ColumnDataSource(columns, name=name), glyph)
    return json_item(plot)
