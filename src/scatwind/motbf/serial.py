"""Linear algebra in tiles so small that BLAS keeps each on the calling thread.

A fit makes hundreds of products of middling size. BLAS would share each among every core, whose threads then
spin while they wait for the next: four times the CPU time on two cores, for no gain. Limiting the threads
instead would need another library, and would change them for the whole process.
"""

from math import isqrt

import numpy as np
from numpy.typing import NDArray

_SERIAL_PRODUCT = 2**18  # multiplications, up to which OpenBLAS uses one thread
_SERIAL_FACTOR = 48  # rows of a matrix that it factors on one


def product(left: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    """left @ right."""
    (rows, inner), columns = left.shape, right.shape[1]
    area = max(_SERIAL_PRODUCT // inner, 1)
    width = min(columns, max(isqrt(area), area // rows))
    height = min(rows, area // width)
    result, whole = np.empty((rows, columns)), rows - rows % height
    for start in range(0, columns, width):
        cut = slice(start, start + width)
        live = np.flatnonzero(right[:, cut].any(axis=1))  # triangles and bands are mostly zeros
        band = slice(live[0], live[-1] + 1) if len(live) else slice(1)
        strip = np.ascontiguousarray(right[band, cut])
        tiles = result[:whole].reshape(-1, height, columns)[..., cut]
        np.matmul(left[:whole, band].reshape(-1, height, len(strip)), strip, out=tiles)
        result[whole:, cut] = left[whole:, band] @ strip
    return result


def inverse_root(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """The inverse R of the Cholesky factor of a positive definite matrix, whose own inverse is then RᵀR."""
    if len(matrix) <= _SERIAL_FACTOR:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half, root = len(matrix) // 2, np.zeros_like(matrix)
    root[:half, :half] = first = inverse_root(matrix[:half, :half])
    link = product(matrix[half:, :half], first.T)
    root[half:, half:] = last = inverse_root(matrix[half:, half:] - product(link, link.T))
    root[half:, :half] = -product(product(link, first).T, last.T).T
    return root
