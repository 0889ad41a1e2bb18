import numpy as np
import pytest

from scatwind.dealias.belief import LEAST_MASS, WAVES, halves, harmonics, moments_of, posterior
from scatwind.retrieval.modes import SAMPLES, STEP

ANGLES = STEP * np.arange(SAMPLES)


def test_the_compiled_sums_equal_the_formulas():
    rng = np.random.default_rng(0)
    masses = np.ascontiguousarray(rng.dirichlet(np.ones(SAMPLES), 700).T, np.float32)
    prior = rng.normal(0, 2, (len(WAVES), 700)).astype(np.float32)
    joint = np.exp(WAVES.T @ prior) * (masses + LEAST_MASS)
    np.testing.assert_allclose(posterior(masses, prior), joint / joint.sum(0), atol=1e-4)
    np.testing.assert_allclose(moments_of(masses, 4), harmonics(4) @ masses, atol=1e-6)


@pytest.mark.parametrize("direction", [0.3, np.pi / 2, 2.5, -2.0])
def test_two_opposite_modes_are_the_two_halves(direction):
    """Of equal mass, and a prior that favours one by two nats."""
    masses = np.exp((abs(np.cos(ANGLES.astype(float) - direction)) - 1) / 0.1**2)[:, None]
    prior = np.zeros((len(WAVES), 1, 1), np.float32)
    prior[:2, 0, 0] = np.cos(direction), np.sin(direction)
    likelier, other = halves(np.float32(masses / masses.sum()), prior)
    assert np.cos(likelier.direction - direction) == pytest.approx(1, abs=1e-4)
    assert np.cos(other.direction - direction) == pytest.approx(-1, abs=1e-4)
    assert np.log(likelier.mass / other.mass) == pytest.approx(2, abs=0.02)
    assert likelier.spread == pytest.approx(0.1, abs=0.02)
