"""The further outputs follow their Level 2."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support.feeds import HOUR_AGO, Site, piece, save

import scatwind
from scatwind.archive.outputs import exports
from scatwind.conventions.flags import trusted
from scatwind.errors import InputError

ALL = {"bufr": True, "bufr_centre": 74, "table": "csv", "means": "monthly", "zarr": True}
NEXT_DAY = "2020-03-02T01:00:00"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, retrieval={"dealias": "median"})


def require_in_step(site):
    """Each output is what its own command would make of the tree's products."""
    products = site.files("level2/**/*.nc")
    assert site.files("level2/**/*.bufr") == [path.with_suffix(".bufr") for path in products]
    for path, table in zip(products, site.files("tables/**/*"), strict=True):
        l2 = xr.load_dataset(path)
        good = l2.wind_speed.where(trusted(l2.wvc_quality_flag))
        assert table.stem == path.stem
        assert pd.read_csv(table).wind_speed.sum() == pytest.approx(float(good.sum()), rel=1e-4)
        bufr = scatwind.open_level2(path.with_suffix(".bufr"))
        np.testing.assert_allclose(bufr.wind_speed, l2.wind_speed, atol=0.011)
    for mean in ("daily", "monthly"):
        expected = scatwind.grid(products, 2, mean=mean)
        np.testing.assert_allclose(
            scatwind.open_level3(site.out / "level3", mean=mean).wind_speed, expected.wind_speed, atol=0.011
        )
    [store] = (site.out / "cubes").glob("*.zarr")
    np.testing.assert_allclose(
        xr.open_zarr(store).wind_speed, scatwind.open_level3(site.out / "level3").wind_speed, atol=1e-4
    )


def test_outputs_are_made_when_switched_on_and_follow_their_products(site):
    first = save(piece(0), site.feed / "first.nc")
    save(piece(0, start=NEXT_DAY).isel(row=slice(20)), site.feed / "short.nc")
    site.run()
    site.values["outputs"] = ALL
    journal = site.run()
    assert (journal.products, journal.faults) == (0, [])
    require_in_step(site)
    stamps = site.stamps()
    assert (site.run().faults, site.stamps()) == ([], stamps)

    first.unlink()  # so its product is remade from itself, and its BUFR from the old BUFR
    save(piece(1), site.feed / "neighbour.nc")
    save(piece(0, start=NEXT_DAY, seed=1), site.feed / "whole.nc", HOUR_AGO + 60)
    site.ledger.unlink()
    journal = site.run()
    assert (journal.products, journal.faults) == (3, [])
    require_in_step(site)

    shutil.rmtree(site.out / "cubes")
    site.files("tables/**/*")[0].write_text("time,la")
    site.files("level3/**/*monthly*")[0].unlink()
    journal = site.run()
    assert (journal.faults, ["was damaged" in warning for warning in journal.warnings]) == ([], [True])
    require_in_step(site)


def test_a_correction_leaves_no_output_of_the_copy_that_it_replaces(site):
    save(piece(0), site.feed / "g0.nc")
    site.run(outputs={"bufr": True, "table": "csv"})
    save(piece(0, seed=1), site.feed / "g0.nc", HOUR_AGO + 60)
    site.run()
    assert [path.suffix for path in site.files("level2/**/*") + site.files("tables/**/*")] == [".nc"]


def test_a_mean_is_not_made_from_what_is_left_of_its_day(site):
    site.values["outputs"] = {"means": "daily"}
    first = save(piece(0), site.feed / "first.nc")
    site.run()
    [mean] = site.files("level3/**/*daily*")
    before = mean.read_bytes()
    for path in (first, site.ledger, *site.files("level2/**/*.nc")):
        path.unlink()
    save(piece(3), site.feed / "late.nc")
    [warning] = site.run().warnings
    assert (warning.startswith(f"{mean}: lacks the newest winds"), mean.read_bytes()) == (True, before)


def test_a_months_mean_outlives_the_pruning_of_its_days(site):
    site.values |= {"outputs": {"means": "monthly"}, "prune": {"level3_days": 1}}
    for start in ("2020-03-01", "2020-03-02", "2020-04-01"):
        save(piece(0, start=start), site.feed / f"{start}.nc")
    site.run()
    [march] = site.files("level3/2020/03/*")
    before = march.read_bytes()
    save(piece(3, start="2020-03-02"), site.feed / "late.nc")
    assert [str(march) in warning for warning in site.run().warnings] == [True]
    assert (site.files("level3/2020/03/*"), march.read_bytes()) == ([march], before)


def test_an_output_that_fails_leaves_no_file_and_holds_up_no_other(site, monkeypatch):
    def half_written(paths, out, **options):
        out.parent.mkdir(parents=True)
        out.write_text("BUFR")
        raise InputError(f"{paths[0]}: will not do")

    monkeypatch.setattr(exports, "_write_bufr", half_written)
    site.values["outputs"] = {"bufr": True, "table": "geojson", "thin_km": 100, "html": True}
    save(piece(0), site.feed / "first.nc")
    [fault] = site.run().faults
    assert (site.files("**/*.bufr"), len(site.files("tables/**/*.geojson"))) == ([], 1)
    assert site.files("maps/**/*") == [site.out / "maps/2020/03/2020-03-01.html"]
    assert "maps/2020/03/2020-03-01.html" in (site.out / "index.html").read_text()
    assert (site.run().faults, site.status["failures"]) == ([], [fault])


def test_a_storm_across_two_granules_has_one_fix_which_takes_its_name_from_a_track(site):
    swath = scatwind.simulate("ers", over=(20, -45), start="2020-09-01T01:00:00", rows=48)
    for name, rows in (("a.nc", slice(22)), ("b.nc", slice(22, None))):
        save(swath.isel(row=rows), site.feed / name)
    (tracks := site.root / "tracks").mkdir()
    site.values |= {"retrieval": {}, "outputs": {"storms": True, "tracks": tracks}}
    assert site.run().faults == []
    [table] = site.files("storms/2020/**/*.csv")
    [fix] = pd.read_csv(table).itertuples()
    assert (fix.lat, fix.lon) == pytest.approx((20, -45), abs=0.5)
    assert table.with_name(f"{table.stem}_0.png").is_file()

    line = (
        "AL, 12, 20200901{},   , BEST,   0, 200N,  450W,  80,  970, HU,  34, NEQ" + ", 0" * 14 + ", OMAR,\n"
    )
    (tracks / "bal122020.dat").write_text(line.format("00") + line.format("06"))
    (tracks / "broken.dat").write_text("no track")
    journal = site.run()
    assert (journal.products, ["broken.dat" in fault for fault in journal.faults]) == (0, [True])
    assert pd.read_csv(table).storm_id.tolist() == ["AL122020"]
    assert site.run().faults == []
