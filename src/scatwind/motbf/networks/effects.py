"""Functions of a variable's parents, as sums of products of one feature from each of a few parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, groupby, islice, product
from typing import Self

import numpy as np

from scatwind.motbf.networks.variables import LINEAR, WARPED, Columns, Continuous, Count, Variable
from scatwind.motbf.networks.warp import Warp
from scatwind.motbf.tensor import Array

Term = tuple[tuple[str, int], ...]  # (parent, feature) for each factor; the constant has none

_HIGHEST_TOTAL_DEGREE = {1: np.inf, 2: 6, 3: 4, 4: 4}  # by the number of factors
_MOST_PRODUCTS = 5000  # of each number of factors, so that many parents cost no exponential time


@dataclass(frozen=True, eq=False)
class Effects:
    """η_h = Σ_t coefficients[h, t] term_t, for each output h."""

    terms: tuple[Term, ...]
    coefficients: Array

    def __call__(self, variables: dict[str, Variable], values: Columns) -> list[Array]:
        """Each output, in the least shape that the parents which it uses broadcast to."""
        features = _features(self.terms, variables, values)
        outputs = []
        for row in self.coefficients:
            used = sorted((self.terms[t], row[t]) for t in np.flatnonzero(row))
            total: Array = np.zeros(())
            # Terms that differ only in their last factor share the product of the others.
            for start, alike in groupby(used, key=lambda pair: pair[0][:-1]):
                ends = sum(weight * features[term[-1]] if term else weight for term, weight in alike)
                total = total + reduce(np.multiply, [features[factor] for factor in start], ends)
            outputs.append(total)
        return outputs


@dataclass(frozen=True, eq=False)
class Design:
    """The terms that a fit may choose from, plainest first, and their `values` of shape (terms, rows)."""

    terms: tuple[Term, ...]
    degrees: Array
    values: Array

    @classmethod
    def of(cls, parents: Sequence[Variable], columns: Columns, rows: int, most: int) -> Self:
        ranked = sorted(_candidates(parents), key=lambda pair: pair[1] + 1.5 * len(pair[0]) ** 2)
        terms, degrees = zip(((), 0), *ranked[: most - 1], strict=True)
        features = _features(terms, {parent.name: parent for parent in parents}, columns)
        values = np.ones((len(terms), rows))
        for row, term in zip(values, terms, strict=True):
            for factor in term:
                row *= features[factor]
        return cls(terms, np.array(degrees), values)

    def effects(self, coefficients: Array) -> Effects:
        used = np.flatnonzero(coefficients.any(axis=0))
        return Effects(tuple(self.terms[t] for t in used), coefficients[:, used])


def _features(
    terms: Sequence[Term], variables: dict[str, Variable], values: Columns
) -> dict[tuple[str, int], Array]:
    highest = dict(sorted({factor for term in terms for factor in term}))
    return {
        (name, number): feature
        for name, last in highest.items()
        for number, feature in enumerate(variables[name].features(values[name], last + 1))
    }


def _candidates(parents: Sequence[Variable]) -> list[tuple[Term, int]]:
    found: list[tuple[Term, int]] = []
    for size, highest in _HIGHEST_TOTAL_DEGREE.items():
        products = (
            (tuple(factor for factor, _ in factors), degree)
            for group in combinations(parents, size)
            for factors in product(*(_factors(parent, size, highest - size + 1) for parent in group))
            if (degree := sum(degree for _, degree in factors)) <= highest
        )
        found += islice(products, _MOST_PRODUCTS)
    return found


def _factors(parent: Variable, size: int, highest: float) -> list[tuple[tuple[str, int], int]]:
    """The features of a parent that may stand in a product of `size` factors, with their degrees."""
    degrees = dict(enumerate(parent.degrees))
    if isinstance(parent, Continuous | Count):
        if parent.warp == Warp():
            del degrees[WARPED]  # the same as LINEAR
        if size > 1:  # so alike to LINEAR that they come later
            degrees.update({number: 2 for number in degrees if LINEAR < number <= WARPED + 1})
    return [((parent.name, number), degree) for number, degree in degrees.items() if degree <= highest]
