import json
import re

import numpy as np
import pytest
from support.passes import ORBIT_ROWS, make_pass

import scatwind
from scatwind.errors import InputError
from scatwind.pipeline.plot import write_html_map
from scatwind.plot import html_map


def content(page):
    return json.loads(re.search(r'id="content">(.*?)</script>', page)[1])


def passes(page):
    return [(each["name"], each["columns"]["lat"]["size"]) for each in content(page)["passes"]]


def test_an_orbit_has_the_same_passes_whole_or_in_granules():
    l2 = make_pass(rows=range(-400, ORBIT_ROWS - 420))
    granules = [l2.isel(NUMROWS=slice(first, first + 48)) for first in range(0, l2.sizes["NUMROWS"], 48)]
    whole = passes(html_map(l2))
    assert [name.split()[-1] for name, _ in whole] == ["ascending", "descending"]
    assert sum(size for _, size in whole) == l2["lat"].size
    assert passes(html_map(iter(granules[::-1]))) == whole


def test_a_days_page_holds_that_days_rows(tmp_path):
    make_pass(node_time="2020-01-15T00:00:00").to_netcdf(tmp_path / "midnight.nc")
    make_pass(node_time="2020-01-14T12:00:00").to_netcdf(tmp_path / "before.nc")
    write_html_map(sorted(tmp_path.iterdir()), tmp_path / "day.html", day="2020-01-15")
    page = (tmp_path / "day.html").read_text(encoding="utf-8")
    assert passes(page) == [("2020-01-15 00:00 to 00:01 UTC, ascending", 20 * 42)]


def test_only_the_layers_that_the_data_give_are_offered():
    assert list(content(html_map(make_pass(), field="curl"))["layers"]) == [
        *("speed", "force", "confidence", "flags", "curl")
    ]
    with pytest.raises(InputError, match="cannot show “Rain”"):
        html_map(make_pass(), field="rain")


def test_a_pass_with_no_wind_gives_an_empty_map():
    l2 = make_pass()
    l2["wind_speed"][:] = np.nan
    assert passes(html_map(l2)) == []


def test_every_agencys_orbit_makes_a_page_under_8_mb(real_data):
    for pattern in ("CFO*", "FY3E*", "oscat*", "ascat_2021061*"):
        page = html_map(scatwind.open_level2(real_data / "level2" / pattern))
        assert passes(page) and len(page.encode()) < 8e6
