"""Penalised likelihood: choose the terms that earn their price, and fit them by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from scatwind.motbf.networks.effects import Design
from scatwind.motbf.tensor import Array

Index = NDArray[np.intp]
# From the output (in rising order) and the term's values of each coefficient, to their information matrix.
Information = Callable[[Index, Array], Array]

_PRECISION = 0.05  # of the prior on a coefficient, times its degree squared
_PLAIN_PRECISION = 0.01  # for the constant and terms of degree one
_COLLINEAR = 1e-9  # a term with less of its information left is a blend of those chosen
_HALVINGS = 12
_MOST_STEPS = 30
_MOST_ROUNDS = 8


class Likelihood(Protocol):
    """The log-likelihood of the rows, given outputs η of shape (outputs, rows)."""

    def total(self, outputs: Array) -> float: ...

    def derivatives(self, outputs: Array) -> tuple[Array, Information]:
        """The score of each output in each row, and the information."""


@dataclass(frozen=True)
class Fit:
    """Coefficients of shape (outputs, terms), which of them are free, and the likelihood less their prior."""

    coefficients: Array
    chosen: NDArray[np.bool_]
    objective: float = -np.inf


@dataclass(frozen=True)
class Stepwise:
    """`prices` has the log-likelihood that each coefficient must earn: 0 keeps it, infinity bars it."""

    likelihood: Likelihood
    design: Design
    prices: Array
    tolerance: float

    def run(self, start: Array) -> Fit:
        fit = self.refine(Fit(start, (self.prices == 0) | (start != 0)))
        for _ in range(_MOST_ROUNDS):
            if (wider := self._grow(fit)) is None:
                break
            wider = self._prune(self.refine(wider))
            gain = self.score(wider) - self.score(fit)
            fit = wider if gain > 0 else fit
            if gain < 10 * self.tolerance:
                break
        return fit

    def score(self, fit: Fit) -> float:
        return fit.objective - float(self.prices[fit.chosen].sum())

    def outputs(self, coefficients: Array) -> Array:
        used = np.flatnonzero(coefficients.any(axis=0))
        return coefficients[:, used] @ self.design.values[used]

    def refine(self, fit: Fit) -> Fit:
        coefficients, objective = fit.coefficients, self._objective(fit.coefficients)
        for _ in range(_MOST_STEPS):
            gradient, information = self._quadratic(coefficients, fit.chosen)
            step = np.zeros_like(coefficients)
            step[fit.chosen] = np.linalg.solve(information, gradient)
            if gradient @ step[fit.chosen] < self.tolerance:
                break
            for _ in range(_HALVINGS):
                if (gain := self._objective(coefficients + step) - objective) > 0:
                    coefficients, objective = coefficients + step, objective + gain
                    break
                step /= 2
            if not gain > self.tolerance:
                break
        return Fit(coefficients, fit.chosen, objective)

    def _precisions(self) -> Array:
        degrees = self.design.degrees
        return np.broadcast_to(
            np.where(degrees > 1, _PRECISION * degrees**2, _PLAIN_PRECISION), self.prices.shape
        )

    def _objective(self, coefficients: Array) -> float:
        prior = float(np.vdot(self._precisions(), coefficients**2)) / 2
        return self.likelihood.total(self.outputs(coefficients)) - prior

    def _quadratic(self, coefficients: Array, free: NDArray[np.bool_]) -> tuple[Array, Array]:
        """The gradient and information of the objective in the free coefficients."""
        outputs, terms = np.nonzero(free)
        scores, information = self.likelihood.derivatives(self.outputs(coefficients))
        values, precisions = self.design.values[terms], self._precisions()[free]
        gradient = np.concatenate([values[cut] @ scores[output] for output, cut in runs(outputs)])
        matrix = information(outputs, values)
        matrix[np.diag_indices_from(matrix)] += precisions + _COLLINEAR / 1e3 * matrix.diagonal()
        return gradient - precisions * coefficients[free], matrix

    def _grow(self, fit: Fit) -> Fit | None:
        """Add, one at a time, the terms that earn most on a quadratic model of the objective."""
        offered = np.isfinite(self.prices)
        chosen, prices = fit.chosen[offered], self.prices[offered]
        if chosen.all():
            return None
        gradient, information = self._quadratic(fit.coefficients, offered)
        lone = np.array([len(term) == 1 for term in self.design.terms])[np.nonzero(offered)[1]]
        left, floor = information.diagonal().copy(), _COLLINEAR * information.diagonal()
        factor, waiting = np.zeros_like(information), np.flatnonzero(chosen).tolist()
        for rank in range(len(chosen)):
            if waiting:
                best = waiting.pop()
            else:
                earned = np.where(
                    chosen | (left < floor), -1, gradient**2 / np.maximum(2 * left, floor) - prices
                )
                # Lone factors go first, so that a combination never seen gets the sum of their effects.
                earned = earned * lone if np.any(earned[lone] > 0) else earned
                if earned[best := int(earned.argmax())] <= 0:
                    break
            pivot = np.sqrt(max(left[best], floor[best]))
            factor[rank] = (information[best] - factor[:rank, best] @ factor[:rank]) / pivot
            gradient -= factor[rank] * gradient[best] / pivot
            left -= factor[rank] ** 2
            chosen[best] = True
        wider = fit.chosen.copy()
        wider[offered] = chosen
        return replace(fit, chosen=wider) if wider.sum() > fit.chosen.sum() else None

    def _prune(self, fit: Fit) -> Fit:
        """Drop, one at a time, the terms that later ones have made needless."""
        covariance = np.linalg.inv(self._quadratic(fit.coefficients, fit.chosen)[1])
        values, prices = fit.coefficients[fit.chosen], self.prices[fit.chosen]
        kept = np.ones(len(values), dtype=bool)
        while True:
            worth = values**2 / np.maximum(2 * covariance.diagonal(), np.finfo(float).eps ** 2)
            if (saved := np.where(kept, prices - worth, 0)).max() <= 0:
                break
            worst = int(saved.argmax())
            shift = covariance[worst] / covariance[worst, worst]
            values, covariance = (
                values - shift * values[worst],
                covariance - np.outer(shift, covariance[worst]),
            )
            kept[worst] = False
        if kept.all():
            return fit
        coefficients, chosen = np.zeros_like(fit.coefficients), fit.chosen.copy()
        coefficients[fit.chosen], chosen[fit.chosen] = values * kept, kept
        return max(fit, self.refine(Fit(coefficients, chosen)), key=self.score)


def runs(outputs: Index) -> list[tuple[int, slice]]:
    """Each output, with the slice of the coefficients that belong to it."""
    starts = [0, *(np.flatnonzero(np.diff(outputs)) + 1).tolist(), len(outputs)]
    return [(int(outputs[start]), slice(start, stop)) for start, stop in pairwise(starts)]
