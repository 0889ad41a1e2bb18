"""A picture of a Bayesian network: its graph, with each variable's density before and after evidence."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from scatwind.errors import UsageError
from scatwind.motbf import Mass, Network

Place = tuple[float, float]  # inches from the figure's lower left corner
Slot = str | tuple[str, str, int]  # a variable, or the lane in which an edge crosses a layer

_PANEL = (2.0, 1.05)  # inches, as are the lengths below
_PANEL_ROOM, _LANE_ROOM, _LAYER_ROOM = 2.4, 0.2, 2.15
_ABOVE, _BELOW = 0.28, 0.3  # kept clear for a panel's title and its ticks
_MARGIN, _LEAST_WIDTH = 0.35, 4.5
_PRIOR, _POSTERIOR, _EVIDENCE = "0.8", "tab:blue", "tab:red"
_HIDDEN_TAIL = 5e-3
_CURVE_POINTS = 300
_LEVEL_LETTERS = 28  # of all the states' names, that fit under a panel without slanting
_SWEEPS = 4


def plot_network(
    network: Network,
    evidence: Mapping[str, Any] | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Figure:
    """Draw a network's graph, with each variable's density before evidence and after it.

    Parameters
    ----------
    network
        From `scatwind.motbf.fit_network`.
    evidence
        One case, as for `Network.query`: values, intervals or sets of states, in the units of the columns.
    labels
        Text, such as a name and unit, to show in place of a variable's name.
    title
        Text above the picture.

    Examples
    --------
    >>> from scatwind.motbf import fit_network
    >>> rng = np.random.default_rng(0)
    >>> wet = rng.random(500) < 0.3
    >>> network = fit_network({"wet": wet, "speed": rng.gamma(4, 1 + wet)})
    >>> figure = plot_network(network, {"speed": (10, None)}, labels={"speed": "speed (m/s)"})
    """
    evidence, labels = {} if evidence is None else dict(evidence), labels or {}
    if unknown := [name for name in [*evidence, *labels] if name not in network.names]:
        raise UsageError(f"the network has no variable {unknown[0]!r}; it has {', '.join(network.names)}")
    ends = [end for known in evidence.values() for end in (known if isinstance(known, tuple) else [known])]
    if any(map(np.ndim, ends)):
        raise UsageError("a picture shows one case; give one value or interval for each variable")
    places, routes, (width, height) = _layout(network)
    figure = Figure(figsize=(width, height + _MARGIN * bool(title)))
    for name in network.names:
        corner = np.subtract(places[name], np.divide(_PANEL, 2))
        axes = figure.add_axes(tuple(np.ravel([corner, _PANEL] / figure.get_size_inches())))
        axes.set_title(labels.get(name, name), fontsize="medium", pad=4, parse_math=False)
        _draw_variable(axes, network, name, evidence)
    for route in routes:
        figure.add_artist(_arrow([places[slot] for slot in route], figure))
    if evidence:
        keys = [Patch(color=_PRIOR), Line2D([], [], color=_POSTERIOR), Line2D([], [], color=_EVIDENCE)]
        figure.legend(keys, ["before", "after", "evidence"], loc="lower center", ncols=3, frameon=False)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def _draw_variable(axes: Axes, network: Network, name: str, evidence: dict[str, Any]) -> None:
    prior = network.query(name)
    known: Any = evidence.get(name)
    exact = known is not None and not isinstance(known, tuple | set | frozenset) and known == known
    posterior = network.query(name, evidence) if evidence and not exact else None
    colour = _EVIDENCE if exact or isinstance(known, tuple | set | frozenset) else _POSTERIOR
    if isinstance(prior, Mass):
        after = [state == known for state in prior.states] if exact else posterior and posterior.probabilities
        _draw_masses(axes, prior, after, colour)
    else:
        shown = [prior, posterior] if posterior else [prior]
        limits = [prior.support] if prior.period else [p.ppf([_HIDDEN_TAIL, 1 - _HIDDEN_TAIL]) for p in shown]
        x = np.unique([np.linspace(low, high, _CURVE_POINTS) for low, high in limits])
        axes.fill_between(x, prior.pdf(x), color=_PRIOR, linewidth=0)
        if posterior:
            axes.plot(x, posterior.pdf(x), color=colour)
        if exact:
            axes.axvline((known - x[0]) % prior.period + x[0] if prior.period else known, color=colour)
        axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.set(yticks=[], ylim=(0, None))
    axes.tick_params(labelsize="small", pad=1)


def _draw_masses(axes: Axes, prior: Mass, after: Any, colour: str) -> None:
    rows = np.array([prior.probabilities] if after is None else [prior.probabilities, after], dtype=float)
    counts = all(type(state) is int for state in prior.states) and set(np.diff(prior.states)) == {1}
    x = np.array(prior.states) if counts else np.arange(len(prior.states))
    axes.bar(x, rows[0], 0.8, color=_PRIOR)
    if after is not None:
        axes.bar(x, rows[1], 0.35, color=colour)
    if counts:
        likely = x[(rows > _HIDDEN_TAIL * rows.max(axis=1, keepdims=True)).any(axis=0)]
        axes.set_xlim(likely[0] - 0.6, likely[-1] + 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    else:
        names = list(map(str, prior.states))
        slant = 30 * (len(names) * max(map(len, names)) > _LEVEL_LETTERS)
        axes.set_xticks(x, names, rotation=slant, parse_math=False)


def _layout(network: Network) -> tuple[dict[Slot, Place], list[list[Slot]], Place]:
    """Put parents above children, with a lane for each edge that passes a layer. Also gives the size."""
    depth: dict[Slot, int] = dict.fromkeys(network.names, 0)
    for parent, child in network.edges:  # which list each variable's parents before its children
        depth[child] = max(depth[child], depth[parent] + 1)
    routes: list[list[Slot]] = []
    for parent, child in network.edges:
        lanes: dict[Slot, int] = {(parent, child, at): at for at in range(depth[parent] + 1, depth[child])}
        depth.update(lanes)
        routes.append([parent, *lanes, child])
    links = [link for route in routes for pair in pairwise(route) for link in (pair, pair[::-1])]
    layers = [[slot for slot in depth if depth[slot] == at] for at in range(max(depth.values()) + 1)]

    across: dict[Slot, float] = dict.fromkeys(depth, 0.0)
    for layer in layers * _SWEEPS:  # each slot moves towards its neighbours, which undoes most crossings
        layer.sort(key=lambda slot: float(np.mean([across[b] for a, b in links if a == slot] or [np.inf])))
        rooms = np.array([_PANEL_ROOM if isinstance(slot, str) else _LANE_ROOM for slot in layer])
        across.update(zip(layer, rooms.cumsum() - rooms / 2 - rooms.sum() / 2, strict=True))
    reach = max(abs(x) + _PANEL[0] / 2 * isinstance(slot, str) for slot, x in across.items())
    width = max(2 * (reach + _MARGIN), _LEAST_WIDTH)
    top = _MARGIN + _BELOW + _PANEL[1] / 2 + _LAYER_ROOM * (len(layers) - 1)
    places = {slot: (width / 2 + across[slot], top - _LAYER_ROOM * at) for slot, at in depth.items()}
    return places, routes, (width, top + _PANEL[1] / 2 + _MARGIN)


def _arrow(stops: list[Place], figure: Figure) -> FancyArrowPatch:
    """From under the first stop to over the last, straight down through those between."""
    corners = np.array([[(x, y + _PANEL[1] / 2 + _ABOVE), (x, y - _PANEL[1] / 2 - _BELOW)] for x, y in stops])
    points = corners.reshape(-1, 2)[1:-1]
    for end, neighbour in ((0, 1), (-1, -2)):  # lean towards the other end, so that arrows keep apart
        points[end, 0] += _PANEL[0] * 0.4 * np.tanh((points[neighbour, 0] - points[end, 0]) / _PANEL[0])
    return FancyArrowPatch(
        path=Path(points), arrowstyle="-|>", mutation_scale=12, color="0.3", transform=figure.dpi_scale_trans
    )
