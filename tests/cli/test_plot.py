import gzip
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from support.passes import make_pass

import scatwind
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import Cyclone

SMALL = ("--dpi", 30)


@pytest.fixture
def l2_file(tmp_path):
    make_pass(node_lon=-130.0).to_netcdf(tmp_path / "pass.nc")
    return tmp_path / "pass.nc"


def names(outcome):
    return [Path(line).name for line in outcome.out.splitlines()]


def test_every_kind_of_file_gets_a_picture(cli, tmp_path, l2_file):
    swath = simulate("ers", rows=12)
    swath.to_netcdf(tmp_path / "swath.nc")
    scatwind.invert(swath).to_netcdf(tmp_path / "cells.nc")
    scatwind.grid(l2_file, 1.0).to_netcdf(tmp_path / "grid.nc")
    (tmp_path / "packed.nc.gz").write_bytes(gzip.compress(l2_file.read_bytes()))
    outcome = cli("plot", *sorted(tmp_path.iterdir()), "--out", tmp_path / "maps", "--format", "svg", *SMALL)
    assert (outcome.status, outcome.err) == (0, "")
    titles = {
        "cells": "Wind aliases",
        "grid": "Wind at",
        "packed": "Wind at",
        "pass": "Wind at",
        "swath": "Backscatter",
    }
    assert names(outcome) == [f"{name}_map.svg" for name in titles]
    for name, title in titles.items():
        picture = tmp_path / "maps" / f"{name}_map.svg"
        assert title in picture.read_text() and ElementTree.parse(picture).getroot().tag.endswith("svg")

    storm = cli("plot", tmp_path / "grid.nc", "--storm", 0, -124, "--out", tmp_path, *SMALL)
    assert (storm.status, storm.err) == (0, "")
    density = cli("plot", tmp_path / "cells.nc", "--at", 20, 135, "--out", tmp_path, *SMALL)
    assert (density.status, names(density)) == (0, ["cells_at_20_135.png"])


def test_each_picture_of_a_file_has_its_own_name(cli, tmp_path, l2_file):
    calls = {
        "pass_curl_north.png": ("--field", "curl", "--view", "north"),
        "pass_region_-140_-120_-5_5_barbs.png": ("--region", -140, -120, -5, 5, "--vectors", "barbs"),
        "pass_storm_-1.5_-124_radius_300.png": ("--storm", -1.5, -124, "--radius", 300),
    }
    for name, options in calls.items():
        assert names(cli("plot", l2_file, "--out", tmp_path, *options, *SMALL)) == [name]
        assert imread(tmp_path / name).std() > 0


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_a_picture_replaces_its_own_and_never_another_inputs(cli, tmp_path, l2_file, suffix):
    namesake = tmp_path / "other" / l2_file.name
    namesake.parent.mkdir()
    make_pass(node_lon=-30.0).to_netcdf(namesake)
    first, second, again = (
        names(cli("plot", path, "--out", tmp_path / "maps", "--format", suffix, *SMALL))
        for path in (l2_file, namesake, l2_file)
    )
    assert first == again == [f"pass_map.{suffix}"] != second
    assert len(list((tmp_path / "maps").iterdir())) == 2


def test_a_named_picture_holds_all_the_good_inputs(cli, tmp_path, l2_file):
    make_pass(node_lon=-134.0, platform="metop-c").to_netcdf(tmp_path / "second.nc")
    simulate("ers", rows=3).to_netcdf(tmp_path / "swath.nc")
    outcome = cli("plot", *sorted(tmp_path.iterdir()), "--out", tmp_path / "all.svg", *SMALL)
    assert (outcome.status, names(outcome)) == (1, ["all.svg"])
    assert "swath.nc" in outcome.err and len(outcome.err.splitlines()) == 1
    assert "MetOp-B ASCAT, MetOp-C ASCAT" in (tmp_path / "all.svg").read_text()


def test_each_bad_input_gets_one_line_and_the_rest_are_drawn(cli, tmp_path, l2_file):
    bad = {"empty.nc": b"", "cut.nc": l2_file.read_bytes()[:9000], "notes.txt": b"not a swath"}
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    make_pass().assign_attrs(format_version=99).to_netcdf(tmp_path / "newer.nc")
    inputs = [tmp_path / name for name in (*bad, "newer.nc", "missing.nc")]
    outcome = cli("plot", *inputs, l2_file, "--out", tmp_path / "maps", *SMALL)
    assert outcome.status == 1
    assert [str(path) in line for path, line in zip(inputs, outcome.err.splitlines(), strict=True)] == [
        True
    ] * 5
    assert [path.name for path in (tmp_path / "maps").iterdir()] == ["pass_map.png"]


def test_a_page_holds_all_the_good_inputs_and_is_not_written_without_one(cli, tmp_path, l2_file):
    simulate("ers", rows=3).to_netcdf(tmp_path / "swath.nc")
    bad = [tmp_path / "swath.nc", tmp_path / "missing.nc"]
    outcome = cli("plot", *bad, "--out", tmp_path / "map.html")
    assert (outcome.status, len(outcome.err.splitlines())) == (1, 2) and not (tmp_path / "map.html").exists()
    outcome = cli("plot", *bad, l2_file, "--out", tmp_path / "map.html")
    assert (outcome.status, names(outcome), len(outcome.err.splitlines())) == (1, ["map.html"], 2)
    assert "MetOp-B ASCAT" in (tmp_path / "map.html").read_text(encoding="utf-8")


def test_a_page_without_bokeh_says_how_to_install_it(cli, tmp_path, l2_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    outcome = cli("plot", l2_file, "--out", tmp_path / "map.html")
    assert outcome.status == 2 and "[html]" in outcome.err


def test_the_storm_view_has_the_fix_near_its_point_with_any_field(cli, tmp_path):
    swath = simulate("ascat", wind=Cyclone((21.0, 127.0), peak_speed=35.0), over=(21.0, 127.0), rows=60)
    scatwind.retrieve(swath).to_netcdf(tmp_path / "l2.nc")
    for lat, found in ((21.5, True), (26, False)):
        options = ("--storm", lat, 127, "--field", "aliases", "--out", tmp_path / "storm.svg", *SMALL)
        assert cli("plot", tmp_path / "l2.nc", *options).status == 0
        picture = (tmp_path / "storm.svg").read_text()
        assert "Wind aliases" in picture and ("34 knot radius" in picture) == found


def test_an_odd_file_name_is_drawn_as_text(cli, tmp_path, l2_file):
    odd = l2_file.rename(tmp_path / "$\\frac{$ 風 <b>.nc")
    outcome = cli("plot", odd, "--out", tmp_path, *SMALL)
    assert (outcome.status, outcome.err) == (0, "")


def test_an_output_that_cannot_be_written_is_named(cli, l2_file):
    outcome = cli("plot", l2_file, "--out", l2_file / "maps", *SMALL)
    assert outcome.status == 1 and "cannot be written" in outcome.err and len(outcome.err.splitlines()) == 1


@pytest.mark.parametrize(
    "options",
    [
        ("--field", "wind"),
        ("--radius", 300),
        ("--storm", 135, 20),
        ("--storm", 0, 0, "--view", "north"),
        ("--cell", 0, 0, "--at", 0, 0),
        ("--region", 0, 10, 50, 40),
        ("--out", "map.jpg"),
        ("--out", "map.png", "--format", "pdf"),
        ("--out", "pass.nc"),
        ("--out", "map.html", "--storm", 0, 0),
        ("--out", "map.html", "--field", "sigma0"),
        ("--out", "map.html", "--dpi", 50),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(cli, tmp_path, l2_file, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    assert cli("plot", l2_file, *options).status == 2
    assert list(tmp_path.iterdir()) == [l2_file]


def test_the_whole_part_of_a_cut_file_is_drawn_and_the_loss_reported(cli, tmp_path, real_data):
    (tmp_path / "cut.bfr").write_bytes(next(real_data.glob("ascat/M02*")).read_bytes()[:200_000])
    outcome = cli("plot", tmp_path / "cut.bfr", "--out", tmp_path, *SMALL)
    assert (outcome.status, names(outcome)) == (1, ["cut_map.png"])
    assert "cut.bfr" in outcome.err and len(outcome.err.splitlines()) == 1


def test_real_files_are_drawn(cli, tmp_path, real_data):
    inputs = [*real_data.glob("osisaf/*"), *real_data.glob("ascat/messages/*")]
    outcome = cli("plot", *inputs, "--out", tmp_path, *SMALL)
    assert (outcome.status, outcome.err, len(list(tmp_path.iterdir()))) == (0, "", len(inputs))
