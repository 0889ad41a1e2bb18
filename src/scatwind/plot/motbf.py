"""Pictures of MoTBF densities."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from scatwind.conventions.arrays import FloatArray
from scatwind.errors import UsageError
from scatwind.motbf import ConditionalDensity, Density, JointDensity

_PANEL_INCHES = (4.6, 3.6)
_GRID_POINTS = 300
_HIDDEN_TAIL = 5e-4  # left off each end of an axis, so that a long tail does not squeeze the bulk
_DRAWN_QUANTILES = {0.05: ":", 0.5: "-", 0.95: ":"}
_SLICES = (0.2, 0.5, 0.8)  # of the first parent's range
_MOST_DOTS = 1500
_HISTOGRAM_BINS = 50


def plot_motbf(
    density: Density | JointDensity | ConditionalDensity,
    *,
    data: ArrayLike | None = None,
    labels: Sequence[str] | None = None,
    given: Sequence[Any] | None = None,
    title: str | None = None,
) -> Figure:
    """Draw a curve for one variable, a map for each pair of a joint, or maps and slices of a conditional.

    Parameters
    ----------
    density
        From `fit`, `fit_joint` or `fit_conditional` in `scatwind.motbf`.
    data
        Points to show beside the density, shape (N,) or (N, variables), with x before its parents.
    labels
        The name and unit of each variable, in the same order.
    given
        For a conditional, the parent values to slice at: numbers, or pairs for two parents. In the map of one
        parent, the other is held at its value in the middle slice.
    title
        Text above the picture.

    Examples
    --------
    >>> from scatwind.motbf import fit
    >>> speed = 8 * np.random.default_rng(0).weibull(2, 500)
    >>> figure = plot_motbf(fit(speed), data=speed, labels=["speed (m/s)"])
    """
    if not isinstance(density, Density | JointDensity | ConditionalDensity):
        raise UsageError(f"a {type(density).__name__} is not a density; plot_network draws networks")
    variables = len(density.bases)
    conditional = isinstance(density, ConditionalDensity)
    names = list(labels or (("x", "parent 1", "parent 2") if conditional else "xyz")[:variables])
    points = None if data is None else np.column_stack([data]).astype(float)
    if len(names) != variables or (points is not None and points.shape[1] != variables):
        raise UsageError(f"the density has {variables} variables; give one label and one column for each")
    if given is not None and not conditional:
        raise UsageError("only a conditional density has parents to slice at; leave given out")

    if isinstance(density, ConditionalDensity):
        figure = _conditional(density, points, names, given)
    elif isinstance(density, JointDensity):
        figure = _joint(density, points, names)
    else:
        figure = _univariate(density, points, names[0])
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def _univariate(density: Density, points: FloatArray | None, name: str) -> Figure:
    figure, (axes,) = _panels(1)
    x = _bulk(density)
    if points is not None:
        counts, edges = np.histogram(points, _HISTOGRAM_BINS, (x[0], x[-1]))
        axes.stairs(counts / np.diff(edges) / np.isfinite(points).sum(), edges, fill=True, color="0.85")
    axes.plot(x, density.pdf(x))
    axes.set_ylim(bottom=0)
    _label(axes, name, "density")
    return figure


def _joint(density: JointDensity, points: FloatArray | None, names: list[str]) -> Figure:
    pairs = list(combinations(range(len(names)), 2))
    figure, panels = _panels(len(pairs))
    for axes, (across, up) in zip(panels, pairs, strict=True):
        x, y = _bulk(density.marginal(across)), _bulk(density.marginal(up))
        values = density.marginal(across, up).pdf((x, y[:, None]))
        _map(axes, x, y, values, None if points is None else points[:, [across, up]])
        _label(axes, names[across], names[up])
    return figure


def _conditional(
    density: ConditionalDensity, points: FloatArray | None, names: list[str], given: Sequence[Any] | None
) -> Figure:
    slices = _slices(density, given)
    figure, (*maps, curves) = _panels(len(names))
    for parent, (axes, ends) in enumerate(zip(maps, density.given_range, strict=True)):
        z = np.linspace(*ends, _GRID_POINTS)
        line = tuple(z if other == parent else held for other, held in enumerate(slices[len(slices) // 2]))
        x = _bulk(density, line)
        _map(
            axes, z, x, density.pdf(x[:, None], line), None if points is None else points[:, [parent + 1, 0]]
        )
        for level, style in _DRAWN_QUANTILES.items():
            axes.plot(z, density.ppf(level, line), style, color="tab:red", linewidth=1)
        axes.set_title("median, 5% and 95%", fontsize="medium")
        _label(axes, names[parent + 1], names[0])

    x = _bulk(density, tuple(slices.T))
    for values in slices:
        curves.plot(x, density.pdf(x, tuple(values)), label=", ".join(f"{value:.4g}" for value in values))
    curves.legend(title=", ".join(names[1:])).get_title().set_parse_math(False)
    curves.set_ylim(bottom=0)
    _label(curves, names[0], "density")
    return figure


def _slices(density: ConditionalDensity, given: Sequence[Any] | None) -> FloatArray:
    """Parent values, shape (slices, parents)."""
    if given is None:
        first, *others = density.given_range
        return np.array([[np.quantile(first, share), *map(np.mean, others)] for share in _SLICES])
    slices = np.column_stack([given]).astype(float)
    if not len(slices) or slices.shape[1] != len(density.given_range):
        raise UsageError(f"given must list slices with {len(density.given_range)} parent values each")
    return slices


def _bulk(density: Any, *given: Any) -> FloatArray:
    """A grid over all but the far tails."""
    low, high = density.ppf(_HIDDEN_TAIL, *given), density.ppf(1 - _HIDDEN_TAIL, *given)
    return np.linspace(np.min(low), np.max(high), _GRID_POINTS)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_PANEL_INCHES[0] * count, _PANEL_INCHES[1]), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _map(axes: Axes, x: FloatArray, y: FloatArray, values: FloatArray, dots: FloatArray | None) -> None:
    mesh = axes.pcolormesh(x, y, values, cmap="Blues", vmin=0, rasterized=True)
    axes.figure.colorbar(mesh, ax=axes, label="density")
    if dots is not None:
        axes.plot(*dots[:: len(dots) // _MOST_DOTS + 1].T, ".", color="black", markersize=1, alpha=0.4)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))


def _label(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
