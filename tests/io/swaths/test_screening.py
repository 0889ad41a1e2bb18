"""Fill values and wrong azimuths, in a file, in memory and in chunks."""

import dask
import numpy as np
import pytest
from support.backscatter import sea_pass
from support.swath_files import netcdf_bytes

import scatwind
from scatwind.errors import SwathError
from scatwind.io.swaths.opening import as_swath
from scatwind.pipeline.level2 import lazy


@pytest.fixture(params=["file", "memory"])
def screened(request, saved):
    if request.param == "memory":
        return as_swath
    return lambda swath: scatwind.open_swath(saved(netcdf_bytes(swath)))


FILLS = {
    "-99 dB in one cell": (np.s_[3, 4, 1], -99),
    "NetCDF's default fill": (np.s_[3, 4], 9.97e36),
    "linear 0 along one beam": (np.s_[6, 10:16, 0], -50),
    "linear 0 in a whole triplet": (np.s_[2:4, 30], -50),
    "a constant field": (np.s_[:], -18),
    "a constant for each beam": (np.s_[5:], [-20, -14, -21]),
    "a stuck cell": (np.s_[4:10, 30], [-20, -14, -21]),
}


@pytest.mark.parametrize("fill", FILLS)
def test_fill_values_are_not_usable_and_the_rest_is(fill, screened):
    (where, value), swath = FILLS[fill], sea_pass(rows=20)
    swath.sigma0.values[where] = value
    expected = np.ones(swath.usable.shape, bool)
    expected[where] = False
    np.testing.assert_array_equal(screened(swath).usable, expected)


def test_linear_zeros_give_no_wind():
    swath = sea_pass(rows=20)
    linear = 10 ** (swath.sigma0 / 10)
    linear[8:] = 0
    l2 = scatwind.retrieve(swath.assign(sigma0=linear.assign_attrs(units="1")), dealias="median")
    assert l2.wind_speed[:8].notnull().all()
    assert l2.wind_speed[8:].isnull().all()


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        (np.s_[:], "wrong sense"),
        (np.s_[15:], "from 2005-03-15T00:00:36 to 2005-03-15T00:00:51, its azimuths have the wrong sense"),
        (np.s_[:, :21], "wrong sense"),
        (np.s_[..., 2], "aft beam forwards"),
    ],
    ids=["all", "the last rows", "one side", "one beam"],
)
def test_reversed_azimuths_are_refused(where, cause, screened):
    swath = sea_pass(rows=20)
    swath.look_azimuth.values[where] += 180
    with pytest.raises(SwathError, match=cause):
        screened(swath)


def test_a_stray_reversed_row_is_lost_alone(screened):
    swath = sea_pass(rows=20)
    swath.look_azimuth.values[6] += 180
    assert np.flatnonzero(~screened(swath).usable.all(["cell", "beam"])).tolist() == [6]


def test_chunks_are_screened_as_the_whole_is_but_only_when_computed(monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_KM", 0)
    swath = sea_pass(rows=20)
    swath.sigma0.values[7:13, 30] = [-20, -14, -21]
    turned = swath.copy(deep=True)
    turned.look_azimuth.values[10:] += 180
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed early")):
        stuck, wrong = (scatwind.retrieve(each.chunk(row=10), dealias="median") for each in (swath, turned))
    assert np.argwhere(stuck.wind_speed.isnull().values).tolist() == [[row, 30] for row in range(7, 13)]
    with pytest.raises(SwathError, match="wrong sense"):
        wrong.compute()


@pytest.mark.parametrize("pattern", ["ascat/M0*", "ascat/granules/h102*"])
def test_real_passes_lose_nothing(real_data, pattern):
    for path in real_data.glob(pattern):
        swath = scatwind.open_swath(path)
        everything = swath.assign(usable=swath.usable.copy(data=np.ones(swath.usable.shape, bool)))
        assert as_swath(everything) is everything
