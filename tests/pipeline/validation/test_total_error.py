import numpy as np
import pytest
from pytest import approx
from scipy.stats import spearmanr
from support.validation import CELLS, ROWS, labelled_swath, noisy, product, share_inside, truth

from scatwind.conventions.flags import Flag
from scatwind.errors import UsageError
from scatwind.pipeline.validation import collocate, validate

SD = np.random.default_rng(0).uniform(0.2, 1.2, (ROWS, CELLS))
NINETY = approx([0.9] * 3, abs=0.015)  # three standard errors of 3,800 pairs


def test_honest_errors_cover_and_rank():
    l2 = noisy(SD, 0.5 * SD, correlation=0.8)
    found = validate(l2, labelled_swath())["total_error"]
    assert share_inside(found) == NINETY
    assert found["observed_rms"] == approx(found["stated_rms"], rel=0.04)
    assert [row["observed_rms"] / row["stated_rms"] for row in found["by_stated"]] == approx([1] * 6, abs=0.1)
    pairs = collocate(l2, labelled_swath())
    length = np.hypot(pairs.wind_u - pairs.reference_u, pairs.wind_v - pairs.reference_v)
    assert found["rank_correlation"] == approx(spearmanr(pairs.wind_u_error, length).statistic, abs=0.005)


def test_a_wrong_size_correlation_or_order_shows():
    l2 = noisy(SD, SD, correlation=0.8)
    halved = l2.assign(wind_u_error=l2.wind_u_error / 2)
    assert share_inside(validate(halved)["total_error"])[:2] == approx([0.589, 0.9], abs=0.025)
    turned = l2.assign(wind_error_correlation=-l2.wind_error_correlation)
    assert share_inside(validate(turned)["total_error"])[2] < 0.6
    shuffled = l2.assign({name: l2[name].roll(NUMROWS=7) for name in ("wind_u_error", "wind_v_error")})
    assert validate(shuffled)["total_error"]["rank_correlation"] == approx(0, abs=0.05)


def test_the_references_error_is_allowed_for_where_it_is_stated_or_given():
    l2, other = noisy(SD, SD), noisy(0.9, 0.9, seed=2, minutes=50)
    found = validate(l2, other, reference_error=5)["total_error"]
    assert (share_inside(found), found["reference_error_share"]) == (NINETY, 1)
    silent = other.drop_vars(["wind_u_error", "wind_v_error"])
    found = validate(l2, silent)["total_error"]
    assert (max(share_inside(found)) < 0.7, found["reference_error_share"]) == (True, 0)
    assert share_inside(validate(l2, silent, reference_error=0.9)["total_error"]) == NINETY
    with pytest.raises(UsageError, match="0 m/s or more"):
        validate(l2, silent, reference_error=-1)


def test_coastal_winds_count_and_reversed_or_untrusted_ones_do_not():
    flags = np.zeros((ROWS, CELLS), np.int32)
    flags[:, :4] = [Flag.LAND, Flag.VARIATIONAL_REJECTED, Flag.REJECTED, Flag.MONITORING_EVENT]
    l2 = noisy(0.5, 0.5, wvc_quality_flag=flags)
    found = validate(l2.assign(wind_dir=l2.wind_dir + 180 * (np.arange(CELLS) == 9)))
    assert (found["count"], found["total_error"]["count"]) == (ROWS * (CELLS - 3), ROWS * (CELLS - 4))


def test_a_product_that_states_no_error_has_no_check():
    assert validate(product(truth()[0] + 1))["total_error"] is None
