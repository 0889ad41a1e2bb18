"""Sums over tables that have one axis for each variable, without forming a Kronecker product."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scatwind.motbf.serial import product

Array = NDArray[np.float64]


class Terms(NamedTuple):
    """The few functions that are not zero at each point. Both arrays have shape (terms, *points)."""

    rows: NDArray[np.intp]
    values: Array

    def matrix(self, size: int) -> Array:
        """All `size` functions at a vector of points, shape (points, size)."""
        dense = np.zeros((self.rows.shape[1], size))
        np.put_along_axis(dense, self.rows.T, self.values.T, axis=1)
        return dense


def evaluate(table: Array, terms: Sequence[Terms]) -> Array:
    """Σ table[i, j, …] a_i b_j …, with the points of the axes broadcast against each other."""
    order = sorted(range(table.ndim), key=lambda axis: terms[axis].rows[0].size)
    outputs = np.broadcast(*(axis.rows[0] for axis in terms)).size
    stack = np.ascontiguousarray(table.transpose(order))[None]
    return _sum_axes(stack, np.zeros((), np.intp), [terms[axis] for axis in order], outputs)


def _sum_axes(stack: Array, layer: Any, terms: Sequence[Terms], outputs: int) -> Array:
    """As `evaluate`, where each point reads the table `stack[layer]`."""
    if not terms:
        return stack.take(layer)
    first, rest = terms[0], terms[1:]
    flat = stack.reshape(-1, *stack.shape[2:])
    start = layer * stack.shape[1]
    points = np.broadcast(start, first.rows[0])
    if not rest or points.size * prod(flat.shape[1:]) >= outputs:
        parts = (v * _sum_axes(flat, start + i, rest, outputs) for i, v in zip(*first, strict=True))
        return reduce(np.add, parts)
    # On a grid, many outputs share each of these points, so the axis is summed out once for them all.
    spread = (..., *[None] * len(rest))
    summed = reduce(np.add, (v[spread] * flat[start + i] for i, v in zip(*first, strict=True)))
    layers = np.arange(points.size).reshape(points.shape)
    return _sum_axes(summed.reshape(-1, *flat.shape[1:]), layers, rest, outputs)


def transform(table: Array, matrices: Sequence[Array]) -> Array:
    """Multiply each axis of the table by its matrix, of shape (new size, old size)."""
    for matrix in matrices:
        table = product(table.reshape(matrix.shape[1], -1).T, matrix.T)
    return table.reshape([len(matrix) for matrix in matrices])


def gram(weights: Array, matrices: Sequence[Array]) -> Array:
    """Aᵀ diag(weights) A, where A is the Kronecker product of the (nodes, size) matrices."""
    sizes = [matrix.shape[1] for matrix in matrices]
    pairs = [(matrix[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1).T for matrix in matrices]
    table = transform(weights, pairs).reshape(np.repeat(sizes, 2))
    return table.transpose([*range(0, table.ndim, 2), *range(1, table.ndim, 2)]).reshape(prod(sizes), -1)


def outer(vectors: Sequence[Array]) -> Array:
    """The table of products with one axis for each vector."""
    return reduce(np.multiply.outer, vectors)


def frozen(values: Any) -> Array:
    """A read-only copy."""
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def floats(values: Any) -> Array:
    """A plain array, with NaN for whatever was masked."""
    return np.asarray(np.ma.asarray(values, dtype=np.float64).filled(np.nan))
