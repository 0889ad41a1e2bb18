"""A tree keeps its model and settings until it is reprocessed."""

from dataclasses import replace

import pytest
import xarray as xr
from support.backscatter import sea_pass
from support.feeds import save

import scatwind
from scatwind.errors import ModelError
from scatwind.io.fitted import save_model
from scatwind.retrieval import model as models


@pytest.fixture(scope="module")
def two_models():
    shipped = models.shipped_model("ers")
    other = models.Model.from_dict(shipped.to_dict())
    next(other.network.parameters()).data *= 1.001
    return shipped, replace(other)


def made_with(site):
    return {name: (l2.model_hash, l2.dealias) for name, l2 in site.products().items()}


def test_a_new_model_and_settings_wait_for_reprocessing(site, two_models):
    old, new = two_models
    save_model(old, path := site.root / "model.safetensors")
    [first] = site.deliver(0)
    site.run(retrieval={"model": path})

    save_model(new, path)
    changes = {"retrieval": {"model": path, "dealias": "median"}, "grid": {"resolution": 3, "maps": False}}
    site.deliver(4)
    [warning] = site.run(**changes).warnings
    assert all(
        word in warning for word in ("retrieval.model", "grid.resolution (2.0, not 3.0)", "--reprocess")
    )
    assert made_with(site) == {"g0.nc": (old.hash, "auto"), "g4.nc": (old.hash, "auto")}

    first.unlink()
    journal = site.run(reprocess=True, **changes)
    assert (journal.warnings, journal.faults) == ([], [])
    assert made_with(site) == {"g0.nc": (old.hash, "auto"), "g4.nc": (new.hash, "median")}
    grids = [xr.load_dataset(path) for path in site.files("level3/**/*")]
    assert {(l3.model_version[:8], l3.resolution_deg) for l3 in grids} == {
        (old.hash[:8], 3),
        (new.hash[:8], 3),
    }
    assert site.run(**changes).products == 0


def test_an_upgrade_of_the_shipped_model_waits_too(site, two_models, monkeypatch):
    old, new = two_models
    site.run()
    monkeypatch.setattr(models, "shipped_model", lambda instrument: new)
    monkeypatch.setattr("scatwind.pipeline.level2.choices.shipped_model", lambda instrument: new)
    site.deliver(0)
    site.run()
    assert made_with(site) == {"g0.nc": (old.hash, "auto")}


def test_a_metop_gets_the_calibration_that_retrieve_gives_it(site):
    save(swath := sea_pass(), site.feed / "metop.nc")
    site.run()
    assert site.products()["metop.nc"].calibration == scatwind.retrieve(swath).calibration != "none"


def test_a_bad_model_stops_the_run_and_pins_nothing(site):
    site.deliver(0)
    with pytest.raises(ModelError, match=r"missing\.safetensors"):
        site.run(retrieval={"model": site.root / "missing.safetensors"})
    assert site.status["ok"] is False
    assert site.run().products == 1
