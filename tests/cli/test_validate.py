import json
import re

import numpy as np
import pytest
import xarray as xr
from support.forecasts import write_grib
from support.validation import CELLS, ROWS, buoy_table, product, truth

import scatwind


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
    assert cli("validate", l2, "--against", l2, "--background", forecast, *out).status == 2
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
