"""The least-squares methods of Pérez-Bernabé, Salmerón and Langseth (2015), with degrees chosen by BIC."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod

import numpy as np

from scatwind.motbf.basis import Basis, Family
from scatwind.motbf.fitted_tables import FittedTables
from scatwind.motbf.mixture import bic
from scatwind.motbf.observations import Histogram, Observations
from scatwind.motbf.quadratic import constrained_fit, one_piece_terms, uniform
from scatwind.motbf.tensor import Array, gram, transform

# By number of variables: the highest degree tried, the pieces that bound the density, and the counting grid.
_HIGHEST_DEGREE = {1: 16, 2: 12, 3: 8}
_PIECES = {1: 96, 2: 64, 3: 12}
_INTERVALS = {1: 288, 2: 96, 3: 36}
_DEGREE_STEP = {"mop": 1, "mte": 2}  # exp(kt) and exp(−kt) enter together
_LOOK_AHEAD = 2  # a symmetric density gains nothing from odd degrees, so one step is too short-sighted


class Candidates:
    """The one-piece functions of every degree on the supports, all written in the same fine bases."""

    def __init__(self, supports: Sequence[tuple[float, float]], family: Family) -> None:
        axes = len(supports)
        self.highest, self.step = _HIGHEST_DEGREE[axes], _DEGREE_STEP[family]
        self.bases = tuple(
            Basis(np.linspace(*ends, _PIECES[axes] + 1), self.highest, family) for ends in supports
        )
        self.nodes = [np.linspace(*ends, _INTERVALS[axes] + 1) for ends in supports]
        self._terms = cache(one_piece_terms)
        # The empirical CDF of the counts steps at each node, so it is read half-way between them.
        self._cdfs = [
            _cdf_matrix(b, (x[1:] + x[:-1]) / 2) for b, x in zip(self.bases, self.nodes, strict=True)
        ]
        self._grid = Histogram(tuple(self.nodes), np.empty(0))
        self._designs = cache(lambda conditional: self._grid.designs(self.bases, conditional=conditional))

    def fit_to_cdf(self, counts: Array) -> FittedTables:
        """Least squares of the CDF to the empirical CDF of counts at the nodes."""
        empirical = transform(counts / counts.sum(), [np.tri(size - 1, size) for size in counts.shape])
        flat = [uniform(basis) for basis in self.bases]

        def solve(terms: list[Array]) -> tuple[Array, int]:
            cdfs = [(cdf * mass) @ term for cdf, mass, term in zip(self._cdfs, flat, terms, strict=True)]
            curvature = gram(np.ones_like(empirical), cdfs)
            return constrained_fit(
                curvature, transform(empirical, [cdf.T for cdf in cdfs]).ravel(), terms, flat
            )

        return self._best_by_bic(solve, counts, conditional=False)

    def fit_to_ratio(self, counts: Array, joint: Array) -> FittedTables:
        """Least squares of a conditional density to f(x, z) / f(z), at the points."""
        densities = self._designs(False)
        ratio = transform(joint, densities) / transform(joint.sum(axis=0), densities[1:])
        flat = uniform(self.bases[0])
        designs = [densities[0] * flat, *self._designs(True)[1:]]

        def solve(terms: list[Array]) -> tuple[Array, int]:
            values = [design @ term for design, term in zip(designs, terms, strict=True)]
            slope = transform(counts * ratio, [value.T for value in values]).ravel()
            return constrained_fit(gram(counts, values), slope, terms, [flat])

        return self._best_by_bic(solve, counts, conditional=True)

    def score(
        self, solution: FittedTables, counts: Array, points: float, *, conditional: bool = False
    ) -> float:
        """The BIC of a solution, as part of a model that has `points` in all."""
        histogram = self._grid._replace(counts=counts)
        fit = histogram.log_likelihood(solution.coefficients, self._designs(conditional))
        return bic(fit, solution.parameters, points)

    def _best_by_bic(
        self, solve: Callable[[list[Array]], tuple[Array, int]], counts: Array, *, conditional: bool
    ) -> FittedTables:
        """Climb from the uniform density, raising one degree or all of them, while BIC falls."""

        @cache
        def attempt(degrees: tuple[int, ...]) -> tuple[float, FittedTables]:
            table, parameters = solve(list(map(self._terms, self.bases, degrees, strict=True)))
            solution = FittedTables(self.bases, table, parameters, degrees=degrees)
            return self.score(solution, counts, counts.sum(), conditional=conditional), solution

        axes = len(self.bases)
        directions = [*np.eye(axes, dtype=int), np.ones(axes, dtype=int)]
        moves = [self.step * reach * way for reach in range(_LOOK_AHEAD + 1) for way in directions]
        current, best = None, (0,) * axes
        while best != current:
            current = best
            near = [tuple(np.minimum(current + move, self.highest).tolist()) for move in moves]
            best = min((d for d in near if _is_determined(d, counts.sum())), key=lambda d: attempt(d)[0])
        return attempt(best)[1]


def fit_to_cdf(data: Observations, family: Family) -> FittedTables:
    """The density of one variable, or the joint density of several."""
    candidates = Candidates(data.supports, family)
    return candidates.fit_to_cdf(data.histogram(candidates.nodes).counts)


def fit_from_joint(data: Observations, family: Family) -> FittedTables:
    """The density of the first variable given the rest, by way of their joint density."""
    candidates = Candidates(data.supports, family)
    counts = data.histogram(candidates.nodes).counts
    return candidates.fit_to_ratio(counts, candidates.fit_to_cdf(counts).coefficients)


def _is_determined(degrees: Sequence[int], points: float) -> bool:
    return prod(degree + 1 for degree in degrees) <= max(round(points), 1)


def _cdf_matrix(basis: Basis, x: Array) -> Array:
    """The CDF of each unit-mass function, shape (points, size)."""
    tails = basis.tails(x)
    return tails.matrix(basis.size) + (np.arange(basis.size) < tails.rows[0][:, None])
