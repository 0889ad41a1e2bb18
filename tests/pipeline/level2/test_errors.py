import numpy as np
import pytest
import xarray as xr

import scatwind
from scatwind.conventions.angles import components
from scatwind.conventions.flags import trusted
from scatwind.conventions.level2 import layout_of
from scatwind.pipeline.level2.errors import ERROR_FIELDS, error_fields


@pytest.fixture(scope="module")
def swath():
    return scatwind.simulate(over=(20, -150), rows=80, forecast_shift_km=0)


@pytest.fixture(scope="module")
def l2(swath):
    return scatwind.retrieve(swath)


def scores(l2, swath, where=True):
    """The errors in u and v of the trusted winds, in stated SDs."""
    wind = np.array(components(l2.wind_speed.values, l2.wind_dir.values))
    found = (wind - [swath.reference_u, swath.reference_v]) / [l2.wind_u_error, l2.wind_v_error]
    return found[:, trusted(l2.wvc_quality_flag.values) & l2.wind_speed.notnull().values & where]


def errors_with(l2, **changed):
    chosen = {name: variable.values for name, variable in l2.variables.items()}
    chosen |= {
        name: np.float32(value) + np.zeros(l2.lat.shape, np.float32) for name, value in changed.items()
    }
    return tuple(error_fields(l2, chosen, layout_of(l2)).values())


@pytest.mark.parametrize("dealias", ["auto", "2dvar", "median"])
def test_every_method_covers_the_truth(swath, dealias):
    l2 = scatwind.retrieve(swath, dealias=dealias)
    # A simulated cell has no variability within it, so the intervals hold more than their 90%.
    assert 0.9 < np.mean(abs(scores(l2, swath)) < 1.645) < 0.99
    for name in ERROR_FIELDS:
        np.testing.assert_array_equal(l2[name].notnull(), l2.wind_speed.notnull())
    assert abs(l2.wind_error_correlation).max() < 1


def test_coastal_winds_have_a_greater_error_that_covers_the_truth():
    swath = scatwind.simulate(
        over=(37, 22), rows=60, wind=lambda lat, lon: (8 + 0 * lat, 2 + 0 * lat), forecast_shift_km=0
    )
    l2, land = scatwind.retrieve(swath), swath.land_fraction.values
    assert np.nanmedian(l2.wind_u_error.values[land > 0.1]) > 1.3 * np.median(
        l2.wind_u_error.values[land == 0]
    )
    assert np.mean(abs(scores(l2, swath, land > 0.05)) < 1.645) > 0.85


def test_an_error_in_speed_lies_along_the_wind(l2):
    steady = {"wind_speed": 8, "wind_speed_uncertainty": 1, "wind_dir_uncertainty": 0, "rain_probability": 0}
    u_sd, v_sd, _ = errors_with(l2, **steady, wind_dir=90)
    assert (np.nanmedian(u_sd), np.nanmedian(v_sd)) == pytest.approx((1.01, 0.14), abs=0.01)
    for to_deg, sign in [(45, 1), (135, -1)]:
        assert np.nanmedian(errors_with(l2, **steady, wind_dir=to_deg)[2]) == pytest.approx(
            0.96 * sign, abs=0.01
        )


def test_rain_and_a_rough_field_raise_it(l2):
    steady = {"wind_speed": 8, "wind_dir": 90, "rain_probability": 0}
    rough = steady | {"wind_speed": 8 + np.sin(np.arange(len(l2.lat)))[:, None]}
    calm, rainy, uneven = (
        np.nanmedian(errors_with(l2, **each)[0])
        for each in (steady, steady | {"rain_probability": 0.5}, rough)
    )
    assert rainy > 1.5
    assert uneven > calm + 0.2


def test_a_stored_inversion_gives_the_same_errors(swath, l2, tmp_path):
    scatwind.invert(swath).to_netcdf(tmp_path / "cells.nc")
    scatwind.remove_ambiguity(tmp_path / "cells.nc").to_netcdf(tmp_path / "l2.nc")
    stored = xr.load_dataset(tmp_path / "l2.nc")
    for name in ERROR_FIELDS:
        assert abs(stored[name] - l2[name]).quantile(0.95) < 0.03  # the packing's steps
