"""The status file and the pages."""

import os
import re
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pytest
from support.feeds import ROWS, START, granule, save, settle

from scatwind.archive.ledger import open_ledger
from scatwind.archive.tree import Tree
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.simulation.swaths import simulate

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
    grid, outputs = {"resolution": 1, "region": [-140, -100, -60, -30]}, {"html": True, "means": "monthly"}
    journal = site.run(grid=grid, outputs=outputs)
    assert journal.products == 1
    assert all(line.isprintable() for line in journal.lines)
    index, month = Page(site.out / "index.html"), Page(site.out / "months" / "2020-03.html")
    assert f"{ODD}.nc" in index.text and f"{ODD}.bad: not a swath" in index.text
    assert r"line\nbreak \x1b[2J \udcff" in index.text
    assert str(site.root) not in index.text
    for page in (index, month):
        assert "img" in page.tags and "script" not in page.tags
        assert all(target.is_file() for target in page.targets)
        assert "2020-03-01.html" in [target.name for target in page.targets] and "Daily mean" in page.text


def test_the_status_shows_a_stale_feed_and_a_drifting_instrument(site):
    sound = simulate("ers", rows=6 * ROWS, over=(-10, -125), start=START, forecast_shift_km=100)
    save(sound.isel(row=slice(ROWS)), site.feed / "sound.nc")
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
    l2 = site.products()["sound.nc"]
    faster = (l2.wind_speed - l2.model_speed).values[trusted(l2.wvc_quality_flag.values)]
    assert baseline["forecast_speed_bias"] == pytest.approx(np.nanmean(faster), abs=0.01)
    assert last["forecast_speed_bias"] is None
    page = Page(site.out / "index.html")
    assert f"simulated, 2020-03-04: {last['mean_residual']:.2f}" in page.text
    assert f"simulated, 2020-03-01: {baseline['winds']:,}" in page.text
    assert f"simulated, 2020-03-01: {baseline['forecast_vector_rms']:.2f}" in page.text


def test_a_monitoring_event_shows_on_the_pages_and_in_the_status(site):
    site.deliver(0)
    site.run()
    assert "Monitoring event" not in Page(site.out / "index.html").text
    with open_ledger(Tree(site.out).ledger) as ledger:
        [entry] = ledger.newest(1)
        ledger.put(replace(entry, notices=ODD))
        ledger.mark_stale("2020-03")
        ledger.commit()
    site.run()
    for name in ("index.html", "months/2020-03.html"):
        page = Page(site.out / name)
        assert ODD in page.text and "script" not in page.tags
    [event] = site.status["platforms"]["simulated"]["events"]
    assert (event["product"], event["notices"]) == (entry.product, [ODD])


def test_a_granule_from_the_future_does_not_silence_the_stale_feed_alarm(site):
    site.deliver(0)
    site.deliver(1, start=f"{(year := date.today().year + 10)}-03-01T01:00:00")
    site.run()
    status, page = site.status, (site.out / "index.html").read_text()
    for part in (status, status["platforms"]["simulated"]):
        assert part["newest_data"] == "2020-03-01T01:04:26Z" and part["newest_data_age_seconds"] > 1e8
    assert re.findall(r"<h2>(\d{4})", page) == ["2020"] and f"simulated, {year}" not in page
    assert f"months/{year}-03.html" in page
