"""Files that earlier releases wrote, in stored/VERSION. They are never rewritten: each must open, whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import scatwind
from scatwind.io.fitted import load_calibration, load_model
from scatwind.io.products.level2 import read_level2
from scatwind.io.products.level3 import load_level3

STORED = Path(__file__).parent / "stored"
FIRST = STORED / "1"


@pytest.mark.parametrize(
    ("version", "name", "read"),
    [
        (1, "swath", scatwind.open_swath),
        (1, "level2", read_level2),
        (1, "level3", load_level3),
        (2, "level3", load_level3),
    ],
)
def test_every_variable_is_read_as_it_was_written(version, name, read):
    path = STORED / str(version) / f"{name}.nc"
    written, opened = xr.load_dataset(path), read(path)
    assert written.attrs["format_version"] == version
    for key, variable in written.variables.items():
        np.testing.assert_array_equal(opened[key].values, variable.values, err_msg=key)


def test_a_model_and_its_calibration_keep_their_names_and_give_their_winds():
    """A calibration finds its model, and a grid its Level 2 files, by these hashes."""
    model, calibration = FIRST / "model.safetensors", FIRST / "calibration.safetensors"
    assert (load_model(model).hash, load_calibration(calibration).hash) == ("16f5492efa23", "0d24ec83359d")
    swath = scatwind.open_swath(FIRST / "swath.nc")
    plain, calibrated = (scatwind.invert(swath, model, calibration=c) for c in ("none", calibration))
    written = xr.load_dataset(FIRST / "level2.nc")["alias_speed"][..., 0]
    assert np.median(abs(plain["alias_speed"].values[..., 0] - written.values)) <= 0.01  # the packing's step
    # The calibration adds 0.1 dB, and these winds are strong.
    assert 0.3 < np.median((calibrated["alias_speed"] - plain["alias_speed"])[..., 0]) < 1


def test_a_stored_level2_is_solved_again_and_joins_a_stored_grid(cli, tmp_path):
    written = read_level2(FIRST / "level2.nc")
    again = scatwind.remove_ambiguity(written)
    assert np.median(abs(again["wind_speed"] - written["wind_speed"])) < 0.5

    grid = shutil.copy(
        FIRST / "level3.nc", tmp_path / "wind_l3_simulated_asc_1deg_135W_125W_34S_26S_20001201.nc"
    )
    region = "--resolution", 1, "--region", -135, -125, -34, -26
    assert cli("grid", FIRST / "level2.nc", "--out", tmp_path, *region).status == 0
    new, old = load_level3(grid), load_level3(FIRST / "level3.nc")
    assert new.attrs["inputs"] == old.attrs["inputs"]
    assert new.wind_speed.where(old.wind_speed.notnull()).count() == old.wind_speed.count()
    assert cli("grid", FIRST / "level2.nc", "--out", tmp_path / "afresh", *region).status == 0
    xr.testing.assert_equal(new, load_level3(tmp_path / "afresh" / grid.name))


def test_a_calibration_with_a_tilt_keeps_its_name():
    calibration = load_calibration(STORED / "2" / "calibration.safetensors")
    assert calibration.hash == "81e1bc3aa0dd" and calibration.tilt is not None
