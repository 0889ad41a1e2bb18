import numpy as np
import pytest
from numpy.testing import assert_allclose

from scatwind.motbf.serial import inverse_root, product


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 40, 9000), (9001, 40, 7), (131, 257, 203)])
def test_a_product_in_tiles_is_the_product(shape):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    for factor in (right, np.tril(right), np.triu(right), 0 * right):
        assert_allclose(product(left, factor), left @ factor, atol=1e-11)


def test_the_inverse_root_squares_to_the_inverse():
    points = np.random.default_rng(0).normal(size=(201, 400))
    root = inverse_root(points @ points.T)
    assert_allclose(root.T @ root @ points @ points.T, np.eye(201), atol=1e-10)
