import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import uniform_filter

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.io.swaths.agencies import ers_swath
from scatwind.retrieval.land import MOST_LAND

AEGEAN = (37.0, 22.0)


def westerly(speed):
    return lambda lat, lon: (speed + 0 * lat, 2 + 0 * lon)


def coastal_pass(instrument="ascat", speed=8.0, **options):
    return scatwind.simulate(instrument, wind=westerly(speed), over=AEGEAN, **{"rows": 50} | options)


def own_speed(cells):
    """Of the alias nearest a westerly."""
    nearest = np.nan_to_num(abs(turn_deg(cells.alias_dir.values, 76)), nan=999).argmin(-1)
    return np.take_along_axis(cells.alias_speed.values, nearest[..., None], -1)[..., 0]


def speed_sd(cells):
    return np.sqrt((cells.kernel_weight * cells.kernel_speed_sd**2).sum("kernel", skipna=False).values)


def assert_same(found, expected):
    """To the last bit, but for the ice's evidence, whose rounding depends on a cell's place in its batch."""
    xr.testing.assert_equal(found.drop_vars("ice_evidence"), expected.drop_vars("ice_evidence"))
    xr.testing.assert_allclose(found.ice_evidence, expected.ice_evidence, atol=1e-3)


@pytest.fixture(scope="module")
def swath():
    return coastal_pass()


@pytest.fixture(scope="module")
def cells(swath):
    return scatwind.invert(swath)


@pytest.mark.parametrize(
    ("instrument", "spacing_km"), [("ascat", 25), ("ascat", 12.5), ("ers", 25), ("ers", 12.5)]
)
def test_winds_reach_the_coast_with_no_bias_and_an_honest_error(instrument, spacing_km):
    swath = coastal_pass(instrument, spacing_km=spacing_km, rows=round(1250 / spacing_km))
    cells, land = scatwind.invert(swath), swath.land_fraction.values
    flags, shore = cells.wvc_quality_flag.values, (land > 0.1) & (land <= 0.3)
    error = own_speed(cells) - np.hypot(swath.reference_u, swath.reference_v).values
    kept = shore & trusted(flags)
    assert kept.sum() > 0.6 * shore.sum()
    assert abs(error[kept].mean()) < 0.5  # one pass scatters by 0.2 m/s, and uncorrected it is 1 to 3
    assert np.mean(abs(error[kept]) < 1.645 * speed_sd(cells)[kept]) > 0.8
    assert np.median(speed_sd(cells)[shore]) > 1.2 * np.median(speed_sd(cells)[land == 0])
    np.testing.assert_array_equal(np.isfinite(error), land <= MOST_LAND)
    np.testing.assert_array_equal(flagged(flags, Flag.LAND), land > 0)


def test_without_the_correction_the_same_cells_are_far_too_fast(swath, cells):
    ignored = scatwind.invert(swath.assign(land_fraction=0 * swath.land_fraction))
    land = swath.land_fraction.values
    assert (own_speed(ignored) - own_speed(cells))[(land > 0.1) & (land <= 0.3)].mean() > 1
    for name in ("alias_speed", "alias_dir", "bs_distance", "wvc_quality_flag"):
        np.testing.assert_array_equal(ignored[name].values[land == 0], cells[name].values[land == 0])


def some_coastal_cells(swath, cells):
    """Trusted ones, too far apart to share a neighbour."""
    land, chosen = swath.land_fraction.values, np.zeros(swath.lat.shape, bool)
    chosen[::3, ::3] = True
    return chosen & (land > 0.02) & (land < 0.2) & trusted(cells.wvc_quality_flag.values)


def with_echo(swath, where, linear):
    sigma0 = 10 * np.log10(10 ** (swath.sigma0.values / 10) + where[..., None] * linear)
    return swath.assign(sigma0=swath.sigma0.copy(data=sigma0.astype(np.float32)))


def test_a_wind_in_one_coastal_cell_is_its_own(swath, cells):
    gusty, calm = (coastal_pass(speed=speed) for speed in (9.5, 8.0))
    where = some_coastal_cells(swath, cells)
    found = scatwind.invert(swath.assign(sigma0=calm.sigma0.where(~where[..., None], gusty.sigma0)))
    assert where.sum() > 10
    assert np.median((own_speed(found) - own_speed(cells))[where]) == pytest.approx(1.5, abs=0.25)


def test_a_city_or_a_ship_is_rejected(swath, cells):
    where = some_coastal_cells(swath, cells)
    flags = scatwind.retrieve(with_echo(swath, where, 0.1)).wvc_quality_flag.values[where]
    assert (flagged(flags, Flag.REJECTED) & flagged(flags, Flag.NOISY_BEAM) & flagged(flags, Flag.LAND)).all()


@pytest.mark.parametrize("rows", [1, 7])
def test_chunks_leave_no_seam(swath, rows):
    part = swath.isel(row=slice(15, 36))
    assert_same(scatwind.invert(part.chunk(row=rows)).compute(), scatwind.invert(part))


def test_nothing_is_borrowed_across_missing_rows(swath):
    apart = scatwind.invert(swath.isel(row=np.r_[:20, 30:50])).isel(NUMROWS=slice(20))
    assert_same(apart, scatwind.invert(swath.isel(row=slice(20))))


def test_the_beams_own_fractions_are_used_where_they_are_known(swath, cells):
    def given(factors):
        beams = swath.land_fraction * xr.DataArray(np.float32(factors), dims="beam")
        return scatwind.invert(swath.assign(beam_land_fraction=beams)).alias_speed

    xr.testing.assert_equal(given([1, 1, 1]), cells.alias_speed)
    xr.testing.assert_equal(given([1, np.nan, np.nan]), cells.alias_speed)
    assert not given([1, 0.7, 1]).equals(cells.alias_speed)


def test_an_echo_that_leaves_nothing_for_a_windy_sea_is_rejected(swath, cells):
    where = some_coastal_cells(swath, cells)
    flags = scatwind.invert(
        swath.assign(sigma0=swath.sigma0 - np.float32(20) * where[..., None])
    ).wvc_quality_flag
    assert flagged(flags.values[where & (swath.land_fraction.values > 0.05)], Flag.NOISY_BEAM).all()


def test_a_cell_that_ers_flags_as_land_takes_its_fraction_from_the_mask():
    swath = coastal_pass("ers")
    land, flag = swath.land_fraction.values, swath.land_fraction.values > 0
    unmapped = tuple(np.argwhere(~flag)[0])
    flag[unmapped] = True
    values = {name: swath[name].values for name in ("sigma0", "incidence", "kp", "lat", "lon", "time")}
    read = ers_swath(
        azimuth=swath.look_azimuth.values,
        rejected=~swath.usable.values,
        land=flag,
        platform="ers-2",
        **values,
    )
    land[unmapped] = 1
    np.testing.assert_allclose(read.land_fraction, land, atol=0.02)


def test_real_coastal_speeds_match_the_open_sea_beside_them(real_data):
    swath = scatwind.open_swath(real_data.glob("ascat/M01*.bfr"))
    cells, land = scatwind.invert(swath), swath.land_fraction.values
    good = trusted(cells.wvc_quality_flag.values) & (abs(swath.lat.values) < 55) & (land <= MOST_LAND)
    speed, sea = cells.alias_speed.values[..., 0], good & (land == 0)
    total, count = (uniform_filter(np.where(sea, values, 0.0), 5) for values in (speed, 1))
    shore = (land > 0.05) & (land <= 0.3) & good & (count > 0.1)
    assert shore.sum() > 100
    assert abs(np.mean(speed[shore] - total[shore] / count[shore])) < 0.3  # uncorrected, it is over 2 m/s
