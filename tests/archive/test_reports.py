"""The status file and the pages."""

import os
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pytest
from support.feeds import granule, save, settle

from scatwind.conventions.flags import Flag, flagged

ODD = """<script>alert(1) & "a, b" 'c' [red]%s{{ 1 }}"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text())
        self.targets = [path.parent / unquote(link) for link in self.links if not link.startswith("data:")]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_and_every_link_leads_somewhere(site):
    save(granule(0), site.feed / f"{ODD}.nc")
    for name in (f"{ODD}.bad", os.fsdecode(b"line\nbreak \x1b[2J \xff")):
        (site.feed / name).write_bytes(b"\0")
        settle(site.feed / name)
    journal = site.run(grid={"resolution": 1, "region": [-140, -100, -60, -30]})
    assert journal.products == 1
    assert all(line.isprintable() for line in journal.lines)
    index, month = Page(site.out / "index.html"), Page(site.out / "months" / "2020-03.html")
    assert f"{ODD}.nc" in index.text and f"{ODD}.bad: not a swath" in index.text
    assert r"line\nbreak \x1b[2J \udcff" in index.text
    assert str(site.root) not in index.text
    for page in (index, month):
        assert "img" in page.tags and "script" not in page.tags
        assert all(target.is_file() for target in page.targets)


def test_the_status_shows_a_stale_feed_and_a_drifting_instrument(site):
    save(granule(0), site.feed / "sound.nc")
    drifted = granule(0, start="2020-03-04T00:00:00").copy(deep=True)
    drifted["sigma0"][..., 0] += 1.0
    drifted["sigma0"][..., 1] -= 1.5
    save(drifted, site.feed / "drifted.nc")
    site.run()
    status, l2 = site.status, site.products()["drifted.nc"]
    assert (status["ok"], status["last_success"]) == (True, status["last_run"])
    assert status["newest_data"] == "2020-03-04T00:04:26Z"
    age = np.datetime64(status["last_run"][:-1]) - np.datetime64("2020-03-04T00:04:26")
    assert status["newest_data_age_seconds"] == pytest.approx(age.astype(int), abs=1)
    last, baseline = (status["platforms"]["simulated"][key] for key in ("last_day", "baseline"))
    rejected = flagged(l2.wvc_quality_flag.values, Flag.REJECTED | Flag.VARIATIONAL_REJECTED)
    assert last["winds"] == l2.wind_speed.count()
    assert last["rejection_rate"] == pytest.approx(rejected[l2.wind_speed.notnull()].mean(), abs=1e-5)
    assert last["mean_residual"] > 1.5 * baseline["mean_residual"]
