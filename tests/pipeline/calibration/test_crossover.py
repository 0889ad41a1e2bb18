from dataclasses import replace

import numpy as np
import pytest

import scatwind
from scatwind.conventions.flags import trusted
from scatwind.errors import CalibrationError, UsageError
from scatwind.io.fitted import load_calibration
from scatwind.pipeline.calibration.fit import calibrate
from scatwind.retrieval import noise
from scatwind.retrieval.calibration import Calibration, shipped_calibration
from scatwind.retrieval.model import shipped_model
from scatwind.retrieval.tilt import Tilt

TILT = Tilt(41.0, -0.3, -0.4)
OFFSETS_DB = {"metop-a": 0.0, "metop-b": 0.6, "metop-c": -0.25}


def wind(lat, lon):
    speed, angle = 7.5 + 5 * np.sin(lat / 3.7 + lon / 4), 3 + 0.8 * np.sin(lat / 5) + lon / 9
    return speed * np.cos(angle), speed * np.sin(angle)


@pytest.fixture(scope="module", autouse=True)
def white_noise():
    """The simulator's smooth errors would be true offsets of so short a pass, of some 0.04 dB."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(noise, "SHARED_SD_DB", 0.0)
        yield


def overpass(platform, lon, start="2019-03-05T10:00", *, tilted=True):
    """Simulated twice: the first time gives the incidences, at which the tilted wind is then measured."""
    options = {"over": (-20, lon), "rows": 130, "start": start, "eddy_sd": 0, "seed": round(-10 * lon)}
    swath = scatwind.simulate(wind=wind, **options)
    speed = np.hypot(swath.reference_u, swath.reference_v).values
    gain = 1 + tilted * TILT.excess(speed.ravel(), swath.incidence.values[..., 1].ravel()) / speed.ravel()
    swath = scatwind.simulate(wind=lambda *at: gain.reshape(speed.shape) * np.array(wind(*at)), **options)
    swath.sigma0.values += OFFSETS_DB[platform]
    return swath.assign_attrs(platform=platform)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passes")
    for platform, lon, minute in [("metop-a", -110, 0), ("metop-b", -112.2, 45), ("metop-c", -107.8, 25)]:
        overpass(platform, lon, f"2019-03-05T10:{minute:02}").to_netcdf(folder / f"{platform}.nc")
    overpass("metop-b", -107.8, "2019-03-05T09:10").to_netcdf(folder / "early-b.nc")
    overpass("metop-c", -112.2, "2019-03-05T11:20").to_netcdf(folder / "late-c.nc")
    return folder


@pytest.fixture(scope="module")
def calibration(folder):
    return calibrate(folder, method="crossover", start="none")


def test_injected_offsets_and_tilt_are_recovered(calibration):
    assert calibration.platform_offsets_db == pytest.approx({k: -v for k, v in OFFSETS_DB.items()}, abs=0.03)
    speed, edge = np.array([3.0, 6, 12]), np.full(3, 52.0)
    np.testing.assert_allclose(calibration.tilt.excess(speed, edge), TILT.excess(speed, edge), atol=0.05)


def test_retrieve_applies_them_in_their_own_period_only(calibration):
    swath = overpass("metop-b", -120)
    l2 = scatwind.retrieve(swath, calibration=calibration)
    error = l2.wind_speed.values - np.hypot(*wind(swath.lat.values, swath.lon.values))
    inner = l2.mid_incidence.values < 41
    assert [np.nanmean(error[inner]), np.nanmean(error[~inner])] == pytest.approx([0, 0], abs=0.07)
    with pytest.raises(CalibrationError, match="2019-03-01 to 2019-03-31"):
        scatwind.invert(overpass("metop-b", -120, "2019-04-02"), calibration=calibration)


def test_a_tilt_moves_the_speeds_alone_and_only_in_its_own_model():
    swath, model = scatwind.simulate(over=(-20, -110), rows=20), shipped_model("ascat")
    own = Calibration(("simulated",), None, "cmod5n", network_of=model.hash, tilt=TILT)
    plain, tilted, other = (
        scatwind.invert(swath, calibration=c) for c in ("none", own, replace(own, network_of="x"))
    )
    assert [name for name in plain if not plain[name].equals(tilted[name])] == ["kernel_speed", "alias_speed"]
    assert other.equals(plain)


def test_the_command_takes_a_reference(cli, folder, tmp_path):
    out = tmp_path / "c.safetensors"
    arguments = [
        "calibrate",
        *folder.glob("*-[ab].nc"),
        "--method",
        "crossover",
        "--start",
        "none",
        "--out",
        out,
    ]
    assert cli(*arguments, "--reference", "MetOp-B").status == 0
    assert load_calibration(out).platform_offsets_db == pytest.approx(
        {"metop-a": 0.6, "metop-b": 0}, abs=0.05
    )


def test_what_cannot_be_fitted_is_refused(folder, tmp_path):
    overpass("metop-c", -110, "2019-03-05T15:00").to_netcdf(late := tmp_path / "late.nc")
    first, second = folder / "metop-a.nc", folder / "metop-b.nc"
    with pytest.raises(CalibrationError, match="only 0 winds lie within 18 km and 2 hours"):
        calibrate([first, late], method="crossover")
    with pytest.raises(CalibrationError, match="too few passes link metop-c to metop-a"):
        calibrate([first, second, late], method="crossover")
    with pytest.raises(UsageError, match="no swath is from the reference 'ers-1'"):
        calibrate([first, second], method="crossover", reference="ers-1")


def test_the_shipped_tilt_leaves_the_mean_speed_of_a_real_orbit_alone(real_data):
    swath, shipped = scatwind.open_swath(real_data.glob("ascat/M01*.bfr")), shipped_calibration("metop-b")
    assert shipped.platform_offsets_db is None
    even, tilted = (scatwind.invert(swath, calibration=c) for c in (shipped, replace(shipped, tilt=None)))
    change = (even.alias_speed - tilted.alias_speed).values[trusted(even.wvc_quality_flag.values), 0]
    assert abs(np.nanmean(change)) < 0.02
    assert np.nanmax(abs(change)) < 0.7


def test_one_satellite_gives_the_tilt_alone(folder, tmp_path):
    overpass("metop-a", -112.2, "2019-03-05T11:41").to_netcdf(later := tmp_path / "later.nc")
    found = calibrate([folder / "metop-a.nc", later], method="crossover", start="none")
    assert found.platform_offsets_db is None
    assert found.tilt.excess(np.array([3.0]), np.array([52.0]))[0] < -0.1
