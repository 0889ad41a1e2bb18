"""One cell's density over wind direction, on a compass, with its aliases and the wind that was chosen."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.projections.polar import PolarAxes

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.flags import Flag
from scatwind.conventions.sphere import distance_km
from scatwind.errors import InputError
from scatwind.plot import captions
from scatwind.plot.page import (
    CREDIT_IN,
    HEADING_IN,
    INK,
    LEGEND_ROW_IN,
    MUTED,
    PAPER,
    SMALL_PT,
    TEXT_PT,
    Page,
)
from scatwind.plot.sources import Drawable, as_sources

DENSITY, CHOSEN, FORECAST = "#2a788e", "#d81b3c", "#5d6875"
WIDTH_IN, COMPASS_IN, POINTS_IN = 6.6, 4.4, 0.35
HEADROOM = 1.25
RINGS = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
STEPS = 1440
COMPASS_POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
NEAREST_CELL_KM = 100.0


def _with_densities(l2: xr.Dataset) -> Drawable:
    [source, *others] = as_sources(l2)
    if others and source.kind == "Level 2":
        raise InputError("these are several passes, and a density is of one; give `open_level2` one file")
    if source.kind != "Level 2" or not source.has("alias_dir", "kernel_weight"):
        raise InputError(f"{source.name}: holds no densities; give what `retrieve` or `invert` made")
    return source


def nearest_cell(l2: xr.Dataset, lat: float, lon: float) -> tuple[int, int]:
    """Find the cell with a density that is nearest a point, within 100 km.

    Parameters
    ----------
    l2
        From `invert` or `retrieve`, or a file of theirs.
    lat, lon
        In degrees north and east.

    Returns
    -------
    tuple of int
        The row and the cell, from 0.

    Examples
    --------
    >>> row, cell = nearest_cell(l2, 21, 128)
    >>> l2.wind_speed[row, cell].item()
    """
    source = _with_densities(l2)
    distance = distance_km(source.lat, source.lon, np.array(lat), np.array(lon))
    distance[np.isnan(distance + source.values("alias_dir")[..., 0])] = np.inf
    row, cell = np.unravel_index(distance.argmin(), distance.shape)
    if distance[row, cell] > NEAREST_CELL_KM:
        where = captions.position_text(lat, lon)
        raise InputError(f"{source.name}: has no wind within {NEAREST_CELL_KM:g} km of {where}")
    return int(row), int(cell)


def _compass(page: Page, peak: float, bottom_in: float) -> PolarAxes:
    """The radius grows as the root of the density, so that the area of a lobe is its probability."""
    box = page.box((WIDTH_IN - COMPASS_IN) / 2, bottom_in, COMPASS_IN, COMPASS_IN)
    axes = PolarAxes(page.figure, box, theta_offset=np.pi / 2, theta_direction=-1, facecolor=PAPER)
    page.figure.add_axes(axes)
    axes.set_xticks(np.radians(np.arange(0, 360, 45)), COMPASS_POINTS, fontsize=TEXT_PT, color=INK)
    top = HEADROOM * np.sqrt(peak)
    rings = [ring for ring in RINGS if 0.2 < np.sqrt(ring) / top < 0.92]
    axes.set_yticks(np.sqrt(rings), [f"{ring:g}" for ring in rings], fontsize=SMALL_PT - 1, color=MUTED)
    axes.set_ylim(0, top)
    axes.grid(color=INK, alpha=0.14, linewidth=0.5)
    axes.spines["polar"].set(edgecolor=MUTED, linewidth=0.6)
    return axes


def _emptiest_deg(marks_deg: FloatArray) -> float:
    """The direction furthest from every mark, where the rings' labels are in nobody's way."""
    marks_deg = np.sort(marks_deg[np.isfinite(marks_deg)] % 360)
    gaps = np.diff(marks_deg, append=marks_deg[0] + 360)
    return float(marks_deg[gaps.argmax()] + gaps.max() / 2)


def _wind_text(speed: float, to_deg: float) -> str:
    return f"{speed:.1f} m/s towards {to_deg % 360:.0f}°"


def _mark_aliases(axes: PolarAxes, one: xr.Dataset, heights: FloatArray) -> Iterator[Artist]:
    columns = (one[name].values for name in ("alias_speed", "alias_dir", "alias_probability"))
    for rank, (speed, to_deg, probability, height) in enumerate(zip(*columns, heights, strict=True), 1):
        if np.isfinite(to_deg):
            # An alias of little mass would be lost in the centre, so its number stands further out.
            angle, out = np.radians(to_deg), max(height + 0.09 * axes.get_rmax(), 0.3 * axes.get_rmax())
            axes.plot([angle, angle], [height, out], color=DENSITY, linewidth=0.6, linestyle=":")
            [dot] = axes.plot(
                angle, height, "o", ms=4.5, color=DENSITY, mec=PAPER, mew=0.7, zorder=4, gid="alias"
            )
            ring = {"boxstyle": "circle,pad=0.25", "facecolor": PAPER, "edgecolor": DENSITY, "linewidth": 0.8}
            axes.text(
                angle, out, str(rank), ha="center", va="center_baseline", size=SMALL_PT, bbox=ring, zorder=6
            )
            dot.set_label(f"alias {rank}: {_wind_text(speed, to_deg)}, probability {probability:.2f}")
            yield dot


def _mark_winds(axes: PolarAxes, one: xr.Dataset) -> Iterator[Artist]:
    confidence = float(one.get("wind_dir_confidence", np.nan))
    sure = f", confidence {confidence:.2f}" if np.isfinite(confidence) else ""
    for name, prefix, colour, dashes, more in (
        ("chosen", "wind", CHOSEN, "-", sure),
        ("forecast", "model", FORECAST, "--", ""),
    ):
        speed, to_deg = (float(one.get(f"{prefix}_{part}", np.nan)) for part in ("speed", "dir"))
        if np.isfinite(speed + to_deg):
            angle, top = np.radians(to_deg), axes.get_rmax()
            line = Line2D(
                [angle, angle], [0, 0.97 * top], color=colour, ls=dashes, lw=1.3, zorder=3, gid=name
            )
            axes.add_line(line).set_label(f"{name}: {_wind_text(speed, to_deg)}{more}")
            axes.plot(angle, 0.965 * top, marker=(3, 0, -to_deg), ms=9, mew=0, color=colour)
            yield line


def plot_density(l2: xr.Dataset, row: int, cell: int, *, title: str | None = None) -> Figure:
    """Draw the density, per radian, of the direction that one cell's wind blows towards.

    Parameters
    ----------
    l2
        From `invert` or `retrieve`, or a file of theirs.
    row, cell
        Indices from 0. `nearest_cell` finds them for a position.
    title
        In place of the usual heading.

    Returns
    -------
    matplotlib.figure.Figure
        A compass, with the aliases, the chosen wind and the forecast.

    Examples
    --------
    >>> l2 = scatwind.retrieve(scatwind.simulate())
    >>> plot_density(l2, *nearest_cell(l2, 21, 136)).savefig("density.png")
    """
    from scatwind.retrieval.cell_densities import direction_log_density  # brings in torch

    source = _with_densities(l2)
    rows, cells = source.shape
    if not (0 <= row < rows and 0 <= cell < cells):
        raise InputError(
            f"{source.name}: has rows 0 to {rows - 1} and cells 0 to {cells - 1}, not {row} {cell}"
        )
    one = l2.isel({level2.ROWS: row, level2.CELLS: cell}).compute()
    if np.isnan(one["alias_dir"]).all():
        causes = {Flag.LAND: " (land)", Flag.ICE: " (ice)", Flag.NO_TRIPLET: " (no usable σ0)"}
        cause = next((text for bit, text in causes.items() if source.flagged(bit)[row, cell]), "")
        raise InputError(f"{source.name}: row {row}, cell {cell} has no density{cause}; choose a sea cell")

    to_deg = np.linspace(0, 360, STEPS + 1)
    density = np.exp(direction_log_density(one, xr.DataArray(to_deg, dims="direction")).values)
    radius = np.sqrt(density)
    winds = [one.get(name, np.nan) for name in ("wind_dir", "model_dir")]
    marks = np.concatenate([one["alias_dir"].values, winds])
    keys_top_in = CREDIT_IN + LEGEND_ROW_IN * (1 + np.isfinite(marks).sum()) + 0.05
    page = Page(WIDTH_IN, keys_top_in + COMPASS_IN + 2 * POINTS_IN + HEADING_IN)
    axes = _compass(page, density.max(), keys_top_in + POINTS_IN + 0.1)
    axes.set_rlabel_position(_emptiest_deg(marks))
    axes.fill(np.radians(to_deg), radius, color=DENSITY, alpha=0.22, linewidth=0)
    [curve] = axes.plot(np.radians(to_deg), radius, color=DENSITY, linewidth=1.3, gid="density")
    curve.set_label("density (per radian) of the direction blown towards; area is probability")
    heights = np.interp(one["alias_dir"].values % 360, to_deg, radius)
    page.legend([curve, *_mark_aliases(axes, one, heights), *_mark_winds(axes, one)], keys_top_in, 1)

    title = title or f"Wind direction at {captions.position_text(one['lat'].item(), one['lon'].item())}"
    subtitle = [source.label, captions.period_text(source.time[row, cell, None]), f"row {row}, cell {cell}"]
    subtitle += ["rejected"] * bool(source.rejected[row, cell])
    subtitle += ["doubtful direction"] * bool(source.doubtful[row, cell])
    page.caption(title, captions.SEPARATOR.join(subtitle), captions.credit_text([source]))
    return page.figure
