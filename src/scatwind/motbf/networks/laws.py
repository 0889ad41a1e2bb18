"""The law of one variable given its parents.

Every law is a mixture whose weights are a softmax, w(z) ∝ exp(base + modes · η(z)). For a discrete variable
they are the probabilities of its states. For a continuous one they mix B-splines of unit mass, which is a
MoTBF, in a frame that moves and stretches with the parents:

    f(x | z) = Σ_i w_i(z) b_i(u) du/dx,    u = (t(x) − location(z)) / scale(z)

The frame lets a law follow its parents however closely, with few coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from scatwind.motbf.basis import Basis
from scatwind.motbf.mixture import log
from scatwind.motbf.networks.effects import Effects
from scatwind.motbf.networks.variables import Columns, Count, Periodic, States, Variable
from scatwind.motbf.networks.warp import Warp
from scatwind.motbf.tensor import Array, Terms

DEGREE = 2
_LOG_SCALES = (-9.0, 4.0)  # of a law's width, in units of the variable's own
_TAIL_WIDTH = 2.0


@dataclass(frozen=True, eq=False)
class Weights:
    """softmax(base + Σ_h modes[h] η_h(z)), along a new first axis."""

    base: Array
    modes: Array
    effects: Effects

    def __call__(self, variables: dict[str, Variable], values: Columns, dimensions: int) -> Array:
        outputs = np.broadcast_arrays(*self.effects(variables, values))
        weights = softmax(self.base, self.modes, np.array(outputs)) if outputs else np.exp(self.base)
        return weights.reshape(len(weights), *[1] * (dimensions + 1 - weights.ndim), *weights.shape[1:])


def softmax(base: Array, modes: Array, outputs: Array) -> Array:
    logits = (modes.T @ outputs.reshape(len(outputs), -1)) + base[:, None]
    logits -= logits.max(axis=0)
    weights = np.exp(logits, out=logits)
    weights /= weights.sum(axis=0)
    return weights.reshape(len(base), *outputs.shape[1:])


@dataclass(frozen=True, eq=False)
class Shape:
    """Quadratic B-splines of unit mass between `breaks`. A closed shape joins its two ends.

    A share `stray` of the mass lies in one wide function, so that no value is impossible: Student's t with
    two degrees of freedom or, if closed, a constant.
    """

    breaks: Array
    closed: bool
    stray: float

    @property
    def size(self) -> int:
        return len(self.breaks) - 1 - (0 if self.closed else DEGREE)

    def terms(self, u: Array) -> Terms:
        if self.closed:
            u = (u - self.breaks[0]) % np.ptp(self.breaks) + self.breaks[0]
        rows, values = self._basis.densities(u)
        rows = rows - DEGREE
        if self.closed:
            return Terms(rows % self.size, values)
        # Without the functions at its very ends, the density falls to zero smoothly.
        return Terms(np.clip(rows, 0, self.size - 1), values * ((rows >= 0) & (rows < self.size)))

    def parts(self, weights: Array, u: Array) -> Terms:
        """What each function adds to the density at u. `weights` has the functions on its first axis."""
        rows, values = self.terms(u)
        return Terms(rows, (1 - self.stray) * np.take_along_axis(weights, rows, axis=0) * values)

    def floor(self, u: Array) -> Array:
        if self.closed:
            return np.asarray(self.stray / np.ptp(self.breaks))
        spread = 2 + np.square(np.minimum(abs(u), 1e50) / _TAIL_WIDTH)
        return self.stray / (_TAIL_WIDTH * spread * np.sqrt(spread))

    def density(self, weights: Array, u: Array) -> Array:
        return self.parts(weights, u).values.sum(axis=0) + self.floor(u)

    def cdf(self, weights: Array, u: Array) -> Array:
        """The mass below u, of a shape that is not closed."""
        rows, tails = self._basis.tails(u)
        padded = np.pad(weights, [(DEGREE, DEGREE)] + [(0, 0)] * u.ndim)
        passed = np.take_along_axis(padded.cumsum(axis=0) - padded, rows[:1], axis=0)[0]
        splines = passed + np.sum(np.take_along_axis(padded, rows, axis=0) * tails, axis=0)
        return (1 - self.stray) * splines + self.stray * (1 + u / np.hypot(u, np.sqrt(2) * _TAIL_WIDTH)) / 2

    def draw(self, functions: np.ndarray, rng: np.random.Generator) -> Array:
        """A B-spline is the law of a uniformly random blend of its knots (Curry and Schoenberg, 1966)."""
        knots = self._basis.breaks[functions[:, None] + np.arange(DEGREE + 2)]
        u = np.sum(knots * rng.dirichlet(np.ones(DEGREE + 2), len(functions)), axis=1)
        strays = np.flatnonzero(rng.random(len(u)) < self.stray)
        if self.closed:
            u[strays] = rng.uniform(self.breaks[0], self.breaks[-1], len(strays))
        else:
            u[strays] = _TAIL_WIDTH * rng.standard_t(2, len(strays))
        return u

    @cached_property
    def _basis(self) -> Basis:
        if not self.closed:
            return Basis(self.breaks, DEGREE)
        turn = np.ptp(self.breaks)
        around = [self.breaks[-DEGREE - 1 : -1] - turn, self.breaks, self.breaks[1 : DEGREE + 1] + turn]
        return Basis(np.concatenate(around), DEGREE)


@dataclass(frozen=True)
class Line:
    """u = ((t(x) − centre) / spread − η₀) / exp(η₁)."""

    warp: Warp
    centre: float
    spread: float

    outputs: ClassVar[int] = 2

    def standard(self, x: Array) -> tuple[Array, Array]:
        """x in the units of the frame, and the logarithm of that map's slope."""
        return (self.warp(x) - self.centre) / self.spread, np.log(self.warp.slope(x) / self.spread)

    def residual(self, y: Array, outputs: Sequence[Array] | Array) -> tuple[Array, Array]:
        """u, and log du/dy."""
        log_scale = np.clip(outputs[1], *_LOG_SCALES)
        return (y - outputs[0]) * np.exp(-log_scale), -log_scale

    def scores(self, slope: Array, u: Array, outputs: Array) -> list[Array]:
        """The derivatives of the log density by each output, from its `slope` in u."""
        log_scale = np.clip(outputs[1], *_LOG_SCALES)
        return [-slope * np.exp(-log_scale), (-1 - slope * u) * (log_scale == outputs[1])]

    def value(self, u: Array, outputs: Sequence[Array]) -> Array:
        y = outputs[0] + u * np.exp(np.clip(outputs[1], *_LOG_SCALES))
        return self.warp.inverse(self.centre + self.spread * y)


@dataclass(frozen=True)
class Circle:
    """tan(u / 2) = tan(turn / 2) / exp(η₂), for the turn from the direction of the vector (η₀, η₁) to x.

    The methods are `Line`'s.
    """

    period: float

    outputs: ClassVar[int] = 3

    def standard(self, x: Array) -> tuple[Array, Array]:
        return x * (2 * np.pi / self.period), np.log(2 * np.pi / self.period)

    def residual(self, y: Array, outputs: Sequence[Array] | Array) -> tuple[Array, Array]:
        log_scale = np.clip(outputs[2], *_LOG_SCALES)
        u = 2 * np.arctan(np.tan((y - np.arctan2(outputs[1], outputs[0])) / 2) * np.exp(-log_scale))
        return u, np.log(np.cosh(log_scale) - np.sinh(log_scale) * np.cos(u))

    def scores(self, slope: Array, u: Array, outputs: Array) -> list[Array]:
        log_scale, sine, cosine = np.clip(outputs[2], *_LOG_SCALES), np.sin(u), np.cos(u)
        by_turn = slope * np.cosh(log_scale) + np.sinh(log_scale) * (sine - slope * cosine)
        by_turn /= np.maximum(outputs[0] ** 2 + outputs[1] ** 2, np.finfo(float).eps)
        by_scale = -(slope * sine + cosine) * (log_scale == outputs[2])
        return [by_turn * outputs[1], -by_turn * outputs[0], by_scale]

    def value(self, u: Array, outputs: Sequence[Array]) -> Array:
        turn = 2 * np.arctan(np.tan(u / 2) * np.exp(np.clip(outputs[2], *_LOG_SCALES)))
        return (turn + np.arctan2(outputs[1], outputs[0])) * (self.period / (2 * np.pi))


@dataclass(frozen=True, eq=False)
class DiscreteLaw:
    """The probability of each state or count."""

    name: str
    weights: Weights

    def logpdf(self, variables: dict[str, Variable], values: Columns) -> Array:
        """All the values have the same number of axes, and broadcast against each other."""
        x = values[self.name]
        rows = (x - self._first(variables)).astype(np.intp)
        return log(np.take_along_axis(self.weights(variables, values, x.ndim), rows[None], axis=0)[0])

    def draw(
        self, variables: dict[str, Variable], values: Columns, size: int, rng: np.random.Generator
    ) -> Array:
        return pick(self.weights(variables, values, 1), size, rng) + self._first(variables)

    def _first(self, variables: dict[str, Variable]) -> float:
        variable = variables[self.name]
        assert isinstance(variable, States | Count)
        return float(variable.nodes()[0])


@dataclass(frozen=True, eq=False)
class ContinuousLaw:
    """A MoTBF in a frame whose outputs are `motion`. The methods are `DiscreteLaw`'s."""

    name: str
    frame: Line | Circle
    motion: Effects
    shape: Shape
    weights: Weights

    def logpdf(self, variables: dict[str, Variable], values: Columns) -> Array:
        y, log_slope = self.frame.standard(values[self.name])
        u, log_stretch = self.frame.residual(y, self.motion(variables, values))
        return (
            np.log(self.shape.density(self.weights(variables, values, y.ndim), u)) + log_stretch + log_slope
        )

    def cdf(self, variables: dict[str, Variable], values: Columns) -> Array:
        """The probability of the value or less, on a `Line`."""
        y = self.frame.standard(values[self.name])[0]
        u = self.frame.residual(y, self.motion(variables, values))[0]
        return self.shape.cdf(self.weights(variables, values, y.ndim), u)

    def draw(
        self, variables: dict[str, Variable], values: Columns, size: int, rng: np.random.Generator
    ) -> Array:
        u = self.shape.draw(pick(self.weights(variables, values, 1), size, rng), rng)
        x, variable = self.frame.value(u, self.motion(variables, values)), variables[self.name]
        assert not isinstance(variable, States)
        return variable.decode(x) if isinstance(variable, Periodic) else np.clip(x, *variable.support)


@dataclass(frozen=True, eq=False)
class SplitLaw:
    """A law of its own for some states of one parent. `choices` has the number of the law for each state."""

    name: str
    parent: str
    choices: tuple[int, ...]
    laws: tuple[ContinuousLaw, ...]

    def logpdf(self, variables: dict[str, Variable], values: Columns) -> Array:
        return self._choose(values, [law.logpdf(variables, values) for law in self.laws])

    def cdf(self, variables: dict[str, Variable], values: Columns) -> Array:
        return self._choose(values, [law.cdf(variables, values) for law in self.laws])

    def draw(
        self, variables: dict[str, Variable], values: Columns, size: int, rng: np.random.Generator
    ) -> Array:
        return self._choose(values, [law.draw(variables, values, size, rng) for law in self.laws])

    def _choose(self, values: Columns, results: list[Array]) -> Array:
        return np.choose(np.take(self.choices, values[self.parent].astype(np.intp)), results)


Law = DiscreteLaw | ContinuousLaw | SplitLaw


@dataclass(frozen=True, eq=False)
class Node:
    """A variable's law. `detail` has how many of its widths span the range of each continuous member."""

    parents: tuple[str, ...]
    law: Law
    detail: tuple[tuple[str, float], ...]

    @property
    def family(self) -> tuple[str, ...]:
        return (self.law.name, *self.parents)


def pick(weights: Array, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a row for each of `size` columns of weights, or `size` times from a single column."""
    totals = weights.cumsum(axis=0)
    return np.sum(totals[:-1] <= rng.random(size) * totals[-1], axis=0)
