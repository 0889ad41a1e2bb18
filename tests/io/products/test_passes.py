import numpy as np
import pytest
import xarray as xr
from support.passes import at_cells, make_pass, steady, with_errors

import scatwind
from scatwind.conventions.flags import Flag, trusted
from scatwind.errors import InputError
from scatwind.io.products.level2 import read_level2
from scatwind.io.products.passes import open_level2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("passes")
    with_errors(make_pass(steady(3, 0), node_lon=0), 1, 1).to_netcdf(root / "b.nc")
    later = {"node_time": "2020-01-15T13:00", "platform": "metop-c", "spacing_km": 12.5, "rows": range(55)}
    make_pass(steady(7, 0), node_lon=0, **later).to_netcdf(root / "a.nc")
    return root


def test_passes_of_any_width_follow_each_other_in_time(folder):
    l2 = open_level2(folder)
    assert l2.wind_speed.chunks and l2.wind_speed.shape == (95, 82)
    assert l2.platform.values.tolist() == ["metop-b"] * 40 + ["metop-c"] * 55
    assert l2.wind_speed.groupby("platform").mean(...).values.tolist() == [3, 7]
    assert l2.wind_u_error.count() == 40 * 42 and (l2.wvc_quality_flag[:40, 42:] == Flag.NO_TRIPLET).all()
    np.testing.assert_array_equal(l2.lat[40:], read_level2(folder / "a.nc").lat)


def test_a_region_across_the_meridian_and_a_time(folder):
    whole = read_level2(folder / "b.nc")
    inside = (abs((whole.lon + 180) % 360 - 180) <= 5) & (abs(whole.lat) <= 2)
    l2 = open_level2(folder, region=(-5, 5, -2, 2), time=(None, "2020-01-15T12")).compute()
    assert 0 < l2.wind_speed.count() == inside.sum() and l2.sizes["NUMROWS"] == inside.any("NUMCELLS").sum()
    with pytest.raises(InputError, match="no row"):
        open_level2(folder, time="2021")


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_it_writes_to_zarr_as_it_is(folder, tmp_path):
    l2 = open_level2(folder)
    l2.to_zarr(tmp_path / "l2.zarr")
    xr.testing.assert_allclose(xr.open_zarr(tmp_path / "l2.zarr"), l2)


def test_it_grids_as_its_files_do(folder):
    options = {"region": (-10, 10, -6, 6), "mean": "daily"}
    joined, apart = scatwind.grid(open_level2(folder), **options), scatwind.grid(folder, **options)
    xr.testing.assert_allclose(joined, apart, atol=1e-4)
    assert joined.attrs["platform"] == "metop-b, metop-c"


@pytest.mark.parametrize("pattern", ["CFO*", "FY3E*", "oscat*"])
def test_other_agencies_open_and_grid(real_data, cli, tmp_path, pattern):
    [path] = real_data.glob(f"level2/{pattern}")
    l2 = open_level2(path).compute()
    assert cli("grid", path, "--out", tmp_path, "--resolution", 1, "--mean", "daily")[::2] == (0, "")
    found = at_cells(
        xr.load_dataset(next(tmp_path.glob("*daily*"))),
        l2.assign_coords(lat=l2.lat.fillna(0), lon=l2.lon.fillna(0)),
    ).wind_speed.values
    miss = (found - l2.wind_speed.values)[
        trusted(l2.wvc_quality_flag.values) & l2.wind_speed.notnull().values
    ]
    assert np.isfinite(miss).all() and np.median(abs(miss)) < 0.6  # the wind varies so much within 1°
