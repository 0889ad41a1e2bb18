import numpy as np
import pytest

import scatwind
from scatwind.conventions.level2 import layout_of
from scatwind.dealias.channels import AT_CELLS, FORECAST, planes_of
from scatwind.dealias.strip import GAP_ROWS, strip_of
from scatwind.pipeline.level2.choosing import scene_of
from scatwind.simulation.swaths import simulate


def ers_strip(swath):
    cells = scatwind.invert(swath)
    return strip_of(scene_of(cells, layout_of(cells)))


def without(swath, rows):
    swath = swath.copy(deep=True)
    swath.sigma0.values[rows] = np.nan
    return swath


@pytest.fixture(scope="module")
def swath():
    return simulate("ers", over=(-25, -120), rows=100)


def test_a_long_gap_is_shortened_and_a_short_one_bridged(swath):
    strip = ers_strip(without(swath, np.r_[10 : 10 + GAP_ROWS, 40:80]))
    assert len(strip.rows) == 60 + GAP_ROWS
    np.testing.assert_array_equal(
        np.flatnonzero(strip.image.sea[0, : len(strip.rows), 0] == 0), 40 + np.arange(GAP_ROWS)
    )


def test_the_sea_beyond_a_gap_has_no_say(swath):
    both, one = (
        scatwind.retrieve(without(swath, rows)).isel(NUMROWS=slice(80, None))
        for rows in (np.s_[40:80], np.s_[:80])
    )
    np.testing.assert_allclose(both.wind_dir_confidence, one.wind_dir_confidence, atol=1e-4)


def test_a_forecast_changes_only_its_own_channels(swath):
    """Training takes a forecast away by blanking them."""
    aided = ers_strip(
        swath.assign(background_u=swath.reference_u, background_v=swath.reference_v)
    ).image.cells
    assert len(aided) == sum(AT_CELLS.values()) and aided[planes_of(*FORECAST)].any((1, 2)).all()
    aided[planes_of(*FORECAST)] = 0
    np.testing.assert_array_equal(aided, ers_strip(swath).image.cells)


def test_an_image_turned_backwards_is_that_of_the_rows_in_the_opposite_order(swath):
    swath = swath.assign(background_u=swath.reference_u, background_v=swath.reference_v).isel(row=slice(96))
    turned, expected = (
        ers_strip(swath).image.backwards(),
        ers_strip(swath.isel(row=slice(None, None, -1))).image,
    )
    for found, values in zip(turned, expected, strict=True):
        np.testing.assert_allclose(found, values, atol=0.01)
