"""The claims of docs/results/dealiasing.md."""

import numpy as np
import pytest

import scatwind
from scatwind.pipeline.validation import validate
from scatwind.simulation.swaths import simulate

both = pytest.mark.parametrize("instrument", ["ascat", "ers"])


@pytest.fixture
def checks(script):
    return script("dealiasing_checks")


@both
@pytest.mark.parametrize("lat", [19, -17])
@pytest.mark.parametrize("forecast_km", [150, None])
def test_a_typhoon_keeps_its_centre_and_sense(checks, instrument, lat, forecast_km):
    storm = checks.typhoon("auto", instrument=instrument, lat=lat, forecast_km=forecast_km, seed=0)
    assert storm.eye_error_km <= 25
    assert storm.circulation_error_km <= 25
    assert storm.wrong_share < 0.02
    assert storm.turns_the_right_way


@both
def test_a_front_stays_sharp(checks, instrument):
    assert checks.front_sharpness("auto", instrument=instrument, seed=0) > 0.85


@both
def test_with_no_forecast_it_beats_the_median_filter_and_does_not_smooth(checks, instrument):
    swath = simulate(instrument, over=(-25, -120), rows=256)
    ours, classic = (scatwind.retrieve(swath, dealias=method) for method in ("auto", "median"))
    found, baseline = (validate(l2, swath, include_flagged=True) for l2 in (ours, classic))
    assert found["wrong_share"] < min(0.02, baseline["wrong_share"] / 2)
    assert checks.spectrum_ratio([(ours, swath)]) == pytest.approx(1, abs=0.2)
    assert float(ours.wind_dir_confidence.where(ours.wind_speed > 4).mean()) > 0.95


@both
def test_clear_backscatter_outweighs_the_season(instrument):
    """Trade winds around the Philippines, when the south-west monsoon is usual there."""
    swath = simulate(instrument, start="2000-08-01")
    assert validate(scatwind.retrieve(swath), swath, include_flagged=True)["wrong_share"] < 0.02


def test_a_lone_cell_is_not_sure_of_its_wind():
    swath = simulate(over=(50, -150), rows=60)
    lone = [
        scatwind.retrieve(swath.isel(row=[row], cell=[36])).wind_dir_confidence.item()
        for row in range(0, 60, 6)
    ]
    assert 0.5 < np.mean(lone) < 0.9


@pytest.mark.parametrize(
    "least", [0.97, pytest.param(0.99, marks=pytest.mark.xfail(strict=True, reason="the aim is not reached"))]
)
def test_one_real_pass_gives_the_same_winds_at_both_resolutions(checks, real_data, least):
    coarse, fine = (
        scatwind.open_swath(real_data.glob(f"ascat/granules/{name}*")) for name in ("h101", "h102")
    )
    found = checks.agreement(scatwind.retrieve(coarse), scatwind.retrieve(fine), within_km=9)
    assert found.cells > 10_000
    assert found.same_way > least


def test_two_real_satellites_agree_with_no_forecast(checks, real_data):
    winds = [scatwind.retrieve(scatwind.open_swath(path)) for path in sorted(real_data.glob("ascat/*.bfr"))]
    found = checks.agreement(*winds)
    assert found.cells > 9500
    assert found.same_way > 0.985
    assert found.vector_rms < 1.9
    assert max(map(checks.reversed_neighbours, winds)) < 0.002
