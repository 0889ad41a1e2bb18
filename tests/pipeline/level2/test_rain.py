"""Showers lose their trust; dry seas, fronts and storms keep theirs."""

import numpy as np
import pytest
import xarray as xr
from support.ice import has, turning_wind

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.pipeline.level2 import lazy
from scatwind.pipeline.training.rain import fit_rain, seen_by_ers, stormy_passes, with_showers
from scatwind.retrieval.rain import Signs, rain_probability
from scatwind.simulation.weather import Cyclone, Front, combined, prevailing

TROPICS = (-12.0, 240.0)
PRODUCTS = [("ascat", 25), ("ascat", 12.5), ("ers", 25), ("ers", 12.5)]
RAIN_FIELDS = ["rain_probability", "wvc_quality_flag"]


def winds(swath):
    return scatwind.retrieve(swath, dealias="median")


def tropical(instrument="ascat", spacing_km=25, *, wind=None, peak_mm_h=0):
    """2,000 km of sea, under round showers every 350 km."""
    options = {"over": TROPICS, "spacing_km": spacing_km, "rows": round(2000 / spacing_km)}
    shape = scatwind.simulate(instrument, **options).lat.shape
    along, across = (spacing_km * np.indices(shape) + 100) % 350 - 175
    rate = (peak_mm_h * np.exp(-(along**2 + across**2) / (2 * 30**2))).astype(np.float32)
    return scatwind.simulate(instrument, wind=wind or turning_wind(6), rain_mm_h=rate, **options)


@pytest.mark.parametrize("product", PRODUCTS)
def test_winds_that_showers_spoil_are_flagged_and_dry_ones_are_not(product):
    dry, wet = winds(tropical(*product)), winds(tropical(*product, peak_mm_h=15))
    spoilt, rain = (wet.wind_speed - dry.wind_speed).values > 2.5, has(wet, Flag.RAIN)
    assert spoilt.sum() > 30
    assert rain[spoilt].mean() > 0.85
    assert has(dry, Flag.RAIN).mean() < 0.01
    assert has(wet, Flag.REJECTED)[rain].all()
    assert wet.wind_speed.notnull().all()
    assert (rain == (wet.rain_probability > 0.095)).all()


@pytest.mark.parametrize("product", PRODUCTS)
def test_a_storms_core_and_a_front_are_not_rain(product):
    storm = winds(tropical(*product, wind=combined(prevailing, Cyclone(TROPICS, 28, 60))))
    assert has(storm, Flag.RAIN)[storm.wind_speed.values > 17.2].mean() < 0.02
    front = winds(tropical(*product, wind=combined(turning_wind(8), Front(TROPICS, jump=10))))
    assert has(front, Flag.RAIN).mean() < 0.015


def test_a_coast_borrows_from_the_open_sea_or_says_that_it_cannot():
    cells = scatwind.invert(tropical(peak_mm_h=15))
    shower = np.unravel_index(
        scatwind.remove_ambiguity(cells).rain_probability.values.argmax(), cells.lat.shape
    )
    cells.wvc_quality_flag.values[shower] |= Flag.LAND
    cells.wvc_quality_flag.values[-6:] |= Flag.LAND
    l2 = scatwind.remove_ambiguity(cells, dealias="median")
    assert has(l2, Flag.RAIN)[shower]
    assert has(l2, Flag.RAIN_FLAG_UNUSABLE).all(axis=1).tolist() == [False] * 76 + [True] * 4
    assert (has(l2, Flag.RAIN_FLAG_UNUSABLE) == l2.rain_probability.isnull()).all()


def test_chunks_and_stored_files_give_the_same_rain(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_KM", 0)
    l2 = winds(swath := tropical(peak_mm_h=15))
    xr.testing.assert_equal(winds(swath.chunk(row=30))[RAIN_FIELDS].compute(), l2[RAIN_FIELDS])
    l2.to_netcdf(tmp_path / "l2.nc")
    again = scatwind.remove_ambiguity(tmp_path / "l2.nc", dealias="median")
    np.testing.assert_allclose(again.rain_probability, l2.rain_probability, atol=1e-6)
    np.testing.assert_array_equal(has(again, Flag.REJECTED), has(l2, Flag.REJECTED))


def test_an_earlier_verdict_is_withdrawn():
    l2 = winds(tropical())
    marked = l2.copy(deep=True)
    marked.wvc_quality_flag.values[:] |= Flag.RAIN | Flag.REJECTED
    xr.testing.assert_equal(scatwind.remove_ambiguity(marked, dealias="median")[RAIN_FIELDS], l2[RAIN_FIELDS])


def test_showers_over_a_real_orbit_that_the_network_was_not_fitted_on(real_data):
    swath = scatwind.open_swath(next(real_data.glob("ascat/M01*")))
    showery, rate = with_showers(swath, np.random.default_rng(1))
    dry, wet = winds(swath), winds(showery)
    sea = dry.wind_speed.notnull().values & (abs(dry.lat.values) < 35)
    misled = ((wet.wind_speed - dry.wind_speed).values > 2) & ~has(wet, Flag.REJECTED)
    assert misled[sea & (rate > 3)].mean() < 0.06
    assert has(dry, Flag.RAIN)[sea].mean() < 0.025


def test_a_network_fitted_afresh_knows_a_shower_from_a_low_hump():
    rng = np.random.default_rng(0)
    swaths = [tropical()] * 12 + [seen_by_ers(tropical(), rng), *stormy_passes(1, rng)]
    shower, beside = (12, 6, 6, 2.5, -0.9, 0.6, 10), (6, 0.1, 2.2, 0.5, 0.5, 0.9, 10)
    wet, dry = rain_probability(fit_rain(swaths, rng), Signs(*np.float32([shower, beside]).T), "ascat")
    assert wet > 0.7
    assert dry < 0.05
