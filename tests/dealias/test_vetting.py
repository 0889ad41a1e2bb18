import numpy as np
import pytest
import xarray as xr

import scatwind
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.dealias.confusions import forecast_fault
from scatwind.pipeline.validation import validate
from scatwind.simulation.swaths import simulate

FAULTS = {
    '"from" and "towards"': lambda u, v: (-u, -v),
    "only with u and v swapped": lambda u, v: (v, u),
    "reversed and with u and v swapped": lambda u, v: (-v, -u),
}


@pytest.fixture(scope="module")
def swath():
    return simulate(over=(-25, -120), rows=120, forecast_shift_km=0)


def spoilt(swath, change):
    u, v = change(swath.background_u.values, swath.background_v.values)
    return swath.assign(
        background_u=swath.background_u.copy(data=u), background_v=swath.background_v.copy(data=v)
    )


def set_aside(l2):
    return flagged(l2.wvc_quality_flag.values, Flag.NO_BACKGROUND)


@pytest.mark.parametrize("reason", FAULTS)
def test_a_confused_forecast_is_set_aside_and_the_file_says_why(swath, reason, tmp_path):
    l2 = scatwind.retrieve(spoilt(swath, FAULTS[reason]))
    unaided = scatwind.retrieve(swath.drop_vars(["background_u", "background_v"]))
    xr.testing.assert_equal(l2.wind_dir, unaided.wind_dir)
    assert set_aside(l2).all() and l2.model_speed.notnull().all()
    l2.to_netcdf(tmp_path / "l2.nc")
    assert reason in forecast_fault(xr.load_dataset(tmp_path / "l2.nc"))
    assert not set_aside(scatwind.remove_ambiguity(l2, dealias="median")).any()


@pytest.mark.parametrize("instrument", ["ascat", "ers"])
def test_a_right_forecast_is_kept_though_it_goes_against_the_season(instrument):
    l2 = scatwind.retrieve(simulate(instrument, start="2000-08-01", rows=80, forecast_shift_km=200))
    assert not set_aside(l2).any()
    assert forecast_fault(l2) is None


def test_only_the_stretch_that_is_confused_loses_its_forecast():
    swath = simulate(over=(-5, -130), rows=480, forecast_shift_km=0)
    sign = np.where(np.arange(480) < 240, 1, -1)[:, None]
    l2 = scatwind.retrieve(spoilt(swath, lambda u, v: (sign * u, sign * v)))
    assert not set_aside(l2)[:150].any() and set_aside(l2)[260:].all()
    late = slice(260, None)
    assert validate(l2.isel(NUMROWS=late), swath.isel(row=late), include_flagged=True)["wrong_share"] < 0.01


def test_a_few_rows_that_contradict_their_forecast_are_in_doubt():
    swath = simulate(
        over=(-15, -100), rows=6, wind=lambda lat, lon: (0 * lat - 9, 0 * lat + 4), forecast_shift_km=0
    )
    l2 = scatwind.retrieve(spoilt(swath, lambda u, v: (-u, -v)))
    assert set_aside(l2).all()
    assert not trusted(l2.wvc_quality_flag.values).any()
