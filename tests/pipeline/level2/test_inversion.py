import dask
import numpy as np
import pytest
import xarray as xr

import scatwind
from scatwind.conventions.angles import speed_and_direction, turn_deg
from scatwind.conventions.flags import Flag, flagged
from scatwind.simulation.swaths import simulate


@pytest.fixture(scope="module", params=["ascat", "ers"])
def swath(request):
    return simulate(request.param, over=(15, -125), rows=60)


@pytest.fixture(scope="module")
def cells(swath):
    return scatwind.invert(swath)


def test_one_alias_is_the_true_wind(swath, cells):
    speed, to_deg = speed_and_direction(swath.reference_u.values, swath.reference_v.values)
    apart = abs(turn_deg(cells.alias_dir.values, to_deg[..., None]))[speed > 4]
    nearest = np.take_along_axis(cells.alias_speed.values[speed > 4], np.nanargmin(apart, 1)[:, None], 1)[
        :, 0
    ]
    assert np.median(np.nanmin(apart, 1)) < 5
    assert np.median(abs(nearest / speed[speed > 4] - 1)) < 0.04
    assert cells.wind_speed.isnull().all()


def test_aliases_are_the_modes_in_order_of_their_mass(cells):
    probability = cells.alias_probability.fillna(0)
    np.testing.assert_allclose(probability.sum("alias"), 1, atol=1e-5)
    assert (probability.diff("alias") <= 0).all()
    at, left, right = (scatwind.direction_log_density(cells, cells.alias_dir + turn) for turn in (0, -2, 2))
    # A shoulder so faint that it barely counts as a mode may not be polished right to its top.
    assert ((at >= np.maximum(left, right) - 1e-3) | cells.alias_dir.isnull()).mean() > 0.998


def test_turning_the_satellite_turns_the_wind(swath, cells):
    turned = scatwind.invert(
        swath.assign(look_azimuth=swath.look_azimuth.copy(data=(swath.look_azimuth + 70) % 360)).assign_attrs(
            layout="table"
        )
    )
    assert (
        np.quantile(abs(turn_deg(turned.alias_dir.values - 70, cells.alias_dir.values))[..., 0], 0.99) < 0.05
    )


def test_chunks_stay_lazy_and_change_nothing(swath, cells):
    def refuse(*_, **__):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        lazy = scatwind.invert(swath.chunk(row=17))
    xr.testing.assert_equal(lazy.compute(), cells)


def test_a_lazy_retrieval_reads_no_sigma0_for_its_positions(swath):
    def refuse(block):
        raise AssertionError("σ0 was read")

    lazy = swath.chunk(row=17)
    lazy["sigma0"] = lazy.sigma0.copy(data=lazy.sigma0.data.map_blocks(refuse, meta=swath.sigma0.data[:0]))
    np.testing.assert_array_equal(scatwind.retrieve(lazy).lat, swath.lat)


def test_labels_and_forecasts_play_no_part(swath, cells):
    changed = swath.assign(
        reference_u=-swath.reference_u, background_u=swath.reference_v, background_v=swath.reference_u
    )
    np.testing.assert_array_equal(scatwind.invert(changed).alias_dir, cells.alias_dir)


def test_land_and_missing_beams_get_a_flag_and_no_aliases(swath):
    swath = swath.copy(deep=True)
    swath.land_fraction.values[0, :2] = 0.01, 0.6
    swath.sigma0.values[0, 2, 1], swath.usable.values[0, 3, 0] = np.nan, False
    row = scatwind.invert(swath).isel(NUMROWS=0, NUMCELLS=slice(5))
    assert row.alias_speed[:, 0].notnull().values.tolist() == [True, False, False, False, True]
    assert flagged(row.wvc_quality_flag.values, Flag.LAND).tolist() == [True, True, False, False, False]
    assert flagged(row.wvc_quality_flag.values, Flag.NO_TRIPLET).tolist() == [False, False, True, True, False]


def test_a_device_that_does_not_exist_is_named(swath):
    with pytest.raises(scatwind.ScatwindError, match="device 'tpu9' cannot be used"):
        scatwind.invert(swath, device="tpu9")


def test_aliases_agree_with_knmis_on_a_real_orbit(real_data):
    cells = scatwind.invert(scatwind.open_swath(real_data.glob("ascat/M01*.bfr")))
    knmi = xr.load_dataset(*real_data.glob("reference/knmi_inversion_metopb*")).isel(alias=0)
    scored = (knmi.alias_speed.values > 4) & cells.alias_speed[..., 0].notnull().values
    apart = np.nanmin(abs(turn_deg(cells.alias_dir.values[scored], knmi.alias_dir.values[scored, None])), 1)
    assert scored.sum() > 30_000
    assert np.median(apart) < 2
    assert np.mean(apart < 10) > 0.97
