from dataclasses import replace

import numpy as np
import pytest

import scatwind
from scatwind.conventions.level2 import layout_of
from scatwind.dealias.nudge import LONGEST, nudge
from scatwind.dealias.realign import realigned
from scatwind.dealias.screen import screened
from scatwind.dealias.sides import side_frame, wind_in, windowed
from scatwind.pipeline.level2.choosing import scene_of
from scatwind.simulation.swaths import simulate


@pytest.fixture(scope="module")
def scene():
    """Its forecast is the true wind."""
    swath = simulate("ers", over=(15, -125), rows=120)
    cells = scatwind.invert(swath.assign(background_u=swath.reference_u, background_v=swath.reference_v))
    return scene_of(cells, layout_of(cells))


def with_forecast(scene, change):
    return replace(scene, background_u=change(scene.background_u), background_v=change(scene.background_v))


@pytest.mark.parametrize("rows", [0, 10, -14])
def test_a_forecast_that_has_slid_along_the_track_is_put_back(scene, rows):
    found = realigned(with_forecast(scene, lambda values: np.roll(values, rows, 0)))
    error = np.hypot(found.background_u - scene.background_u, found.background_v - scene.background_v)
    assert error[20:-20].mean() < 0.2


def test_a_hole_in_the_forecast_stays_a_hole(scene):
    hole = np.arange(120)[:, None] // 10 == 5
    found = realigned(with_forecast(scene, lambda values: np.where(hole, np.nan, np.roll(values, 10, 0))))
    np.testing.assert_array_equal(np.isnan(found.background_u), np.broadcast_to(hole, scene.lat.shape))


def test_a_forecast_is_set_aside_only_around_where_its_speed_is_far_out(scene):
    assert np.isfinite(screened(scene).background_u).all()
    gale = np.zeros(scene.lat.shape, np.float32)
    gale[100:104], gale[10, 10] = 30, 30  # a band, and a lone cell
    lost = np.isnan(screened(with_forecast(scene, lambda values: values + gale)).background_u)
    assert lost[96:108].all() and not lost[:94].any() and not lost[110:].any()


def test_only_a_forecast_that_fits_nudges_the_wind(scene):
    frame = side_frame(scene)
    truth = wind_in(frame, scene.background_u, scene.background_v)
    speed = np.hypot(*truth)
    assert np.median((nudge(scene, frame) * truth).sum(0) / speed) > 0.3 * LONGEST
    assert (
        np.median(np.hypot(*nudge(with_forecast(scene, lambda values: 2.5 * values), frame))) < 0.05 * LONGEST
    )
    assert not nudge(with_forecast(scene, lambda values: values * np.nan), frame).any()


def test_the_window_is_a_triangle():
    np.testing.assert_allclose(
        windowed(np.eye(6)[:, 1:2], 2).ravel(), [2 / 3, 1, 2 / 3, 1 / 3, 0, 0], atol=1e-6
    )
