from datetime import date

import numpy as np
import pytest

import scatwind
from scatwind.errors import CalibrationError
from scatwind.io.fitted import load_calibration
from scatwind.pipeline.calibration.fit import calibrate
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model import shipped_model
from scatwind.retrieval.tilt import Tilt
from scatwind.simulation.swaths import simulate

INJECTED_DB = 0.3 * np.sin(np.arange(19)[:, None] / 3 + 2 * np.arange(3)) + 0.1


def turning(lat, lon):
    """Every direction and a range of speeds, along any pass."""
    speed, angle = 8.5 + 3 * np.sin(lat / 3.7), lat / 1.9 + lon / 9
    return speed * np.cos(angle), speed * np.sin(angle)


def biased(seed, *, platform="ers-2", start="1997-05-03", rows=480, forecast_shift_km=0):
    swath = simulate(
        "ers",
        wind=turning,
        over=(-3, -140),
        rows=rows,
        start=start,
        forecast_shift_km=forecast_shift_km,
        seed=seed,
    )
    swath.sigma0.values += INJECTED_DB
    return swath.assign_attrs(platform=platform)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swaths")
    for seed in range(40):
        biased(seed, start=np.datetime64("1997-05-03T00") + np.timedelta64(2 * seed, "h")).to_netcdf(
            folder / f"{seed}.nc"
        )
    return folder


@pytest.fixture(scope="module")
def calibration(folder):
    return calibrate([folder])


def test_injected_offsets_are_recovered(calibration):
    np.testing.assert_allclose(calibration.offsets_db, -INJECTED_DB, atol=0.05)
    assert (calibration.platforms, calibration.period) == (("ers-2",), ("1997-05-01", "1997-05-31"))


def test_retrieve_applies_them_and_records_it(calibration):
    swath = biased(99, rows=60)
    clean = scatwind.retrieve(swath.assign(sigma0=swath.sigma0.copy(data=swath.sigma0 - INJECTED_DB)))
    without, found = scatwind.retrieve(swath), scatwind.retrieve(swath, calibration=calibration)
    assert (
        abs(found.wind_speed - clean.wind_speed).mean()
        < 0.25 * abs(without.wind_speed - clean.wind_speed).mean()
    )
    assert (found.attrs["calibration"], without.attrs["calibration"]) == (calibration.hash, "none")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"platform": "ers-1"}, "for ers-2, not ers-1"), ({"start": "1997-06-02"}, "from 1997-06-02")],
)
def test_another_platform_or_period_is_refused(calibration, change, cause):
    with pytest.raises(CalibrationError, match=cause):
        scatwind.retrieve(biased(0, rows=5, **change), calibration=calibration)


def test_too_few_winds_no_forecast_and_mixed_platforms_are_refused(folder, tmp_path):
    for options, cause in [
        ({"rows": 20}, "give more swaths"),
        ({"forecast_shift_km": None}, "need a forecast"),
    ]:
        biased(0, **options).to_netcdf(path := tmp_path / "a.nc")
        with pytest.raises(CalibrationError, match=cause):
            calibrate([path], method="offsets")
    biased(0, platform="ers-1").to_netcdf(path)
    with pytest.raises(CalibrationError, match="differ in platform"):
        calibrate([path, folder / "0.nc"], first_day=date(1997, 1, 1))


def test_the_command_names_a_bad_input_and_never_replaces_a_file(cli, folder, tmp_path):
    (bad := tmp_path / "bad.nc").write_text("not a swath")
    arguments = ["calibrate", folder / "0.nc", bad, "--out", tmp_path / "out", "--last-day", "1999-12-31"]
    done = cli(*arguments)
    assert (done.status, done.err.count("\n"), "bad.nc" in done.err) == (1, 1, True)
    [path] = (tmp_path / "out").iterdir()
    assert load_calibration(path).period == ("1997-05-01", "1999-12-31")
    assert "add --overwrite" in cli(*arguments).err
    assert cli("retrieve", folder / "1.nc", "--calibration", path, "--out", tmp_path / "l2").status == 0


def test_inputs_may_be_text_or_a_single_path_and_words_have_any_case(folder):
    one = folder / "0.nc"
    hashes = {calibrate(inputs, model="Shipped").hash for inputs in ([one], [str(one)], str(one), one)}
    assert len(hashes) == 1
    assert calibrate(one, model="MLE").offsets_db.shape == INJECTED_DB.shape
    with pytest.raises(scatwind.ScatwindError, match="takes swath files"):
        calibrate(biased(0, rows=5))


def test_a_forecast_in_knots_is_refused(tmp_path):
    swath = biased(0)
    for name in ("background_u", "background_v"):
        swath[name].values *= 1.944
    swath.to_netcdf(tmp_path / "knots.nc")
    with pytest.raises(CalibrationError, match=r"no instrument could need; .* not in knots"):
        calibrate(tmp_path / "knots.nc")


def test_a_tilt_that_they_are_added_to_is_not_taken_out_twice(folder):
    tilted = Calibration(
        ("ers-2",), None, "cmod5n", network_of=shipped_model("ers").hash, tilt=Tilt(34, -0.6, 0)
    )
    both, alone = (calibrate(folder / "0.nc", start=start) for start in (tilted, "none"))
    found, expected = (scatwind.invert(biased(99, rows=60), calibration=c).alias_speed for c in (both, alone))
    assert both.tilt == tilted.tilt
    assert abs((found - expected)[..., 0].median("NUMROWS")).max() < 0.1  # the tilt is 0.4 m/s at the edges
