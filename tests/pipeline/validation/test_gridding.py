import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from support.forecasts import forecast_dataset
from support.validation import labelled_swath, noisy, product, share_inside, truth

import scatwind
from scatwind.errors import InputError, UsageError
from scatwind.io.buoys import read_buoys
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.forecast import open_forecast
from scatwind.pipeline.validation import collocate, validate

SPEED, DIRECTION = truth()
REGION = (-3, 3, -10, 10)
KINDS = [{}, {"mean": "daily"}, {"mean": "monthly", "resolution": 1.0}]


def grid(l2, **options):
    return scatwind.grid(l2, region=REGION, **options)


@pytest.mark.parametrize("options", KINDS)
def test_a_reference_is_gridded_like_the_product(options):
    l3 = grid(product(1.1 * SPEED), **options)
    points, mean_speed = (
        int(l3.eastward_wind.count()),
        np.hypot(l3.eastward_wind, l3.northward_wind).mean().item(),
    )
    other = product(minutes=50, platform="ers-1")
    for against in (None, labelled_swath(), other, grid(other, **options)):
        found = validate(l3, against)
        assert (found["level"], found["count"], found["by_cell"]) == (
            options.get("mean", "level3"),
            points,
            {},
        )
        assert found["speed"]["bias"] == approx(mean_speed / 11, abs=1e-3)
        assert found["direction"]["rms"] < 0.01


def test_the_error_of_a_mean_is_checked():
    """The errors are smooth, as interpolation assumes, and independent between four passes."""
    passes = [noisy(0.8, 0.8, seed=n, minutes=100 * n, smooth_cells=2.5) for n in range(4)]
    found = validate(scatwind.grid(passes, region=(-3, 3, -23, 23), mean="daily"))["total_error"]
    assert found["stated_rms"] == approx(np.sqrt(2 * 0.8**2 * (0.05 + 0.95 / 4)), rel=0.01)
    assert found["observed_rms"] == approx(0.8 / np.sqrt(2), rel=0.15)
    assert min(share_inside(found)) > 0.87


def test_a_mean_meets_the_labels_only_of_the_same_passes():
    later = product(minutes=100)
    assert validate(grid([product(), later], mean="daily"), labelled_swath())["count"] == 0
    with pytest.raises(InputError, match="label one pass differently"):
        validate(grid(product()), [labelled_swath(), labelled_swath(2)])


def test_a_mean_meets_the_mean_of_a_buoy_that_leaves_no_long_gap(tmp_path):
    hours = pd.date_range("2020-02-29", "2020-03-03", freq="h")
    whole = pd.DataFrame({"station": "A", "time": hours, "lat": 0.1, "lon": 0.1, "height (m)": 10})
    whole = whole.assign(**{"u (m/s)": hours.hour + 30 * (hours.day != 1), "v (m/s)": 1})
    pd.concat([whole, whole[hours.hour < 9].assign(station="B", lat=2)]).to_csv(
        tmp_path / "b.csv", index=False
    )
    pairs = collocate(grid(product(), mean="daily"), read_buoys(tmp_path / "b.csv"))
    assert pairs[["lat", "lon", "reference_u", "reference_v"]].to_numpy().tolist() == [
        [0.125, 0.125, 11.5, 1]
    ]


def test_what_open_level2_and_open_level3_return(tmp_path):
    passes = product(SPEED + 0.5), product(minutes=50, platform="ers-1")
    for l2 in passes:
        write_netcdf(l2, tmp_path / f"{l2.platform}.nc")
        write_netcdf(grid(l2, pass_direction="ascending"), tmp_path / "l3" / f"{l2.platform}.nc")
    both = scatwind.open_level2(tmp_path / "ers-*.nc")
    assert validate(both)["speed"] == approx(validate(passes)["speed"], abs=1e-3)
    crossed = validate(both, both)  # each pass meets the other, and never itself
    assert [row["name"] for row in crossed["products"]] == ["ers-2.nc", "ers-1.nc"]
    assert (crossed["count"], crossed["speed"]["rms"]) == (2 * SPEED.size, approx(0.5, abs=1e-3))
    own = validate(grid(tmp_path / "ers-2.nc"), both)  # nor does a grid meet what it was made from
    assert own["speed"]["bias"] == approx(0.5, abs=0.01)
    assert [bool(row["pairs"]) for row in validate(both, grid(tmp_path / "ers-2.nc"))["products"]] == [
        False,
        True,
    ]
    pairs = collocate(scatwind.open_level3(tmp_path / "l3"))
    bias = (pairs.wind_speed - pairs.reference_speed).groupby(pairs.platform, observed=True).mean()
    assert bias.to_dict() == approx({"ers-1": 0, "ers-2": 0.5}, abs=0.01)


def test_refusals():
    daily = grid(product(), mean="daily")
    with pytest.raises(UsageError, match="validate them separately"):
        validate([product(), daily])
    with pytest.raises(InputError, match="is Level 2, but reference 1 is a daily mean"):
        validate(product(), daily)
    with pytest.raises(InputError, match="does not say when"):
        validate(daily, open_forecast(forecast_dataset()))
    for wrong in ("l2.nc", xr.DataArray([1.0])):
        with pytest.raises(UsageError, match="expected Datasets"):
            validate(wrong)
