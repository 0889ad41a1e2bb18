"""A tree that release 0.1.0 made from three granules of simulated σ0. The first input has been pruned."""

import json
import shutil
import tarfile
from datetime import date
from pathlib import Path

import pytest
import xarray as xr
from support.feeds import Site


@pytest.fixture(params=["with its ledger", "without"])
def site(tmp_path, request):
    site = Site(tmp_path, grid={"resolution": 1, "maps": False, "region": [-140, -110, -25, 5]})
    with tarfile.open(Path(__file__).parent / "stored" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    if request.param == "without":
        site.ledger.unlink()
    return site


def made_from(site):
    """For each grid, the inputs of the products that it was made from, which must be of one processing."""
    products = {path.name: xr.load_dataset(path) for path in site.files("level2/**/*.nc")}
    found = []
    for path in site.files("level3/**/*.nc"):
        feeders = [products[record[3]] for record in json.loads(xr.load_dataset(path).inputs)]
        assert len({l2.attrs.get("dealiaser_hash") for l2 in feeders}) == 1
        found.append(sorted(l2.source_files for l2 in feeders))
    return found


def test_it_goes_on_says_that_its_processing_changed_and_never_blends_the_two(site):
    before = site.content()
    journal = site.run()
    assert (journal.faults, site.content(), site.status["products"]) == ([], before, 3)
    assert ["processing has changed" in warning for warning in journal.warnings] == [True]

    shutil.copy2(site.root / "later" / "g3.nc", site.feed)
    journal = site.run()
    assert (journal.faults, journal.products) == ([], 1)
    assert site.content().items() > before.items()
    assert made_from(site) == [["g0.nc", "g1.nc", "g2.nc"], ["g3.nc"]]

    assert site.run(reprocess=True, days=(date(2020, 3, 1), None)).faults == []
    assert made_from(site) == [["g0.nc"], ["g1.nc", "g2.nc", "g3.nc"]]
    assert site.run().warnings == []
