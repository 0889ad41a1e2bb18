"""The default method: penalised likelihood, with the smoothing chosen from the data.

The coefficients are a softmax of logits, which makes them non-negative and of unit mass. Fisher scoring
maximises the log-likelihood less a penalty on the logits' roughness, and the penalty's weights are updated
after each step.
"""

from collections.abc import Sequence

import numpy as np

from scatwind.motbf.basis import Basis, Family
from scatwind.motbf.fitted_tables import FittedTables
from scatwind.motbf.knots import graded_breaks
from scatwind.motbf.observations import Observations
from scatwind.motbf.serial import inverse_root
from scatwind.motbf.smoothing import Penalty
from scatwind.motbf.tensor import Array, gram, outer, transform

# Pieces of each variable, by number of variables: the usual ones, then those for a density that is too sharp
# for them. The cost goes with the cube of the number of coefficients.
_Sizes = dict[int, list[Sequence[int]]]
_JOINT_PIECES: _Sizes = {1: [(96,), (384,)], 2: [(24, 24), (42, 42)], 3: [(8, 8, 8), (11, 11, 11)]}
_CONDITIONAL_PIECES: _Sizes = {2: [(36, 18), (48, 36)], 3: [(20, 5, 5), (24, 7, 7)]}
_TOO_SHARP = 0.45  # near this sharpness, a Gaussian comes out about 15% too wide
_DEGREE = {"mop": 3, "mte": 4}
_LOW_DEGREE = 2  # for parents, and for three joint variables: more pieces for the same cost
_NODES_PER_PIECE = 4  # counting on this grid adds 1/96 of a piece squared to the variance

_LOWEST_LOGIT = -300.0  # products of two coefficients stay above the smallest float
_TOLERANCE = 0.01  # of the log-likelihood, for each parameter; chance moves it by about 0.5
_PINNED = 1e-3  # information, as a share of the penalty's precision
_STALE = 0.03  # root mean square change of the log density at the points
_MAX_ITERATIONS = 100
_MAX_HALVINGS = 30


def fit_penalised(
    data: Observations, family: Family, pieces: Sequence[int] | None, *, conditional: bool
) -> FittedTables:
    defaults = (_CONDITIONAL_PIECES if conditional else _JOINT_PIECES)[len(data.variables)]
    for counts in [pieces] if pieces else defaults:
        problem = _Problem(
            data, _bases(data, family, counts, conditional=conditional), conditional=conditional
        )
        solution = _maximise(problem)
        if problem.sharpness(solution.coefficients) < _TOO_SHARP:
            break
    return solution


def _maximise(problem: _Problem) -> FittedTables:
    bases, penalty = problem.bases, problem.penalty
    logits, weights = np.zeros(penalty.roughness.shape[1]), penalty.first_weights()
    for _ in range(_MAX_ITERATIONS):
        smoothing, precision = tuple(weights[: len(bases)].tolist()), penalty.precision(weights)
        logits, variances, gain = problem.scoring_step(logits, precision)
        weights, evidence_gain = penalty.next_weights(weights, logits, variances)
        parameters = float(np.sum(1 - precision * variances))
        if converged := max(gain, evidence_gain) < _TOLERANCE * max(parameters, 1):
            break
    return FittedTables(bases, problem.coefficients(logits), parameters, smoothing, converged=converged)


def _solve(information: Array, precision: Array, gradient: Array) -> tuple[Array, Array]:
    """The Newton step, and the diagonal of the inverse of information + diag(precision).

    Most logits are pinned by the penalty, and barely tied to the others. Only the rest are solved together.
    """
    variances = 1 / (information.diagonal() + precision)
    step = variances * gradient
    free = np.flatnonzero(information.diagonal() > _PINNED * precision)
    if len(free):
        root = inverse_root(information[np.ix_(free, free)] + np.diag(precision[free]))
        step[free] = np.einsum("ij,i", root, np.einsum("ij,j", root, gradient[free]))
        variances[free] = np.square(root).sum(axis=0)
    return step, variances


def _bases(
    data: Observations, family: Family, pieces: Sequence[int], *, conditional: bool
) -> tuple[Basis, ...]:
    axes = len(data.variables)
    bases = []
    for axis, (values, support) in enumerate(zip(data.variables, data.supports, strict=True)):
        parent = conditional and axis > 0
        breaks = graded_breaks(values, data.weights, support, pieces[axis], hide_rounding=not parent)
        low = parent or (axes == 3 and not conditional)
        bases.append(Basis(breaks, _LOW_DEGREE if low else _DEGREE[family], family))
    return tuple(bases)


class _Problem:
    """The likelihood of the counts, with the logits in the coordinates where every penalty is diagonal."""

    def __init__(self, data: Observations, bases: tuple[Basis, ...], *, conditional: bool) -> None:
        self.bases = bases
        self._known: tuple[Array, Array] | None = None  # a density, and the information there
        self.histogram = data.histogram([basis.nodes(_NODES_PER_PIECE) for basis in bases])
        self.designs = self.histogram.designs(bases, conditional=conditional)
        children = 1 if conditional else len(bases)
        self.summed = tuple(range(children))
        self.penalty = Penalty.of(bases, parents=len(bases) - children)
        spread = (..., *[None] * (len(bases) - children))
        self.masses = outer([basis.masses / basis.masses.sum() for basis in bases[:children]])[spread]
        widths = [Basis(nodes, 1).masses for nodes in self.histogram.nodes[:children]]
        # Times the density, this is the count to expect at each node.
        self.exposure = outer(widths)[spread] * self.histogram.counts.sum(axis=self.summed)

    def coefficients(self, logits: Array) -> Array:
        heights = transform(logits, self.penalty.modes)
        heights -= heights.max(axis=self.summed)
        table = self.masses * np.exp(np.maximum(heights, _LOWEST_LOGIT))
        return table / table.sum(axis=self.summed)

    def scoring_step(self, logits: Array, precision: Array) -> tuple[Array, Array, float]:
        """The next logits, their posterior variances, and the rise of the penalised log-likelihood."""
        table = self.coefficients(logits)
        density = transform(table, self.designs)
        score, information = self._score(table, density), self._information(table, density)
        step, variances = _solve(information, precision, score - precision * logits)
        start = self._objective(logits, precision)
        for _ in range(_MAX_HALVINGS):
            if (gain := self._objective(logits + step, precision) - start) > 0:
                return logits + step, variances, gain
            step /= 2
        return logits, variances, 0.0

    def sharpness(self, table: Array) -> float:
        """The chance that two points, alike in the other variables, share their function of the first."""
        claims = self._claims(table, transform(table, self.designs))
        totals = claims.sum(axis=0)
        return float(np.sum(claims[:, totals > 0] ** 2 / totals[totals > 0]) / totals.sum())

    def _claims(self, table: Array, density: Array) -> Array:
        """How many of the points each coefficient accounts for."""
        return table * transform(self.histogram.counts / density, [design.T for design in self.designs])

    def _objective(self, logits: Array, precision: Array) -> float:
        fit = self.histogram.log_likelihood(self.coefficients(logits), self.designs)
        return fit - float(precision @ logits**2) / 2

    def _score(self, table: Array, density: Array) -> Array:
        score = self._claims(table, density)
        score -= table * score.sum(axis=self.summed)
        return transform(score, [modes.T for modes in self.penalty.modes]).ravel()

    def _information(self, table: Array, density: Array) -> Array:
        """The Fisher information of the logits. As most of a step's cost, it is kept until stale."""
        if self._known is not None:
            counts = self.histogram.counts
            if np.sum(counts * np.log(density / self._known[0]) ** 2) < _STALE**2 * counts.sum():
                return self._known[1]

        # The softmax's Jacobian is diag(w) − w wᵀ within each group of coefficients that sums to one.
        groups = table.reshape(-1, table.sum(axis=self.summed).size)
        information = gram(self.exposure / density, self.designs).reshape(groups.shape * 2)
        information *= groups
        information -= groups * information.sum(axis=2, keepdims=True)
        information *= groups[..., None, None]
        information -= groups[..., None, None] * information.sum(axis=0)

        information = transform(information, [modes.T for modes in self.penalty.modes] * 2)
        self._known = density, information.reshape(table.size, -1)
        return self._known[1]
