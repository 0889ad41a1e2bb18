"""Training on swaths refits the quality and ice tables."""

import numpy as np
import pytest
from support.ice import cold_sea, has, with_ice
from support.training import labelled_pass, write_passes

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.io.fitted import load_model, save_model
from scatwind.io.swaths.orbits import Piece, open_piece
from scatwind.pipeline.training import TrainSettings, outputs, tables_refit, train
from scatwind.retrieval.model import shipped_model
from scatwind.retrieval.tables import shipped_tables
from scatwind.simulation.swaths import simulate

EXTRA_NOISE_DB = 0.7
#: Falls faster with incidence than the ice of the shipped tables does.
STEEP_ICE = {"level_db": -16.0, "fall_db_per_deg": 0.27}


def noisier(seed, rows):
    """A pass whose Kp understates its noise."""
    swath = labelled_pass(seed, rows=rows)
    swath["sigma0"].values += np.random.default_rng(seed).normal(0, EXTRA_NOISE_DB, swath["sigma0"].shape)
    return swath


@pytest.fixture(scope="module")
def refitted(tmp_path_factory):
    """The ice lies beyond `max_latitude`, so that its pass gives no labels."""
    folder = tmp_path_factory.mktemp("swaths")
    for seed in range(3):
        noisier(seed, 170).to_netcdf(folder / f"{seed}.nc")
    with_ice(cold_sea(), ..., **STEEP_ICE).to_netcdf(folder / "ice.nc")
    model = train(TrainSettings(start="shipped", swaths=folder, steps=1, max_latitude=45.0))
    save_model(model, folder / "model.safetensors")
    return load_model(folder / "model.safetensors")


def test_false_alarms_return_to_their_rate(refitted):
    swath = noisier(9, 170)
    before, after = (scatwind.invert(swath, model) for model in (None, refitted))
    assert has(before, Flag.FAR_FROM_MODEL).mean() > 0.025
    assert has(after, Flag.FAR_FROM_MODEL).mean() == pytest.approx(0.008, abs=0.005)
    assert float(abs(after["bs_distance"]).mean()) == pytest.approx(1, abs=0.15)


def test_the_ice_of_the_swaths_is_learnt(refitted):
    swath = with_ice(cold_sea(rows=20), slice(10, None), **STEEP_ICE)
    before, after = (scatwind.invert(swath, model)["ice_evidence"].values for model in (None, refitted))
    assert after[10:].mean() > before[10:].mean() + 1
    assert np.median(after[:10]) < -3


def test_storms_that_the_swaths_lack_are_still_kept(refitted):
    swath = simulate(over=(20, 160), rows=60)
    core = np.hypot(swath["reference_u"], swath["reference_v"]).values > 25
    assert has(scatwind.invert(swath, refitted), Flag.REJECTED)[core].mean() < 0.04


def test_the_model_says_what_its_tables_were_fitted_to(refitted):
    counts = refitted.settings["tables"]
    assert counts == pytest.approx({"water_cells": 3 * 170 * 42, "ice_cells": 60 * 42}, rel=0.1)
    assert f"refitted to {counts['water_cells']:,} cells of water" in outputs.summary(refitted)[-1]


def test_reading_stops_at_enough_cells_and_warm_seas_leave_the_ice_alone(tmp_path, monkeypatch):
    opened, path = [], write_passes(tmp_path, 1, rows=20) / "pass_0.nc"
    monkeypatch.setattr(tables_refit, "MOST_CELLS", 2000)
    monkeypatch.setattr(tables_refit, "FEWEST_WATER_CELLS", 2000)
    monkeypatch.setattr("scatwind.pipeline.training.tables.EM_ROUNDS", 1)
    monkeypatch.setattr(tables_refit, "open_piece", lambda piece: opened.append(piece) or open_piece(piece))
    model = tables_refit.refit_tables(
        shipped_model("ascat"), [Piece(path)] * 1000, calibration="auto", seed=0, skip=pytest.fail
    )
    assert len(opened) == 3
    assert model.settings["tables"] == pytest.approx({"water_cells": 3 * 20 * 42, "ice_cells": 0}, rel=0.01)
    assert model.tables["ice"] == shipped_tables("ascat").to_dict()["ice"]


def test_the_refit_can_be_turned_off(tmp_path, monkeypatch):
    monkeypatch.setattr(tables_refit, "FEWEST_WATER_CELLS", 1)
    swaths = write_passes(tmp_path, 2, rows=4)
    assert not train(TrainSettings(start="shipped", swaths=swaths, steps=1, refit_tables=False)).tables
