"""The density of one variable, alone or given its parents."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scatwind.motbf.mixture import Mixture, columns, log
from scatwind.motbf.tensor import Array, evaluate, floats

Seed = np.random.Generator | int | None


@dataclass(frozen=True, eq=False)
class Density(Mixture):
    """f(x) = Σ w_i b_i(x), where each b_i has unit mass and the w_i sum to one. NaN in gives NaN out.

    It comes from `fit`. The methods are named as in `scipy.stats`, and take arrays in the unit of the points.

    Examples
    --------
    >>> from scatwind.motbf import fit
    >>> density = fit(np.random.default_rng(0).normal(10, 2, 5000))
    >>> density.ppf([0.16, 0.5, 0.84]).round()
    array([ 8., 10., 12.])
    """

    kind = "univariate"

    @property
    def support(self) -> tuple[float, float]:
        """The interval outside which the density is zero."""
        return self.bases[0].support

    def pdf(self, x: ArrayLike) -> Array:
        """The density, per unit of x. It is zero outside the support."""
        return evaluate(self.coefficients, [self.bases[0].densities(x)])

    def logpdf(self, x: ArrayLike) -> Array:
        """The natural logarithm of `pdf`."""
        return log(self.pdf(x))

    def cdf(self, x: ArrayLike) -> Array:
        """The probability of x or less."""
        return self._probability([x], [])

    def sf(self, x: ArrayLike) -> Array:
        """1 − cdf, without the loss of digits in the upper tail."""
        return self._probability([x], [], upper=True)

    def ppf(self, q: ArrayLike) -> Array:
        """The value with probability q below it."""
        return self._quantile(q, [])

    def sample(self, size: int | tuple[int, ...], *, rng: Seed = None) -> Array:
        """An array of draws of shape `size`. `rng` is a seed or a generator."""
        return self.ppf(np.random.default_rng(rng).random(size))

    def moment(self, order: int) -> float:
        """E[x^order]."""
        return float(self._moment(order, []))

    def mean(self) -> float:
        """The expected value."""
        return self.moment(1)

    def var(self) -> float:
        """The variance."""
        return float(self._variance([]))

    def std(self) -> float:
        """The standard deviation."""
        return self.var() ** 0.5


@dataclass(frozen=True, eq=False)
class ConditionalDensity(Mixture):
    """f(x | z) = Σ W_ij b_i(x) c_j(z), with a third index for a second parent.

    Each b_i has unit mass, the c_j sum to one and so does each column of W. That makes f a density for
    every z. A parent outside `given_range` takes the density at the nearest edge. NaN in gives NaN out.

    With one parent, `given` is an array. With two, it is a tuple of two arrays, or one array whose last axis
    has length 2. Parents broadcast against each other and against x. A single parent that was fitted as a
    column, of shape (N, 1), may be given as a column again.

    Examples
    --------
    >>> from scatwind.motbf import fit_conditional
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> fit_conditional(z + noise, z).cdf(1.0, given=[0.0, 1.0]).round(1)
    array([0.8, 0.5])
    """

    fitted_on_column: bool = field(default=False, repr=False)

    kind = "conditional"
    _unit_mass_axis = 0

    @property
    def support(self) -> tuple[float, float]:
        """The interval of x outside which the density is zero."""
        return self.bases[0].support

    @property
    def given_range(self) -> tuple[tuple[float, float], ...]:
        """The fitted interval of each parent."""
        return tuple(basis.support for basis in self.bases[1:])

    def pdf(self, x: ArrayLike, given: Any) -> Array:
        """The density, per unit of x. It is zero outside the support."""
        return evaluate(self.coefficients, [self.bases[0].densities(x), *self._shares(self._parents(given))])

    def logpdf(self, x: ArrayLike, given: Any) -> Array:
        """The natural logarithm of `pdf`."""
        return log(self.pdf(x, given))

    def cdf(self, x: ArrayLike, given: Any) -> Array:
        """The probability of x or less."""
        return self._probability([x], self._shares(self._parents(given)))

    def sf(self, x: ArrayLike, given: Any) -> Array:
        """1 − cdf, without the loss of digits in the upper tail."""
        return self._probability([x], self._shares(self._parents(given)), upper=True)

    def ppf(self, q: ArrayLike, given: Any) -> Array:
        """The value with probability q below it."""
        return self._quantile(q, self._parents(given))

    def sample(self, given: Any, *, size: int | tuple[int, ...] | None = None, rng: Seed = None) -> Array:
        """One draw for each parent value, or an array of shape `size` that the parents broadcast to."""
        parents = self._parents(given)
        if size is not None:
            parents = [np.broadcast_to(parent, size) for parent in parents]
        return self._quantile(np.random.default_rng(rng).random(np.broadcast(*parents).shape), parents)

    def moment(self, order: int, given: Any) -> Array:
        """E[x^order | given]."""
        return self._moment(order, self._parents(given))

    def mean(self, given: Any) -> Array:
        """The expected value."""
        return self.moment(1, given)

    def var(self, given: Any) -> Array:
        """The variance."""
        return self._variance(self._parents(given))

    def std(self, given: Any) -> Array:
        """The standard deviation."""
        return np.sqrt(self.var(given))

    def at(self, given: Any) -> Density:
        """The density of x for one value of each parent."""
        table = self.coefficients
        for basis, value in zip(self.bases[1:], self._parents(given), strict=True):
            table = np.tensordot(table, basis.shares([value.item()]).matrix(basis.size)[0], (1, 0))
        return Density(self.bases[:1], table)

    def _parents(self, given: Any) -> list[Array]:
        if len(self.bases) > 2:
            return columns(given, len(self.bases) - 1, "given")
        values = floats(given)
        if isinstance(given, tuple) and len(given) == 1:
            return [values[0]]
        return [values[:, 0] if self.fitted_on_column and values.shape[1:] == (1,) else values]
