import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import cdist, pdist
from support.backscatter import sea_pass

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.conventions.sphere import EARTH_RADIUS_KM, unit_vectors
from scatwind.errors import InputError, UsageError
from scatwind.retrieval.correlation import ERROR_LENGTH_KM, SHARED_ERROR


@pytest.fixture(scope="module")
def l2():
    """Across 180° and midnight, with every wind trusted and known errors."""
    found = scatwind.retrieve(sea_pass(rows=40))
    one = xr.ones_like(found.wind_speed)
    errors = {"wind_u_error": one, "wind_v_error": 2 * one, "wind_error_correlation": one / 2}
    return found.assign(wvc_quality_flag=0 * found.wvc_quality_flag, **errors)


def places(table):
    return EARTH_RADIUS_KM * unit_vectors(table.lat.to_numpy(), table.lon.to_numpy())


def test_it_holds_each_trusted_wind_and_no_other(l2):
    l2 = l2.copy(deep=True)
    l2.wvc_quality_flag[0, :4] = [Flag.VARIATIONAL_REJECTED, Flag.REJECTED, Flag.MONITORING_EVENT, Flag.LAND]
    l2.wind_speed[1, 0] = np.nan
    table = scatwind.to_table(l2)
    assert (len(table), table.cell[0], set(table.platform)) == (l2.lat.size - 4, 3, {"metop-b"})
    own = l2.isel(NUMROWS=xr.DataArray(table.row), NUMCELLS=xr.DataArray(table.cell))
    np.testing.assert_allclose(table.wind_u, own.wind_speed * np.sin(np.radians(own.wind_dir)), atol=1e-3)
    np.testing.assert_allclose(table.lon % 360, own.lon, atol=1e-4)
    np.testing.assert_array_equal(table.time, own.time)
    assert -180 <= table.lon.min() < 0 < table.lon.max() <= 180


def test_thinning_leaves_no_close_pair_and_no_hole(l2):
    every, few = scatwind.to_table(l2), scatwind.to_table(l2, thin_km=90)
    assert pdist(places(few)).min() > 89.99
    assert cdist(places(every), places(few)).min(1).max() <= 90


@pytest.mark.parametrize("option", ["thin_km", "superob_km"])
def test_granules_in_any_order_give_the_table_of_the_whole_pass(l2, option, tmp_path):
    for name, rows in {"c": slice(0, 9), "a": slice(9, 10), "b": slice(10, 40)}.items():
        l2.isel(NUMROWS=rows).to_netcdf(tmp_path / f"{name}.nc")
    sources = (l2.chunk(NUMROWS=7), [tmp_path, tmp_path / "a.nc"])
    whole, parts = (
        scatwind.to_table(each, **{option: 97}) for each in sources
    )  # no cell lies on a box's edge
    parts, names = (
        parts.iloc[cdist(places(whole), places(parts)).argmin(0).argsort()],
        ["lat", "wind_u", "wind_u_error"],
    )
    np.testing.assert_allclose(parts[names], whole[names], atol=0.02)  # a file rounds the winds


@pytest.mark.parametrize("option", ["thin_km", "superob_km"])
def test_other_passes_and_satellites_are_kept_apart(l2, option):
    later, other = l2.assign(time=l2.time + np.timedelta64(3, "h")), l2.assign_attrs(platform="metop-c")
    alone, together = (scatwind.to_table(each, **{option: 100}) for each in (l2, [l2, later, other]))
    assert together.platform.value_counts().to_dict() == {"metop-b": 2 * len(alone), "metop-c": len(alone)}


def test_a_superobservation_has_the_error_of_a_mean_of_correlated_winds(l2):
    every, boxes = scatwind.to_table(l2), scatwind.to_table(l2, superob_km=100)
    assert boxes["count"].sum() == len(every)
    assert np.average(boxes.wind_v, weights=boxes["count"]) == pytest.approx(every.wind_v.mean(), abs=1e-3)
    square = 25 * np.indices((4, 4)).reshape(2, -1).T
    expected = (
        SHARED_ERROR + (1 - SHARED_ERROR) * np.exp(-cdist(square, square) / ERROR_LENGTH_KM)
    ).mean() ** 0.5
    full = boxes[boxes["count"] == 16]
    assert len(full) > 10
    np.testing.assert_allclose(full[["wind_u_error", "wind_v_error"]] / [1, 2], expected, rtol=0.04)
    np.testing.assert_allclose(boxes.wind_error_correlation, 0.5, atol=1e-3)
    assert (boxes.wind_u_error[boxes["count"] == 1] == 1).all()


@pytest.mark.parametrize("options", [{}, {"thin_km": 50}, {"superob_km": 50}])
def test_a_pass_with_no_wind_or_no_errors_keeps_the_columns(l2, options):
    full = scatwind.to_table(l2, **options)
    empty = scatwind.to_table(l2.assign(wind_speed=l2.wind_speed * np.nan), **options)
    pd.testing.assert_frame_equal(empty, full[:0])
    plain = scatwind.to_table(l2.drop_vars(["wind_u_error", "wind_v_error"]), **options)
    assert len(plain) == len(full) and plain.wind_u_error.isna().all()


def test_wrong_calls(l2):
    for options in ({"thin_km": 50, "superob_km": 50}, {"thin_km": 0}, {"superob_km": np.nan}):
        with pytest.raises(UsageError):
            scatwind.to_table(l2, **options)
    for wrong in ([], sea_pass(), "nowhere.nc"):
        with pytest.raises(InputError):
            scatwind.to_table(wrong)
