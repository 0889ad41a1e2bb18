"""Stretches that fail as a whole, and what an operator is told of them."""

import numpy as np
import pytest
import xarray as xr
from support.ice import cold_sea, has, turning_wind, with_ice

import scatwind
from scatwind.conventions.angles import relative_direction_deg, speed_and_direction
from scatwind.conventions.flags import Flag
from scatwind.pipeline.level2 import lazy
from scatwind.pipeline.level2.notices import notices

EVENT = Flag.MONITORING_EVENT


def pacific(instrument="ascat", rows=160, **options):
    return scatwind.simulate(instrument, wind=turning_wind(9), over=(-20, 240), rows=rows, **options)


def biased(swath, offsets_db, rows=slice(None)):
    sigma0 = swath.sigma0.copy()
    sigma0[rows] += np.asarray(offsets_db, np.float32)
    return swath.assign(sigma0=sigma0)


def winds(swath, **options):
    return scatwind.retrieve(swath, dealias="median", **options)


def failed_rows(l2):
    return has(l2, EVENT).all(axis=1)


@pytest.mark.parametrize("product", [("ascat", 25), ("ascat", 12.5), ("ers", 25)])
def test_a_sound_pass_is_judged_and_has_no_event(product):
    l2 = winds(pacific(product[0], spacing_km=product[1]))
    assert not has(l2, EVENT | Flag.MONITORING_UNUSED).any()
    assert notices(l2) == []


def test_a_few_rows_alone_are_not_judged():
    assert has(winds(pacific(rows=8)), Flag.MONITORING_UNUSED).all()


@pytest.mark.parametrize(
    ("instrument", "offsets_db", "cause"),
    [
        ("ascat", (1, 0, 0), "the fore beam were too strong"),
        ("ascat", (0, -1, 0), "the mid beam were too weak"),
        ("ascat", (0, 0, -1), "the aft beam were too weak"),
        ("ascat", (0, 2, 0), "the mid beam were too strong"),
        ("ers", (0, 1.5, 0), "the mid beam were too strong"),
    ],
)
def test_a_biased_beam_fails_the_pass_and_is_named(instrument, offsets_db, cause):
    l2 = winds(biased(pacific(instrument), offsets_db))
    assert failed_rows(l2).all()
    [line] = notices(l2)
    assert "rows 0 to 159 (2000-12-01T00:00:00 to 2000-12-01T00:09:5" in line
    assert cause in line


def test_noise_fails_a_granule():
    swath = pacific(rows=48)
    l2 = winds(biased(swath, np.random.default_rng(0).normal(0, 3, swath.sigma0.shape)))
    assert failed_rows(l2).all()
    assert "noisy" in notices(l2)[0]


def test_a_failed_stretch_ends_near_the_fault_and_has_no_say_beyond():
    cells = scatwind.invert(biased(pacific(), (0, 2, 0), slice(100, None)))
    l2 = scatwind.remove_ambiguity(cells)
    failed = failed_rows(l2)
    assert failed[100:].all()
    assert not failed[:90].any()
    turned = l2.copy(deep=True)
    for name in ("alias_dir", "kernel_dir"):
        values = turned[name].transpose("NUMROWS", ...).values
        values[failed] = (values[failed] + 180) % 360
    np.testing.assert_array_equal(scatwind.remove_ambiguity(turned).wind_dir[:80], l2.wind_dir[:80])


def test_chunks_agree_with_the_whole_and_a_verdict_outlasts_its_neighbours(monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_KM", 0)
    swath = biased(pacific(rows=400), (1, 0, 0), slice(150, 300))
    whole, chunked = winds(swath), winds(swath.chunk(row=100)).compute(scheduler="sync")
    assert 0.3 < failed_rows(whole).mean() < 0.5
    np.testing.assert_array_equal(has(chunked, EVENT), has(whole, EVENT))
    assert failed_rows(scatwind.remove_ambiguity(whole.isel(NUMROWS=slice(200, 204)), dealias="median")).all()


def test_ice_and_cyclones_do_not_trip_it():
    for swath in (with_ice(cold_sea(rows=120), slice(30, None)), scatwind.simulate(over=(20, 160), rows=60)):
        assert not has(winds(swath), EVENT).any()


@pytest.mark.parametrize("harmonic_db", [-0.3, 0.3])
def test_an_error_in_the_model_function_does_not_trip_it(harmonic_db):
    swath = pacific(rows=300)
    _, to_deg = speed_and_direction(swath.reference_u.values, swath.reference_v.values)
    phi = np.radians(relative_direction_deg(to_deg[..., None], swath.look_azimuth.values))
    error_db = harmonic_db * np.cos(2 * phi) + 0.1 * np.cos(phi) + [0, 0.2, 0]
    assert not has(winds(biased(swath, error_db)), EVENT).any()


def test_a_real_orbit_is_sound_with_no_calibration_and_fails_with_a_bad_beam(real_data, tmp_path):
    swath = scatwind.open_swath(next(real_data.glob("ascat/M01*")))
    assert not has(winds(swath, calibration="none"), EVENT).any()
    l2 = winds(biased(swath, (1, 0, 0)))
    assert has(l2, EVENT)[l2.wind_speed.notnull().values].mean() > 0.95
    l2.isel(NUMROWS=slice(600, 900)).to_netcdf(tmp_path / "l2.nc")
    assert "fore beam were too strong" in notices(xr.load_dataset(tmp_path / "l2.nc"))[0]


def test_a_forecast_that_was_set_aside_has_its_notice():
    swath = pacific(forecast_shift_km=0)
    assert notices(scatwind.retrieve(swath)) == []
    for name in ("background_u", "background_v"):
        swath[name].values *= -1
    [line] = notices(scatwind.retrieve(swath))
    assert "the forecast was set aside" in line
