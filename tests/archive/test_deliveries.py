"""What is made, and what is left alone, as files come and go."""

import shutil
import time

import numpy as np
import pytest
import xarray as xr
from support.feeds import HOUR_AGO, Site, granule, inputs_of, save, settle, whole_pass

import scatwind
from scatwind.archive import intake, inventory
from scatwind.archive.journal import Journal
from scatwind.archive.preview import preview
from scatwind.pipeline.level2 import granules
from scatwind.simulation.swaths import simulate

LATER = "2020-03-02T05:00:00"


def test_only_what_a_change_touches_is_rewritten(site):
    site.deliver(0, 1, 2, 3, 4)
    save(granule(0, start="2020-03-01T09:00:00", ascending=False), site.feed / "southwards.nc")
    save(granule(0, start=LATER), site.feed / "next day.nc")
    assert site.run().products == 7
    stamps = site.stamps()

    settle(site.feed / "g1.nc", HOUR_AGO + 60)
    (site.feed / "g2.nc").rename(site.feed / "renamed.nc")
    site.run()
    assert site.written_since(stamps) == []

    site.deliver(5)
    site.run()
    written = site.written_since(stamps)
    assert inputs_of(written) == ["g3.nc", "g4.nc", "g5.nc"]
    assert [path.name for path in written if "level3" in path.parts] == [
        "wind_l3_simulated_asc_2deg_20200301.nc"
    ]

    stamps = site.stamps()
    site.deliver(0, seed=1)
    site.run()
    assert inputs_of(site.written_since(stamps)) == ["g0.nc", "g1.nc", "renamed.nc"]
    assert len(site.files("level2/**/*.nc")) == 8


@pytest.mark.parametrize("deliveries", [[[2], [0], [1]], [[1], [2, 0]]])
def test_late_granules_give_the_same_bytes_as_a_tidy_delivery(site, tidy, deliveries):
    for numbers in deliveries:
        site.deliver(*numbers)
        site.run()
    assert site.content() == tidy


def test_the_grids_are_those_of_the_grid_function(site):
    """A pass that turns at the pole, and runs over midnight."""
    swath = whole_pass(start="2020-02-29T23:57:00", over=(-74, -165), granules=3)
    save(swath, site.feed / "turn.nc")
    site.run(grid={"resolution": 1, "maps": False})
    grids = [xr.load_dataset(path) for path in site.files("level3/**/*.nc")]
    assert {l3.pass_direction for l3 in grids} == {"ascending", "descending"}
    assert len({str(l3.time.values[0]) for l3 in grids}) == 2
    for l3 in grids:
        expected = scatwind.grid(site.files("level2/**/*.nc"), 1, pass_direction=l3.pass_direction)
        for name, packing in (("wind_speed", 0.006), ("wind_curl", 1e-7)):
            xr.testing.assert_allclose(l3[name], expected[name].sel(time=l3.time), atol=packing)


@pytest.mark.parametrize("budget", [inventory.MOST_DECODED_BYTES, 0])
def test_each_file_is_decoded_once_where_memory_allows(site, monkeypatch, budget):
    decoded, load_product = [], granules.load_product
    monkeypatch.setattr(granules, "load_product", lambda path: decoded.append(path) or load_product(path))
    monkeypatch.setattr(inventory, "MOST_DECODED_BYTES", budget)
    for number in range(5):
        save(granule(0, start=f"2020-03-01T0{number}").isel(row=slice(8)), site.feed / f"{number}.nc")
    assert site.run(retrieval={"dealias": "median"}, grid={"enabled": False}).products == 5
    assert len(decoded) == 5 if budget else len(decoded) > 5


def test_a_file_is_named_by_its_measured_spacing(site):
    save(simulate("ers", rows=8, spacing_km=12.5).isel(cell=slice(19)), site.feed / "narrow.nc")
    site.run()
    assert "_o_125_" in site.files("level2/**/*.nc")[0].name


def test_a_file_that_may_be_growing_waits(site):
    [path] = site.deliver(0)
    settle(path, time.time())
    assert site.run(settle_seconds=600).products == 0
    assert (site.status["files_growing"], site.status["ok"]) == (1, True)
    assert site.run(settle_seconds=0).products == 1


def test_a_file_that_grows_while_it_is_read_waits(site, monkeypatch):
    [path] = site.deliver(0)
    survey = intake.survey
    with monkeypatch.context() as patch:
        patch.setattr(intake, "survey", lambda _, hold: survey(settle(path, HOUR_AGO + 1)))
        assert (site.run().faults, site.status["files_growing"]) == ([], 1)
    assert site.run().products == 1


def test_a_date_in_the_future_does_not_hold_a_file_for_ever(site):
    settle(*site.deliver(0), time.time() + 86400)
    assert site.run(settle_seconds=600).products == 0
    assert site.run(settle_seconds=0).products == 1


def test_a_file_that_grew_leaves_one_product(site):
    save(granule(0).isel(row=slice(30)), site.feed / "g0.nc", HOUR_AGO - 60)
    site.run()
    site.deliver(0)
    site.run()
    assert [l2.sizes["NUMROWS"] for l2 in site.products().values()] == [72]


def test_a_name_that_is_reused_for_another_pass_keeps_both_products(site):
    for start in (LATER, "2020-03-03T05:00:00"):
        save(granule(0, start=start), site.feed / "latest.nc", time.time() - 100)
        site.run()
    assert len(site.files("level2/**/*.nc")) == 2


@pytest.mark.parametrize(
    "names, software, modified",
    [
        (["old.nc", "new.nc"], [900, 1000], [60, 0]),
        (["x_20200301030000Z.nc", "x_20230101000000Z.nc"], [1000, 1000], [60, 0]),
        (["old.nc", "new.nc"], [1000, 1000], [0, 60]),
    ],
    ids=["by processor version", "by processing time", "by date"],
)
def test_the_newer_processing_wins_whichever_comes_first(tmp_path, names, software, modified):
    copies = [granule(0), granule(0, seed=1)]
    sites = [Site(tmp_path / name) for name in ("in order", "reversed")]
    for site, order in zip(sites, [(0, 1), (1, 0)], strict=True):
        for n in order:
            save(
                copies[n].assign_attrs(level1_software=software[n]),
                site.feed / names[n],
                HOUR_AGO + modified[n],
            )
            journal = site.run()
        assert list(site.products()) == [names[1]]
        assert any("gives way" in line for line in journal.lines)
    assert sites[0].content() == sites[1].content()


def test_passes_with_equal_times_in_different_places_both_get_products(site):
    save(granule(0), site.feed / "a.nc")
    save(granule(0, over=(-10, 80)), site.feed / "b.nc")
    site.run()
    assert sorted(site.products()) == ["a.nc", "b.nc"]


def test_the_newest_data_go_first(site):
    for name, start in (("b", "2020-03-01T05"), ("c", "2020-03-02T05"), ("a", "2020-03-02T09")):
        save(granule(0, start=start), site.feed / f"{name}.nc")
    order = [line.rpartition("/")[2][:19] for line in site.run().lines]
    grid = "wind_l3_simulated_a"
    assert order == ["ers_20200302_090000", "ers_20200302_050000", grid, "ers_20200301_050000", grid]


def test_deleting_inputs_deletes_nothing_and_products_stand_in_for_them(site, tidy):
    paths = site.deliver(0, 2)
    site.run()
    stamps = site.stamps()
    for path in paths:
        path.unlink()
    assert site.run().faults == []
    assert site.stamps() == stamps

    site.deliver(1)
    assert site.run().products == 3
    assert site.content().keys() == tidy.keys()
    assert sorted(site.products()) == ["g0.nc", "g1.nc", "g2.nc"]
    whole = scatwind.retrieve(whole_pass().isel(row=slice(3 * 72)))
    found = np.concatenate([l2.selected_alias for l2 in site.products().values()])
    assert (found == whole.selected_alias.values).mean() > 0.995


def test_a_vanished_input_folder_is_a_fault_that_loses_nothing(site):
    site.deliver(0)
    site.run()
    content = site.content()
    shutil.move(site.feed, site.root / "away")
    assert site.run().faults == [f"{site.feed}: cannot be listed: No such file or directory"]
    shutil.move(site.root / "away", site.feed)
    assert (site.run().products, site.content()) == (0, content)

    shutil.move(site.feed, site.root / "away")
    assert site.run(reprocess=True).products == 0
    shutil.move(site.root / "away", site.feed)
    assert site.run().products == 1


def test_a_missing_product_or_grid_is_made_again(site, tidy):
    site.deliver(0, 1, 2)
    site.run()
    for pattern, products in (("level2/**/*.nc", 1), ("level3/**/*.nc", 0)):
        site.files(pattern)[0].unlink()
        assert (site.run().products, site.content()) == (products, tidy)


def test_a_tree_inside_the_feed_is_not_taken_for_input(site):
    site.deliver(0)
    (site.feed / "g1.nc.part").write_text("on its way")
    assert [site.run(out=site.feed / "tree").products for _ in range(2)] == [1, 0]


def test_a_dry_run_lists_the_work_and_writes_nothing(site):
    site.deliver(0)
    assert len(list(preview(site.settings(), Journal()))) == 2
    assert not site.out.exists()
    site.run()
    site.deliver(1)
    settle(*site.deliver(5), time.time())
    before = {path: path.read_bytes() for path in site.files("**/*")}
    assert list(preview(site.settings(settle_seconds=600), Journal())) == [
        f"retrieve {site.feed}/g1.nc (new)",
        f"retrieve {site.feed}/g0.nc (its neighbours have changed)",
        "grid simulated on 2020-03-01",
        f"wait for {site.feed}/g5.nc (it may still be growing)",
    ]
    assert {path: path.read_bytes() for path in site.files("**/*")} == before
