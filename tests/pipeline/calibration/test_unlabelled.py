import numpy as np
import pytest

import scatwind
from scatwind.errors import CalibrationError
from scatwind.pipeline.calibration import unlabelled
from scatwind.pipeline.calibration.fit import calibrate
from scatwind.pipeline.validation import validate
from scatwind.retrieval.calibration import METOP, shipped_calibration
from scatwind.retrieval.model import shipped_model
from scatwind.simulation.scenes.errors import model_error
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import prevailing

DEPARTED = model_error(2.0, np.random.default_rng(3), with_speed=False)


def orbit(seed, rows=300):
    """Over the Pacific, in trade winds that meander enough to show the radar every direction."""

    def wind(lat, lon):
        u, v = prevailing(lat, lon)
        return u + 4 * np.sin(lat / 3 + seed), v + 6 * np.cos(lat / 4 + lon / 5 + 2 * seed)

    over = (0, -120 - 4 * seed)
    swath = simulate("ers", wind=wind, over=over, rows=rows, ascending=seed % 2, function=DEPARTED, seed=seed)
    return swath.assign_attrs(platform="ers-1")


def test_a_departure_is_found_with_no_labels_and_helps_on_another_orbit(tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled, "ROUNDS", 3)
    monkeypatch.setattr(unlabelled, "TRAINING_STEPS", {3: 600})
    for seed in range(10):
        orbit(seed).drop_vars(["reference_u", "reference_v"]).to_netcdf(tmp_path / f"{seed}.nc")
    calibration, other = calibrate([tmp_path]), orbit(11)
    before, after = (scatwind.retrieve(other, calibration=choice) for choice in ("none", calibration))
    old, new = (validate(l2, other, include_flagged=True) for l2 in (before, after))
    assert new["direction_log_density"] > old["direction_log_density"] + 0.05
    assert abs(after.first_residual).median() < 0.9 * abs(before.first_residual).median()


def test_too_little_sea_is_refused(tmp_path):
    orbit(0, rows=30).to_netcdf(tmp_path / "short.nc")
    with pytest.raises(CalibrationError, match="a whole orbit or more"):
        calibrate([tmp_path])


def test_the_shipped_calibration_serves_every_metop_and_belongs_to_the_shipped_model():
    calibration = shipped_calibration("metop-c")
    assert (calibration.platforms, calibration.period) == (METOP, None)
    assert calibration.network_of == shipped_model("ascat").hash
    assert shipped_calibration("simulated") is shipped_calibration("ers-2") is None
