import dask
import numpy as np
import pytest
import torch
import xarray as xr
from support.forecasts import forecast_dataset, true_wind

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.flags import Flag, flagged
from scatwind.errors import ForecastError, UsageError
from scatwind.retrieval.land import MOST_LAND
from scatwind.simulation.swaths import simulate


@pytest.fixture(scope="module")
def swath():
    return simulate(
        over=(-25, -95), start="2020-03-01T01:00", rows=60, wind=lambda lat, lon: true_wind(lat, lon, 1)
    )


def same_way(a, b):
    return np.mean(abs(turn_deg(a.wind_dir.values, b.wind_dir.values))[a.wind_speed.notnull().values] < 20)


def test_a_stored_file_gives_the_same_winds(swath, tmp_path):
    scatwind.invert(swath).to_netcdf(path := tmp_path / "cells.nc")
    direct = scatwind.retrieve(swath)
    assert same_way(direct, scatwind.remove_ambiguity(path)) > 0.999
    assert same_way(direct, scatwind.remove_ambiguity(scatwind.retrieve(swath, dealias="median"))) == 1


def test_chunks_stay_lazy_and_agree_with_the_whole_pass():
    swath = simulate("ers", over=(0, -130), rows=500)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        lazy = scatwind.retrieve(swath.chunk(row=170))
    assert same_way(scatwind.retrieve(swath), lazy.compute()) > 0.995


def test_a_forecast_is_stored_as_given_and_cells_outside_it_are_flagged(swath):
    l2 = scatwind.retrieve(swath, forecast_dataset(lat=np.arange(-24.0, 1, 3), lon=np.arange(231.0, 291, 3)))
    inside = l2.lat.values >= -24
    np.testing.assert_array_equal(flagged(l2.wvc_quality_flag.values, Flag.NO_BACKGROUND), ~inside)
    expected = np.hypot(*true_wind(l2.lat.values, l2.lon.values, 1.03))
    np.testing.assert_allclose(l2.model_speed.values[inside], expected[inside], atol=0.05)
    np.testing.assert_array_equal(l2.wind_speed.notnull(), swath.land_fraction <= MOST_LAND)


def test_a_forecast_of_another_day_is_refused_with_both_times(swath):
    with pytest.raises(ForecastError, match=r"(?s)(?=.*2020-03-01)(?=.*2021-07-04)"):
        scatwind.retrieve(swath, forecast_dataset(start=np.datetime64("2021-07-04", "ns")))


def test_nothing_reaches_across_a_gap_in_time(swath):
    broken = swath.drop_isel(row=range(30, 34))
    after = scatwind.retrieve(broken).isel(NUMROWS=slice(30, None))
    xr.testing.assert_equal(after.wind_dir, scatwind.retrieve(broken.isel(row=slice(30, None))).wind_dir)


def test_an_unknown_method_is_named_with_the_choices(swath):
    with pytest.raises(UsageError, match="'best'; choose from auto, 2dvar, median"):
        scatwind.retrieve(swath, dealias="best")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_winds_of_the_cpu(swath):
    assert same_way(scatwind.retrieve(swath), scatwind.retrieve(swath, device="cuda")) > 0.999
