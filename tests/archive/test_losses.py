"""Ordinary mishaps that must cost no winds."""

import shutil
from datetime import date

import numpy as np
import pytest
import xarray as xr
from support.feeds import HOUR_AGO, Site, piece, save, settle
from support.forecasts import write_grib

from scatwind.archive.journal import Journal
from scatwind.archive.run import open_run
from scatwind.errors import ForecastError, UsageError
from scatwind.io.surface import Surface

NEXT_DAY = "2020-03-02T01:00:00"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, retrieval={"dealias": "median"})


def deliver(site, *numbers, **options):
    return [save(piece(number, **options), site.feed / f"g{number}.nc") for number in numbers]


def points(site):
    return [int(xr.load_dataset(path).wind_speed.count()) for path in site.files("level3/**/*_asc_*.nc")]


def is_idle(site, **changes):
    with open_run(site.settings(**changes), Journal()) as run:
        return run.is_idle()


@pytest.mark.parametrize("ledger", ["deleted", "an old backup", "deleted with its folder"])
def test_the_ledger_is_rebuilt_from_the_products_and_nothing_is_rewritten(site, ledger):
    paths = deliver(site, 0)
    site.run()
    backup = site.ledger.read_bytes()
    paths += deliver(site, 1, 2)
    site.run()
    stamps, figures = site.stamps(), site.status["platforms"]["simulated"]["last_day"]
    for path in paths[:2]:
        path.unlink()
    site.ledger.unlink()
    if ledger == "an old backup":
        site.ledger.write_bytes(backup)
    elif ledger == "deleted with its folder":
        shutil.rmtree(site.ledger.parent)
    assert not is_idle(site)
    journal = site.run()
    assert (journal.faults, journal.warnings, site.written_since(stamps)) == ([], [], [])
    assert site.status["platforms"]["simulated"]["last_day"] == figures
    assert is_idle(site)


@pytest.mark.parametrize("ledger_is_lost", [False, True])
def test_a_late_granule_joins_a_grid_whose_level_2_was_deleted(site, ledger_is_lost):
    paths = deliver(site, 0, 1)
    site.run()
    [before] = points(site)
    for path in (*paths, *site.files("level2/**/*.nc"), *[site.ledger] * ledger_is_lost):
        path.unlink()
    deliver(site, 3)
    assert site.run().faults == []
    [after] = points(site)
    assert after > before


@pytest.mark.parametrize("name", ["g0.nc", "again.nc"])
@pytest.mark.parametrize(
    "rows", [np.r_[:5], np.r_[:23], np.r_[:8, 12:24]], ids=["head", "nearly all", "holed"]
)
def test_a_short_delivery_changes_nothing(site, name, rows):
    deliver(site, 0)
    site.run()
    stamps = site.stamps()
    save(piece(0).isel(row=rows), site.feed / name, HOUR_AGO + 60)
    assert any("gives way" in line for line in site.run().lines)
    assert site.stamps() == stamps


def test_a_reprocessed_copy_with_fewer_rows_takes_those_and_leaves_the_rest(site):
    old = save(piece(0).assign_attrs(level1_software=900), site.feed / "old.nc")
    site.run()
    rows, speed = site.row_times(), site.products()["old.nc"].wind_speed
    old.unlink()
    save(piece(0, seed=1).isel(row=slice(20)).assign_attrs(level1_software=1000), site.feed / "new.nc")
    assert site.run().faults == []
    assert site.row_times() == rows
    assert {name: l2.sizes["NUMROWS"] for name, l2 in site.products().items()} == {"new.nc": 20, "old.nc": 4}
    assert abs(site.products()["old.nc"].wind_speed - speed[20:]).median() < 0.1  # its neighbours are new
    assert is_idle(site)


@pytest.mark.parametrize("pattern", ["level2/**/*.nc", "level3/**/*.nc"])
def test_a_product_that_is_cut_short_is_made_again_or_named(site, pattern):
    [path] = deliver(site, 0)
    site.run()
    content, [product] = site.content(), site.files(pattern)
    product.write_bytes(product.read_bytes()[:5000])
    journal = site.run()
    assert (journal.faults, site.content()) == ([], content)
    assert journal.warnings == [f"{product}: was damaged, and has been replaced"]

    path.unlink()
    for file in site.files():
        file.write_bytes(file.read_bytes()[:5000])
    assert [str(product) in fault for fault in site.run().faults].count(True) == 1
    assert (site.run().faults, site.status["failure_count"]) == ([], 2)


def test_granules_wait_while_the_models_folder_is_missing(site):
    site.run()
    (models := site.out / ".scatwind" / "models").rename(away := site.root / "away")
    deliver(site, 0)
    [fault] = site.run().faults
    assert str(models) in fault
    away.rename(models)
    assert (site.run().products, site.status["failures"]) == (1, [])


def test_an_analysis_that_cannot_be_read_does_not_cost_the_forecast(site, monkeypatch):
    def broken(*arguments):
        raise ForecastError("sst.nc: is damaged")

    sst = xr.DataArray(np.full((1, 3, 4), 290.0), dims=["time", "lat", "lon"], attrs={"units": "K"})
    places = {"time": [np.datetime64("2020-03-01", "ns")], "lat": [-60.0, 0, 60], "lon": [0.0, 90, 180, 270]}
    fields = {
        "background": settle(write_grib(site.root / "wind.grib", (0, 3))),
        "surface": save(xr.Dataset({"analysed_sst": sst}, places), site.root / "sst.nc"),
    }
    monkeypatch.setattr(Surface, "ice_fraction_at", broken)
    deliver(site, 0)
    [fault] = site.run(**fields).faults
    assert "sst.nc: is damaged" in fault
    assert site.products()["g0.nc"].model_speed.notnull().all()


def test_links_that_loop_hide_no_file(site):
    for name in "adz":
        (site.feed / name).symlink_to(name)
    (site.feed / "up").symlink_to(".")
    deliver(site, 0, 1)
    journal = site.run()
    assert (journal.products, journal.faults) == (2, [])


def test_a_row_dated_1970_does_not_file_its_granule_there(site):
    swath = piece(0).copy(deep=True)
    swath["time"][3] = np.datetime64("1970-01-01", "ns")
    save(swath, site.feed / "g0.nc")
    site.run()
    assert {path.relative_to(site.out).parts[1] for path in site.files()} == {"2020"}
    assert site.products()["g0.nc"].start_date == "2020-03-01"


def test_a_granule_from_the_future_is_named_and_prunes_nothing(site):
    deliver(site, 0)
    future = str(np.datetime64("today") + np.timedelta64(400, "D"))
    save(piece(0, start=future), site.feed / "future.nc")
    [warning] = site.run(prune={"level2_days": 1}).warnings
    assert f"future.nc: is dated {future}" in warning
    assert len(site.products()) == 2


def test_old_products_are_pruned_after_their_grids_are_made_and_stay_so(site):
    deliver(site, 0)
    save(piece(0, start=NEXT_DAY), site.feed / "next.nc")
    site.values |= {"prune": {"level2_days": 1}, "outputs": {"bufr": True, "means": "monthly"}}
    assert site.run().faults == []
    assert (list(site.products()), len(site.files("level2/**/*.bufr")), len(points(site))) == (
        ["next.nc"],
        1,
        2,
    )
    assert is_idle(site)

    stamps = site.stamps()
    assert site.run(prune={"level2_days": 1, "level3_days": 1}).products == 0
    assert [path.name[-11:] for path in stamps.keys() - site.stamps().keys()] == ["20200301.nc"]
    assert (len(points(site)), len(list(site.feed.iterdir()))) == (1, 2)


def test_only_the_days_asked_for_are_reprocessed(site):
    deliver(site, 0)
    save(piece(0, start=NEXT_DAY), site.feed / "next.nc")
    site.run()
    day = date(2020, 3, 2)
    site.run(reprocess=True, days=(day, day), retrieval={"dealias": "2dvar"})
    assert {name: l2.dealias for name, l2 in site.products().items()} == {
        "g0.nc": "median",
        "next.nc": "2dvar",
    }
    assert [path.name[-11:] for path in site.files("level3/**/*")] == ["20200301.nc", "20200302.nc"]
    with pytest.raises(UsageError, match="add --reprocess"):
        site.run(days=(day, None))
