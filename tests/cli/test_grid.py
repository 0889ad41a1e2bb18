import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from support.cf import cf_faults
from support.passes import ORBIT_ROWS, make_pass, steady, with_errors

import scatwind

BOX = (85, 115, -10, 10)
LATER = "2020-01-15T13:00:00"


@pytest.fixture
def save(tmp_path):
    def write(name, l2):
        l2.to_netcdf(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "l3"


@pytest.fixture
def run(cli, out):
    return lambda *arguments: cli("grid", *arguments, "--out", out, "--resolution", 0.5, "--region", *BOX)


def load(out, kind="asc"):
    [path] = out.glob(f"*_{kind}_*.nc")
    return xr.load_dataset(path)


def speeds(l3):
    return np.unique(l3.wind_speed.fillna(0).values.round(1))[1:].tolist()


def test_a_file_for_each_day_satellite_and_direction(cli, save, out):
    inputs = [
        save("a.nc", make_pass(rows=range(ORBIT_ROWS // 2), node_time="2020-01-15T23:50")),
        save("b.nc", make_pass(platform="metop-c")),
    ]
    status, printed, complaints = cli("grid", *inputs, "--out", out, "--resolution", 2)
    assert (status, complaints) == (0, "")
    assert sorted(printed.split()) == [
        str(out / "wind_l3_metopb_asc_2deg_20200115.nc"),
        str(out / "wind_l3_metopb_asc_2deg_20200116.nc"),
        str(out / "wind_l3_metopb_desc_2deg_20200116.nc"),
        str(out / "wind_l3_metopc_asc_2deg_20200115.nc"),
    ]
    stored = load(out, "desc")
    expected = scatwind.grid(inputs[0], 2, pass_direction="descending").isel(time=[1])
    xr.testing.assert_allclose(stored.wind_speed, expected.wind_speed, atol=0.006)
    assert stored.attrs["pass_direction"] == "descending"
    assert cf_faults(printed.split()[0]) == []


def test_days_join_and_the_month_is_their_weighted_mean(run, save, out):
    times = {2: "2020-01-01T05:00", 4: "2020-01-01T09:00", 9: "2020-01-02T05:00", 5: "2020-01-31T05:00"}
    paths = [save(f"{u}.nc", make_pass(steady(u, 0), node_time=time)) for u, time in times.items()]
    assert run(*paths[:3], "--mean", "monthly", "--workers", 2)[::2] == (0, "")
    assert run(paths[3], "--mean", "monthly").status == 0
    for kind, expected in (("asc", [4, 9, 5]), ("daily", [3, 9, 5])):
        with xr.open_mfdataset(sorted(out.glob(f"*_{kind}_*.nc"))) as month:
            assert month.time.dt.day.values.tolist() == [1, 2, 31]
            assert month.wind_speed.max(["lat", "lon"]).values == pytest.approx(expected)
    monthly = load(out, "monthly")
    assert (speeds(monthly), monthly.pass_count.max()) == ([5], 4)
    assert cf_faults(next(out.glob("*monthly*"))) == []

    next(out.glob("*daily*0102.nc")).unlink()
    assert run(paths[3], "--mean", "monthly").status == 0
    xr.testing.assert_identical(load(out, "monthly"), monthly)

    for path in out.glob("*0102.nc"):
        path.unlink()
    status, _, complaints = run(paths[3], "--mean", "monthly")
    assert status == 1 and "no longer beside it" in complaints
    xr.testing.assert_identical(load(out, "monthly"), monthly)


@pytest.mark.parametrize("runs", [["a", "b", "c"], ["c", "ab"], ["ab", "bc", "a"], ["b", "abc"]])
def test_later_runs_add_to_the_files_and_count_nothing_twice(run, save, out, runs):
    paths = {
        "a": save("a.nc", make_pass(steady(3, 0))),
        "b": save("b.nc", make_pass(steady(7, 0), node_lon=102, node_time=LATER)),
        "c": save("c.nc", make_pass(steady(5, 0), node_lon=101, node_time="2020-01-15T12:30")),
    }
    for names in runs:
        assert run(*(paths[name] for name in names), "--mean", "daily").status == 0
    for kind, mean, exact in (("asc", None, "measurement_time"), ("daily", "daily", "pass_count")):
        stored, expected = load(out, kind), scatwind.grid(paths.values(), 0.5, region=BOX, mean=mean)
        xr.testing.assert_allclose(stored.wind_speed, expected.wind_speed, atol=0.011)
        xr.testing.assert_equal(stored[exact], expected[exact])
        assert [entry[3] for entry in json.loads(stored.attrs["inputs"])] == ["a.nc", "c.nc", "b.nc"]


def assert_same_products(one, other):
    names = sorted(path.name for path in other.glob("*.nc"))
    assert names and sorted(path.name for path in one.glob("*.nc")) == names
    for name in names:
        xr.testing.assert_identical(xr.load_dataset(one / name), xr.load_dataset(other / name))


@pytest.mark.parametrize(("name", "with_mean"), [("a.nc", "123"), ("a_again.nc", "1"), ("a.nc", "3")])
def test_after_a_correction_every_file_is_that_of_a_tidy_run(cli, save, tmp_path, name, with_mean):
    def run(folder, *inputs, mean):
        options = "--resolution", 0.5, "--region", *BOX, *(["--mean", "monthly"] if mean else [])
        assert cli("grid", *inputs, "--out", tmp_path / folder, *options).status == 0

    hidden = save("b.nc", with_errors(make_pass(steady(7, 0), node_lon=101), 1, 1))
    corrected = with_errors(make_pass(steady(4, 0), node_time=LATER), 0.5, 0.5)
    corrected.wind_speed[:20] = np.nan
    run("l3", save("a.nc", make_pass(steady(3, 0), node_time=LATER)), mean="1" in with_mean)
    run("l3", hidden, mean="2" in with_mean)
    run("tidy", hidden, save(name, corrected), mean=True)
    hidden.unlink()
    run("l3", tmp_path / name, mean="3" in with_mean)
    assert_same_products(tmp_path / "l3", tmp_path / "tidy")


def test_a_month_has_the_error_of_its_passes(run, save, out):
    times = {0.5: "2020-01-01T05:00", 1: "2020-01-01T09:00", 2: "2020-01-02T05:00"}
    paths = [save(f"{sd}.nc", with_errors(make_pass(node_time=time), sd, sd)) for sd, time in times.items()]
    run(*paths, "--mean", "monthly")
    direct = scatwind.grid(paths, 0.5, region=BOX, mean="monthly")
    xr.testing.assert_allclose(load(out, "monthly").wind_u_error, direct.wind_u_error, atol=0.002)


def test_with_no_kept_winds_passes_are_added_to_and_a_mean_is_refused(run, save, out):
    first = save("a.nc", make_pass(steady(3, 0)))
    second = save("b.nc", make_pass(steady(7, 0), node_lon=103, node_time=LATER))
    run(first)
    shutil.rmtree(out / ".winds")
    before = {path: path.read_bytes() for path in out.glob("*.nc")}
    status, _, complaints = run(second, "--mean", "daily")
    assert status == 1 and "a.nc" in complaints and "give those inputs again" in complaints
    assert {path: path.read_bytes() for path in out.glob("*.nc")} == before
    assert run(second).status == 0 and speeds(load(out)) == [3, 7]
    assert run(first, "--mean", "daily").status == 0 and speeds(load(out, "daily")) == [3, 5, 7]


def test_a_grid_of_version_1_gains_a_pass_of_its_own_processing_only(cli, save, out):
    stored = Path(__file__).parents[1] / "io/stored/1"
    out.mkdir()
    path = shutil.copy(stored / "level3.nc", out / "wind_l3_simulated_asc_1deg_135W_125W_34S_26S_20001201.nc")
    old, l2 = xr.load_dataset(path), xr.load_dataset(stored / "level2.nc")
    l2 = l2.assign(time=l2.time + np.timedelta64(2, "h")).isel(NUMROWS=slice(2))
    options = "--out", out, "--resolution", 1, "--region", -135, -125, -34, -26
    refused = cli("grid", save("today.nc", l2.assign_attrs(dealiaser_hash="1")), *options)
    assert refused.status == 1 and "would mix" in refused.err
    xr.testing.assert_identical(xr.load_dataset(path), old)
    assert cli("grid", save("then.nc", l2), *options).status == 0
    new = xr.load_dataset(path)
    stays = new.measurement_time == old.measurement_time
    assert (
        stays.any()
        and (stays | (new.measurement_time > old.measurement_time) | old.wind_speed.isnull()).all()
    )
    np.testing.assert_array_equal(new.wind_speed.where(stays), old.wind_speed.where(stays))


def test_a_shorter_copy_takes_nothing_away(run, save, out):
    run(save("a.nc", make_pass()))
    before = load(out)
    status, _, complaints = run(save("a.nc", make_pass(rows=range(-20, 0))))
    assert status == 1 and "shorter copy" in complaints
    xr.testing.assert_identical(load(out), before)


def test_granules_in_separate_runs_leave_no_seam(run, save, out):
    for start in (-20, 0):
        run(save("granule.nc", make_pass(rows=range(start, start + 20))))
    expected = scatwind.grid(make_pass(), 0.5, region=BOX)
    xr.testing.assert_equal(load(out).measurement_time, expected.measurement_time)
    xr.testing.assert_allclose(load(out).wind_speed, expected.wind_speed, atol=0.011)


def test_a_reprocessed_input_takes_the_place_of_its_old_winds(run, save, out):
    run(
        save("a.nc", make_pass(steady(3, 0))),
        save("b.nc", make_pass(steady(7, 0), node_lon=103, node_time=LATER)),
    )
    redone = make_pass(steady(4, 0))
    redone.wind_speed[:20] = np.nan
    assert run(save("a.nc", redone)).status == 0
    assert speeds(load(out)) == [4, 7]


def test_model_versions_stay_apart_unless_asked(run, save, out):
    ours = save("a.nc", make_pass(steady(3, 0)))
    other = save("b.nc", make_pass(steady(7, 0), node_lon=103, node_time=LATER, model_hash="bbb"))
    status, _, complaints = run(ours, other, "--mean", "daily")
    assert (status, complaints.count("\n"), list(out.glob("*.nc"))) == (1, 1, [])
    assert "a.nc is from aaa" in complaints

    run(ours)
    status, _, complaints = run(other)
    assert status == 1 and "aaa and bbb" in complaints and speeds(load(out)) == [3]
    assert run(other, "--mix-models").status == 0 and speeds(load(out)) == [3, 7]
    assert run(other, "--overwrite").status == 0 and speeds(load(out)) == [7]


def test_model_versions_on_different_days_are_noted_and_not_averaged(run, save, out):
    paths = save("a.nc", make_pass()), save("b.nc", make_pass(node_time="2020-01-16T12:00", model_hash="bbb"))
    status, _, complaints = run(*paths)
    assert status == 0 and "different model versions" in complaints
    assert run(*paths, "--mean", "monthly").status == 1
    assert not list(out.glob("*monthly*"))


def test_a_file_that_is_not_ours_is_left_alone(run, save, out):
    path = save("a.nc", make_pass())
    run(path)
    [product] = out.glob("*.nc")
    for content in (b"notes", bytes(load(out).drop_attrs().to_netcdf(engine="netcdf4"))):
        product.write_bytes(content)
        status, _, complaints = run(path)
        assert status == 1 and product.name in complaints and "--overwrite" in complaints
        assert product.read_bytes() == content


def test_bad_inputs_are_named_and_the_rest_is_done(run, save, out, tmp_path):
    make_pass().to_netcdf(tmp_path / "classic.nc", format="NETCDF3_CLASSIC")
    whole = (tmp_path / "classic.nc").read_bytes()
    (tmp_path / "good.nc.gz").write_bytes(gzip.compress(whole))
    (tmp_path / "cut.nc").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.nc").write_text("not a product")
    save("cells.nc", make_pass().drop_vars("wind_speed"))
    bad = ["cut.nc", "text.nc", "cells.nc", "absent.nc"]
    status, _, complaints = run(*(tmp_path / name for name in [*bad, "good.nc.gz"]))
    assert status == 1
    assert all(name in line for name, line in zip(bad, complaints.splitlines(), strict=True))
    assert load(out).wind_speed.notnull().any()


def test_a_pass_outside_the_region_is_no_fault(run, save, out):
    status, printed, complaints = run(save("a.nc", make_pass(node_lon=200)), "--mean", "monthly")
    assert (status, printed) == (0, "") and "no trusted wind" in complaints


@pytest.mark.parametrize("options", [("--resolution", -1), ("--region", 0, 10, 50, 40), ("--mean", "yearly")])
def test_wrong_calls(cli, out, options):
    assert cli("grid", "a.nc", "--out", out, *options).status == 2
