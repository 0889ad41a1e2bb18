import dask
import numpy as np
import pytest
import xarray as xr
from support.backscatter import sea_pass

import scatwind
from scatwind.errors import InputError, UsageError
from scatwind.retrieval.heads import HEADS

SPEEDS = xr.DataArray(np.arange(0.025, 30, 0.05), dims="speed")
CIRCLE = xr.DataArray(np.arange(0.5, 360), dims="to")
AREA = 0.05 * np.radians(1)


@pytest.fixture(scope="module")
def cells():
    swath = sea_pass(rows=4)
    swath.sigma0[1] -= 25  # next to a calm, where kernels reach below zero
    swath.usable[0, 0] = False
    return scatwind.invert(swath)


@pytest.mark.parametrize("head", ["von_mises", "wrapped_gaussian"])
@pytest.mark.parametrize("row", [1, 2])
def test_samples_follow_the_joint_density_whose_margin_is_the_directions(cells, row, head):
    cell = cells.isel(NUMROWS=row, NUMCELLS=30).assign_attrs(head=head)
    cell["kernel_width"] = cell.kernel_width.clip(max=np.degrees(HEADS[head].widest))
    mass = np.exp(scatwind.wind_log_density(cell, SPEEDS, CIRCLE)) * AREA
    assert float(mass.sum()) == pytest.approx(1, abs=0.01)
    margin = np.exp(scatwind.direction_log_density(cell, CIRCLE)) * np.radians(1)
    np.testing.assert_allclose(mass.sum("speed"), margin, atol=2e-4)

    drawn = scatwind.sample_winds(cell, 40_000, rng=0)
    for axis, other, values in ((SPEEDS, "to", drawn.wind_speed), (CIRCLE, "speed", drawn.wind_dir)):
        below = np.searchsorted(np.sort(values), axis + axis[0]) / values.size
        np.testing.assert_allclose(below, mass.sum(other).cumsum(), atol=0.012)  # 4 SD of 40,000 draws


def test_samples_are_seeded_lazy_and_missing_where_there_is_no_density(cells):
    drawn = scatwind.sample_winds(cells, 5, rng=1)
    xr.testing.assert_identical(drawn, scatwind.sample_winds(cells, 5, rng=np.random.default_rng(1)))
    assert drawn.wind_dir.dims == ("NUMROWS", "NUMCELLS", "sample")
    assert drawn.isel(NUMROWS=0, NUMCELLS=0).to_dataarray().isnull().all()
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = scatwind.sample_winds(cells.isel(NUMROWS=[2, 2]).chunk(NUMROWS=1), 5, rng=1)
    first, second = lazy.wind_speed.values
    assert np.isfinite(first).all() and not np.array_equal(first, second)


def test_no_speed_is_negative_and_bad_calls_are_refused(cells):
    assert scatwind.wind_log_density(cells, -1, 0)[2, 30] == -np.inf
    with pytest.raises(UsageError, match="whole number"):
        scatwind.sample_winds(cells, 0)
    with pytest.raises(InputError, match="no densities"):
        scatwind.sample_winds(cells.drop_vars("kernel_dir"), 1)
