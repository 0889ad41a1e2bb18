import numpy as np
import pytest

import scatwind
from scatwind.conventions.flags import Flag, flagged
from scatwind.dealias.doubt import LEAST_CONFIDENCE, LEAST_SPEED
from scatwind.simulation.swaths import simulate


@pytest.fixture
def checks(script):
    return script("dealiasing_checks")


def test_bit_16_marks_the_unsure_winds_that_are_not_light():
    l2 = scatwind.retrieve(simulate("ers", over=(45, -150), rows=100).isel(row=np.arange(100) % 10 < 2))
    marked, light = (
        flagged(l2.wvc_quality_flag.values, Flag.VARIATIONAL_REJECTED),
        l2.wind_speed <= LEAST_SPEED,
    )
    unsure = l2.wind_dir_confidence < LEAST_CONFIDENCE
    assert marked.any() and (unsure & light).any()
    np.testing.assert_array_equal(marked, unsure & ~light)


@pytest.mark.parametrize("instrument", ["ascat", "ers"])
def test_the_gales_of_a_cyclone_are_not_in_doubt(instrument):
    l2 = scatwind.retrieve(simulate(instrument, rows=100))
    gale = l2.wind_speed.values > 17
    assert gale.sum() > 100
    assert flagged(l2.wvc_quality_flag.values, Flag.VARIATIONAL_REJECTED)[gale].mean() < 0.03


@pytest.mark.parametrize(
    ("loss", "most_wrong", "least_kept"),
    [({"rows": 48}, 0.01, 0.9), ({"rows": 8}, 0.015, 0.65), ({"days": 182}, 0.02, 0.9)],
    ids=str,
)
def test_real_winds_that_a_short_granule_or_the_wrong_season_reverses_are_not_trusted(
    checks, real_data, loss, most_wrong, least_kept
):
    found = checks.trust_when_deprived(
        [scatwind.open_swath(p) for p in sorted(real_data.glob("ascat/*.bfr"))], **loss
    )
    assert found.wrong_if_kept < most_wrong
    assert found.kept > least_kept
