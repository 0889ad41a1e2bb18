"""The penalty on a table of logits, and how its weights are chosen from the data.

Each axis has a penalty on differences along it: third differences for a variable, second for a parent. That
leaves a few polynomials free, among them every Gaussian whose mean is linear in its parents. Two more
penalties let a small sample fall back on a plainer shape: one on the squares, and one on all terms of total
degree three or more.

Every weight λ climbs the marginal likelihood by the Fellner-Schall update (Wood and Fasiolo, 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial
from typing import Self

import numpy as np

from scatwind.motbf.basis import Basis
from scatwind.motbf.tensor import Array

_VARIABLE_ORDER, _PARENT_ORDER = 3, 2
_RIDGE = 1e-8  # fixes the logits that neither the data nor a penalty does, such as their constant
_FIRST_AXIS_WEIGHT, _FIRST_POLYNOMIAL_WEIGHT = 1.0, 1e-6  # weak, so that no feature is lost before it is seen
_WEIGHT_RANGE = (1e-8, 1e12)
_LARGEST_FACTOR = 30.0  # by which one update may change a weight
# A prior proportional to √λ. Without it, chance alone keeps a needless term in a third of all samples; with
# it, a lone term must be 2.4 standard errors strong. Real structure has many terms, and hardly notices. The
# squares are spared, as they give a peak its width and are seldom needless.
_DOUBT, _DOUBT_OF_SQUARES = 1.0, 0.0
_NEGLIGIBLE = 0.01  # effective parameters; a weight that leaves fewer is as good as infinite


@dataclass(frozen=True)
class Penalty:
    """Quadratic penalties that are all diagonal once each axis is turned to its `modes`.

    `roughness` has shape (penalties, logits), and its first rows belong to the axes.
    """

    modes: tuple[Array, ...]
    roughness: Array

    @classmethod
    def of(cls, bases: Sequence[Basis], *, parents: int) -> Self:
        children = len(bases) - parents
        orders = [_VARIABLE_ORDER] * children + [_PARENT_ORDER] * parents
        eigenvalues, modes = zip(*map(_difference_modes, bases, orders, strict=True), strict=True)
        along_axes = np.reshape(np.meshgrid(*eigenvalues, indexing="ij"), (len(bases), -1))
        degrees = np.indices([basis.size for basis in bases]).reshape(len(bases), -1)
        polynomial, total = ~along_axes.any(axis=0), degrees.sum(axis=0)
        squares = polynomial & (total == 2) & (degrees.max(axis=0) == 2)
        return cls(modes, np.vstack([along_axes, squares, polynomial & (total > 2)]))

    def first_weights(self) -> Array:
        on_axis = np.arange(len(self.roughness)) < len(self.modes)
        return np.where(on_axis, _FIRST_AXIS_WEIGHT, _FIRST_POLYNOMIAL_WEIGHT)

    def precision(self, weights: Array) -> Array:
        """The diagonal of the summed penalty."""
        return weights @ self.roughness + _RIDGE

    def next_weights(self, weights: Array, logits: Array, variances: Array) -> tuple[Array, float]:
        """Better weights, and about how much they add to the log marginal likelihood.

        At the optimum, the parameters that each penalty leaves to the data equal the roughness fitted.
        """
        left = weights * (self.roughness @ (1 / self.precision(weights) - variances))
        doubt = np.array([_DOUBT] * len(self.modes) + [_DOUBT_OF_SQUARES, _DOUBT])
        allowed = np.maximum(left, np.finfo(float).eps) + doubt
        fitted = weights * (self.roughness @ logits**2)
        factor = np.maximum(allowed / np.maximum(fitted, allowed / _LARGEST_FACTOR), 1 / _LARGEST_FACTOR)
        updated = np.clip(weights * factor, *_WEIGHT_RANGE)
        gains = (allowed - fitted) * np.log(updated / weights) / 2
        return updated, float(gains[left > _NEGLIGIBLE].sum())


def _difference_modes(basis: Basis, order: int) -> tuple[Array, Array]:
    """Eigenvalues and -vectors of the sum of squared differences. The free polynomials come first, by degree.

    The differences are divided ones, so polynomials below `order` are free on uneven breaks too. Each is
    then scaled by its own span, which lets the logits bend more where the pieces are wide.
    """
    centres = (basis.centres() - basis.breaks[0]) / np.ptp(basis.breaks)
    differences = np.eye(basis.size)
    for k in range(1, order + 1):
        spans = (centres[k:] - centres[:-k])[:, None]
        differences = np.diff(differences, axis=0) / spans
    scaled = differences * factorial(order) * (spans / order) ** order
    _, singular, rough = np.linalg.svd(scaled, full_matrices=False)
    free = np.linalg.qr(np.vander(centres, order, increasing=True)).Q
    return np.concatenate([np.zeros(order), singular**2]), np.hstack([free, rough.T])
