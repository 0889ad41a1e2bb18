"""The density of two or three variables together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scatwind.errors import FitError
from scatwind.motbf.basis import Basis
from scatwind.motbf.density import ConditionalDensity, Density, Seed
from scatwind.motbf.mixture import Mixture, columns, log, whole_number
from scatwind.motbf.tensor import Array, evaluate, transform


@dataclass(frozen=True, eq=False)
class JointDensity(Mixture):
    """f(x, y) = Σ W_ij b_i(x) c_j(y), where each function has unit mass and W sums to one.

    `points` is an array with the variables on its last axis, or a tuple of arrays that broadcast.

    Examples
    --------
    >>> from scatwind.motbf import fit_joint
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> joint = fit_joint((x, x + noise), pieces=(10, 10))
    >>> round(joint.marginal(1).var()), round(joint.condition({0: 1.0}).mean())
    (2, 1)
    """

    kind = "joint"

    @property
    def support(self) -> tuple[tuple[float, float], ...]:
        """The interval of each variable outside which the density is zero."""
        return tuple(basis.support for basis in self.bases)

    def pdf(self, points: Any) -> Array:
        """The density, per unit of each variable. It is zero outside the support."""
        variables = columns(points, len(self.bases), "points")
        terms = [basis.densities(values) for basis, values in zip(self.bases, variables, strict=True)]
        return evaluate(self.coefficients, terms)

    def logpdf(self, points: Any) -> Array:
        """The natural logarithm of `pdf`."""
        return log(self.pdf(points))

    def cdf(self, points: Any) -> Array:
        """The probability that no variable exceeds its value."""
        return self._probability(columns(points, len(self.bases), "points"), [])

    def marginal(self, *axes: int) -> Density | JointDensity:
        """The density of the numbered variables, in that order, with the others integrated out."""
        every = range(len(self.bases))
        if not axes or len(set(axes)) < len(axes) or not set(axes) <= set(every):
            raise FitError(f"a marginal takes different variables out of {list(every)}, not {list(axes)}")
        others = tuple(range(len(axes), len(every)))
        table = np.moveaxis(self.coefficients, axes, range(len(axes))).sum(axis=others)
        return (Density if len(axes) == 1 else JointDensity)(tuple(self.bases[axis] for axis in axes), table)

    def condition(self, known: Mapping[int, float]) -> Density | JointDensity:
        """The density of the other variables, given one value for each of some that are numbered from 0."""
        every = range(len(self.bases))
        if not known or not set(known) < set(every) or any(map(np.ndim, known.values())):
            raise FitError(
                f"give one value each for some, not all, of the variables {list(every)}, not {known}"
            )
        table = self.coefficients
        for axis in sorted(known, reverse=True):
            basis = self.bases[axis]
            table = np.tensordot(table, basis.densities([known[axis]]).matrix(basis.size)[0], (axis, 0))
        if not table.sum() > 0:
            raise FitError(f"the values {known} are impossible; the supports are {self.support}")
        bases = tuple(self.bases[axis] for axis in every if axis not in known)
        return (Density if len(bases) == 1 else JointDensity)(bases, table / table.sum())

    def sample(self, size: int, *, rng: Seed = None) -> Array:
        """Draws of shape (size, variables): a term of the mixture, then each variable from that term."""
        rng = np.random.default_rng(rng)
        shares = self.coefficients.ravel() / self.coefficients.sum()
        picks = np.unravel_index(rng.choice(len(shares), size, p=shares), self.coefficients.shape)
        functions = map(_by_number, self.bases)
        return np.stack([f.sample(pick, rng=rng) for f, pick in zip(functions, picks, strict=True)], axis=-1)

    def moment(self, orders: Sequence[int]) -> float:
        """E[x^i y^j …] for the orders (i, j, …)."""
        if len(orders) != len(self.bases):
            raise FitError(f"a moment takes one order for each of {len(self.bases)} variables, not {orders}")
        return self._moment_about([whole_number(order) for order in orders], np.zeros(len(self.bases)))

    def mean(self) -> Array:
        """The expected value."""
        return np.array([self.moment(orders) for orders in np.eye(len(self.bases), dtype=int).tolist()])

    def cov(self) -> Array:
        """The covariance matrix."""
        mean, first = self.mean(), np.eye(len(self.bases), dtype=int)
        return np.array([[self._moment_about((a + b).tolist(), mean) for a in first] for b in first])

    def _moment_about(self, orders: Sequence[int], origin: Array) -> float:
        rows = [basis.moments(k, at)[None] for basis, k, at in zip(self.bases, orders, origin, strict=True)]
        return transform(self.coefficients, rows).item()


def _by_number(basis: Basis) -> ConditionalDensity:
    """Each function of a basis, as a density given its number."""
    return ConditionalDensity((basis, Basis(np.arange(basis.size + 1.0), 0)), np.eye(basis.size))
