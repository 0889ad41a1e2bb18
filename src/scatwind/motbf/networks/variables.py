"""The kinds of variable: how each is held, what it offers its children, and where it is integrated.

Inside a network every value is a float: the number of a state, or the value itself. NaN is a missing one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scatwind.motbf.networks.errors import QueryError
from scatwind.motbf.networks.warp import Warp
from scatwind.motbf.tensor import Array, floats

LINEAR, WARPED = 0, 1  # the first features of a number; feature WARPED + k is a polynomial of degree k
HIGHEST_DEGREE = 14
_HARMONICS = 6
_EVEN_ZONE = 1.5  # standard deviations either side of the centre within which nodes are about evenly spaced
_REACH = 3.0  # ranges beyond the data, past which a value is taken to be impossible


@dataclass(frozen=True)
class States:
    """A variable that takes one of some `states`: strings, booleans or codes."""

    name: str
    states: tuple[Any, ...]

    def encode(self, values: Any) -> Array:
        labels, present = labelled(values)
        numbers = np.full(labels.shape, np.nan)
        for number, state in enumerate(self.states):
            numbers[present & (labels == state)] = number
        if (unknown := present & np.isnan(numbers)).any():
            known = ", ".join(map(repr, self.states))
            raise QueryError(f"{self.name} has no state {labels[unknown].tolist()[0]!r}; use one of {known}")
        return numbers

    def decode(self, numbers: Array) -> np.ndarray:
        mixed = len({type(state) for state in self.states}) > 1
        return np.array(self.states, dtype=object if mixed else None)[numbers.astype(np.intp)]

    def possible(self, numbers: Array) -> np.ndarray:
        return numbers >= 0

    @property
    def degrees(self) -> list[int]:
        """How intricate each feature is. Two states need only one."""
        return [1] * (len(self.states) if len(self.states) > 2 else len(self.states) - 1)

    def features(self, numbers: Array, count: int) -> list[Array]:
        """The first `count` functions of this variable that the law of a child may use."""
        return [(numbers == state) - 1 / len(self.states) for state in range(count)]

    def nodes(self) -> Array:
        return np.arange(float(len(self.states)))


@dataclass(frozen=True)
class _Numeric:
    """A number that was seen between `lower` and `upper`, about. Its warp has this `centre` and `spread`."""

    name: str
    lower: float
    upper: float
    mean: float
    std: float
    warp: Warp
    centre: float
    spread: float

    def encode(self, values: Any) -> Array:
        return _numbers(self.name, values)

    @property
    def degrees(self) -> list[int]:
        return [1, 1, *range(1, HIGHEST_DEGREE + 1)]

    def features(self, x: Array, count: int) -> list[Array]:
        """x, its warp, then Chebyshev polynomials of its place. All stay level outside the range."""
        x = np.clip(x, self.lower, self.upper)
        features = [(x - self.mean) / self.std]
        if count > WARPED:
            features.append((self.warp(x) - self.centre) / self.spread)
        if count > WARPED + 1:
            start, stop = self._ends
            place = (np.arcsinh(features[WARPED] / _EVEN_ZONE) - (start + stop) / 2) * (2 / (stop - start))
            twice, polynomials = 2 * place, [np.ones(()), place]
            while len(polynomials) < count - WARPED:
                polynomials.append(twice * polynomials[-1] - polynomials[-2])
            features += polynomials[1:]
        return features

    def place(self, x: Array) -> Array:
        """A coordinate from 0 to 1 over the range, in which the bulk has more room than the tails."""
        start, stop = self._ends
        return (self._graded(x) - start) / (stop - start)

    def at(self, place: Array) -> Array:
        """The inverse of `place`."""
        start, stop = self._ends
        return self.warp.inverse(
            self.centre + self.spread * _EVEN_ZONE * np.sinh(start + (stop - start) * place)
        )

    def _graded(self, x: Array) -> Array:
        return np.arcsinh((self.warp(x) - self.centre) / (self.spread * _EVEN_ZONE))

    @cached_property
    def _ends(self) -> Array:
        return self._graded(np.array([self.lower, self.upper]))


@dataclass(frozen=True)
class Count(_Numeric):
    """A whole number from `lower` to `last`, which leaves room above the greatest one seen."""

    last: int

    @property
    def states(self) -> tuple[int, ...]:
        return tuple(range(int(self.lower), self.last + 1))

    @property
    def support(self) -> tuple[float, float]:
        return self.lower, self.last

    def decode(self, x: Array) -> np.ndarray:
        return x.astype(np.int64)

    def possible(self, x: Array) -> np.ndarray:
        return (x >= self.lower) & (x <= self.last) & (x == np.round(x))

    def nodes(self) -> Array:
        return floats(self.states)


@dataclass(frozen=True)
class Continuous(_Numeric):
    """A real number."""

    @property
    def support(self) -> tuple[float, float]:
        """The values that evidence and draws may take. What was never negative stays so."""
        reach = _REACH * (self.upper - self.lower)
        return max(self.lower - reach, 0.0 if self.lower >= 0 else -np.inf), self.upper + reach

    def decode(self, x: Array) -> Array:
        return x

    def possible(self, x: Array) -> np.ndarray:
        return (x >= self.support[0]) & (x <= self.support[1])


@dataclass(frozen=True)
class Periodic:
    """An angle or a time of day. Results lie between `lower` and one `period` above it."""

    name: str
    lower: float
    period: float

    @property
    def upper(self) -> float:
        return self.lower + self.period

    def encode(self, values: Any) -> Array:
        return _numbers(self.name, values)

    def decode(self, x: Array) -> Array:
        return (x - self.lower) % self.period + self.lower

    def possible(self, x: Array) -> np.ndarray:
        return np.isfinite(x)

    @property
    def degrees(self) -> list[int]:
        return [2 * (feature // 2) + 1 for feature in range(2 * _HARMONICS)]

    def features(self, x: Array, count: int) -> list[Array]:
        """The cosine and sine of each harmonic."""
        angle = self.radians(x)
        return [(np.sin if feature % 2 else np.cos)((feature // 2 + 1) * angle) for feature in range(count)]

    def radians(self, x: Array) -> Array:
        return x * (2 * np.pi / self.period)

    def place(self, x: Array) -> Array:
        return (x - self.lower) / self.period

    def at(self, place: Array) -> Array:
        return self.lower + self.period * place


Variable = States | Count | Continuous | Periodic
Columns = dict[str, Array]


def labelled(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Values of any type as a plain array, and where they are not None, NaN, NA or masked."""
    masked = np.ma.getmaskarray(values) if np.ma.isMaskedArray(values) else False
    labels = np.asarray(values)
    if labels.dtype.kind == "U" and isinstance(values, list | tuple):
        labels = np.asarray(values, dtype=object)  # or NaN among strings would become "nan"
    if labels.dtype.kind == "S":
        labels = labels.astype(str)
    if labels.dtype.kind != "O":
        return labels, np.asarray((labels == labels) & np.logical_not(masked))
    # pandas's NA equals nothing, not even False.
    known = [
        label is not None and isinstance(same := label == label, bool | np.bool_) and same
        for label in labels.flat
    ]
    present = np.array(known, dtype=bool).reshape(labels.shape) & np.logical_not(masked)
    return np.where(present, labels, np.array(None)), np.asarray(present)


def _numbers(name: str, values: Any) -> Array:
    labels, present = labelled(values)
    try:
        return np.asarray(labels if present.all() else np.where(present, labels, np.nan), dtype=np.float64)
    except (TypeError, ValueError) as fault:
        raise QueryError(f"{name} takes numbers: {fault}") from fault
