import csv
import json

import numpy as np
import pandas as pd
import pyogrio
import pytest
from support.backscatter import sea_pass

import scatwind

NAME = '=1+1, "x"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A pass with no wind, a pass, and the same from a satellite whose name looks like a formula."""
    folder, l2 = tmp_path_factory.mktemp("l2"), scatwind.retrieve(sea_pass())
    l2.assign(wind_speed=l2.wind_speed * np.nan).to_netcdf(folder / "a.nc")
    l2.to_netcdf(folder / "b.nc")
    l2.assign_attrs(platform=NAME).to_netcdf(folder / "c.nc")
    return folder


@pytest.mark.parametrize("options", [{}, {"thin": 60}, {"superob": 60}])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "geojson"])
def test_other_tools_read_back_the_table(cli, folder, tmp_path, suffix, options):
    out = tmp_path / f"winds.{suffix}"
    done = cli("export", folder, "--out", out, *(f"--{key}={km}" for key, km in options.items()))
    assert done == (0, f"{out}\n", "")
    expected = scatwind.to_table(folder, **{f"{key}_km": km for key, km in options.items()})
    if suffix == "geojson":
        layer, _, points, columns = pyogrio.raw.read(out, datetime_as_string=True)
        found = pd.DataFrame(dict(zip(layer["fields"], columns, strict=True)))
        places = [np.frombuffer(point[5:]) for point in points]
        np.testing.assert_allclose(places, expected[["lon", "lat"]])
    else:
        found = getattr(pd, f"read_{suffix}")(out)
    assert list(found) == list(expected) and len(found) > 50
    numbers = ["lat", "lon", "wind_speed", "wind_to_deg", "wind_u", "wind_v"]
    np.testing.assert_allclose(found[numbers], expected[numbers])
    assert (pd.to_datetime(found.time, utc=True) == expected.time.dt.tz_localize("UTC")).all()
    assert set(found.platform) == {"metop-b", f"'{NAME}" if suffix == "csv" else NAME}


def test_a_pass_with_no_wind_gives_an_empty_table(cli, folder, tmp_path):
    for suffix in ("csv", "geojson"):
        assert cli("export", folder / "a.nc", "--out", tmp_path / f"none.{suffix}").status == 0
    assert [row[0] for row in csv.reader((tmp_path / "none.csv").read_text().splitlines())] == ["time"]
    assert json.loads((tmp_path / "none.geojson").read_text())["features"] == []


def test_a_bad_input_is_named_and_never_costs_the_last_table(cli, folder, tmp_path):
    (bad := tmp_path / "bad.nc").write_text("no")
    done = cli("export", bad, folder / "b.nc", "--out", out := tmp_path / "winds.csv")
    assert (done.status, "bad.nc" in done.err) == (1, True)
    before = out.read_bytes()
    assert cli("export", bad, "--out", out).status == 1
    assert out.read_bytes() == before and before.count(b"\n") > 100
    assert cli("export", folder, "--out", tmp_path / "winds.xlsx").status == 2
