"""The likelihoods that laws are fitted by, each with its derivatives in the outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scatwind.motbf.mixture import log
from scatwind.motbf.networks.laws import Circle, Line, Shape, softmax
from scatwind.motbf.networks.stepwise import Index, Information, runs
from scatwind.motbf.tensor import Array

_FREEDOM = 8.0  # tails heavy enough that outliers do not steer the frame
_NUDGE = 1e-6  # of u, for the slope of a density


@dataclass(frozen=True)
class Categorical:
    """States drawn with probabilities softmax(base + modes · η)."""

    states: Index
    base: Array
    modes: Array

    def total(self, outputs: Array) -> float:
        return float(
            log(np.take_along_axis(softmax(self.base, self.modes, outputs), self.states[None], 0)).sum()
        )

    def derivatives(self, outputs: Array) -> tuple[Array, Information]:
        weights = softmax(self.base, self.modes, outputs)
        means = self.modes @ weights

        def information(heads: Index, values: Array) -> Array:
            matrix, blocks = np.empty((len(heads), len(heads))), runs(heads)
            for number, (head, rows) in enumerate(blocks):
                others = [other for other, _ in blocks[: number + 1]]
                live = np.flatnonzero(self.modes[head])
                products = (self.modes[others] * self.modes[head])[:, live] @ weights[live]
                for (_, cut), covariance in zip(blocks, products - means[others] * means[head], strict=False):
                    matrix[rows, cut] = (values[rows] * covariance) @ values[cut].T
                    matrix[cut, rows] = matrix[rows, cut].T
            return matrix

        return self.modes[:, self.states] - means, information


@dataclass(frozen=True)
class Student:
    """A first guess at a `Line`: Student's t in its residual."""

    frame: Line
    y: Array

    def total(self, outputs: Array) -> float:
        u, log_stretch = self.frame.residual(self.y, outputs)
        return float(np.sum(log_stretch - (_FREEDOM + 1) / 2 * np.log1p(u**2 / _FREEDOM)))

    def derivatives(self, outputs: Array) -> tuple[Array, Information]:
        u, log_stretch = self.frame.residual(self.y, outputs)
        scores = self.frame.scores(-(_FREEDOM + 1) * u / (_FREEDOM + u**2), u, outputs)
        location, scale = np.sqrt(np.array([_FREEDOM + 1, 2 * _FREEDOM]) / (_FREEDOM + 3))
        return np.array(scores), _separate([location * np.exp(log_stretch), scale])


@dataclass(frozen=True)
class Squares:
    """Least squares: each of the `targets`, of shape (outputs, rows), is Gaussian with unit variance."""

    targets: Array

    def total(self, outputs: Array) -> float:
        return -float(np.square(self.targets - outputs).sum()) / 2

    def derivatives(self, outputs: Array) -> tuple[Array, Information]:
        return self.targets - outputs, _separate([1.0] * len(outputs))


@dataclass(frozen=True)
class Splines:
    """A continuous law in full. The first outputs move the frame, and the rest shift the weights."""

    frame: Line | Circle
    y: Array
    shape: Shape
    base: Array
    modes: Array

    def total(self, outputs: Array) -> float:
        u, log_stretch = self.frame.residual(self.y, outputs)
        return float(np.sum(np.log(self.shape.density(self._weights(outputs), u)) + log_stretch))

    def derivatives(self, outputs: Array) -> tuple[Array, Information]:
        u, weights = self.frame.residual(self.y, outputs)[0], self._weights(outputs)
        rows, parts = self.shape.parts(weights, u)
        density = parts.sum(axis=0) + self.shape.floor(u)
        slope = (self.shape.density(weights, u + _NUDGE) / density - 1) / _NUDGE
        claims = np.zeros((self.shape.size, len(u)))
        for row, part in zip(rows, parts / density, strict=True):
            claims[row, np.arange(len(u))] += part
        claims -= weights * claims.sum(axis=0)
        scores = np.vstack([*self.frame.scores(slope, u, outputs), self.modes @ claims])

        def information(heads: Index, values: Array) -> Array:
            """The outer product of the scores (Berndt, Hall, Hall and Hausman, 1974)."""
            for head, cut in runs(heads):
                values[cut] *= scores[head]
            return values @ values.T

        return scores, information

    def _weights(self, outputs: Array) -> Array:
        shifts = outputs[self.frame.outputs :]
        return softmax(self.base, self.modes, shifts[:, :1] if (shifts == shifts[:, :1]).all() else shifts)


def _separate(roots: Sequence[Array | float]) -> Information:
    """The information of outputs that do not bear on each other, from its square root in each row."""

    def information(heads: Index, values: Array) -> Array:
        matrix = np.zeros((len(heads), len(heads)))
        for head, cut in runs(heads):
            weighted = values[cut] * roots[head]
            matrix[cut, cut] = weighted @ weighted.T
        return matrix

    return information
