import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import xarray as xr
from support.passes import ORBIT_ROWS, make_pass, steady

from scatwind.conventions.flags import Flag
from scatwind.errors import InputError, OutputError, ScatwindWarning, UsageError
from scatwind.io.products import cube as cube_module
from scatwind.io.products.cube import open_level3
from scatwind.io.products.zarr_cube import write_zarr
from scatwind.pipeline.level3.files import grid_files
from scatwind.pipeline.level3.folder import Folder
from scatwind.pipeline.level3.mesh import make_mesh
from scatwind.runtime.executor import Executor

#: Speed: satellite, day and first row.
PASSES = {
    3: ("metop-b", 15, 0),
    4: ("metop-b", 15, ORBIT_ROWS // 2),
    5: ("metop-b", 16, 0),
    6: ("metop-a", 16, 0),
}


@pytest.fixture(scope="module")
def l3(tmp_path_factory):
    root = tmp_path_factory.mktemp("cube")
    for speed, (platform, day, row) in PASSES.items():
        options = {"rows": range(row, row + 40), "node_time": f"2020-01-{day}T12:00", "platform": platform}
        make_pass(steady(speed, 0), node_lon=0, **options).to_netcdf(root / f"{speed}.nc")
    list(grid_files(root.glob("*.nc"), Folder(root / "l3", make_mesh(2), mean="monthly"), pool=Executor()))
    return root / "l3"


def top_speeds(cube):
    return cube.wind_speed.max(["lat", "lon"]).fillna(0).values.round(2).tolist()


def test_the_cube_holds_every_file(l3):
    cube = open_level3(l3)
    assert cube.wind_speed.dims == ("platform", "pass_direction", "time", "lat", "lon") and cube.chunks
    assert cube.platform.values.tolist() == ["metop-a", "metop-b"]
    assert top_speeds(cube) == [[[0, 6], [0, 0]], [[3, 5], [4, 0]]]
    assert cube.has_grid.sum() == 4 and (cube.wvc_quality_flag[0, 1] == Flag.NO_TRIPLET).all()
    stored = xr.load_dataset(l3 / "wind_l3_metopb_desc_2deg_20200115.nc")
    own = cube.sel(platform="metop-b", pass_direction="descending", time=stored.time).compute()
    for name in stored.data_vars:
        np.testing.assert_allclose(own[name].astype(float), stored[name].astype(float), 1e-6, err_msg=name)


def test_means_come_by_time(l3):
    assert top_speeds(open_level3(l3, mean="daily")) == top_speeds(open_level3(l3 / "*daily*")) == [4, 5.5]
    monthly = open_level3(l3, mean="monthly", time="2020-01-20")
    assert monthly.time_bnds.dt.month.values.tolist() == [[1, 2]] and monthly.pass_count.max() == 3


def test_a_region_across_the_meridian_and_a_day(l3):
    part, whole = open_level3(l3, region=(350, 10, 0, 6), time="2020-01-16"), open_level3(l3)
    np.testing.assert_array_equal(part.lon, np.arange(-9, 10, 2))
    same = whole.sel(lat=[1, 3, 5], lon=part.lon % 360, time=part.time, pass_direction=["ascending"])
    np.testing.assert_array_equal(part.wind_speed, same.wind_speed)
    assert part.wind_speed.count() > 10


def test_a_time_series_reads_one_value_from_each_file(l3, monkeypatch):
    reads, read = [], cube_module._Stack._from_file
    monkeypatch.setattr(cube_module._Stack, "_from_file", lambda *a: reads.append(read(*a)) or reads[-1])
    series = open_level3(l3).wind_speed.sel(lat=3, lon=5, platform="metop-b", pass_direction="ascending")
    assert not reads
    assert series.values.tolist() == [3, 5] and [value.size for value in reads] == [1, 1]


@pytest.mark.parametrize("new_defaults", [False, True])
@pytest.mark.parametrize("pattern", ["*metop*", "*_asc_*", "*metopb*", "*ly_*", "*.nc"])
def test_xarray_refuses_what_it_would_thin_out(l3, pattern, new_defaults):
    with (
        xr.set_options(use_new_combine_kwarg_defaults=new_defaults),
        pytest.raises(ValueError, match="only_"),
    ):
        xr.open_mfdataset(sorted(l3.glob(pattern)))


def test_gdal_places_a_grid(l3):
    with rasterio.open(f"netcdf:{l3}/wind_l3_metopb_asc_2deg_20200115.nc:wind_speed") as raster:
        assert raster.crs.to_epsg() == 4326 and tuple(raster.bounds) == (0, -90, 360, 90)
        [[here], [there]] = raster.sample([(5, 3), (5, -3)], masked=True)
        assert here * raster.scales[0] == pytest.approx(3) and there is np.ma.masked


def test_a_renamed_grid_of_version_1():
    path = Path(__file__).parents[1] / "stored/1/level3.nc"
    cube = open_level3(path)
    np.testing.assert_array_equal(cube.wind_speed[0, 0], xr.load_dataset(path).wind_speed)
    assert cube.wind_u_error.isnull().all()


def test_two_files_of_one_grid_are_never_one_unseen(l3, tmp_path):
    for name in ("wind_l3_metopb_asc_2deg_20200115", "wind_l3_daily_2deg_20200115"):
        for ending in (".nc", "_0123abcd.nc"):
            shutil.copy(l3 / f"{name}.nc", tmp_path / f"{name}{ending}")
    assert open_level3(tmp_path).platform.values.tolist() == ["metop-b", "metop-b (0123abcd)"]
    with pytest.warns(ScatwindWarning, match="different processing"):
        open_level3(tmp_path, mean="daily")
    with pytest.raises(InputError, match="the same grid"):
        open_level3([l3, tmp_path])


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"time": "2021"}, InputError, "from 2020-01-15 to 2020-01-16"),
        ({"time": "soon"}, UsageError, "a date like"),
        ({"region": (0.1, 0.2, 0, 10)}, InputError, "no point"),
        ({"mean": "weekly"}, UsageError, "daily"),
        ({"paths": "absent*.nc"}, InputError, "no such file"),
    ],
)
def test_wrong_calls(l3, options, error, cause):
    with pytest.raises(error, match=cause):
        open_level3(**{"paths": l3} | options)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("mean", [None, "daily"])
def test_a_cube_writes_to_zarr_as_it_is(l3, tmp_path, mean):
    cube = open_level3(l3, mean=mean, region=(-20, 20, -10, 10))
    cube.to_zarr(tmp_path / "cube.zarr")
    xr.testing.assert_allclose(xr.open_zarr(tmp_path / "cube.zarr"), cube)


def test_a_store_takes_any_day_or_satellite_in_any_order(l3, tmp_path):
    store = tmp_path / "winds.zarr"
    for pattern in ("*metopb*16.nc", "*metopb*15.nc", "*metopa*", "*metopb_desc*"):
        write_zarr(open_level3(l3 / pattern), store)
    xr.testing.assert_allclose(xr.open_zarr(store), open_level3(l3))
    assert top_speeds(open_level3(store, time="2020-01-16", region=(-20, 20, 0, 9))) == [
        [[6], [0]],
        [[5], [0]],
    ]

    redone = open_level3(l3 / "*metopa*")
    redone["wind_speed"] = redone.wind_speed + 1
    write_zarr(redone, store, withdrawn=[("metop-b", "ascending", "2020-01-15")])
    assert top_speeds(xr.open_zarr(store)) == [[[0, 7], [0, 0]], [[0, 5], [4, 0]]]


def test_a_store_changes_whole_or_not_at_all(l3, tmp_path):
    store = write_zarr(open_level3(l3, mean="daily", time="2020-01-15"), tmp_path / "winds.zarr")
    later = shutil.copy(l3 / "wind_l3_daily_2deg_20200116.nc", tmp_path)
    cube = open_level3(later)
    Path(later).write_text("spoilt")
    with pytest.raises(InputError, match="cannot be read"):
        write_zarr(cube, store)
    with pytest.raises(OutputError, match="another kind"):
        write_zarr(open_level3(l3), store)
    assert top_speeds(xr.open_zarr(store)) == [4]

    store.rename(tmp_path / ".winds.zarr.old")  # as a kill between the two renamings leaves it
    write_zarr(open_level3(l3, mean="daily", time="2020-01-16"), store)
    xr.testing.assert_allclose(xr.open_zarr(store), open_level3(l3, mean="daily"))


def test_gdal_places_a_store(l3, tmp_path):
    store = write_zarr(open_level3(l3 / "*metopa*"), tmp_path / "winds.zarr")
    with rasterio.open(f'ZARR:"{store}":/wind_speed:0:0:0') as raster:
        assert raster.crs.to_epsg() == 4326 and next(raster.sample([(5, 3)])) == [600]
    open_level3(store).to_netcdf(tmp_path / "again.nc")


def test_another_folder_is_left_alone(l3, tmp_path):
    (tmp_path / "mine.zarr").mkdir()
    (tmp_path / "mine.zarr/notes").write_text("mine")
    with pytest.raises(OutputError, match="not a store"):
        write_zarr(open_level3(l3), tmp_path / "mine.zarr", overwrite=True)
    assert (tmp_path / "mine.zarr/notes").exists()
