"""Learning a network from a table."""

import logging
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from scatwind.errors import FitError
from scatwind.motbf.density import Seed
from scatwind.motbf.networks.laws import Node
from scatwind.motbf.networks.missing import filled_at_random, redrawn
from scatwind.motbf.networks.network import Network
from scatwind.motbf.networks.structure import Edge, Parents, Score, Search, checked_edges, parents_in
from scatwind.motbf.networks.table import read_table, unrounded
from scatwind.motbf.networks.variables import Columns, Variable

logger = logging.getLogger(__name__)

_ROWS_FOR_ORDER, _ROWS_FOR_EDGES = 3000, 30_000
_EM_ROUNDS = 2
_ENOUGH_ROWS = 100  # complete in a family, to start EM from those alone


def fit_network(
    table: Any,
    edges: Iterable[Edge] | None = None,
    *,
    required: Iterable[Edge] = (),
    forbidden: Iterable[Edge] = (),
    max_parents: int = 4,
    states: Collection[str] = (),
    periods: Mapping[str, float] | None = None,
    rng: Seed = 0,
) -> Network:
    """Learn a Bayesian network of discrete, continuous and periodic variables.

    Parameters
    ----------
    table
        A mapping from names to columns of one length, such as a DataFrame. Strings, booleans and categoricals
        are states, and whole numbers are counts or codes. NaN, None or a mask marks a missing value.
    edges
        The whole graph, as pairs (parent, child). By default it is learnt, by a penalised likelihood.
    required, forbidden
        Edges that a learnt graph must have, and must not. To keep two variables apart, forbid both ways.
    max_parents
        The most parents that the search gives a variable. Given and required edges may exceed it.
    states
        Columns of numbers that are labels without an order.
    periods
        The period of each periodic column in its own unit, such as ``{"direction": 360}``.
    rng
        A seed or generator, for the search and for missing values. The same seed gives the same network.

    Returns
    -------
    Network

    Raises
    ------
    FitError
        For a cycle, an unknown name, or a column that cannot be fitted.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> wet = rng.random(2000) < 0.3
    >>> network = fit_network({"wet": wet, "speed": rng.gamma(4, 1 + wet)}, edges=[("wet", "speed")])
    >>> round(float(network.query("speed", {"wet": True}).mean()))
    8
    """
    variables, columns = read_table(table, [states] if isinstance(states, str) else states, periods or {})
    needed, barred = checked_edges(required, variables), checked_edges(forbidden, variables)
    if edges is not None:
        needed |= checked_edges(edges, variables)
    if clash := needed & barred:
        raise FitError(f"the edge {min(clash)} is both asked for and forbidden; drop it from one list")
    if max_parents < 0:
        raise FitError(f"max_parents must be 0 or more, not {max_parents}")
    parents = parents_in(needed, variables)
    search = Search(tuple(variables), needed, barred, max_parents) if edges is None else None

    rng = np.random.default_rng(rng)
    columns = {name: unrounded(variables[name], x, rng) for name, x in columns.items()}
    filled = filled_at_random(columns, rng)
    if search:
        parents = _searched(search, variables, filled, rng)
    nodes = _fitted(variables, parents, columns, filled, complete_only=True)
    # Stochastic EM. The first graph was found with gaps filled at random, which weakens every edge.
    for turn in range(_EM_ROUNDS * any(np.isnan(x).any() for x in columns.values())):
        logger.info("drawing the missing values, round %d of %d", turn + 1, _EM_ROUNDS)
        filled = redrawn(variables, nodes, columns, redrawn(variables, nodes, columns, filled, rng), rng)
        if search and turn == 0:
            parents = _searched(search, variables, filled, rng)
        nodes = _fitted(variables, parents, columns, filled, complete_only=False)
    return Network(tuple(variables.values()), tuple(nodes.values()))


def _searched(
    search: Search, variables: dict[str, Variable], columns: Columns, rng: np.random.Generator
) -> Parents:
    """Find the order of the variables on a few thousand rows, then the edges on more."""
    from scatwind.motbf.networks.family import (
        QUICK,
        Family,
    )  # loads SciPy, which a stored network does not need

    shuffled = rng.permutation(len(next(iter(columns.values()))))

    def scorer(rows: int) -> Score:
        part = {name: x[shuffled[:rows]] for name, x in columns.items()}
        return lambda child, parents: Family(
            variables[child], tuple(variables[name] for name in variables if name in parents), part, QUICK
        ).score()

    logger.info("searching for the edges among %d variables", len(variables))
    order = search.best_order(scorer(_ROWS_FOR_ORDER), rng)
    return parents_in(search.edges(order, scorer(_ROWS_FOR_EDGES)), variables)


def _fitted(
    variables: dict[str, Variable],
    parents: Parents,
    columns: Columns,
    filled: Columns,
    *,
    complete_only: bool,
) -> dict[str, Node]:
    from scatwind.motbf.networks.family import THOROUGH, Family

    # A drawn value tells nothing about its own law, unless something below it was seen.
    telling = {name: ~np.isnan(x) for name, x in columns.items()}
    for child in reversed(parents):
        telling.update({parent: telling[parent] | telling[child] for parent in parents[child]})
    nodes = {}
    for child, names in parents.items():
        logger.info("fitting %s given %s", child, ", ".join(names) or "nothing")
        complete = ~np.isnan([columns[name] for name in (child, *names)]).any(axis=0)
        rows = complete if complete_only and complete.sum() >= _ENOUGH_ROWS else telling[child]
        part = {name: filled[name][rows] for name in (child, *names)}
        nodes[child] = Family(
            variables[child], tuple(variables[name] for name in names), part, THOROUGH
        ).fit()
    return nodes
