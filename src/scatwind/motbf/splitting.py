"""The older conditional, kept as a baseline: cut the parents into boxes, and fit x alone in each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scatwind.motbf.basis import Basis, Family
from scatwind.motbf.fitted_tables import FittedTables
from scatwind.motbf.least_squares import Candidates
from scatwind.motbf.observations import POINTS_PER_VARIABLE, Observations
from scatwind.motbf.tensor import Array

_PARENT_INTERVALS = 64
_CUT_QUANTILES = (0.2, 0.4, 0.6, 0.8)

Box = tuple[slice, ...]  # of the nodes of each parent


class _Leaf(NamedTuple):
    box: Box
    solution: FittedTables
    bic: float


def fit_by_splitting(data: Observations, family: Family) -> FittedTables:
    """Cut a box in two at whichever quintile of a parent lowers BIC most, until none does."""
    candidates = Candidates(data.supports[:1], family)
    nodes = [np.linspace(*ends, _PARENT_INTERVALS + 1) for ends in data.supports[1:]]
    counts = data.histogram([*candidates.nodes, *nodes]).counts
    parent_counts = counts.sum(axis=0)

    def fit_box(box: Box) -> _Leaf:
        inside = counts[:, *box].sum(axis=tuple(range(1, counts.ndim)))
        solution = candidates.fit_to_cdf(inside)
        return _Leaf(box, solution, candidates.score(solution, inside, data.count))

    def split(leaf: _Leaf) -> list[_Leaf]:
        options = [[fit_box(half) for half in halves] for halves in _cuts(leaf.box, parent_counts)]
        cut_cost = np.log(data.count)  # the place of the cut is one more parameter
        best = min([[leaf], *options], key=lambda leaves: sum(part.bic + cut_cost for part in leaves))
        return best if len(best) == 1 else [*split(best[0]), *split(best[1])]

    return _assemble(split(fit_box(tuple(slice(0, len(x)) for x in nodes))), candidates.bases[0], nodes)


def _cuts(box: Box, counts: Array) -> Iterator[tuple[Box, Box]]:
    for axis, span in enumerate(box):
        below = np.moveaxis(counts[box], axis, 0).reshape(span.stop - span.start, -1).sum(axis=1).cumsum()
        # The small shortfall settles a tie, which rounding would settle differently in other units.
        for last in np.unique(np.searchsorted(below, np.multiply(_CUT_QUANTILES, below[-1]) - 1e-6)):
            if round(float(min(below[last], below[-1] - below[last]))) >= POINTS_PER_VARIABLE:
                cut = span.start + int(last) + 1
                low, high = slice(span.start, cut), slice(cut, span.stop)
                yield (*box[:axis], low, *box[axis + 1 :]), (*box[:axis], high, *box[axis + 1 :])


def _assemble(leaves: list[_Leaf], basis: Basis, nodes: list[Array]) -> FittedTables:
    """One table for all boxes: each parent's functions are the steps between all the cuts along it."""
    table = np.empty((*map(len, nodes), basis.size))
    for leaf in leaves:
        table[leaf.box] = leaf.solution.coefficients
    starts = [np.unique([leaf.box[axis].start for leaf in leaves]) for axis in range(len(nodes))]
    steps = [
        Basis(np.concatenate([x[:1], (x[at[1:] - 1] + x[at[1:]]) / 2, x[-1:]]), 0)
        for x, at in zip(nodes, starts, strict=True)
    ]
    parameters = sum(leaf.solution.parameters + 1 for leaf in leaves) - 1
    degrees = tuple(leaf.solution.degrees[0] for leaf in leaves)
    return FittedTables(
        (basis, *steps), np.moveaxis(table[np.ix_(*starts)], -1, 0), parameters, degrees=degrees
    )
