import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scatwind.conventions.layout import Layout
from scatwind.retrieval.surroundings import Surroundings


@given(st.integers(0, 1000), st.sampled_from([0, 0.03, 0.6, 1]), st.integers(0, 3))
def test_squares_hold_the_cells_of_their_own_patch_alone(seed, share, reach):
    rng = np.random.default_rng(seed)
    among, values = rng.random((16, 9)) < share, rng.normal(size=(16, 9)).astype(np.float32)
    layout = Layout(25.0, [slice(0, 5), slice(5, 16)], [slice(0, 4), slice(4, 9)])
    row, cell = np.nonzero(among)
    near = (abs(row - row[:, None]) <= reach) & (abs(cell - cell[:, None]) <= reach)
    near &= ((row < 5) == (row < 5)[:, None]) & ((cell < 4) == (cell < 4)[:, None])
    around, own = Surroundings(among, layout, farthest_km=75), values[among]
    np.testing.assert_allclose(around.sum(own, 25 * reach), near @ own, atol=1e-5)
    np.testing.assert_array_equal(around.count(25 * reach), near.sum(axis=1))
    np.testing.assert_array_equal(around.most(own, 25 * reach), [own[each].max() for each in near])
    np.testing.assert_array_equal(around.least(own, 25 * reach), [own[each].min() for each in near])
