"""States and counts get a probability mass."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from scatwind import motbf

COUNTS = np.random.default_rng(0).poisson(1.3, 5000)


@pytest.mark.parametrize(
    "x", [COUNTS, COUNTS.astype(float), COUNTS.tolist(), pd.Series(COUNTS, dtype="Int64")]
)
def test_counts_have_mass_at_zero(x):
    mass, k = motbf.fit(x), np.arange(-1, 6)
    assert_allclose(mass.pmf(k), stats.poisson.pmf(k, 1.3), atol=0.015)  # two standard errors
    assert_allclose(mass.cdf(k + 0.5), stats.poisson.cdf(k, 1.3), atol=0.015)
    assert_allclose([mass.mean(), mass.var()], 1.3, rtol=0.05)
    assert (mass.pmf(0.5), mass.ppf(0.5), mass.mode()) == (0, 1, 1)


def test_sparse_counts_are_smoothed():
    mass, k = motbf.fit(np.random.default_rng(0).poisson(1000, 500)), np.arange(960, 1040)
    assert_allclose(mass.pmf(k), stats.poisson.pmf(k, 1000), rtol=0.2)  # raw frequencies are off by 50%


def test_states_get_their_weighted_frequencies_and_can_be_stored():
    mass = motbf.fit(["ice", "sea", "sea", "land", "sea"], weights=[4, 1, 1, 2, 2])
    mass = motbf.from_dict(json.loads(json.dumps(mass.to_dict())))
    assert_allclose(mass.pmf(["ice", "land", "sea"]), [0.4, 0.2, 0.4])
    assert np.mean(mass.sample(4000, rng=0) == "land") == pytest.approx(0.2, abs=0.02)
    assert motbf.fit([True] * 4 + [False]).pmf(True) == 0.8
    with pytest.raises(motbf.QueryError, match="no state 'lake'"):
        mass.pmf("lake")
    with pytest.raises(motbf.QueryError, match="no order"):
        mass.mean()


def test_the_kind_can_be_chosen():
    assert isinstance(motbf.fit(COUNTS, discrete=False), motbf.Density)
    assert motbf.fit(COUNTS + 5.0, discrete=True).pmf(5) == pytest.approx(0.27, abs=0.015)
    with pytest.raises(motbf.FitError, match="whole numbers"):
        motbf.fit(COUNTS + 0.5, discrete=True)


@pytest.mark.parametrize("fit", [motbf.fit_conditional, lambda *x: motbf.fit_joint(x)])
def test_counts_are_refused_where_there_is_only_a_density(fit):
    with pytest.raises(motbf.FitError, match=r"holds counts.*fit_network"):
        fit(COUNTS, np.linspace(0, 1, len(COUNTS)))
