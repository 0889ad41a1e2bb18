"""Fits recover densities that are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from scatwind import motbf

METHODS = ["penalised", "least_squares"]


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def evenly(distribution, size=20_000):
    """A sample with no noise."""
    return distribution.ppf((np.arange(size) + 0.5) / size)


def test_bic_finds_the_degree_of_a_polynomial():
    truth = stats.beta(2, 3)
    density = motbf.fit(evenly(truth), support=(0, 1), method="least_squares")
    x = np.linspace(0, 1, 101)
    assert density.report.degrees == (3,)
    assert_allclose(density.pdf(x), truth.pdf(x), atol=1e-3)  # the floor and the counting grid


def test_an_mte_finds_an_exponential():
    truth = stats.truncexpon(2, loc=-1)
    density = motbf.fit(evenly(truth), support=(-1, 1), method="least_squares", basis="mte")
    x = np.linspace(-1, 1, 101)
    assert density.report.degrees == (2,)
    assert_allclose(density.pdf(x), truth.pdf(x), rtol=1e-3)


def test_an_mte_of_one_piece_is_a_sum_of_exponentials(rng):
    t = np.linspace(-1, 1, 50)
    values = motbf.fit(rng.beta(2, 5, 500), support=(-1, 1), basis="mte", pieces=1).pdf(t)
    terms = np.exp(np.outer(t, np.arange(-2, 3)))
    assert_allclose(terms @ np.linalg.lstsq(terms, values)[0], values, atol=1e-10)


@pytest.mark.parametrize("basis", ["mop", "mte"])
@pytest.mark.parametrize("method", METHODS)
def test_one_variable(method, basis, rng):
    truth = stats.weibull_min(2, scale=8)
    density = motbf.fit(evenly(truth), support=(0, 27), method=method, basis=basis)
    x = np.linspace(0, 25, 200)
    assert abs(density.cdf(x) - truth.cdf(x)).max() < 0.005  # the noise of a random sample of this size
    assert (density.mean(), density.std()) == pytest.approx((truth.mean(), truth.std()), rel=0.01)
    assert stats.kstest(density.sample(2000, rng=rng), density.cdf).pvalue > 0.01


@pytest.mark.parametrize("basis", ["mop", "mte"])
@pytest.mark.parametrize("method", METHODS)
def test_joint(method, basis, rng):
    x = rng.beta(2, 3, 10_000)
    points = np.column_stack([x, 1000 + 10 * (x + rng.beta(2, 2, 10_000))])
    density = motbf.fit_joint(points, method=method, basis=basis)
    assert_allclose(density.mean(), points.mean(axis=0), rtol=0.01)
    assert_allclose(density.cov(), np.cov(points.T), rtol=0.1)
    assert_allclose(np.cov(density.sample(5000, rng=rng).T), density.cov(), rtol=0.1)  # 4 standard errors
    assert density.cdf([0.4, 1009]) == pytest.approx(np.all(points <= [0.4, 1009], axis=1).mean(), abs=0.02)

    x, y = (np.linspace(*ends, 801) for ends in density.support)
    values = density.pdf((x[:, None], y))
    assert values.min() >= 0
    assert_allclose(density.marginal(0).pdf(x), np.trapezoid(values, y), atol=1e-3)  # the trapezoid's error
    assert np.trapezoid(np.trapezoid(values, y), x) == pytest.approx(1, abs=1e-4)
    assert_array_equal(motbf.from_dict(density.to_dict()).logpdf(points), density.logpdf(points))


def test_three_variables_and_their_marginals(rng):
    covariance = np.array([[1, 0.5, 0], [0.5, 2, -0.6], [0, -0.6, 1]])
    points = rng.multivariate_normal([0, 10, 20], covariance, 1000)
    density = motbf.fit_joint(points)
    assert_allclose(density.cov(), np.cov(points.T), atol=0.1)
    assert_allclose(density.marginal(2, 1).cov(), density.cov()[np.ix_([2, 1], [2, 1])])


def test_tail_probability_holds_across_two_parents(rng):
    def draw(size):
        speed, angle = 8 * rng.weibull(2, size), rng.uniform(25, 65, size)
        return rng.gamma(2, (0.3 + 2 / (1 + speed)) * angle / 40), np.column_stack([speed, angle])

    density = motbf.fit_conditional(*draw(5000))
    x, given = draw(40_000)
    alarms = density.sf(x, given) < 0.05
    for part in (given[:, 0] < 4, given[:, 0] > 12, given[:, 1] < 35, given[:, 1] > 55):
        assert alarms[part].mean() == pytest.approx(0.05, abs=0.015)  # 3 standard errors of the fit


def test_conditional_draws_follow_the_density(rng):
    y = rng.normal(size=500)
    density = motbf.fit_conditional(rng.normal(y), y, pieces=(12, 6))
    assert stats.kstest(density.cdf(density.sample(y, rng=rng), y), "uniform").pvalue > 0.01
    assert_array_equal(density.sample(0.5, size=(3, 2), rng=1), density.sample(np.full((3, 2), 0.5), rng=1))


def test_a_narrow_conditional_gets_more_pieces(rng):
    y = rng.normal(size=2000)
    assert motbf.fit_conditional(rng.normal(y, 0.15), y).std(0) == pytest.approx(0.15, rel=0.15)


def test_a_stray_point_does_not_blur_the_rest(rng):
    density = motbf.fit(np.append(rng.normal(size=2000), 1e6))
    assert_allclose(density.pdf([-1, 0, 1]), stats.norm.pdf([-1, 0, 1]), rtol=0.1)


def test_rounded_values_do_not_become_spikes(rng):
    density = motbf.fit(rng.normal(0, 2, 20_000).round())
    assert_allclose(density.pdf([0, 0.5, 1]), stats.norm.pdf([0, 0.5, 1], scale=2), rtol=0.05)


@pytest.mark.parametrize("method", [*METHODS, "splitting"])
def test_a_weight_counts_its_point_that_many_times(method, rng):
    y = rng.uniform(size=100)
    x, weights = rng.normal(4 * y), rng.integers(0, 4, 100)
    options = {"method": method, "pieces": (10, 4) if method == "penalised" else None}
    weighted = motbf.fit_conditional(x, y, weights=weights, **options)
    repeated = motbf.fit_conditional(x.repeat(weights), y.repeat(weights), **options)
    assert_allclose(weighted.pdf(x, y), repeated.pdf(x, y), rtol=1e-6)


def test_fractional_weights_pick_out_one_class(rng):
    x = np.concatenate([rng.normal(0, 1, 3000), rng.normal(3, 1, 3000)])
    density = motbf.fit(x, weights=1 / (1 + np.exp(4.5 - 3 * x)))
    assert (density.mean(), density.std()) == pytest.approx((3, 1), abs=0.06)  # 3 standard errors


def test_conditioning_a_joint_divides_it_by_its_marginal(rng):
    joint = motbf.fit_joint(rng.normal(size=(500, 3)).cumsum(axis=1), pieces=(3, 3, 3))
    x = np.linspace(-2, 2, 5)
    assert_allclose(
        joint.condition({2: 1, 0: 0.5}).pdf(x), joint.pdf((0.5, x, 1)) / joint.marginal(0, 2).pdf((0.5, 1))
    )
    assert_allclose(joint.condition({1: 1}).pdf((x, 0)), joint.pdf((x, 1, 0)) / joint.marginal(1).pdf(1))
    for known in ({0: 99}, {0: np.nan}, {}, {3: 0}, {0: 0, 1: 0, 2: 0}, {0: x}):
        with pytest.raises(motbf.FitError, match=r"impossible|one value each"):
            joint.condition(known)
