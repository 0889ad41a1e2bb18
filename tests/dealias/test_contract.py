"""What every method must do."""

import numpy as np
import pytest
import xarray as xr

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.flags import Flag
from scatwind.dealias import METHODS
from scatwind.pipeline.validation import validate
from scatwind.simulation.swaths import simulate

pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def swath():
    return simulate(over=(15, -125), rows=40, forecast_shift_km=0)


@pytest.mark.parametrize(
    ("instrument", "spacing_km"), [("ascat", 25), ("ascat", 12.5), ("ers", 25), ("ers", 12.5)]
)
def test_with_a_good_forecast_it_finds_the_wind(method, instrument, spacing_km):
    swath = simulate(
        instrument, over=(-17, -95), rows=50, spacing_km=spacing_km, forecast_shift_km=0, ascending=False
    )
    l2 = scatwind.retrieve(swath, dealias=method)
    found = validate(l2, swath, include_flagged=True)
    assert found["count"] == swath.lat.size
    assert found["wrong_share"] < 0.005
    assert found["direction"]["sd"] < 20  # one ERS cell of 12.5 km allows 17°
    assert (l2.wind_speed_uncertainty > 0).all()
    assert (l2.wind_dir_uncertainty > 0).all()
    apart = abs(turn_deg(l2.alias_dir.values, l2.wind_dir.values[..., None]))
    np.testing.assert_array_equal(l2.selected_alias, np.nanargmin(apart, -1))


def test_it_gives_the_same_result_each_time(method, swath):
    xr.testing.assert_identical(*(scatwind.retrieve(swath, dealias=method) for _ in range(2)))


def test_with_no_forecast_every_sea_cell_still_gets_a_wind(method, swath):
    swath = swath.drop_vars(["background_u", "background_v"]).copy(deep=True)
    swath.land_fraction.values[10:20, 5:30] = 1
    l2 = scatwind.retrieve(swath, dealias=method)
    np.testing.assert_array_equal(l2.wind_dir.notnull(), swath.land_fraction == 0)


@pytest.mark.parametrize("part", [{"row": [3]}, {"cell": [30]}, {"row": [3], "cell": [30]}], ids=str)
def test_the_smallest_swaths_get_their_winds(method, swath, part):
    assert scatwind.retrieve(swath.isel(part), dealias=method).wind_speed.notnull().all()


def test_a_rejected_cell_keeps_a_wind_but_has_no_say(method, swath):
    cells, patch = scatwind.invert(swath), np.zeros(swath.lat.shape, bool)
    patch[5:11, 28:34] = True
    cells.wvc_quality_flag.values[patch] |= Flag.REJECTED
    spoilt = cells.copy(deep=True)
    spoilt.alias_dir.values[patch] += 80
    spoilt.kernel_dir.values[:, patch] += 80
    before, after = (scatwind.remove_ambiguity(each, dealias=method) for each in (cells, spoilt))
    assert after.wind_speed.notnull().all()
    np.testing.assert_allclose(turn_deg(after.wind_dir.values, before.wind_dir.values)[~patch], 0, atol=0.01)
