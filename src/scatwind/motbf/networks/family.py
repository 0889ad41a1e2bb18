"""Fitting the law of one variable given its parents, and scoring that family quickly for the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from scatwind.motbf.networks.effects import Design
from scatwind.motbf.networks.laws import (
    DEGREE,
    Circle,
    ContinuousLaw,
    DiscreteLaw,
    Law,
    Line,
    Node,
    Shape,
    SplitLaw,
    Weights,
)
from scatwind.motbf.networks.likelihoods import Categorical, Splines, Squares, Student
from scatwind.motbf.networks.stepwise import Likelihood, Stepwise
from scatwind.motbf.networks.table import warps
from scatwind.motbf.networks.variables import Columns, Continuous, Count, Periodic, States, Variable
from scatwind.motbf.tensor import Array


class Effort(NamedTuple):
    """How many terms a fit is offered: for one output, for all, and for each shift of a shape."""

    terms: int
    coefficients: int
    shift_terms: int
    shifts: int
    tolerance: float  # of the log-likelihood
    strictness: float  # a term's price grows by this times log(rows); BIC's is a half


QUICK = Effort(terms=60, coefficients=160, shift_terms=16, shifts=4, tolerance=1.0, strictness=0.3)
THOROUGH = Effort(terms=500, coefficients=900, shift_terms=36, shifts=8, tolerance=0.2, strictness=0.15)

_PRICE_OF_RANK = 0.6  # times the logarithm of a term's rank, since chance favours some among many
_EDGE_PRICES = {
    False: 0.4,
    True: 0.1,
}  # times √rows, as the noise in a score grows; by whether it is discrete
_MOST_VALUES = 30_000_000  # in a design; a longer table is offered fewer terms, down to QUICK's
_FREE_COUNTS = 16  # the commonest counts, each of which may leave the smooth law
_MOST_PIECES = 36
_TOO_SHARP, _FINER = 0.1, 5  # nats a row behind its first guess, from which a shape's pieces are multiplied
_STRAY_ROWS = 2.0
_KNOT_ROUNDS = 3
_RIVAL = 0.03  # nats a row by which a frame's first guess may trail the best, and still be fitted in full
_ROWS_TO_SPLIT = 300  # of a state, for a law of its own
_MOST_SPLIT = 8  # states
_SPACING = 12  # rows; the entropy of residuals is read from the gaps that hold so many
_DETAIL_STEP, _DETAIL_ROWS = 1e-3, 2000


class _Sketch(NamedTuple):
    """A frame with a first guess at its motion."""

    score: float
    frame: Line | Circle
    motion: Array
    moves: bool


@dataclass(frozen=True)
class Family:
    """A variable, its parents, and complete rows of them all."""

    child: Variable
    parents: tuple[Variable, ...]
    columns: Columns
    effort: Effort

    def score(self) -> float:
        """The log-likelihood less the price of terms and edges. A continuous law's is only estimated."""
        rows, discrete = len(self._x), isinstance(self.child, States | Count)
        price = len(self.parents) * (np.log(rows) / 2 + _EDGE_PRICES[discrete] * np.sqrt(rows))
        if isinstance(self.child, States | Count):
            return float(self._discrete(self.child)[0] - price)
        return float(max(sketch.score for sketch in self._sketches()) - price)

    def fit(self) -> Node:
        law: Law
        if isinstance(self.child, States | Count):
            law = self._discrete(self.child)[1]
        else:
            score, pooled = self._continuous()
            splits = [
                self._split(parent, pooled, score) for parent in self.parents if isinstance(parent, States)
            ]
            law = max([(score, pooled), *filter(None, splits)], key=lambda pair: pair[0])[1]
        return Node(tuple(parent.name for parent in self.parents), law, self._detail(law))

    @property
    def _x(self) -> Array:
        return self.columns[self.child.name]

    @property
    def _variables(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in (self.child, *self.parents)}

    @cached_property
    def _design(self) -> Design:
        most = np.clip(_MOST_VALUES // len(self._x), QUICK.terms, self.effort.terms)
        return Design.of(self.parents, self.columns, len(self._x), int(most))

    def _stepwise(self, likelihood: Likelihood, offered: Sequence[int], optional: int = 0) -> Stepwise:
        """Each output is `offered` its plainest terms. All but the last `optional` have a constant."""
        ranks = np.arange(len(self._design.terms))
        price = (
            1 + self.effort.strictness * np.log(len(self._x)) + _PRICE_OF_RANK * np.log(np.maximum(ranks, 1))
        )
        prices = np.where(ranks < np.array(offered)[:, None], price, np.inf)
        prices[: len(offered) - optional, 0] = 0
        return Stepwise(likelihood, self._design, prices, self.effort.tolerance)

    def _weights(self, base: Array, modes: Array, coefficients: Array) -> Weights:
        """Fold the constants into the base, and keep the modes that vary."""
        base, varying = base + coefficients[:, 0] @ modes, coefficients[:, 1:].any(axis=1)
        shifts = coefficients[varying] * (np.arange(coefficients.shape[1]) > 0)
        return Weights(base - np.logaddexp.reduce(base), modes[varying], self._design.effects(shifts))

    def _discrete(self, child: States | Count) -> tuple[float, DiscreteLaw]:
        values = child.nodes()
        states = (self._x - values[0]).astype(np.intp)
        times = np.bincount(states, minlength=len(values))
        if isinstance(child, States):
            base, modes = np.log(times + 0.5), np.eye(len(values))[int(len(values) == 2) :]
            single = modes[:0]
        else:
            base, modes = -abs(values - child.mean) / child.std, _count_modes(values, child)
            single = np.eye(len(values))[np.argsort(-times)[: _FREE_COUNTS * (self.effort is THOROUGH)]]
        offered = [self.effort.coefficients // len(modes)] * len(modes) + [1] * len(single)
        modes = np.vstack([modes, single])
        stepwise = self._stepwise(Categorical(states, base, modes), offered, len(single))
        fit = stepwise.run(np.zeros_like(stepwise.prices))
        return stepwise.score(fit), DiscreteLaw(child.name, self._weights(base, modes, fit.coefficients))

    def _sketches(self) -> list[_Sketch]:
        """One for each frame that may suit, and one for a frame that stays still."""
        if isinstance(self.child, Periodic):
            frames: list[Line | Circle] = [Circle(self.child.period)]
        else:
            frames = [
                Line(w, float(np.median(w(self._x))), float(w(self._x).std()) or 1.0) for w in warps(self._x)
            ]
        sketches = [self._sketch(frame, moves=True) for frame in frames] if self.parents else []
        return [*sketches, self._sketch(frames[-1] if len(frames) < 3 else frames[1], moves=False)]

    def _sketch(self, frame: Line | Circle, *, moves: bool) -> _Sketch:
        y, log_slope = frame.standard(self._x)
        guess = Student(frame, y) if isinstance(frame, Line) else Squares(_heading(y))
        stepwise = self._stepwise(guess, self._motion_terms(moves))
        fit = stepwise.run(np.zeros_like(stepwise.prices))
        u, log_stretch = frame.residual(y, stepwise.outputs(fit.coefficients))
        order = np.argsort(u)
        score = np.sum(log_slope + log_stretch + np.zeros(len(u))) - len(u) * _entropy(u[order])
        score += self._shift_gain(order) - stepwise.prices[fit.chosen].sum()
        return _Sketch(float(score), frame, fit.coefficients, moves)

    def _motion_terms(self, moves: bool) -> list[int]:
        """How many terms the location is offered (twice, for a vector), then the scale."""
        location, scale = (self.effort.terms, self.effort.terms // 3) if moves else (1, 1)
        return [location] * (1 + isinstance(self.child, Periodic)) + [scale]

    def _shift_gain(self, order: np.ndarray) -> float:
        """About what a varying shape would add: how well the parents predict waves in the rank of u."""
        if not self.parents:
            return 0.0
        levels = np.empty(len(order))
        levels[order] = (np.arange(len(order)) + 0.5) / len(order)
        waves = Squares(np.sqrt(2) * _waves(levels, QUICK.shifts, closed=isinstance(self.child, Periodic)))
        stepwise = self._stepwise(waves, [self.effort.shift_terms] * QUICK.shifts)
        start = np.zeros_like(stepwise.prices)
        return stepwise.score(stepwise.run(start)) - waves.total(stepwise.outputs(start))

    def _continuous(self) -> tuple[float, ContinuousLaw]:
        sketches = sorted(self._sketches(), key=lambda sketch: -sketch.score)
        rivals = [
            sketch for sketch in sketches[:2] if sketch.score >= sketches[0].score - _RIVAL * len(self._x)
        ]
        pieces = int(np.clip(1.1 * len(self._x) ** (1 / 3), 3, _MOST_PIECES))
        found = [self._shaped(sketch, pieces) for sketch in rivals]
        if max(score for score, _ in found) < rivals[0].score - _TOO_SHARP * len(self._x) - _FINER * pieces:
            found.append(self._shaped(rivals[0], _FINER * pieces))
        return max(found, key=lambda pair: pair[0])

    def _shaped(self, sketch: _Sketch, pieces: int) -> tuple[float, ContinuousLaw]:
        """Fit the frame and the shape together, moving the knots as the residuals sharpen."""
        frame, motion = sketch.frame, sketch.motion
        found: list[tuple[float, ContinuousLaw]] = []
        y, log_slope = frame.standard(self._x)
        for _ in range(_KNOT_ROUNDS if sketch.moves else 1):
            u = frame.residual(y, motion @ self._design.values)[0]
            shape = _shape(u, pieces, closed=isinstance(frame, Circle))
            base = _log_shares(shape, u)
            modes = _waves(
                (np.arange(shape.size) + 0.5) / shape.size,
                min(shape.size - 1, _MOST_PIECES),
                closed=shape.closed,
            )
            shifts = min(self.effort.shifts, len(modes))
            offered = [*self._motion_terms(sketch.moves), *[self.effort.shift_terms] * shifts]
            stepwise = self._stepwise(
                Splines(frame, y, shape, base, modes), offered + [1] * (len(modes) - shifts)
            )
            fit = stepwise.run(np.vstack([motion, np.zeros((len(modes), motion.shape[1]))]))
            motion, shifts_found = np.split(fit.coefficients, [frame.outputs])
            weights = self._weights(base, modes, shifts_found)
            score = stepwise.score(fit) + np.sum(log_slope + np.zeros(len(y))) - shape.size
            before = found[-1][0] if found else sketch.score
            found.append(
                (score, ContinuousLaw(self.child.name, frame, self._design.effects(motion), shape, weights))
            )
            if score < before + shape.size:
                break
        return max(found, key=lambda pair: pair[0])

    def _split(self, parent: States, pooled: ContinuousLaw, score: float) -> tuple[float, Law] | None:
        """Give their own law to a parent's common states that gain by it. The rest keep the pooled one."""
        if len(parent.states) > _MOST_SPLIT or not any(
            name == parent.name for term in pooled.weights.effects.terms for name, _ in term
        ):
            return None
        others = tuple(other for other in self.parents if other is not parent)
        log_density = pooled.logpdf(self._variables, self.columns)
        charge = (score - log_density.sum()) / len(log_density)
        laws, choices = [pooled], [0] * len(parent.states)
        for state in range(len(choices)):
            if np.count_nonzero(rows := self.columns[parent.name] == state) >= _ROWS_TO_SPLIT:
                columns = {name: self.columns[name][rows] for name in self._variables}
                own_score, own = Family(self.child, others, columns, self.effort)._continuous()
                if (gain := own_score - np.sum(log_density[rows] + charge)) > 0:
                    score, choices[state] = score + gain, len(laws)
                    laws.append(own)
        if len(laws) == 1:
            return None
        unused = int(0 not in choices)
        return score, SplitLaw(
            self.child.name, parent.name, tuple(c - unused for c in choices), tuple(laws[unused:])
        )

    def _detail(self, law: Law) -> tuple[tuple[str, float], ...]:
        """The mean slope of the log density along each continuous member: about one over its width."""
        rows = {name: self.columns[name][:: len(self._x) // _DETAIL_ROWS + 1] for name in self._variables}
        before, found = law.logpdf(self._variables, rows), []
        for name, variable in self._variables.items():
            if isinstance(variable, Continuous | Periodic):
                moved = {**rows, name: variable.at(variable.place(rows[name]) + _DETAIL_STEP)}
                change = abs(law.logpdf(self._variables, moved) - before)
                found.append(
                    (name, float(np.minimum(change, np.quantile(change, 0.95)).mean() / _DETAIL_STEP))
                )
        return tuple(found)


def _count_modes(values: Array, count: Count) -> Array:
    """Shifts of the log-probabilities that span the Poisson, geometric and zero-inflated laws."""
    steps = values - values[0]
    curves = [steps, np.array([lgamma(step + 1) for step in steps]), np.log1p(steps), steps**2, steps == 0]
    # Each is made unit and orthogonal to those before it, where the counts are likely.
    root = np.exp(-abs(values - count.mean) / (2 * count.std))
    root /= np.linalg.norm(root)
    matrix = np.column_stack([np.ones(len(steps)), *curves])
    triangle = np.linalg.qr(matrix * root[:, None]).R
    return np.linalg.solve(triangle.T, matrix.T)[1:]


def _heading(angles: Array) -> Array:
    """First guesses at a `Circle`'s outputs, in units of the noise that a concentrated angle leaves."""
    return 3 * np.array([np.cos(angles), np.sin(angles), 0 * angles])


def _waves(levels: Array, count: int, *, closed: bool) -> Array:
    """Ever shorter cosines over [0, 1], or the harmonics of a circle."""
    k = np.arange(count)[:, None]
    return np.cos(
        2 * np.pi * (k // 2 + 1) * levels - np.pi / 2 * (k % 2) if closed else np.pi * (k + 1) * levels
    )


def _entropy(ordered: Array) -> float:
    """Vasicek's estimate from spacings, with each one's bias removed."""
    rows, reach = np.arange(len(ordered)), min(_SPACING, len(ordered) // 2)
    low, high = np.maximum(rows - reach, 0), np.minimum(rows + reach, len(ordered) - 1)
    gaps = np.maximum(ordered[high] - ordered[low], np.finfo(float).eps)
    return float(np.mean(np.log(gaps) - digamma(high - low)) + digamma(len(ordered) + 1))


def _shape(u: Array, pieces: int, *, closed: bool) -> Shape:
    """Knots at quantiles that crowd towards the ends, so that they gather at a sharp edge."""
    stray, even = _STRAY_ROWS / (len(u) + 10 * _STRAY_ROWS), np.linspace(0, 1, pieces + 1)
    if closed:
        breaks = 0.9 * np.quantile(u, (1 - np.cos(np.pi * even)) / 4 + even / 2) + 0.1 * np.pi * (
            2 * even - 1
        )
        return Shape(np.concatenate([[-np.pi], breaks[1:-1], [np.pi]]), closed, stray)
    inner = np.quantile(u, even**3 * (10 - 15 * even + 6 * even**2))
    inner += 1e-6 * even  # apart, even where values repeat
    below, above = inner[2] - inner[0], inner[-1] - inner[-3]
    outer = np.arange(1, DEGREE + 1) / DEGREE
    return Shape(
        np.concatenate([inner[0] - below * outer[::-1], inner, inner[-1] + above * outer]), closed, stray
    )


def _log_shares(shape: Shape, u: Array) -> Array:
    """The share of the residuals that each function covers."""
    rows, values = shape.terms(u)
    shares: np.ndarray = np.ones(shape.size)
    for _ in range(5):  # EM
        parts = shares[rows] * values
        claims = parts / np.maximum(parts.sum(axis=0), np.finfo(float).tiny)
        shares = np.bincount(rows.ravel(), claims.ravel(), shape.size) + 0.1
    return np.log(shares / shares.sum())
