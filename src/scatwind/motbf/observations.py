"""The points to be fitted: checked once, then counted on a grid so that no solver depends on their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from scatwind.errors import FitError
from scatwind.motbf.basis import Basis
from scatwind.motbf.tensor import Array, floats, transform

POINTS_PER_VARIABLE = 5
_ROUNDING = 1e-12  # a range this small beside the values themselves is rounding error, not variation
_BLOCK = 2**15  # points handled at once, so that the temporary arrays stay in the cache


class Histogram(NamedTuple):
    """Counts at the nodes of a grid. Each point is shared linearly among the nodes around it."""

    nodes: tuple[Array, ...]
    counts: Array

    def designs(self, bases: Sequence[Basis], *, conditional: bool) -> list[Array]:
        """Each basis at its nodes, scaled as a joint or a conditional density scales it."""
        return [
            (basis.shares(nodes) if conditional and axis else basis.densities(nodes)).matrix(basis.size)
            for axis, (basis, nodes) in enumerate(zip(bases, self.nodes, strict=True))
        ]

    def log_likelihood(self, coefficients: Array, designs: Sequence[Array]) -> float:
        return float(np.sum(self.counts * np.log(transform(coefficients, designs))))


@dataclass(frozen=True)
class Observations:
    """Finite values of each variable, the interval that holds them, and how often each point counts."""

    variables: tuple[Array, ...]
    supports: tuple[tuple[float, float], ...]
    weights: Array

    @classmethod
    def checked(cls, named: dict[str, Any], supports: Sequence[Any], weights: ArrayLike | None) -> Self:
        """Refuse what cannot be fitted. A support of None is the range of the points that have weight."""
        vectors, counts = checked_weights(named, weights)
        vectors = {name: values[counts > 0] for name, values in vectors.items()}
        intervals = [
            _interval(vectors[name], given, name) for name, given in zip(named, supports, strict=True)
        ]
        return cls(tuple(vectors.values()), tuple(intervals), counts[counts > 0])

    @property
    def count(self) -> float:
        return float(self.weights.sum())

    def blocks(self) -> list[tuple[list[Array], Array]]:
        """The variables and weights, a few thousand points at a time."""
        cuts = [slice(start, start + _BLOCK) for start in range(0, len(self.weights), _BLOCK)]
        return [([values[cut] for values in self.variables], self.weights[cut]) for cut in cuts]

    def histogram(self, nodes: Sequence[Array]) -> Histogram:
        hats = [Basis(places, 1) for places in nodes]
        shape = [len(places) for places in nodes]
        counts = np.zeros(prod(shape))
        for variables, weights in self.blocks():
            sides = [zip(*hat.shares(x), strict=True) for hat, x in zip(hats, variables, strict=True)]
            for corner in product(*sides):
                rows, shares = zip(*corner, strict=True)
                counts += np.bincount(np.ravel_multi_index(rows, shape), weights * prod(shares), len(counts))
        return Histogram(tuple(nodes), counts.reshape(shape))


def checked_weights(named: dict[str, Any], weights: ArrayLike | None) -> tuple[dict[str, Array], Array]:
    """Finite vectors of one length, and how often each point counts."""
    vectors = {name: _finite_vector(values, name) for name, values in named.items()}
    first = next(iter(vectors.values()))
    counts = np.ones(len(first)) if weights is None else _finite_vector(weights, "weights")
    lengths = {name: len(values) for name, values in vectors.items()}
    if weights is not None:
        lengths["weights"] = len(counts)
    if len(set(lengths.values())) > 1:
        raise FitError(f"the arrays differ in length, {lengths}; give each one value for each point")
    _check_count(counts, POINTS_PER_VARIABLE * len(vectors))
    return vectors, counts


def _finite_vector(values: Any, name: str) -> Array:
    try:
        vector = floats(values)
    except (TypeError, ValueError) as fault:
        raise FitError(f"{name} is not an array of numbers ({fault}); fit_network takes states") from fault
    if vector.shape[1:] == (1,):
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise FitError(f"{name} has shape {vector.shape}; flatten it to one value for each point")
    if bad := np.count_nonzero(~np.isfinite(vector)):
        raise FitError(f"{name} is NaN, masked or infinite at {bad} of {len(vector)} points; leave those out")
    return vector


def _check_count(weights: Array, needed: int) -> None:
    if np.any(weights < 0):
        raise FitError("some weights are negative; a weight is the number of times that its point counts")
    if (points := np.count_nonzero(weights)) < needed:
        raise FitError(f"too few points: {points}, and this fit needs at least {needed}")
    if weights.sum() < needed:
        raise FitError(
            f"too few points: the weights sum to {weights.sum():.3g}, and this fit needs at least {needed}; "
            "a weight is the number of times that its point counts, so do not normalise them"
        )


def _interval(values: Array, support: Any, name: str) -> tuple[float, float]:
    least, most = float(values.min()), float(values.max())
    if most - least <= _ROUNDING * max(abs(least), abs(most)):
        raise FitError(f"{name} is constant ({least:g}), so there is nothing to fit along it; leave it out")
    if support is None:
        return least, most
    ends = _finite_vector(support, f"the support of {name}") if np.shape(support) == (2,) else np.empty(0)
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise FitError(f"the support of {name} must be (lower, upper), not {support}")
    if outside := np.count_nonzero((values < ends[0]) | (values > ends[1])):
        raise FitError(
            f"{name} runs from {least:g} to {most:g}, and {outside} of its points lie outside the support "
            f"({ends[0]:g}, {ends[1]:g}); widen the support or leave those points out"
        )
    return float(ends[0]), float(ends[1])
