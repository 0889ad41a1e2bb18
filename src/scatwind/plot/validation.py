"""Pictures of a validation, drawn from the statistics that its JSON holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.plot.page import INK, MUTED, SMALL_PT, TEXT_PT, Page

Rows = Sequence[Mapping[str, Any]]

BLUE, ORANGE, RULE = "#1f6fb2", "#d2691e", "#e1e5ea"
SIZE_IN = (11.0, 2.95)
PANEL_LEFT, PANEL_STEP, PANEL_WIDTH, PANEL_BOTTOM, PANEL_HEIGHT = 0.052, 0.238, 0.19, 0.16, 0.71
MIN_PAIRS = 10  # in a bin, for it to be drawn
TITLES = {"speed": "Speed, m/s", "direction": "Direction, °", "u": "Eastward u, m/s", "v": "Northward v, m/s"}
RELIABILITY = {
    "wind_dir_confidence": ("Direction confidence", "Stated probability", "Share within 90°"),
    "alias_probability": ("Alias probability", "Stated probability", "Share nearest the reference"),
    "wind_speed_uncertainty": ("Speed uncertainty", "Stated interval", "Share inside"),
    "wind_dir_uncertainty": ("Direction uncertainty", "Stated interval", "Share inside"),
}
COVERAGE = {"u": "Eastward error", "v": "Northward error", "vector": "Error ellipse"}


def _panels(labels: Sequence[tuple[str, str, str]]) -> tuple[Figure, list[Axes]]:
    """A row of square panels, each with its title and the labels of x and y."""
    figure = Page(*SIZE_IN).figure
    panels = []
    for number, (title, x_label, y_label) in enumerate(labels):
        axes = figure.add_axes((PANEL_LEFT + number * PANEL_STEP, PANEL_BOTTOM, PANEL_WIDTH, PANEL_HEIGHT))
        axes.set_title(title, loc="left", fontsize=TEXT_PT, color=INK, fontweight="bold", y=1)
        axes.set_xlabel(x_label, fontsize=SMALL_PT, color=MUTED)
        if not number or y_label != labels[0][2]:
            axes.set_ylabel(y_label, fontsize=SMALL_PT, color=MUTED, labelpad=2)
        axes.tick_params(labelsize=SMALL_PT, colors=MUTED, length=0)
        axes.spines[:].set_color(RULE)
        axes.grid(color=RULE, linewidth=0.6)
        axes.set_axisbelow(True)
        panels.append(axes)
    return figure, panels


def _too_few(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])
    for line in axes.lines:
        line.set_visible(False)
    axes.text(0.5, 0.5, "Too few pairs", ha="center", color=MUTED, fontsize=TEXT_PT, transform=axes.transAxes)


def plot_scatter(counts: Mapping[str, IntArray], edges: Mapping[str, FloatArray]) -> Figure:
    """Product against reference, from each quantity's counts of pairs, (product's bin, reference's bin)."""
    figure, panels = _panels([(title, "Reference", "Product") for title in TITLES.values()])
    norm = LogNorm(1, max(10, *(float(table.max()) for table in counts.values())))
    for name, axes in zip(TITLES, panels, strict=True):
        table, low, high = counts[name], edges[name][0], edges[name][-1]
        image = axes.imshow(
            np.ma.masked_equal(table, 0),
            origin="lower",
            extent=(low, high, low, high),
            norm=norm,
            aspect="auto",
            interpolation="nearest",
            zorder=2,
        )
        filled = np.flatnonzero(table.sum(0) + table.sum(1))
        if name == "direction":
            axes.set(xticks=range(0, 361, 90), yticks=range(0, 361, 90))
        elif filled.size:
            high = abs(edges[name][[filled[0], filled[-1] + 1]]).max() + 1
            low = max(low, -high)
            axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        axes.plot([low, high], [low, high], color=ORANGE, linewidth=0.7, zorder=3)
        axes.set(xlim=(low, high), ylim=(low, high))
    key = figure.add_axes((0.963, PANEL_BOTTOM, 0.008, PANEL_HEIGHT))
    figure.colorbar(image, cax=key).ax.tick_params(labelsize=SMALL_PT, colors=MUTED, pad=1)
    key.set_title("Pairs", fontsize=SMALL_PT, color=MUTED, loc="left", y=1)
    return figure


def _plot_bins(places: Sequence[float], rows: Rows, x_label: str) -> Figure:
    figure, panels = _panels([(title, x_label, "Product − reference") for title in TITLES.values()])
    for name, axes in zip(TITLES, panels, strict=True):
        enough = [row[name]["count"] >= MIN_PAIRS for row in rows]
        for key, label, colour in (("bias", "Bias", BLUE), ("sd", "SD", ORANGE)):
            values = [row[name][key] if drawn else np.nan for row, drawn in zip(rows, enough, strict=True)]
            axes.plot(places, values, color=colour, label=label, linewidth=1.3, marker="o", markersize=2.2)
        axes.axhline(0, color=MUTED, linewidth=0.7)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if not any(enough):
            _too_few(axes)
    panels[0].legend(
        loc="lower right",
        bbox_to_anchor=(1.04, 0.98),
        ncols=2,
        frameon=False,
        fontsize=SMALL_PT,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=0.8,
    )
    return figure


def plot_by_speed(rows: Rows) -> Figure:
    return _plot_bins([(row["from"] + row["to"]) / 2 for row in rows], rows, "Mean of the two speeds, m/s")


def plot_by_cell(rows: Rows) -> Figure:
    return _plot_bins([row["cell"] for row in rows], rows, "Cell number, from the left")


def _draw_reliability(axes: Axes, curve: Rows) -> None:
    """Observed against stated probability. Bars are the standard error, were the pairs independent."""
    rows = [row for row in curve if row["count"] >= MIN_PAIRS]
    stated, observed, count = (
        np.array([row[key] for row in rows]) for key in ("stated", "observed", "count")
    )
    axes.plot([0, 1], [0, 1], color=ORANGE, linewidth=0.7)
    error = np.sqrt(observed * (1 - observed) / count)
    axes.errorbar(
        stated, observed, error, color=BLUE, linewidth=1.3, marker="o", markersize=3, elinewidth=0.7
    )
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if not rows:
        _too_few(axes)


def plot_reliability(curves: Mapping[str, Rows]) -> Figure:
    names = [name for name in RELIABILITY if curves[name]]
    figure, panels = _panels([RELIABILITY[name] for name in names])
    for name, axes in zip(names, panels, strict=True):
        _draw_reliability(axes, curves[name])
    return figure


def plot_total_error(check: Mapping[str, Any]) -> Figure:
    """How the stated errors cover the differences, and how the differences grow with them."""
    labels = [(title, "Stated interval", "Share inside") for title in COVERAGE.values()]
    figure, (*panels, last) = _panels([*labels, ("Ranking", "Stated RMS, m/s", "Observed RMS, m/s")])
    for name, axes in zip(COVERAGE, panels, strict=True):
        _draw_reliability(axes, check["coverage"][name])
    rows = [row for row in check["by_stated"] if row["count"] >= MIN_PAIRS]
    stated, observed = ([row[key] for row in rows] for key in ("stated_rms", "observed_rms"))
    high = 1.08 * max([1, *stated, *observed])
    last.plot([0, high], [0, high], color=ORANGE, linewidth=0.7)
    last.plot(stated, observed, color=BLUE, linewidth=1.3, marker="o", markersize=3)
    last.set(xlim=(0, high), ylim=(0, high))
    last.locator_params(nbins=5, steps=[1, 2, 5, 10])
    if not rows:
        _too_few(last)
    return figure
