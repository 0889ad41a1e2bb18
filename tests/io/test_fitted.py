import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
import xarray as xr
from support.training import labelled_pass, small_model

import scatwind
from scatwind.conventions.flags import Flag, flagged
from scatwind.errors import ModelError
from scatwind.io.fitted import load_model, save_fitted, save_model
from scatwind.retrieval import stored


@pytest.fixture
def path(tmp_path):
    save_model(small_model(), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_file_holds_the_weights_settings_and_ranges(path):
    model, loaded, swath = small_model(), load_model(path), labelled_pass(0, rows=4)
    assert (loaded.hash, loaded.settings, loaded.input_ranges) == (
        model.hash,
        model.settings,
        model.input_ranges,
    )
    assert loaded.settings["schedule"]["steps"] == 300
    assert loaded.input_ranges["mid_incidence"] == pytest.approx((25, 55), abs=2)
    xr.testing.assert_identical(scatwind.invert(swath, path), scatwind.invert(swath, model))


def test_a_later_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(stored.FORMAT_VERSIONS, "model", 99)
        save_model(small_model(), path)
    with pytest.raises(ModelError, match=r"model\.safetensors has format version 99"):
        load_model(path)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("save", [torch.save, lambda value, path: path.write_bytes(pickle.dumps(value))])
def test_a_pickle_is_refused_and_never_run(path, save):
    save(Touch(path.with_name("ran")), path)
    with pytest.raises(ModelError, match="not a scatwind model file"):
        load_model(path)
    assert not path.with_name("ran").exists()


def test_a_cut_file_and_a_checkpoint_are_refused(path):
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ModelError, match="cut short"):
        load_model(path)
    save_fitted({}, "checkpoint", path)
    with pytest.raises(ModelError, match="a checkpoint file"):
        load_model(path)


def test_another_instrument_is_refused(path):
    with pytest.raises(ModelError, match=r"model\.safetensors: trained for ascat, and the swath is ers"):
        scatwind.invert(labelled_pass(0, rows=4, instrument="ers"), path)


@pytest.mark.parametrize("instrument", ["ascat", "ers"])
def test_a_model_for_both_acts_as_one_for_each(instrument):
    both, swath = small_model(instrument="ascat+ers"), labelled_pass(0, rows=4, instrument=instrument)
    cells = scatwind.invert(swath, both)
    xr.testing.assert_identical(cells, scatwind.invert(swath, replace(both, instrument=instrument)))
    assert not flagged(cells["wvc_quality_flag"].values, Flag.INVERSION_FAILED).any()


@pytest.mark.parametrize(("name", "change"), [("incidence", -12), ("sigma0", 35)])
def test_a_cell_outside_the_training_range_is_flagged(path, name, change):
    swath = labelled_pass(0, rows=4)
    swath[name].values[2, 21] += change
    flags = scatwind.invert(swath, path)["wvc_quality_flag"].values
    assert np.argwhere(flagged(flags, Flag.INVERSION_FAILED)).tolist() == [[2, 21]]
    assert flagged(flags, Flag.REJECTED)[2, 21]
