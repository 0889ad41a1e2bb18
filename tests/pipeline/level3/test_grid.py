from itertools import permutations

import dask
import numpy as np
import pytest
import xarray as xr
from support.cf import cf_faults
from support.passes import (
    ORBIT_ROWS,
    at_cells,
    make_pass,
    steady,
    swirl,
    swirl_curl_and_divergence,
    with_errors,
)

import scatwind
from scatwind.conventions import level3
from scatwind.conventions.angles import components
from scatwind.conventions.flags import UNTRUSTED, Flag, flagged
from scatwind.conventions.sphere import distance_km, unit_vectors
from scatwind.errors import InputError, UsageError
from scatwind.io.products.level2 import read_level2
from scatwind.pipeline.level3 import grid as grid_module
from scatwind.retrieval import correlation
from scatwind.retrieval.kinematics import stress_per_wind

BOX = (85, 115, -10, 10)  # holds the default pass
LATER = "2020-01-15T13:00:00"


def grid(l2, resolution=0.25, **options):
    return scatwind.grid(l2, resolution, **{"region": BOX} | options)


def filled(l3):
    """The points of the first step that have a wind, in one dimension."""
    row, column = np.nonzero(l3.wind_speed.values[0] >= 0)
    return l3.isel(time=0, lat=xr.DataArray(row), lon=xr.DataArray(column))


def values(array):
    """The distinct finite values, to the precision of single floats."""
    return np.unique(array.values[np.isfinite(array.values)].astype(float).round(2)).tolist()


def nearest_cells(lat, lon, l2):
    from scipy.spatial import KDTree

    cells = unit_vectors(l2.lat.values, l2.lon.values).reshape(-1, 3)
    _, index = KDTree(cells).query(unit_vectors(lat, lon))
    row, cell = np.divmod(index, l2.sizes["NUMCELLS"])
    return row, cell, distance_km(lat, lon, l2.lat.values[row, cell], l2.lon.values[row, cell])


@pytest.fixture(scope="module")
def orbit():
    l2 = make_pass(rows=range(ORBIT_ROWS - 5), node_lon=5)
    return l2, scatwind.grid(l2)


def test_layout(orbit):
    _, l3 = orbit
    assert level3.is_level3(l3) and level3.is_level3(l3.isel(time=0)) and not level3.is_level3(orbit[0])
    assert {l3[name].dims for name in l3.data_vars} == {("time", "lat", "lon")}
    np.testing.assert_array_equal(l3.time, [np.datetime64("2020-01-15")])
    np.testing.assert_array_equal(l3.lat, np.arange(-89.875, 90, 0.25))
    np.testing.assert_array_equal(l3.lon, np.arange(0.125, 360, 0.25))


def test_an_analytic_field_comes_back_from_pole_to_pole(orbit):
    found = filled(orbit[1])
    lat, lon = found.lat.values, found.lon.values
    u, v = swirl(lat, lon)
    error = np.hypot(found.eastward_wind - u, found.northward_wind - v)
    assert lat.max() > 89 and lat.min() < -89
    assert error.max() < 0.08  # half a cell beyond the outermost, the wind is that cell's: 30 m/s × 17 km / R
    assert error.median() < 1e-3
    np.testing.assert_allclose(
        components(found.wind_speed.values, found.wind_to_dir.values), (u, v), atol=0.08
    )
    np.testing.assert_allclose(
        (found.wind_curl, found.wind_divergence), swirl_curl_and_divergence(lat, lon), rtol=0, atol=4e-8
    )
    drag = stress_per_wind(np.hypot(u, v))
    np.testing.assert_allclose(
        (found.eastward_stress, found.northward_stress, found.wind_stress_magnitude),
        (drag * u, drag * v, drag * np.hypot(u, v)),
        atol=0.015,
    )
    np.testing.assert_allclose(found.wind_dir_confidence, 0.75 + lat / 360, atol=1e-3)
    np.testing.assert_allclose(
        np.hypot(found.eastward_model_wind, found.northward_model_wind).median(),
        found.wind_speed.median() + 1,
        1e-3,
    )


def test_stress_curl_and_divergence_of_a_shear():
    found = filled(grid(make_pass(lambda lat, lon: (10 + lat / 4, 0 * lat))))
    speed, metres_per_degree = 10 + found.lat.values / 4, 111195
    slope = ((speed + 0.01) * stress_per_wind(speed + 0.01) - speed * stress_per_wind(speed)) / 0.01
    np.testing.assert_allclose(found.stress_curl, -slope / 4 / metres_per_degree, rtol=0.05)
    np.testing.assert_allclose(found.stress_divergence, 0, atol=1e-9)


def test_the_swath_is_covered_once_with_no_hole_and_nothing_beyond(orbit):
    l2, l3 = orbit
    lat, lon = np.meshgrid(l3.lat[::3], l3.lon, indexing="ij")
    near = abs(l3.wind_speed[0, ::3].notnull().rolling(lon=9, center=True, min_periods=1).sum()).values > 0
    row, cell, apart_km = nearest_cells(lat[near], lon[near], l2)
    counts = l3.pass_count.values[0, ::3][near]
    inner = ~np.isin(cell, [0, 20, 21, 41]) & (row > 0) & (row < l2.sizes["NUMROWS"] - 1)
    assert (counts[inner | (apart_km < 11)] == 1).all()
    assert (counts[apart_km > 19] == 0).all()  # half the diagonal of a cell


@pytest.mark.parametrize(("node_lon", "region"), [(-5, (350, 10, -3, 3)), (175, (170, -170, -3, 3))])
def test_a_region_across_a_meridian_is_that_part_of_the_globe(node_lon, region):
    l2 = make_pass(node_lon=node_lon)
    part, globe = grid(l2, 0.5, region=region), grid(l2, 0.5, region=None)
    np.testing.assert_array_equal(part.lon, np.arange(-9.75, 10, 0.5) + node_lon + 5)
    assert part.wind_speed.sel(lon=node_lon + 5 + np.array([-0.25, 0.25])).notnull().all()
    same = globe.sel(lat=part.lat, lon=part.lon % 360).assign_coords(lon=part.lon)
    xr.testing.assert_allclose(part, same, atol=1e-3)


@pytest.mark.parametrize(("resolution", "shape"), [(0.1, (200, 300)), (0.3, (66, 100))])
def test_any_resolution(resolution, shape):
    l3 = grid(make_pass(), resolution)
    found = filled(l3)
    assert l3.wind_speed.shape[1:] == shape
    np.testing.assert_allclose(found.eastward_wind, swirl(found.lat, found.lon)[0], atol=0.08)


@pytest.mark.parametrize("resolution", [0.5, 0.7, 2, 5])
@pytest.mark.parametrize("mean", [None, "daily"])
def test_a_coarse_grid_averages_the_trusted_cells_in_each_box(resolution, mean):
    l2 = noisy_pass()
    l2.wvc_quality_flag[::7, ::3] = int(Flag.REJECTED)
    cells = l2[["wind_speed"]].assign(u=l2.wind_speed * np.sin(np.radians(l2.wind_dir))).to_dataframe()
    cells = cells[l2.wvc_quality_flag.values.ravel() == 0]
    boxes = cells.groupby([(cells.lat + 90) // resolution, cells.lon // resolution]).mean()
    l3 = grid(l2, resolution, mean=mean, region=None)
    row, column = (xr.DataArray(boxes.index.get_level_values(i).astype(int).values) for i in (0, 1))
    found = l3.isel(time=0, lat=row, lon=column)
    np.testing.assert_allclose(
        (found.wind_speed, found.eastward_wind), (boxes.wind_speed, boxes.u), atol=1e-4
    )
    assert values(l3.pass_count) == [0, 1]


def test_boxes_that_are_narrower_than_a_cell_leave_no_hole():
    l2 = make_pass(rows=range(330, 480))
    coarse, fine = (grid(l2, step, region=(0, 360, 72, 90)).wind_speed[0].notnull() for step in (0.6, 0.2))
    assert fine[1::3, 1::3].sum() > 1000 and coarse.values[fine.values[1::3, 1::3]].all()


def test_every_coastal_wind_is_on_the_grid():
    """A strait one cell wide, which many grid points miss."""
    l2 = make_pass(steady(5, 0))
    l2.wind_speed[:, :10], l2.wind_speed[:, 11:], l2.wvc_quality_flag[:] = np.nan, np.nan, int(Flag.LAND)
    found = at_cells(grid(l2), l2).isel(NUMCELLS=10)
    np.testing.assert_allclose(found.eastward_wind, 5, atol=0.01)
    assert (found.wvc_quality_flag == Flag.LAND).all()


@pytest.mark.parametrize("resolution", [0.25, 1])
def test_a_doubtful_direction_gives_only_its_speed_and_only_to_a_mean(resolution):
    good, doubtful = make_pass(steady(10, 0)), make_pass(steady(-6, 0), node_time=LATER)
    doubtful.wvc_quality_flag[:] = int(Flag.VARIATIONAL_REJECTED)
    both, alone = (grid(l2, resolution, mean="daily") for l2 in ([good, doubtful], good))
    assert (values(both.wind_speed), values(both.speed_count)) == ([8], [0, 2])
    rest = ["wind_speed", "speed_count"]
    xr.testing.assert_equal(both.drop_vars(rest), alone.drop_vars(rest))
    xr.testing.assert_equal(grid([good, doubtful], resolution), grid(good, resolution))
    only = grid(doubtful, resolution, mean="daily")
    assert (values(only.wind_speed), values(only.eastward_wind), values(only.pass_count)) == ([6], [], [0])


@pytest.mark.parametrize(("resolution", "passes"), [(0.25, 1), (1, 1), (2, 1), (1, 4)])
def test_the_stated_error_is_that_of_the_grid(resolution, passes):
    """Level 2's errors are drawn with the correlations that the grid assumes."""
    generator, base = np.random.default_rng(1), make_pass(steady(9, 0), rows=range(-12, 12))
    lat, lon = base.lat.values.ravel(), base.lon.values.ravel()
    near = np.exp(-distance_km(lat[:, None], lon[:, None], lat, lon) / correlation.ERROR_LENGTH_KM)
    within = correlation.SHARED_ERROR - correlation.BETWEEN_PASSES + (1 - correlation.SHARED_ERROR) * near
    root, ratios = np.linalg.cholesky(within), []
    for _ in range(12):
        common, inputs = generator.normal(0, correlation.BETWEEN_PASSES**0.5), []
        for hour in range(passes):
            error = 0.6 * (common + root @ generator.normal(size=lat.size)).reshape(base.lat.shape)
            l2 = base.assign(wind_speed=base.wind_speed + error, time=base.time + np.timedelta64(hour, "h"))
            inputs.append(with_errors(l2, 0.6, 0.8))
        found = filled(grid(inputs, resolution, mean="daily"))
        ratios.append(((found.eastward_wind - 9) / found.wind_u_error).values)
    np.testing.assert_allclose(found.wind_v_error / found.wind_u_error, 0.8 / 0.6, rtol=1e-5)
    assert np.sqrt(np.mean(np.square(ratios))) == pytest.approx(1, abs=0.12)  # 12 draws of the shared part


def test_a_mean_has_an_error_where_only_some_passes_have_one():
    found = filled(grid([with_errors(make_pass(), 1, 1), make_pass(node_time=LATER)], mean="daily"))
    assert (values(found.wind_u_error), values(found.error_count)) == ([0.72], [1])
    assert grid(make_pass()).wind_u_error.isnull().all()


@pytest.mark.parametrize("changed", [{"dealiaser_hash": "1"}, {"calibration": "other"}])
def test_any_change_of_processing_is_kept_apart(changed):
    ours = make_pass().assign_attrs(calibration="shipped")
    with pytest.raises(InputError, match="come from different"):
        grid([ours, ours.assign_attrs(changed)])
    assert (
        grid([ours, make_pass(platform="metop-c").assign_attrs(calibration="its own")]).pass_count.max() == 2
    )


def test_longitudes_may_be_signed():
    l2 = make_pass(node_lon=0)
    signed = l2.assign_coords(lon=(l2.lon + 180) % 360 - 180)
    xr.testing.assert_allclose(grid(l2, 1, region=None), grid(signed, 1, region=None), atol=1e-3)


def test_a_dataset_opened_raw_is_unpacked(tmp_path):
    make_pass().to_netcdf(tmp_path / "l2.nc")
    xr.testing.assert_equal(
        grid(xr.load_dataset(tmp_path / "l2.nc", decode_cf=False)), grid(tmp_path / "l2.nc")
    )


def test_winds_are_interpolated_as_vectors():
    l2 = make_pass(steady(0, 10))
    l2.wind_dir[::2], l2.wind_dir[1::2] = 350, 10
    found = filled(grid(l2))
    np.testing.assert_allclose(found.northward_wind, 10 * np.cos(np.radians(10)), atol=0.01)
    np.testing.assert_allclose(found.wind_speed, np.hypot(found.eastward_wind, found.northward_wind), 1e-6)


@pytest.mark.parametrize("bit", list(UNTRUSTED))
def test_rejected_cells_stay_out(bit):
    l2 = make_pass(steady(5, 0))
    l2.wind_speed[10:20, 5:9], l2.wvc_quality_flag[10:20, 5:9] = 40, int(bit)
    l2.wvc_quality_flag[30:, :] = int(Flag.NOISY_BEAM)
    l3 = grid(l2)
    assert values(l3.wind_speed) == [5]
    assert abs(l3.wind_curl).max() < 1e-6
    assert at_cells(l3, l2).wind_speed[11:19, 6:8].isnull().all()
    assert values(l3.wvc_quality_flag) == [0, Flag.NOISY_BEAM, Flag.NO_TRIPLET]


def test_nothing_reaches_across_a_strip_of_land_or_lost_rows():
    l2 = make_pass(steady(5, 0), rows=[*range(-20, 0), *range(1, 20)])
    l2.wind_speed[20:], l2.wind_speed[:, 10], l2.wind_speed[:, 11:] = 9, np.nan, 13
    assert values(grid(l2, 0.1).wind_speed) == [5, 9, 13]


def test_cells_with_no_position_or_time_cost_only_themselves():
    l2 = make_pass(steady(5, 0))
    whole = grid(l2).pass_count
    l2.lat[7, 7], l2.time[30] = np.nan, np.datetime64("NaT", "s")
    assert 0 < whole.sum() - grid(l2).pass_count.sum() < 1.2 * 43


@pytest.mark.parametrize(("row", "direction"), [(0, "ascending"), (ORBIT_ROWS // 2, "descending")])
def test_a_single_row(row, direction):
    l3 = grid(make_pass(steady(5, 0), rows=[row]), region=(0, 360, -5, 5), pass_direction=direction)
    assert 25 < l3.pass_count.sum() < 45
    assert l3.wind_curl.isnull().all()


def noisy_pass(**options):
    generator = np.random.default_rng(0)
    return make_pass(lambda lat, lon: generator.normal(5, 2, (2, *lat.shape)), **options)


@pytest.mark.parametrize("overlap", [0, 3])
@pytest.mark.parametrize("mean", [None, "daily"])
def test_granules_grid_as_the_whole_pass(overlap, mean):
    whole = noisy_pass()
    granules = [whole.isel(NUMROWS=slice(a, b + overlap)) for a, b in ((25, 40), (0, 12), (12, 13), (13, 25))]
    xr.testing.assert_equal(grid(granules, mean=mean), grid(whole, mean=mean))


def test_the_later_pass_wins_in_any_order():
    passes = [
        make_pass(steady(3, 0)),
        make_pass(steady(7, 0), node_lon=102, node_time=LATER, platform="metop-c"),
        make_pass(steady(5, 0), node_lon=101, node_time="2020-01-15T12:30:00"),
    ]
    first, *others = (grid(list(order), 0.5) for order in permutations(passes))
    for other in others:
        xr.testing.assert_identical(first, other)
    assert values(first.wind_speed.where(first.pass_count == 3)) == [7]
    assert values(first.wind_speed) == [3, 5, 7]
    assert values(first.wind_speed.where(first.measurement_time.dt.hour == 13)) == [7]
    assert first.attrs["platform"] == "metop-b, metop-c"


def test_a_tie_in_time_does_not_depend_on_order():
    passes = [make_pass(steady(3, 0)), make_pass(steady(7, 0))]
    xr.testing.assert_identical(grid(passes), grid(passes[::-1]))


def test_a_pass_given_twice_counts_once_at_its_finer_spacing():
    fine = make_pass(steady(7, 0), spacing_km=12.5, rows=range(-50, 50))
    l3 = grid([fine, make_pass(steady(3, 0)), fine], mean="daily")
    assert values(l3.pass_count) == [0, 1]
    assert values(l3.wind_speed.where(grid(fine).pass_count)) == [7]


def test_passes_split_at_midnight_and_at_the_turn():
    l2 = make_pass(node_time="2020-02-01T00:00:00")
    l3 = grid(l2)
    assert l3.time.dt.day.values.tolist() == [31, 1]
    assert (l3.measurement_time.dt.floor("D") == l3.time).sum() == l3.pass_count.sum()
    xr.testing.assert_equal(l3.pass_count.sum("time"), grid(make_pass()).pass_count.sum("time"))

    turning = make_pass(rows=range(380, 430))
    both, north, south = (
        grid(turning, region=(0, 360, 60, 90), pass_direction=way) for way in (None, *level3.PASS_DIRECTIONS)
    )
    xr.testing.assert_equal(north.pass_count + south.pass_count, both.pass_count)
    assert np.nanmax(north.measurement_time.values) == turning.time[25, 0]  # the turn is at row 405.5
    assert np.nanmin(south.measurement_time.values) == turning.time[26, 0]


def test_means_average_speed_and_stress_from_the_cells():
    east, west = make_pass(steady(10, 0)), make_pass(steady(-10, 0), node_time=LATER, platform="metop-c")
    found = filled(grid([east, west.drop_vars("wind_dir_confidence")], mean="daily"))
    assert (values(found.wind_speed), values(abs(found.eastward_wind))) == ([10], [0])
    assert (values(found.wind_stress_magnitude), values(abs(found.eastward_stress))) == ([0.17], [0])
    assert (values(found.pass_count), values(found.confidence_count)) == ([2], [1])
    np.testing.assert_allclose(found.wind_dir_confidence, 0.75 + found.lat / 360, atol=1e-3)

    east.wind_dir[::2] = 270
    assert values(grid(east, mean="daily").wind_speed) == [10]


def test_a_monthly_mean_weighs_every_pass_alike():
    times = {2: "2020-01-01T05:00", 4: "2020-01-01T09:00", 9: "2020-01-31T05:00", 20: "2020-02-01T05:00"}
    l3 = grid([make_pass(steady(u, 0), node_time=time) for u, time in times.items()], mean="monthly")
    assert [values(step) for step in l3.wind_speed] == [[5], [20]]
    assert l3.time_bnds.dt.strftime("%m%d").values.tolist() == [["0101", "0201"], ["0201", "0301"]]


def test_model_versions_are_not_mixed_silently():
    ours, other = make_pass(), make_pass(node_time=LATER, model_hash="bbb")
    next_day = make_pass(node_time="2020-01-16T12:00", model_hash="bbb")
    for inputs, mean in (([ours, other], None), ([ours, next_day], "monthly")):
        with pytest.raises(InputError, match=r"from aaa.*from bbb"):
            grid(inputs, mean=mean)
    with pytest.warns(UserWarning, match="different model versions"):
        grid([ours, next_day])
    assert grid([ours, other], mix_models=True).attrs["model_version"] == "aaa, bbb"


def test_lazy_input_stays_lazy():
    l2 = noisy_pass()
    lazy = l2.chunk(NUMROWS=16)
    computed = []
    lazy["wind_speed"].data = lazy.wind_speed.data.map_blocks(
        lambda block: computed.append(1) or block, meta=np.array((), float)
    )
    l3 = grid(lazy)
    assert dask.is_dask_collection(l3) and not computed
    xr.testing.assert_identical(l3.compute(), grid(l2))
    assert len(computed) == 3


def test_many_days_come_a_day_at_a_time(tmp_path, monkeypatch):
    paths = [tmp_path / f"{day}.nc" for day in range(10, 16)]
    for path in paths:
        make_pass(node_time=f"2020-01-{path.stem}T12:00").to_netcdf(path)
    eager = grid(paths, 1)
    monkeypatch.setattr(grid_module, "MAX_EAGER_POINTS", 1000)
    lazy = grid(map(str, paths), 1)
    assert lazy.chunksizes["time"] == (1,) * 6
    lazy.to_netcdf(tmp_path / "l3.nc")
    stored = xr.load_dataset(tmp_path / "l3.nc")
    xr.testing.assert_allclose(stored.wind_speed, eager.wind_speed, atol=0.006)
    xr.testing.assert_equal(stored.measurement_time, eager.measurement_time)


@pytest.mark.parametrize("mean", [None, "daily"])
def test_a_hurricane_survives_packing_and_the_file_is_cf(tmp_path, mean):
    l2 = make_pass(steady(50, 0), spacing_km=12.5)
    l2.wind_dir[::3] = 270
    l3 = grid(l2, mean=mean)
    l3.to_netcdf(tmp_path / "l3.nc")
    stored = xr.load_dataset(tmp_path / "l3.nc")
    for name, field in level3.FIELDS.items():
        np.testing.assert_allclose(stored[name], l3[name], rtol=1e-6, atol=0.51 * field.scale, err_msg=name)
    assert cf_faults(tmp_path / "l3.nc") == []
    l3.isel(time=0, lat=slice(3)).to_netcdf(tmp_path / "part.nc")


@pytest.mark.parametrize("mean", [None, "daily"])
def test_a_pass_with_no_wind_gives_an_empty_grid(tmp_path, mean):
    grid(make_pass(steady(np.nan, 0)), 1, mean=mean).to_netcdf(tmp_path / "l3.nc")
    assert xr.load_dataset(tmp_path / "l3.nc").wind_speed.isnull().all()


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": 0},
        {"resolution": float("nan")},
        {"resolution": "0.25"},
        {"resolution": 1e-4},
        {"region": (0, 10, 20, 10)},
        {"region": (10, 10, 0, 10)},
        {"region": (0, 0.01, 0, 10)},
        {"region": (0, 10)},
        {"mean": "weekly"},
        {"pass_direction": "up"},
        {"l2": []},
        {"l2": [3]},
    ],
)
def test_wrong_calls(options):
    with pytest.raises(UsageError):
        grid(**{"l2": make_pass()} | options)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda l2: l2.drop_vars("wind_dir"), "no wind_dir"),
        (lambda l2: l2.assign(time=l2.wind_speed), "plain numbers"),
        (lambda l2: l2.isel(NUMROWS=slice(0)), "no row has a time"),
        (lambda l2: l2.assign_attrs(layout="table"), "no neighbours"),
        (grid, "Level 3 already"),
    ],
)
def test_wrong_datasets(spoil, cause):
    with pytest.raises(InputError, match=cause):
        grid(spoil(make_pass()))


@pytest.mark.parametrize(
    ("pattern", "winds_of"),
    [
        ("osisaf/*.nc", read_level2),
        ("ascat/*.bfr", lambda path: scatwind.retrieve(scatwind.open_swath(path))),
    ],
)
def test_real_winds_are_found_again_on_the_grid(real_data, pattern, winds_of):
    paths = sorted(real_data.glob(pattern))
    assert paths
    for path in paths:
        l2 = winds_of(path)
        trusted = l2.wind_speed.notnull().values & ~flagged(l2.wvc_quality_flag.values, UNTRUSTED)
        found = at_cells(scatwind.grid(l2), l2)
        u, v = components(l2.wind_speed.values, l2.wind_dir.values)
        error = np.hypot(found.eastward_wind.values - u, found.northward_wind.values - v)[trusted]
        print(f"{path.name}: {np.isfinite(error).mean():.1%} found, median {np.nanmedian(error):.2f} m/s")
        assert np.isfinite(error).mean() > 0.8
        assert np.nanmedian(error) < 0.3
