import gzip
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from support.backscatter import sea_pass
from support.bufr_files import bufr_bytes
from support.cf import cf_faults
from support.feeds import ROWS, granule, save, whole_pass
from support.forecasts import write_grib
from support.swath_files import csv_bytes

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.flags import Flag, flagged
from scatwind.pipeline.level2 import granules, making


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def swath(tmp_path):
    return save(sea_pass().assign_attrs(orbit_number=123), tmp_path / "swath.nc")


def products(out):
    return [xr.load_dataset(path) for path in sorted(out.iterdir())]


def test_the_product_is_that_of_the_function_and_says_how_it_was_made(cli, tmp_path, out):
    path = save(granule(0).assign_attrs(orbit_number=123), tmp_path / "swath.nc")
    forecast = write_grib(tmp_path / "run.grib")
    status, printed, complaints = cli(
        "retrieve", path, "--out", out, "--background", forecast, "--dealias", "median"
    )
    product = out / "ers_20200301_010000_simulated_00123_esa_o_250_scatwind_20200301_010426_ovw.l2.nc"
    assert (status, printed, complaints) == (0, f"{product}\n", "")
    assert cf_faults(product) == []
    [l2] = products(out)
    expected = scatwind.retrieve(scatwind.open_swath(path), forecast, dealias="median")
    expected.assign_attrs(l2.attrs).to_netcdf(by_xarray := tmp_path / "expected.nc")
    raw, expected_raw = (xr.load_dataset(file, decode_cf=False) for file in (product, by_xarray))
    expected_raw.time.attrs["units"] += " 00:00:00"  # OSI SAF's spelling, which xarray shortens
    xr.testing.assert_identical(raw, expected_raw)
    assert (l2.source_files, l2.background_files, l2.dealias) == ("swath.nc", "run.grib", "median")
    assert (l2.model_file, l2.model_hash) == ("shipped", expected.model_hash)


def test_an_input_that_is_all_land_gets_its_file(cli, tmp_path, out):
    swath = sea_pass()
    save(swath.assign(land_fraction=swath.land_fraction + 1), tmp_path / "land.nc")
    assert cli("retrieve", tmp_path / "land.nc", "--out", out).status == 0
    [l2] = products(out)
    assert flagged(l2.wvc_quality_flag.values, Flag.LAND).all() and not l2.wind_speed.count()


def test_inputs_with_equal_times_never_replace_each_other_but_each_replaces_its_own(cli, tmp_path, out):
    first, second = (save(granule(0, seed=n), tmp_path / str(n) / "swath.nc") for n in range(2))
    (packed := tmp_path / "swath.nc.gz").write_bytes(gzip.compress(first.read_bytes()))
    cli("retrieve", first, "--out", out)
    [(name, content)] = [(path, path.read_bytes()) for path in out.iterdir()]
    assert cli("retrieve", second, packed, "--out", out).status == 0
    assert (len(products(out)), name.read_bytes()) == (3, content)
    cli("retrieve", packed, second, first, first, "--out", out, "--dealias", "median")
    assert [l2.dealias for l2 in products(out)] == ["median"] * 3


def test_a_file_that_is_not_ours_is_never_replaced(cli, swath, out):
    cli("retrieve", swath, "--out", out)
    [path] = out.iterdir()
    path.write_text("my notes")
    assert cli("retrieve", swath, "--out", out).status == 0
    assert (path.read_text(), len(list(out.iterdir()))) == ("my notes", 2)


def test_files_of_invert_and_of_retrieve_serve_as_inputs(cli, swath, tmp_path, out):
    assert cli("invert", swath, "--out", tmp_path / "cells").status == 0
    [cells] = (tmp_path / "cells").iterdir()
    assert cells.name.endswith("_aliases.l2.nc") and not xr.load_dataset(cells).wind_speed.count()
    assert cf_faults(cells) == []
    assert cli("retrieve", cells, swath, "--out", out, "--dealias", "median").status == 0
    assert cli("retrieve", min(out.iterdir()), "--out", out, "--dealias", "median").status == 0
    first, *others = products(out)
    assert len(others) == 2
    for other in others:
        xr.testing.assert_allclose(other.wind_speed, first.wind_speed, atol=0.03)
    assert "inverted already" in cli("invert", cells, "--out", out).err
    assert "inverted already" in cli("retrieve", cells, "--out", out, "--calibration", "none").err


def test_a_table_of_triplets_can_be_inverted_but_has_no_neighbours(cli, tmp_path, out):
    (table := tmp_path / "triplets.csv").write_bytes(csv_bytes(sea_pass(rows=2)))
    assert cli("invert", table, "--out", out).status == 0
    assert products(out)[0].alias_speed[..., 0].count() == 84
    status, _, complaints = cli("retrieve", table, "--out", out)
    assert status == 1 and complaints.startswith(f"scatwind: {table}: a table of triplets")


@pytest.mark.parametrize(
    "edges, inverted", [((0, 1, 2, 3, 4, 5, 6), 6), ((0, 3, 6), 10)], ids=["short", "long"]
)
def test_granules_agree_with_their_pass_and_few_rows_are_inverted_twice(
    cli, tmp_path, out, monkeypatch, edges, inverted
):
    for first, last in pairwise(edges):
        save(whole_pass().isel(row=slice(first * ROWS, last * ROWS)), tmp_path / "in" / f"{9 - first}.nc")
    rows, invert = [], making.invert
    monkeypatch.setattr(
        making, "invert", lambda s, *a, **k: rows.append(s.sizes["row"]) or invert(s, *a, **k)
    )
    granules._load.cache_clear()
    assert cli("retrieve", tmp_path / "in", "--out", out).status == 0
    assert inverted * ROWS <= sum(rows) <= inverted * ROWS + 2 * making.HALO_ROWS  # for the land correction
    assert granules._load.cache_info().misses <= 2 * (len(edges) - 1)
    found, whole = products(out), scatwind.retrieve(whole_pass())
    assert found[0].halo_files == ("8.nc\n7.nc" if len(found) > 2 else "6.nc")
    assert (
        np.concatenate([l2.selected_alias for l2 in found]) == whole.selected_alias.values
    ).mean() >= 0.995
    seams = [row for edge in edges[1:-1] for row in (edge * ROWS - 1, edge * ROWS)]
    turn = turn_deg(np.concatenate([l2.wind_dir for l2 in found]), whole.wind_dir.values)[seams]
    assert np.quantile(abs(turn), 0.95) < 1  # a cell's own direction is uncertain by ten times that
    np.testing.assert_allclose(
        np.concatenate([l2.alias_speed for l2 in found]), whole.alias_speed, atol=0.006
    )


def test_each_bad_input_gets_one_line_and_the_rest_are_done(cli, swath, tmp_path, out):
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "picture").write_bytes(b"\x89PNG\0")
    (tmp_path / "cut.nc").write_bytes(swath.read_bytes()[:2000])
    (tmp_path / "damaged.bufr").write_bytes(bufr_bytes(sea_pass("ers", rows=38))[:-50])
    bad = [tmp_path / name for name in ("folder", "missing", "empty", "picture", "cut.nc", "damaged.bufr")]
    status, printed, complaints = cli("retrieve", *bad, swath, "--out", out)
    lines = [line for line in complaints.splitlines() if line.startswith("scatwind: ")]
    assert (status, len(printed.splitlines())) == (1, 2)
    assert [line.split(": ")[1] for line in lines] == list(map(str, bad))
    assert "Traceback" not in complaints


def test_a_forecast_of_another_day_and_an_unwritable_folder_are_named(cli, swath, tmp_path, out):
    status, _, complaints = cli(
        "retrieve", swath, "--out", out, "--background", write_grib(tmp_path / "f.grib")
    )
    assert status == 1 and str(swath) in complaints and "f.grib" in complaints
    status, _, complaints = cli("retrieve", swath, "--out", swath / "out")
    assert status == 1 and "_ovw.l2.nc: cannot be written" in complaints


@pytest.mark.parametrize("option, status", [("--dealias", 2), ("--model", 1), ("--surface", 1)])
def test_a_bad_option_is_named_once(cli, swath, out, option, status):
    outcome = cli("retrieve", swath, swath.parent, "--out", out, option, "nonsense")
    assert (outcome.status, outcome.err.count("\n"), out.exists()) == (status, 1, False)
    assert "nonsense" in outcome.err


@pytest.mark.parametrize("inside", [".", "out"])
def test_a_folders_products_and_notes_are_not_taken_for_inputs(cli, swath, tmp_path, inside):
    (tmp_path / "README.txt").write_text("notes")
    for _ in range(2):
        assert cli("retrieve", tmp_path, "--out", tmp_path / inside).status == 0
    assert len(list(tmp_path.rglob("*.l2.nc"))) == 1


def test_retrieve_imports_no_prefect_dask_or_plots(tmp_path, out):
    (swath := tmp_path / "swath.bufr").write_bytes(bufr_bytes(sea_pass()))
    script = "import sys, scatwind.cli as c\ntry: c.main(sys.argv[1:])\nfinally: print(*sys.modules)"
    call = [sys.executable, "-c", script, "retrieve", swath, "--out", out]
    modules = subprocess.run(call, capture_output=True, text=True, check=True).stdout.split()
    assert "torch" in modules and not {"prefect", "matplotlib", "dask"} & set(modules)


def test_real_granules_agree_with_their_pass(cli, real_data, out):
    paths = sorted((real_data / "ascat" / "granules").glob("h101*"))
    assert cli("retrieve", *paths, "--out", out).status == 0
    whole = scatwind.retrieve(scatwind.open_swath(paths)).selected_alias.values
    found = np.concatenate([l2.selected_alias for l2 in products(out)])
    assert (found == whole)[np.isfinite(whole)].mean() >= 0.995


def test_real_messages_over_sea_ice_and_land_each_get_their_file(cli, real_data, out):
    folder = real_data / "ascat" / "messages"
    assert cli("retrieve", folder, "--out", out).status == 0
    winds = {l2.source_files: int(l2.wind_speed.count()) for l2 in products(out)}
    assert winds.keys() == {path.name for path in folder.iterdir()}
    assert [winds[f"{name}_139.bufr"] for name in ("alws", "aseh", "asel")] == [0, 0, 15]


def test_bufr_lies_beside_each_product_and_is_no_input_to_the_next_command(cli, tmp_path):
    (swath := scatwind.simulate(rows=12)).to_netcdf(tmp_path / "pass.nc")
    for _ in range(2):
        done = cli("retrieve", tmp_path, "--out", tmp_path, "--bufr", "--centre", 74)
        netcdf, bufr = map(Path, done.out.splitlines())
        assert (done.status, bufr) == (0, netcdf.with_suffix(".bufr"))
    assert int.from_bytes(bufr.read_bytes()[12:14]) == 74
    assert swath.sizes["row"] * swath.sizes["cell"] == int.from_bytes(bufr.read_bytes()[34:36])
    assert "no backscatter for BUFR" in cli("retrieve", netcdf, "--out", tmp_path / "again", "--bufr").err
    assert cli("retrieve", tmp_path / "pass.nc", "--out", tmp_path, "--centre", 74).status == 2


def test_inverted_granules_have_no_seam_at_a_coast(cli, tmp_path, out):
    swath = scatwind.simulate(over=(-19, 49), rows=12)  # Madagascar
    for first in (0, 6):
        save(swath.isel(row=slice(first, first + 6)), tmp_path / "in" / f"{first}.nc")
    assert cli("invert", tmp_path / "in", "--out", out).status == 0
    whole = scatwind.invert(swath).alias_speed[..., 0]
    assert whole[4:8].where(swath.land_fraction.values[4:8] > 0.05).count() > 2
    np.testing.assert_allclose(
        np.concatenate([l2.alias_speed[..., 0] for l2 in products(out)]), whole, atol=0.006
    )
