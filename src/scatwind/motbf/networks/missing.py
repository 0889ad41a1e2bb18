"""Drawing the missing values of a table from a network, given the rest of each row."""

import numpy as np

from scatwind.motbf.networks.laws import Node, pick
from scatwind.motbf.networks.variables import Columns, Continuous, Periodic, Variable
from scatwind.motbf.tensor import Array

_PROPOSALS = 32
_ROWS_AT_ONCE = 2000
_STEPS = np.geomspace(0.1, 0.001, 10)  # of a variable's range


def filled_at_random(columns: Columns, rng: np.random.Generator) -> Columns:
    """Each gap takes another value of its own column."""
    return {
        name: np.where(np.isnan(x), rng.choice(x[~np.isnan(x)], len(x)), x) for name, x in columns.items()
    }


def redrawn(
    variables: dict[str, Variable],
    nodes: dict[str, Node],
    columns: Columns,
    filled: Columns,
    rng: np.random.Generator,
) -> Columns:
    """A step of a Markov chain from one filling of the gaps in `columns` towards their posterior."""
    filled = {name: x.copy() for name, x in filled.items()}
    holed = np.flatnonzero(np.isnan(list(columns.values())).any(axis=0))
    for rows in np.array_split(holed, len(holed) // _ROWS_AT_ONCE + 1):
        gaps = {name: np.isnan(x[rows]) for name, x in columns.items()}
        values = _resampled(variables, nodes, {name: x[rows] for name, x in filled.items()}, gaps, rng)
        for name, variable in variables.items():
            if isinstance(variable, Continuous | Periodic) and gaps[name].any():
                part = {other: x[gaps[name]] for other, x in values.items()}
                values[name][gaps[name]] = _walked(variable, variables, nodes, part, rng)
            filled[name][rows] = values[name]
    return filled


def _resampled(
    variables: dict[str, Variable],
    nodes: dict[str, Node],
    current: Columns,
    gaps: dict[str, np.ndarray],
    rng: np.random.Generator,
) -> Columns:
    """Choose between the current filling and new draws from parents to children, by their likelihood."""
    values = {name: np.tile(x, (_PROPOSALS, 1)) for name, x in current.items()}
    log_weights = np.zeros_like(next(iter(values.values())))
    for name, node in nodes.items():
        if (gap := gaps[name]).any():
            parents = {parent: values[parent][1:, gap].ravel() for parent in node.parents}
            draws = node.law.draw(variables, parents, (_PROPOSALS - 1) * gap.sum(), rng)
            values[name][1:, gap] = draws.reshape(_PROPOSALS - 1, -1)
        if (telling := ~gap & np.any([gaps[parent] for parent in node.parents], axis=0)).any():
            family = {member: values[member][:, telling] for member in node.family}
            log_weights[:, telling] += node.law.logpdf(variables, family)
    size = log_weights.shape[1]
    chosen = pick(np.exp(log_weights - log_weights.max(axis=0)), size, rng)
    return {name: x[chosen, np.arange(size)] for name, x in values.items()}


def _walked(
    variable: Continuous | Periodic,
    variables: dict[str, Variable],
    nodes: dict[str, Node],
    values: Columns,
    rng: np.random.Generator,
) -> Array:
    """Metropolis steps, which find a value that a child pins down more closely than a few draws can."""
    laws = [node.law for node in nodes.values() if variable.name in node.family]

    def log_density(x: Array) -> Array:
        total = sum(law.logpdf(variables, {**values, variable.name: x}) for law in laws)
        return np.where(variable.possible(x), total, -np.inf)

    x = values[variable.name]
    height = log_density(x)
    for step in _STEPS * (variable.upper - variable.lower):
        new = x + step * rng.standard_normal(len(x))
        new_height = log_density(new)
        moved = new_height > height - rng.exponential(size=len(x))
        x, height = np.where(moved, new, x), np.where(moved, new_height, height)
    return x
