"""A fitted network: its queries, density, draws and stored form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from scatwind.motbf.density import Seed
from scatwind.motbf.mass import Mass, Posterior, trapezoid_weights
from scatwind.motbf.mixture import FORMAT_VERSION, log, rebuilt
from scatwind.motbf.networks.errors import QueryError
from scatwind.motbf.networks.evidence import Evidence, named
from scatwind.motbf.networks.inference import Plan
from scatwind.motbf.networks.laws import Node
from scatwind.motbf.networks.storage import from_json, to_json
from scatwind.motbf.networks.variables import Columns, Count, Periodic, States, Variable
from scatwind.motbf.tensor import Array

_DRAWS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A Bayesian network of discrete, continuous and periodic variables, from `fit_network`. It is immutable.

    Examples
    --------
    >>> from scatwind.motbf import fit_network
    >>> rng = np.random.default_rng(0)
    >>> speed = rng.gamma(4, 2, 2000)
    >>> network = fit_network({"speed": speed, "wet": rng.random(2000) < speed / 20}, [("speed", "wet")])
    >>> network.query("wet", {"speed": [4.0, 10.0]}).pmf(True).round(1)
    array([0.2, 0.5])
    """

    variables: tuple[Variable, ...]
    nodes: tuple[Node, ...] = field(repr=False)  # each after its parents

    kind: ClassVar[str] = "network"

    def __post_init__(self) -> None:
        # The round trip makes every array read-only, and a fitted network the same as its stored copy.
        object.__setattr__(self, "nodes", from_json(to_json(self.nodes)))
        names = [node.law.name for node in self.nodes]
        ordered = all({*node.parents} <= {*names[:place]} for place, node in enumerate(self.nodes))
        if not ordered or sorted(names) != sorted(self.names):
            raise ValueError("each variable needs one law, after those of its parents")

    def __repr__(self) -> str:
        return f"Network(names={self.names}, edges={self.edges})"

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of the table's columns."""
        return tuple(variable.name for variable in self.variables)

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """The graph, as pairs (parent, child)."""
        return tuple((parent, node.law.name) for node in self.nodes for parent in node.parents)

    def query(self, target: str, evidence: Mapping[str, Any] | None = None, *, strict: bool = True) -> Any:
        """The posterior of one variable, given what is known of any others.

        Parameters
        ----------
        target
            The variable's name.
        evidence
            For each known variable, a value or an array of cases, in its column's unit. Arrays broadcast.
            NaN or None leaves it unknown in that case. A tuple ``(lower, upper)`` is an interval, with None
            for an open end. A set holds states, any of which may be the one.
        strict
            If false, a case with impossible evidence gives NaN and no error.

        Returns
        -------
        Mass or Posterior
            For a discrete target and a continuous one. Its results have the shape of the cases.

        Raises
        ------
        QueryError
            For an unknown name or state, impossible evidence, or a network too dense to solve.

        Examples
        --------
        >>> network.query("wet", {"speed": (10, None)}).pmf(True)  # doctest: +SKIP
        >>> network.query("speed", {"wet": True}).ppf([0.05, 0.95])  # doctest: +SKIP
        """
        variables = self._by_name()
        variable, known = (
            named(variables, target),
            Evidence.read(variables, {} if evidence is None else evidence),
        )
        if target in known.values:
            raise QueryError(f"{target} is the target, so its value cannot be evidence; leave it out")
        skipped = np.zeros(known.size, dtype=bool)
        for bad, reason in known.impossible(variables):
            if strict:
                raise QueryError(
                    reason + (". Pass strict=False for NaN in such cases" if known.shape else "")
                )
            skipped |= bad
        groups = [(rows, part, self._plan(target, part)) for rows, part in known.patterns(skipped)]
        finest = max((plan for _, _, plan in groups), key=lambda plan: plan.sizes[target], default=None)
        grid = (finest or self._plan(target, Evidence((), {}, {}, {}))).grid(target, known)
        masses = np.full((known.size, grid.shape[1]), np.nan)
        for rows, part, plan in groups:
            found = plan.solve(part)[0]
            if found.shape[1] < grid.shape[1]:
                found = _refined(found, plan.grid(target, part), plan.grid(target, part, grid.shape[1]))
            totals = found @ np.ones(found.shape[1])
            if strict and not np.all(totals > 0):
                raise QueryError(f"the evidence on {', '.join(sorted(part.names))} is impossible together")
            masses[rows] = found / np.where(totals > 0, totals, np.nan)[:, None]
        masses = masses.reshape(*known.shape, grid.shape[1])
        if isinstance(variable, States | Count):
            return Mass(variable.states, masses)
        grid = grid[0] if len(grid) == 1 else grid.reshape(masses.shape)
        return Posterior(grid, masses, variable.period if isinstance(variable, Periodic) else None)

    def logpdf(self, table: Any) -> Array:
        """The logarithm of each row's density, in nats: a mass in discrete variables, per unit of the others.

        Parameters
        ----------
        table
            A mapping with a column for each variable; others are ignored. Missing values are integrated out.

        Examples
        --------
        >>> network.logpdf({"speed": [7.0, 12.0], "wet": [False, None]})  # doctest: +SKIP
        """
        variables = self._by_name()
        if absent := [name for name in variables if name not in table]:
            raise QueryError(f"the table has no column {absent[0]!r}; give it as NaN to integrate it out")
        columns = {name: table[name] for name in variables}
        known = Evidence.read(
            variables, {n: list(x) if isinstance(x, tuple) else x for n, x in columns.items()}
        )
        skipped = np.zeros(known.size, dtype=bool)
        for name, x in known.values.items():
            skipped |= (
                ~(variables[name].possible(x) | np.isnan(x))
                if isinstance(variables[name], Count)
                else np.isinf(x)
            )
        logs = np.where(skipped, -np.inf, 0.0)
        for rows, part in known.patterns(skipped):
            if part.values:
                masses, scales = self._plan(None, part).solve(part)
                logs[rows] = log(masses[:, 0]) + scales
        return logs.reshape(known.shape)[()]

    def sample(self, size: int, *, rng: Seed = None) -> dict[str, np.ndarray]:
        """Draw `size` rows, as a column for each variable. `rng` is a seed or a generator.

        Examples
        --------
        >>> pandas.DataFrame(network.sample(1000, rng=0))  # doctest: +SKIP
        """
        if size < 0 or size != int(size):
            raise QueryError(f"the size of a sample is a number of rows, not {size}")
        variables, rng = self._by_name(), np.random.default_rng(rng)
        columns = {name: np.empty(int(size)) for name in variables}
        for start in range(0, int(size), _DRAWS_AT_ONCE):
            part: Columns = {name: x[start : start + _DRAWS_AT_ONCE] for name, x in columns.items()}
            for node in self.nodes:
                part[node.law.name][:] = node.law.draw(variables, part, len(part[node.law.name]), rng)
        return {name: variables[name].decode(x) for name, x in columns.items()}

    def to_dict(self) -> dict[str, Any]:
        """Everything needed to rebuild the network, ready for `json.dumps`."""
        parts = {"variables": to_json(self.variables), "nodes": to_json(self.nodes)}
        return {"format_version": FORMAT_VERSION, "kind": self.kind, **parts}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return rebuilt(stored, cls.kind, lambda parts: cls(**{key: from_json(x) for key, x in parts.items()}))

    def _by_name(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables}

    def _plan(self, target: str | None, known: Evidence) -> Plan:
        return Plan.of(self._by_name(), {node.law.name: node for node in self.nodes}, target, known)


def _refined(masses: Array, nodes: Array, finer: Array) -> Array:
    """Masses moved to more nodes over the same interval."""
    heights = masses / trapezoid_weights(nodes)
    place = np.linspace(0, nodes.shape[1] - 1, finer.shape[1])
    left = np.minimum(place.astype(np.intp), nodes.shape[1] - 2)
    share = (finer - nodes[:, left]) / (nodes[:, left + 1] - nodes[:, left])
    return (heights[:, left] * (1 - share) + heights[:, left + 1] * share) * trapezoid_weights(finer)
