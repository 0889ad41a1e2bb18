"""Queries agree with brute force, and a network can be stored."""

import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from scatwind import motbf

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def skewed(known):
    return known.fitted("skewed")


def test_posteriors_match_rejection_sampling(known, name):
    network = known.fitted(name)
    draws = network.sample(100_000, rng=0)
    last = draws[observed := network.names[-1]]
    low = np.quantile(last, 0.7, method="lower")
    evidence, kept = ({True}, last) if last.dtype == bool else ((low, None), last >= low)
    for target, x in list(draws.items())[1::2]:
        posterior = network.query(target, {observed: evidence})
        if isinstance(posterior, motbf.Mass):
            found, expected = posterior.probabilities, [np.mean(x[kept] == s) for s in posterior.states]
        else:
            expected = np.linspace(0.05, 0.95, 7)
            found = posterior.cdf(np.quantile(x[kept], expected))
        assert_allclose(found, expected, atol=0.012, err_msg=target)  # four standard errors


def test_a_posterior_is_the_joint_density_normalised(known, name):
    network = known.fitted(name)
    row = {key: x[0] for key, x in network.sample(1, rng=1).items()}
    for target in network.names:
        rest = {key: x for key, x in row.items() if key != target}
        posterior = network.query(target, rest)
        found = (posterior.logpmf if isinstance(posterior, motbf.Mass) else posterior.logpdf)(row[target])
        assert found == pytest.approx(network.logpdf(row) - network.logpdf(rest | {target: None}), abs=0.03)


def test_arrays_of_evidence_give_each_case_its_own_answer(skewed):
    gust, wet = np.array([[6.0], [np.nan], [15.0]]), [True, None]
    together = skewed.query("speed", {"gust": gust, "wet": wet, "residual": ([0, 1], None)})
    assert together.mean().shape == (3, 2)
    for row, column in np.ndindex(3, 2):
        alone = skewed.query("speed", {"gust": gust[row, 0], "wet": wet[column], "residual": (column, None)})
        assert together.cdf(5.0)[row, column] == pytest.approx(alone.cdf(5.0), abs=1e-3)
    assert skewed.query("wet", {"speed": []}).pmf(True).shape == (0,)


def test_the_methods_of_a_posterior_agree(skewed):
    posterior, q = skewed.query("speed", {"wet": [False, True]}), np.array([[0.01], [0.5], [0.99]])
    assert_allclose(posterior.cdf(posterior.ppf(q)), np.tile(q, 2))
    x = np.linspace(-1, 60, 5000)[:, None]
    assert_allclose(np.trapezoid(posterior.pdf(x), x, axis=0), 1, atol=1e-4)
    draws = posterior.sample((20_000, 2), rng=0)
    assert_allclose([draws.mean(axis=0), draws.std(axis=0)], [posterior.mean(), posterior.std()], rtol=0.02)
    assert np.isnan([posterior.ppf(1.5), posterior.cdf(np.nan), posterior.pdf(np.nan)]).all()


def test_sets_and_intervals_of_discrete_variables_sum_their_values(skewed):
    row = dict.fromkeys(skewed.names) | {"wet": [[False], [True]]}
    for name, some, values in [("season", {"dry", "wet"}, ["dry", "wet"]), ("calls", (1, 3), [1, 2, 3])]:
        logs = logsumexp(skewed.logpdf(row | {name: values}), axis=1)
        assert_allclose(
            skewed.query("wet", {name: some}).probabilities, np.exp(logs - logsumexp(logs)), atol=1e-3
        )


def test_an_angle_has_no_seam(known):
    network = known.fitted("periodic")
    trade = network.query("direction", {"regime": "trade"})
    assert_allclose(trade.pdf([359.999, -0.001, 720.001]), trade.pdf(0.001), rtol=1e-3)
    assert trade.mean() == pytest.approx(350, abs=2)
    assert_allclose(network.query("swell", {"direction": [355, -5, 715]}).mean(), 10, atol=2)
    assert network.query("swell", {"direction": (350, 10)}).mean() == pytest.approx(15, abs=2)


@pytest.mark.parametrize(
    ("target", "evidence", "message"),
    [
        ("rain", {}, "no variable 'rain'"),
        ("wet", {"rain": 1}, "no variable 'rain'"),
        ("wet", {"season": "monsoon"}, "no state 'monsoon'; use one of 'dry'"),
        ("wet", {"speed": "high"}, "takes numbers"),
        ("wet", {"speed": -1}, "speed = -1 is impossible"),
        ("wet", {"speed": [5, 1e6]}, "impossible.*strict=False"),
        ("wet", {"calls": 1.5}, "whole numbers"),
        ("wet", {"speed": (9, 3)}, "leaves no value"),
        ("wet", {"speed": (1e6, None)}, "leaves no value"),
        ("wet", {"season": set()}, "leaves no value"),
        ("wet", {"speed": (1, 2, 3)}, "lower, upper"),
        ("wet", {"speed": [1, 2], "angle": [30, 40, 50]}, "broadcast"),
        ("wet", {"wet": True}, "is the target"),
    ],
)
def test_a_bad_query_names_its_cause(skewed, target, evidence, message):
    with pytest.raises(motbf.QueryError, match=message):
        skewed.query(target, evidence)


def test_impossible_cases_can_be_nan(skewed):
    found = skewed.query("wet", {"speed": [-1, 5, np.inf]}, strict=False).pmf(True)
    assert_array_equal(found, [np.nan, skewed.query("wet", {"speed": 5}).pmf(True), np.nan])
    assert np.isnan(skewed.query("gust", {"gust": ([9, 1], 3)}, strict=False).mean()).tolist() == [
        True,
        False,
    ]


def test_a_stored_network_is_the_same_and_immutable(known, name):
    network = known.fitted(name)
    copy = motbf.from_dict(json.loads(json.dumps(network.to_dict(), allow_nan=False)))
    assert copy.edges == network.edges
    assert_array_equal(copy.logpdf(copy.sample(50, rng=0)), network.logpdf(network.sample(50, rng=0)))
    with pytest.raises(AttributeError):
        network.nodes = ()


def test_a_damaged_network_is_refused(skewed):
    stored = skewed.to_dict()
    for change in ({"nodes": stored["nodes"][::-1]}, {"variables": [{"part": "Path"}]}, {"nodes": 3}):
        with pytest.raises(motbf.FitError, match="damaged"):
            motbf.from_dict(stored | change)
    with pytest.raises(motbf.FitError, match="format version 2"):
        motbf.from_dict(stored | {"format_version": 2})


def test_using_a_stored_network_does_not_load_scipy(skewed):
    program = (
        "import json, sys; from scatwind import motbf; n = motbf.from_dict(json.load(sys.stdin));"
        "n.query('speed', {'calls': 1}).ppf(0.5); n.logpdf(n.sample(3)); print('scipy' in sys.modules)"
    )
    stored = json.dumps(skewed.to_dict())
    assert subprocess.check_output([sys.executable, "-c", program], input=stored, text=True) == "False\n"


def test_a_heap_of_zeros_keeps_its_mass():
    rng = np.random.default_rng(0)
    rain = np.where(rng.random(2000) < 0.8, 0, rng.lognormal(size=2000))
    network = motbf.fit_network({"rain": rain, "echo": rng.normal(rain)}, [("rain", "echo")])
    assert network.query("rain").cdf(0.1) == pytest.approx(0.8, abs=0.03)
    assert network.query("echo").mean() == pytest.approx(rain.mean(), abs=0.08)
