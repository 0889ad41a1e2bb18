"""Distributions that are held as masses: on states, or on the nodes of a continuous variable.

Both may hold an array of cases, against which the argument of each method broadcasts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from scatwind.motbf.density import Seed
from scatwind.motbf.mixture import FORMAT_VERSION, log, rebuilt
from scatwind.motbf.networks.errors import QueryError
from scatwind.motbf.networks.variables import States
from scatwind.motbf.tensor import Array, floats, frozen


@dataclass(frozen=True, eq=False)
class Mass:
    """The probability of each of some `states`, which run along the last axis of `probabilities`.

    Counts also have `cdf`, `sf`, `ppf`, `mean`, `var` and `std`.

    Examples
    --------
    >>> counts = Mass((0, 1, 2), [0.5, 0.3, 0.2])
    >>> float(counts.pmf(1)), float(counts.cdf(1))
    (0.3, 0.8)
    """

    states: tuple[Any, ...]
    probabilities: Array

    kind: ClassVar[str] = "mass"

    def __post_init__(self) -> None:
        object.__setattr__(self, "states", tuple(self.states))
        object.__setattr__(self, "probabilities", frozen(self.probabilities))
        if self.probabilities.shape[-1:] != (len(self.states),):
            raise ValueError("the probabilities do not match the states")

    def pmf(self, state: Any) -> Array:
        """The probability of a state. That of a number which is not a state is zero."""
        if any(isinstance(known, str | bool) for known in self.states):
            numbers = States("the variable", self.states).encode(state)
            return _at(self.probabilities, np.nan_to_num(numbers).astype(np.intp)) + 0 * numbers
        return self._total(self._numbers == floats(state)[..., None], state)

    def logpmf(self, state: Any) -> Array:
        """The natural logarithm of `pmf`."""
        return log(self.pmf(state))

    def mode(self) -> Any:
        """The likeliest state."""
        return States("the variable", self.states).decode(np.asarray(self.probabilities.argmax(axis=-1)))

    def cdf(self, x: ArrayLike) -> Array:
        """The probability of x or less."""
        return self._total(self._numbers <= floats(x)[..., None], x)

    def sf(self, x: ArrayLike) -> Array:
        """The probability of more than x."""
        return self._total(self._numbers > floats(x)[..., None], x)

    def ppf(self, q: ArrayLike) -> Array:
        """The least value whose `cdf` reaches q."""
        order = np.argsort(self._numbers)
        totals = self.probabilities[..., order].cumsum(axis=-1)
        found = self._numbers[order][np.sum(totals[..., :-1] < _probability(q)[..., None], axis=-1)]
        return found + 0 * (_probability(q) + totals[..., -1])

    def mean(self) -> Array:
        """The expected value."""
        return self.probabilities @ self._numbers

    def var(self) -> Array:
        """The variance."""
        return np.sum(self.probabilities * (self._numbers - self.mean()[..., None]) ** 2, axis=-1)

    def std(self) -> Array:
        """The standard deviation."""
        return np.sqrt(self.var())

    def sample(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> np.ndarray:
        """One draw for each case, or an array of shape `size` that the cases broadcast to."""
        q = np.random.default_rng(rng).random(self.probabilities.shape[:-1] if size is None else size)
        numbers = _rank(self.probabilities.cumsum(axis=-1)[..., :-1], np.asarray(q))
        return States("the variable", self.states).decode(numbers)

    def to_dict(self) -> dict[str, Any]:
        """Everything needed to rebuild it, ready for `json.dumps`."""
        parts = {"states": list(self.states), "probabilities": self.probabilities.tolist()}
        return {"format_version": FORMAT_VERSION, "kind": self.kind, **parts}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return rebuilt(stored, cls.kind, lambda parts: cls(**parts))

    @property
    def _numbers(self) -> Array:
        if any(isinstance(state, str) for state in self.states):
            raise QueryError(f"the states {self.states} have no order or mean; use pmf")
        return floats(self.states)

    def _total(self, included: np.ndarray, x: ArrayLike) -> Array:
        total = np.einsum("...k,...k", self.probabilities, included)
        return np.where(np.isnan(floats(x)), np.nan, np.minimum(total, 1))[()]


@dataclass(frozen=True, eq=False)
class Posterior:
    """A density that is linear between `nodes`, which hold the `masses`. NaN in gives NaN out.

    With a `period`, `pdf` repeats, `mean` is the mean direction, `var` is taken about it, and `cdf` runs from
    the first node.

    Examples
    --------
    >>> flat = Posterior([0.0, 1.0, 2.0], [0.25, 0.5, 0.25])
    >>> float(flat.pdf(0.3)), float(flat.cdf(1.5)), float(flat.mean())
    (0.5, 0.75, 1.0)
    """

    nodes: Array = field(repr=False)
    masses: Array = field(repr=False)
    period: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", frozen(self.nodes))
        object.__setattr__(self, "masses", frozen(self.masses))

    @property
    def support(self) -> tuple[Array, Array]:
        """The interval outside which the density is zero."""
        return self.nodes[..., 0][()], self.nodes[..., -1][()]

    def pdf(self, x: ArrayLike) -> Array:
        """The density, per unit of x. It is zero outside the support."""
        x, (lower, upper) = floats(x), self.support
        if self.period:
            x = (x - lower) % self.period + lower
        start, _, height, slope = self._piece(_rank(self.nodes[..., 1:-1], x))
        return np.maximum(height + slope * (np.clip(x, lower, upper) - start), 0) * (
            (x >= lower) & (x <= upper)
        )

    def logpdf(self, x: ArrayLike) -> Array:
        """The natural logarithm of `pdf`."""
        return log(self.pdf(x))

    def cdf(self, x: ArrayLike) -> Array:
        """The probability of x or less."""
        x = np.clip(floats(x), *self.support)
        piece = _rank(self.nodes[..., 1:-1], x)
        start, _, height, slope = self._piece(piece)
        return np.minimum(_at(self._below(), piece) + (x - start) * (height + slope * (x - start) / 2), 1)

    def sf(self, x: ArrayLike) -> Array:
        """The probability of more than x."""
        return 1 - self.cdf(x)

    def ppf(self, q: ArrayLike) -> Array:
        """The value with probability q below it."""
        q, below = _probability(q), self._below()
        piece = _rank(below[..., 1:], q)
        start, width, height, slope = self._piece(piece)
        rest = q - _at(below, piece)
        mean_height = (height + np.sqrt(np.maximum(height**2 + 2 * slope * rest, 0))) / 2
        return start + np.minimum(rest / np.maximum(mean_height, np.finfo(float).eps ** 2 / width), width)

    def sample(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> Array:
        """One draw for each case, or an array of shape `size` that the cases broadcast to."""
        return self.ppf(np.random.default_rng(rng).random(self.masses.shape[:-1] if size is None else size))

    def mean(self) -> Array:
        """The expected value."""
        if not self.period:
            return np.vecdot(self.masses, self.nodes)
        angles, lower = self.nodes * (2 * np.pi / self.period), self.support[0]
        angle = np.arctan2(np.vecdot(self.masses, np.sin(angles)), np.vecdot(self.masses, np.cos(angles)))
        return (angle * self.period / (2 * np.pi) - lower) % self.period + lower

    def var(self) -> Array:
        """The variance."""
        offsets = self.nodes - self.mean()[..., None]
        if self.period:
            offsets = (offsets + self.period / 2) % self.period - self.period / 2
        return np.vecdot(self.masses, offsets**2)

    def std(self) -> Array:
        """The standard deviation."""
        return np.sqrt(self.var())

    def _piece(self, piece: np.ndarray) -> tuple[Array, Array, Array, Array]:
        """Its start, width, first height and slope."""
        weights = trapezoid_weights(self.nodes)
        start, stop = _at(self.nodes, piece), _at(self.nodes, piece + 1)
        first, last = (_at(self.masses, end) / _at(weights, end) for end in (piece, piece + 1))
        return start, stop - start, first, (last - first) / (stop - start)

    def _below(self) -> Array:
        """The mass below the start of each piece."""
        heights = self.masses / trapezoid_weights(self.nodes)
        areas = np.diff(self.nodes) * (heights[..., 1:] + heights[..., :-1]) / 2
        return areas.cumsum(axis=-1) - areas


def trapezoid_weights(nodes: Array) -> Array:
    """The weight of each node along the last axis."""
    padded = np.concatenate([nodes[..., :1], nodes, nodes[..., -1:]], axis=-1)
    return (padded[..., 2:] - padded[..., :-2]) / 2


def _probability(q: ArrayLike) -> Array:
    q = floats(q)
    return np.where((q >= 0) & (q <= 1), q, np.nan)


def _at(table: Array, index: np.ndarray) -> Array:
    """table[..., index], with the index broadcast against the cases."""
    try:
        shape = np.broadcast_shapes(table.shape[:-1], np.shape(index))
    except ValueError:
        raise QueryError(
            f"values of shape {np.shape(index)} do not broadcast against cases of shape {table.shape[:-1]}; "
            "give them a last axis of length 1 to use each in every case"
        ) from None
    table, index = np.broadcast_to(table, (*shape, table.shape[-1])), np.broadcast_to(index, shape)
    return np.take_along_axis(table, index[..., None], axis=-1)[..., 0][()]


def _rank(rising: Array, x: Array) -> np.ndarray:
    """How many of each case's `rising` values are x or less, by bisection."""
    size, rank = rising.shape[-1], np.zeros(np.shape(x), dtype=np.intp)
    for power in reversed(range(size.bit_length())):
        ahead = rank + 2**power
        rank = np.where((ahead <= size) & (_at(rising, np.minimum(ahead, size) - 1) <= x), ahead, rank)
    return rank
