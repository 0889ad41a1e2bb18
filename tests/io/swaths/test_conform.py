"""Swaths as users make them, in a NetCDF file or in memory."""

import dask
import numpy as np
import pytest
import xarray as xr
from support.backscatter import assert_same_pass, sea_pass
from support.swath_files import netcdf_bytes

import scatwind
from scatwind.errors import SwathError
from scatwind.io.swaths.opening import as_swath


def changed(name, convert, units):
    def change(swath):
        values = convert(swath[name]).drop_attrs(deep=False)
        return swath.assign({name: values.assign_attrs(units=units) if units else values})

    return change


def linear(sigma0):
    return 10 ** (sigma0 / 10)


SAME = {
    "linear": changed("sigma0", linear, "1"),
    "dB with no units": changed("sigma0", lambda values: values, None),
    "percent": changed("kp", lambda kp: 100 * kp, "%"),
    "radians": changed("incidence", np.radians, "radian"),
    "longitude to 360": changed("lon", lambda lon: lon.astype(float) % 360, "degrees_east"),
    "azimuth to 180": changed("look_azimuth", lambda angle: (angle + 180) % 360 - 180, "degrees"),
    "numbers for usable": changed("usable", lambda usable: usable.astype("i1"), None),
    "transposed": lambda swath: swath.transpose("beam", "cell", "row"),
    "beams reordered": lambda swath: swath.isel(beam=[1, 2, 0]),
    "beams in capitals": lambda swath: swath.isel(beam=[2, 1, 0]).assign_coords(
        beam=[b"AFT", b"MID", b"FORE"]
    ),
    "beams unlabelled": lambda swath: swath.drop_vars("beam"),
    "no coordinates": lambda swath: swath.reset_coords(),
    "time of each cell": lambda swath: swath.assign_coords(
        time=swath.time.broadcast_like(swath.lat).variable
    ),
    "bare": lambda swath: swath.drop_vars(["usable", "land_fraction"]),
    "other spellings": lambda swath: swath.assign_attrs(instrument="ASCAT", platform="MetOp-B"),
}
DOUBTFUL = {
    "values look linear": changed("sigma0", linear, "dB"),
    "negative, like dB": changed("sigma0", lambda values: values, "1"),
    "sigma0 has no units": changed("sigma0", linear, None),
    "sigma0 has units 'k'": changed("sigma0", lambda values: values, "K"),
    "kp looks like percent": changed("kp", lambda kp: 100 * kp, "1"),
    "look like fractions": changed("kp", lambda kp: kp, "%"),
    "looks like radians": changed("incidence", np.radians, None),
    "wrong sense": changed("look_azimuth", lambda angle: angle + 180, None),
    "lowest incidence": lambda swath: swath.isel(beam=[1, 0, 2]).drop_vars("beam"),
    "90° from what": changed("look_azimuth", lambda angle: angle + 90, None),
    "° from what": changed("look_azimuth", np.radians, None),
    "fore beam points backwards": lambda swath: swath.isel(beam=[2, 1, 0]).drop_vars("beam"),
    "three beams": lambda swath: swath.isel(beam=[0, 1]),
    "beams are called": lambda swath: swath.assign_coords(beam=["a", "b", "c"]),
    "no incidence": lambda swath: swath.drop_vars("incidence"),
    "only one of background_u": lambda swath: swath.assign(background_u=1.0),
    "has no cells": lambda swath: swath.isel(row=slice(0)),
    "time is not a date": lambda swath: swath.assign_coords(time=("row", np.arange(12))),
    "'instrument' is 'oscat'": lambda swath: swath.assign_attrs(instrument="oscat"),
    "format version 2": lambda swath: swath.assign_attrs(format_version=2),
}


@pytest.fixture(params=["file", "memory"])
def conformed(request, saved):
    if request.param == "memory":
        return as_swath
    return lambda swath: scatwind.open_swath(saved(netcdf_bytes(swath.drop_encoding())))


@pytest.mark.parametrize("change", SAME)
def test_other_forms_give_the_same_swath(change, conformed):
    assert_same_pass(conformed(SAME[change](sea_pass())), sea_pass())


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_what_is_in_doubt_is_said(cause, conformed):
    with pytest.raises(SwathError, match=cause):
        conformed(DOUBTFUL[cause](sea_pass()))


@pytest.mark.parametrize("name", ["land_fraction", "beam_land_fraction"])
def test_land_fractions_by_beam_are_kept_beside_their_largest(name, conformed):
    swath = sea_pass().drop_vars("land_fraction")
    found = conformed(swath.assign({name: ("beam", [10, 30, 20], {"units": "%"})}))
    np.testing.assert_allclose(found.land_fraction, 0.3)
    np.testing.assert_allclose(found.beam_land_fraction[5, 5], [0.1, 0.3, 0.2])


def test_packed_values(saved):
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": -20, "_FillValue": -32767}
    data = netcdf_bytes(sea_pass(), encoding={"sigma0": packing, "incidence": packing})
    assert_same_pass(scatwind.open_swath(saved(data)), sea_pass())


def test_negative_linear_sigma0_is_a_calm_not_a_hole(conformed):
    swath = SAME["linear"](sea_pass())
    swath.sigma0[0, 0] = [-2e-5, 0, -999]
    found = conformed(swath).isel(row=0, cell=0)
    np.testing.assert_allclose(found.sigma0, [-50, -50, np.nan], rtol=1e-6)
    assert found.usable.values.tolist() == [True, True, False]


def test_impossible_values_are_rejected(saved):
    swath = sea_pass()
    swath.sigma0[0, 0, 0], swath.incidence[1, 1, 1], swath.look_azimuth[2, 2, 2] = np.inf, 95, -9999
    swath.lat.data[3, 3], swath.kp[4, 4, 0] = 91, -1
    found = scatwind.open_swath(saved(netcdf_bytes(swath)))
    assert np.argwhere(~found.usable.values).tolist() == [
        [0, 0, 0],
        [1, 1, 1],
        [2, 2, 2],
        [3, 3, 0],
        [3, 3, 1],
        [3, 3, 2],
    ]
    assert found.kp[4, 4, 0] == np.float32(0.022)


def test_a_complete_swath_passes_untouched():
    swath = sea_pass(forecast=True)
    assert as_swath(swath) is swath


def test_subsets_become_whole_swaths():
    swath = sea_pass()
    assert as_swath(swath.isel(cell=slice(21))).sigma0.data.flags.c_contiguous
    assert_same_pass(as_swath(swath.isel(row=3, cell=5)), swath.isel(row=[3], cell=[5]))


@pytest.mark.parametrize("change", ["linear", "transposed", "bare", "time of each cell", "no coordinates"])
def test_a_lazy_swath_is_not_computed(change):
    lazy = SAME[change](sea_pass()).chunk(row=5)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        found = as_swath(as_swath(lazy))
    assert found.land_fraction.chunks[0] == found.sigma0.chunks[0] == (5, 5, 2)
    assert_same_pass(found.compute(), sea_pass())


def test_only_a_dataset_is_a_swath():
    with pytest.raises(SwathError, match="expected a Dataset, not DataArray"):
        as_swath(xr.DataArray(0))
