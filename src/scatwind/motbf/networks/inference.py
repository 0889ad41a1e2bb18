"""Variable elimination, with each unobserved continuous variable summed over nodes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import hypot, prod
from typing import NamedTuple, Self

import numpy as np

from scatwind.motbf.mass import trapezoid_weights
from scatwind.motbf.mixture import log
from scatwind.motbf.networks.errors import QueryError
from scatwind.motbf.networks.evidence import Evidence
from scatwind.motbf.networks.laws import DiscreteLaw, Node
from scatwind.motbf.networks.variables import Continuous, Count, Periodic, States, Variable
from scatwind.motbf.tensor import Array

# Nodes of a continuous variable, as (least, for each unit of detail, most): those wanted, and those needed.
_WANTED, _WANTED_BY_TARGET, _NEEDED = (48, 10.0, 2048), (256, 20.0, 4096), (8, 0.7, 256)
_NEEDED_BY_TARGET = 48
_ROOMY_TABLE, LARGEST_TABLE = 2**20, 2**23  # values for one case
_VALUES_AT_ONCE = 2**16


class Factor(NamedTuple):
    """A table with an axis for the cases, then one for each name."""

    names: tuple[str, ...]
    table: Array


@dataclass(frozen=True)
class Plan:
    """How to find the posterior of a `target`, or else the evidence's density, for one pattern of it."""

    variables: dict[str, Variable]
    target: str | None
    nodes: list[Node]
    order: list[str]
    sizes: dict[str, int]
    largest: int

    @classmethod
    def of(
        cls, variables: dict[str, Variable], nodes: dict[str, Node], target: str | None, known: Evidence
    ) -> Self:
        needed = _bearing(nodes, target, known)
        scopes = [{*node.family} - {*known.values} for node in needed]
        hidden = [name for name in variables if any(name in scope for scope in scopes)]
        limits = {name: _node_limits(variables[name], needed, name == target) for name in hidden}
        order, cliques = _elimination_order(
            scopes, target, {name: most for name, (_, most) in limits.items()}
        )
        sizes = {name: most for name, (_, most) in limits.items()}

        def size(clique: Iterable[str]) -> int:
            return prod(sizes[name] for name in clique)

        # Thin the nodes in the largest tables, as far as the detail of the laws allows.
        for clique in sorted(cliques, key=size, reverse=True):
            while size(clique) > _ROOMY_TABLE and any(sizes[name] > limits[name][0] for name in clique):
                sizes.update({name: max(limits[name][0], int(0.9 * sizes[name])) for name in clique})
        widest = max(cliques, key=size, default=set())
        if size(widest) > LARGEST_TABLE:
            raise QueryError(
                f"the network is too dense for this query: "
                f"{', '.join(sorted(widest))} must be summed together, "
                f"in {size(widest):.1e} terms, and the limit is {LARGEST_TABLE:.1e}; "
                "give evidence on some of them, fit with fewer parents, or estimate it from sample()"
            )
        return cls(variables, target, needed, order, sizes, size(widest))

    def grid(self, name: str, known: Evidence, size: int | None = None) -> Array:
        """The nodes of a variable, shape (cases or 1, nodes)."""
        variable = self.variables[name]
        if isinstance(variable, States | Count):
            return variable.nodes()[None]
        ends = known.intervals.get(name, np.array([[variable.lower, variable.upper]]))
        start, stop = variable.place(ends).T
        nodes = variable.at(np.linspace(start, stop, size or self.sizes[name], axis=1))
        nodes[:, [0, -1]] = ends
        return nodes

    def solve(self, known: Evidence) -> tuple[Array, Array]:
        """The target's masses at its nodes, shape (cases, nodes), and the logarithm of their common scale."""
        masses, scales = np.empty((known.size, self.sizes.get(self.target or "", 1))), np.empty(known.size)
        varying = {n for n, x in (known.values | known.intervals | known.allowed).items() if len(x) != 1}
        shared = {node: self._factor(node, known) for node in self.nodes if not varying & {*node.family}}
        step = max(1, _VALUES_AT_ONCE // self.largest) if self.largest > 2 else 2**13
        for start in range(0, known.size, step):
            part = known.take(rows := slice(start, start + step))
            factors, logs = zip(
                *(shared.get(node) or self._factor(node, part) for node in self.nodes), strict=True
            )
            masses[rows], scales[rows] = self._eliminate(list(factors), sum(logs, np.zeros(1)))
        return masses, scales

    def _factor(self, node: Node, known: Evidence) -> tuple[Factor, Array]:
        """A law on the nodes of its hidden members, and the logarithm of the scale taken out of it."""
        hidden, child = tuple(name for name in node.family if name not in known.values), node.family[0]

        def spread(x: Array, name: str) -> Array:
            return x.reshape(len(x), *(-1 if other == name else 1 for other in hidden))

        values = {
            name: spread(self.grid(name, known) if name in hidden else known.values[name], name)
            for name in node.family
        }
        variable, shape = self.variables[child], [self.sizes[name] for name in hidden]
        if child in hidden and isinstance(variable, Continuous):
            # Each node takes the law's whole mass around it, so no spike or sharp edge slips between two.
            assert not isinstance(node.law, DiscreteLaw)
            halves = self.grid(child, known, 2 * shape[0] - 1)
            edges = spread(halves[:, [0, *range(1, halves.shape[1], 2), -1]], child)
            below = node.law.cdf(self.variables, {**values, child: edges})
            table, peak = np.maximum(np.diff(below, axis=1), 0), np.zeros(1)
        else:
            logs = node.law.logpdf(self.variables, values)
            peak = np.maximum(_peak(logs), np.finfo(float).min)
            table = np.exp(logs - peak)
        if child in known.allowed:
            table = table * spread(known.allowed[child], child)
        elif child in hidden and isinstance(variable, Periodic):
            table = table * spread(trapezoid_weights(self.grid(child, known)), child)
        return Factor(hidden, np.broadcast_to(table, (len(table), *shape))), peak.ravel()

    def _eliminate(self, factors: list[Factor], scale: Array) -> tuple[Array, Array]:
        for name in self.order:
            joined = [factor for factor in factors if name in factor.names]
            kept = tuple(dict.fromkeys(other for factor in joined for other in factor.names if other != name))
            table = _product(joined, kept)
            peak = np.maximum(_peak(table), np.finfo(float).tiny)
            factors = [
                *(factor for factor in factors if name not in factor.names),
                Factor(kept, table / peak),
            ]
            scale = scale + log(peak.ravel())
        table = _product(factors, (self.target,) if self.target else ())
        return table.reshape(len(table), -1), scale


def _peak(table: Array) -> Array:
    """The greatest value of each case. NumPy reduces a short axis slowly unless it comes first."""
    flat = table.reshape(len(table), -1)
    peak = np.ascontiguousarray(flat.T).max(axis=0) if flat.shape[1] < len(flat) else flat.max(axis=1)
    return peak.reshape(-1, *[1] * (table.ndim - 1))


def _product(factors: list[Factor], kept: tuple[str, ...]) -> Array:
    """Multiply the factors, and sum out all but the `kept` names."""
    axes = {name: axis for axis, name in enumerate(dict.fromkeys(n for f in factors for n in f.names))}
    operands: list = [part for names, table in factors for part in (table, [..., *map(axes.get, names)])]
    return np.einsum(*operands, [..., *map(axes.get, kept)], optimize=len(axes) > 1)


def _bearing(nodes: dict[str, Node], target: str | None, known: Evidence) -> list[Node]:
    """The laws that the answer depends on: of ancestors, and tied to the target by unobserved variables."""
    wanted = known.names | {target}
    for name in reversed(nodes):
        if name in wanted:
            wanted |= {*nodes[name].parents}
    ancestors = [node for name, node in nodes.items() if name in wanted]
    if target is None:
        return ancestors
    reached: set[str] = set()
    grown = {target}
    while grown != reached:
        reached = grown
        tied = [node for node in ancestors if reached.intersection(node.family)]
        grown = {name for node in tied for name in node.family} - {*known.values}
    return tied


def _node_limits(variable: Variable, nodes: Collection[Node], is_target: bool) -> tuple[int, int]:
    """The nodes that a variable needs, and those that it would like."""
    if isinstance(variable, States | Count):
        return len(variable.states), len(variable.states)
    if isinstance(variable, Continuous) and not (is_target or any(variable.name in n.parents for n in nodes)):
        return 2, 2  # only the mass of its interval counts
    details = {node.law.name: dict(node.detail).get(variable.name, 0.0) for node in nodes}
    least, rate, most = _WANTED_BY_TARGET if is_target else _WANTED
    wanted = int(np.clip(rate * hypot(*details.values()), least, most))
    if isinstance(variable, Continuous):
        del details[variable.name]  # its own law is integrated exactly between the nodes
    least, rate, most = _NEEDED
    return int(
        np.clip(rate * hypot(*details.values()), _NEEDED_BY_TARGET if is_target else least, most)
    ), wanted


def _elimination_order(
    scopes: list[set[str]], target: str | None, sizes: dict[str, int]
) -> tuple[list[str], list[set[str]]]:
    """Sum out next the variable whose table is smallest. Also returns the names in each table."""
    order, cliques, left = [], list(scopes), [name for name in sizes if name != target]
    while left:
        joined = {name: set().union(*(scope for scope in scopes if name in scope)) for name in left}
        name = min(left, key=lambda name, joined=joined: prod(sizes[other] for other in joined[name]))  # type: ignore[misc]
        scopes = [*(scope for scope in scopes if name not in scope), joined[name] - {name}]
        order.append(name)
        cliques.append(joined[name])
        left.remove(name)
    return order, cliques
