import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support.forecasts import write_grib
from support.validation import CELLS, ROWS, buoy_table, noisy, product, truth

import scatwind
from scatwind.conventions.flags import trusted
from scatwind.io.products.level2 import read_level2
from scatwind.pipeline.validation import validate


@pytest.fixture
def l2(tmp_path):
    product(truth()[0] + 0.5).to_netcdf(tmp_path / "l2.nc")
    return tmp_path / "l2.nc"


def report(folder):
    [statistics], [page] = folder.glob("*.json"), folder.glob("*.html")
    return json.loads(statistics.read_text()), page.read_text(encoding="utf-8")


def test_a_bad_file_spoils_only_itself_and_names_stay_text(cli, l2, tmp_path):
    (bad := tmp_path / "<script>$x$.nc").write_text("not NetCDF")
    product(truth()[0] + 0.5).assign_attrs(source="<b>A ERS").to_netcdf(tmp_path / "second.nc")
    status, out, err = cli("validate", l2, tmp_path, "--out", tmp_path / "out")
    statistics, page = report(tmp_path / "out")
    assert (status, err.count("\n")) == (1, 1)
    assert str(bad) in err
    assert f"{2 * ROWS * CELLS} pairs: speed bias +0.50" in out
    assert statistics["speed"]["bias"] == pytest.approx(0.5, abs=0.001)
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<b>A" not in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:", "#file"}


def test_no_good_file_gives_no_report(cli, tmp_path):
    status, out, err = cli("validate", tmp_path / "absent.nc", "--out", tmp_path / "out")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "absent.nc: no such file" in err


def test_each_comparison_has_its_own_report(cli, l2, tmp_path):
    (tmp_path / "buoys.csv").write_text(buoy_table([(10, 3)]).replace("wind_from", "wind_dir"))
    call = "validate", l2, "--out", tmp_path / "out", "--against", tmp_path / "buoys.csv"
    assert cli(*call).status == 1
    assert (
        "1 pairs: speed bias +0.50, SD n/a m/s; direction bias +0.0"
        in cli(*call, "--buoy-directions", "from").out
    )
    assert "180.0" in cli(*call, "--buoy-directions", "towards").out
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_a_file_is_not_its_own_reference(cli, l2, tmp_path):
    status, _, err = cli("validate", l2, "--against", tmp_path, "--out", tmp_path / "out")
    assert status == 1
    assert "no wind has a reference" in err
    assert not (tmp_path / "out").exists()
    product(minutes=50, platform="ers-1").to_netcdf(tmp_path / "other.nc")
    assert cli("validate", l2, "--against", tmp_path, "--out", tmp_path / "out").status == 0
    assert report(tmp_path / "out")[0]["speed"]["bias"] == pytest.approx(0.5, abs=0.001)


def test_a_forecast_file(cli, l2, tmp_path):
    forecast, out = write_grib(tmp_path / "forecast"), ("--out", tmp_path / "out")
    assert "--background" in cli("validate", l2, "--against", forecast, *out).err
    assert cli("validate", l2, "--background", forecast, *out).status == 0
    assert report(tmp_path / "out")[0]["reference"] == {
        "kind": "forecast",
        "neutral": False,
        "files": [str(forecast)],
    }


def test_our_winds_against_their_labelled_swath(cli, real_data, tmp_path):
    path = real_data / "twins" / "ascat_a.nc"
    swath = scatwind.open_swath(path).isel(row=slice(600, 700))
    scatwind.retrieve(swath).to_netcdf(tmp_path / "l2.nc")
    call = "validate", tmp_path / "l2.nc", "--against", path.parent, "--include-flagged"
    assert cli(*call, "--out", tmp_path / "out").status == 0
    statistics, page = report(tmp_path / "out")
    u, v = swath.reference_u.values, swath.reference_v.values
    true_deg = xr.DataArray(np.degrees(np.arctan2(u, v)), dims=("NUMROWS", "NUMCELLS"))
    log_density = scatwind.direction_log_density(xr.load_dataset(tmp_path / "l2.nc"), true_deg)
    expected = log_density.where(np.hypot(u, v) > 4).mean().item()
    assert statistics["direction_log_density"] == pytest.approx(expected, abs=0.01)
    assert "Reliability diagrams" in page


def test_a_folder_of_ndbc_files_with_a_table_of_stations(cli, l2, tmp_path):
    (folder := tmp_path / "ndbc").mkdir()
    cell = xr.load_dataset(l2).isel(NUMROWS=10, NUMCELLS=3)
    (folder / "stations.csv").write_text(
        f"station,lat,lon,height\n41001,{cell.lat.item()},{cell.lon.item()},10"
    )
    time = cell.time.dt.strftime("%Y %m %d %H %M").item()
    (folder / "41001h2020.txt").write_text(f"#YY MM DD hh mm WDIR WSPD GST\n{time} 270 5.0 6.0\n")
    call = "validate", l2, "--against", folder, "--buoy-stations", folder / "stations.csv"
    status, out, err = cli(*call, "--out", tmp_path / "out")
    assert (status, err, out[:7]) == (0, "", "1 pairs")


def test_the_pairs_are_a_table_that_is_never_taken_for_buoys(cli, l2, tmp_path):
    (folder := tmp_path / "buoys").mkdir()
    (folder / "buoys.csv").write_text(buoy_table([(10, 3), (90, 9)]))
    for _ in range(2):
        status, out, err = cli("validate", l2, "--against", folder, "--pairs", "csv", "--out", folder)
        assert (status, err) == (0, "")
    pairs = pd.read_csv(out.splitlines()[-1], parse_dates=["time", "reference_time"])
    assert sorted(zip(pairs.row, pairs.cell, strict=True)) == [(10, 3), (90, 9)]
    assert (pairs.time - pairs.reference_time).tolist() == [pd.Timedelta(minutes=10)] * 2
    assert (pairs.wind_speed - pairs.reference_speed).tolist() == pytest.approx([0.5] * 2, abs=0.01)
    assert sorted(pairs.reference) == ["B0", "B1"]
    assert pairs.distance_km.tolist() == pytest.approx([5.6] * 2, abs=0.1)


def test_each_level_in_a_tree_has_its_report(cli, tmp_path):
    forecast, tree = noisy(1.5, 1.5, seed=3), tmp_path / "tree"
    l2 = noisy(0.6, 0.6, model_speed=forecast.wind_speed.values, model_dir=forecast.wind_dir.values)
    (tree / "l3").mkdir(parents=True)
    l2.to_netcdf(tree / "l2.nc")
    scatwind.grid(l2, region=(-3, 3, -5, 5), mean="daily").to_netcdf(tree / "l3" / "mean.nc")
    (tree / "notes.txt").write_text("not winds")
    noisy(0.8, 0.8, seed=2, minutes=50, platform="ers-1").to_netcdf(other := tmp_path / "other.nc")
    status, out, err = cli("validate", tree, "--against", other, "--pairs", "parquet", "--out", tree / "out")
    assert (status, err) == (0, "")
    reports = [json.loads(path.read_text()) for path in (tree / "out").glob("*.json")]
    assert sorted(each["level"] for each in reports) == ["daily", "level2"]
    assert len(pd.read_parquet(out.splitlines()[-1])) == sum(each["count"] for each in reports)
    for page in (tree / "out").glob("*.html"):
        assert {"In the 90% ellipse", "Error SD, m/s"} <= set(
            re.findall(">([^<]*)<", page.read_text("utf-8"))
        )


def test_every_agency_is_a_product_and_a_reference(real_data):
    files = [path for path in (real_data / "level2").iterdir() if "subsetted" not in path.name]  # no flags
    for path in [*files, *(real_data / "operational").iterdir()]:
        whole = read_level2(path)
        rows = np.flatnonzero(whole.wind_speed.notnull().any("NUMCELLS"))[:100]
        l2 = whole.isel(NUMROWS=rows)
        found = validate(l2.assign(wind_speed=l2.wind_speed + 1), l2)
        assert found["count"] == l2.wind_speed.where(trusted(l2.wvc_quality_flag)).count() > 0
        assert found["speed"]["bias"] == pytest.approx(1, abs=1e-3)
