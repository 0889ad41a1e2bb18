import numpy as np
import pytest
import xarray as xr
from support.ice import SOUTHERN_OCEAN, cold_sea, has, with_ice

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.conventions.layout import Layout
from scatwind.retrieval.ice_neighbours import ice_probability
from scatwind.retrieval.ice_prior import prior_log_odds
from scatwind.simulation.swaths import simulate

EDGE = 30
ICE_FIELDS = ["ice_prob", "wvc_quality_flag"]


def winds(swath, **options):
    return scatwind.retrieve(swath, dealias="median", **options)


@pytest.fixture(scope="module")
def half_frozen():
    return with_ice(cold_sea(), slice(EDGE, None))


def field(swath, **variables):
    """Global fields at the swath's time, each a function of latitude."""
    lat, lon = np.arange(-89.5, 90), np.arange(0.5, 360)
    units = {"sea_ice_fraction": "1", "analysed_sst": "K", "u10": "m s-1", "v10": "m s-1"}
    data = {
        name: (("time", "lat", "lon"), np.tile(of(lat)[:, None], (1, 1, lon.size)), {"units": units[name]})
        for name, of in variables.items()
    }
    return xr.Dataset(data, {"time": swath.time.values[:1], "lat": lat, "lon": lon})


@pytest.mark.parametrize(
    ("instrument", "spacing_km"), [("ascat", 25), ("ascat", 12.5), ("ers", 25), ("ers", 12.5)]
)
@pytest.mark.parametrize(
    ("level_db", "fall"), [(-17, 0.2), (-11, 0.15), (-20, 0.25)], ids=["young", "old", "wet"]
)
def test_ice_gets_no_wind_and_the_water_beside_it_does(instrument, spacing_km, level_db, fall):
    sea = cold_sea(instrument, spacing_km=spacing_km)
    l2 = winds(with_ice(sea, slice(EDGE, None), level_db=level_db, fall_db_per_deg=fall))
    ice = has(l2, Flag.ICE)
    # The noisiest product loses some wet ice in its outer cells, where it lies on the cone.
    assert ice[EDGE + 2 :].mean() > (
        0.9 if (instrument, spacing_km, level_db) == ("ers", 12.5, -20) else 0.97
    )
    assert ice[: EDGE - 2].mean() < 0.01
    assert (ice == (l2.ice_prob >= 0.5)).all()
    assert (ice == l2.wind_speed.isnull()).all()
    assert has(l2, Flag.REJECTED)[ice].all()


def test_ice_age_is_the_backscatter_at_40_degrees_above_minus_15_db(half_frozen):
    by_cell = scatwind.invert(half_frozen).ice_age[EDGE:].mean("NUMROWS")
    np.testing.assert_allclose(by_cell, 0, atol=0.05)


def test_the_climatology_does_not_claim_open_water_near_the_pole():
    l2 = winds(cold_sea(over=(84, 180)))
    assert has(l2, Flag.ICE).mean() < 0.01


@pytest.mark.parametrize("darker_db", [0, 40])
def test_a_polar_calm_is_not_ice(darker_db):
    calm = cold_sea(speed=0.8, eddy_sd=0.3)
    calm.sigma0.values -= darker_db
    assert has(winds(calm), Flag.ICE).mean() < 0.005


def test_a_polar_cyclone_is_not_ice():
    l2 = winds(simulate(over=SOUTHERN_OCEAN, rows=60, start="2020-08-15"))
    assert has(l2, Flag.ICE).mean() < 0.005


@pytest.mark.parametrize("over", [(0, 220), (38, 320)], ids=["tropics", "summer Atlantic"])
def test_warm_seas_have_no_ice(over):
    l2 = winds(with_ice(cold_sea(over=over, rows=30), ...))
    assert float(l2.ice_prob.max()) < 0.01


def test_the_prior_follows_the_season_and_knows_the_shelves():
    def prior(lat, lon, month):
        return prior_log_odds(
            np.array([[lat]]), np.array([[lon]]), np.array([month], "datetime64[ns]")
        ).item()

    okhotsk, bohai, ross_shelf = (55.0, 145.0), (40.0, 121.0), (-80.0, -175.0)
    assert prior(*okhotsk, "1995-02") == prior(*bohai, "2020-02") == prior(*okhotsk, "NaT") == -1
    assert prior(*okhotsk, "1995-08") < -5
    assert prior(*ross_shelf, "2020-01") > 5


@pytest.mark.parametrize("own", [-3, 3])
def test_neighbours_settle_a_doubtful_cell_but_not_a_clear_one_or_one_across_a_gap(own):
    log_odds = np.full((20, 20), -3.0 * own, np.float32)
    log_odds[5, 5], log_odds[12, 12], log_odds[19], log_odds[:, 19] = own, 4 * own, own, own
    halves = [slice(0, 19), slice(19, 20)]
    agrees = (ice_probability(log_odds, Layout(25.0, halves, halves)) > 0.5) == (own > 0)
    assert not agrees[5, 5]
    assert agrees[12, 12]
    assert agrees[19].all()
    assert agrees[:, 19].all()


@pytest.mark.parametrize(("spacing_km", "rows"), [(25, 1), (12.5, 3)])
def test_winds_at_the_ice_edge_are_kept_but_not_trusted(spacing_km, rows):
    l2 = winds(with_ice(cold_sea(spacing_km=spacing_km), slice(EDGE, None)))
    assert has(l2, Flag.REJECTED)[EDGE - rows :].all()
    assert l2.wind_speed[EDGE - rows : EDGE].notnull().mean() > 0.9
    assert has(l2, Flag.REJECTED)[: EDGE - rows - 1].mean() < 0.02


@pytest.mark.parametrize(("speed", "rejected"), [(6, False), (16, True)])
def test_a_gale_enclosed_by_ice_is_not_trusted(speed, rejected):
    ice = np.ones((60, 42), bool)
    ice[28:33, 29:34] = False
    cells = scatwind.invert(with_ice(cold_sea(speed=speed), ice))
    cells.ice_evidence.values[~ice] = -12
    l2 = scatwind.remove_ambiguity(cells, dealias="median")
    assert not has(l2, Flag.ICE)[30, 31]
    assert has(l2, Flag.REJECTED)[30, 31] == rejected


@pytest.mark.parametrize("coastal", [False, True])
def test_a_few_cells_like_ice_are_ice_only_by_a_coast(coastal):
    cells, patch = scatwind.invert(cold_sea()), np.s_[20:22, 30:32]
    cells.ice_evidence.values[patch] = 12
    cells.wvc_quality_flag.values[23, 30] |= coastal * Flag.LAND
    l2 = scatwind.remove_ambiguity(cells, dealias="median")
    assert has(l2, Flag.ICE).sum() == l2.wind_speed.isnull().sum() == 4 * coastal
    assert has(l2, Flag.REJECTED)[patch].all()


@pytest.mark.parametrize(("speed", "rejected"), [(7, False), (16, True)])
def test_a_gale_by_the_shore_that_leans_to_ice_is_not_trusted(speed, rejected):
    cells, shore = scatwind.invert(cold_sea(speed=speed)), np.s_[20, 28:34]
    cells.ice_evidence.values[shore] = 4
    cells.wvc_quality_flag.values[shore] |= Flag.LAND
    l2 = scatwind.remove_ambiguity(cells, dealias="median")
    assert not has(l2, Flag.ICE).any()
    assert has(l2, Flag.REJECTED)[shore].all() == rejected


@pytest.mark.parametrize("product", ["h101", "h102"])
def test_a_real_front_east_of_japan_is_not_ice(real_data, product):
    l2 = winds(scatwind.open_swath(sorted(real_data.glob(f"ascat/granules/{product}*"))))
    assert not has(l2, Flag.ICE)[l2.lat.values < 40].any()
    assert has(l2, Flag.ICE).sum() > 400  # in the Sea of Okhotsk


def test_chunks_and_stored_files_give_the_same_ice(half_frozen, tmp_path):
    l2 = winds(half_frozen)
    xr.testing.assert_equal(winds(half_frozen.chunk(row=25))[ICE_FIELDS].compute(), l2[ICE_FIELDS])
    l2.to_netcdf(tmp_path / "l2.nc")
    again = scatwind.remove_ambiguity(tmp_path / "l2.nc", dealias="median")
    np.testing.assert_allclose(again.ice_prob, l2.ice_prob, atol=1e-6)
    for bit in (Flag.ICE, Flag.REJECTED):
        assert (has(again, bit) == has(l2, bit)).all()


@pytest.mark.parametrize("keyword", ["surface", "background"])
@pytest.mark.parametrize(
    ("name", "frozen", "thawed"), [("sea_ice_fraction", 0.4, 0), ("analysed_sst", 271.4, 272.9)]
)
def test_a_surface_field_overrides_the_backscatter(half_frozen, keyword, name, frozen, thawed):
    lat = half_frozen.lat.values
    given = field(
        half_frozen,
        u10=np.ones_like,
        v10=np.ones_like,
        **{name: lambda lat: np.where(lat < -62, frozen, thawed)},
    )
    l2 = winds(half_frozen, **{keyword: given})
    clear = abs(lat + 62) > 0.5
    assert (has(l2, Flag.ICE) == (lat < -62))[clear].all()
    assert (l2.wind_speed.isnull() == has(l2, Flag.ICE)).all()
    assert l2.ice_source == "surface field"
    xr.testing.assert_equal(scatwind.remove_ambiguity(l2, dealias="median")[ICE_FIELDS], l2[ICE_FIELDS])


def test_a_later_surface_field_undoes_the_ice_and_its_rejection(half_frozen):
    thawed = field(half_frozen, sea_ice_fraction=np.zeros_like)
    again = scatwind.remove_ambiguity(winds(half_frozen), dealias="median", surface=thawed)
    xr.testing.assert_equal(again[ICE_FIELDS], winds(half_frozen, surface=thawed)[ICE_FIELDS])
    assert again.wind_speed.notnull().all()


def test_backscatter_decides_where_a_surface_field_has_no_value(half_frozen):
    blank = field(half_frozen, sea_ice_fraction=lambda lat: np.where(lat > 0, 0, np.nan))
    xr.testing.assert_equal(winds(half_frozen, surface=blank)[ICE_FIELDS], winds(half_frozen)[ICE_FIELDS])


def test_a_real_orbit_that_the_tables_were_not_fitted_on(real_data):
    l2 = winds(scatwind.open_swath(next(real_data.glob("ascat/M01*"))))
    lat, ice, has_wind = l2.lat.values, has(l2, Flag.ICE), l2.wind_speed.notnull().values
    assert ice[lat > 84].all()
    assert not ice[(lat > -62) & (lat < 55) & ~has(l2, Flag.LAND)].any()  # but for frozen lakes
    assert 0.002 < has(l2, Flag.FAR_FROM_MODEL)[has_wind].mean() < 0.02
    assert has(l2, Flag.REJECTED)[has_wind].mean() < 0.035  # with coasts, the ice edge and rain


def test_real_ice_of_another_season_and_resolution(real_data):
    l2 = winds(scatwind.open_swath(real_data / "ascat/messages/asbh_139.bufr"))
    assert has(l2, Flag.ICE)[l2.lat.values > 75].all()
