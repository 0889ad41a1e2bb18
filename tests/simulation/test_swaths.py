import numpy as np
import pytest
from scipy.stats import kurtosis

from scatwind.conventions.angles import relative_direction_deg, speed_and_direction, turn_deg
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.errors import UsageError
from scatwind.retrieval.model_functions import CMOD5N, incidence_offset_db
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import Cyclone


@pytest.mark.parametrize(
    ("instrument", "cells", "mid", "side"),
    [("ascat", 42, (27, 52), (36, 64)), ("ers", 19, (18, 47), (25, 59))],
)
def test_the_geometry_is_the_instruments(instrument, cells, mid, side):
    swath = simulate(instrument, over=(-30, 200), rows=41)
    lat, lon, look = swath.lat.values, swath.lon.values, swath.look_azimuth.values
    assert (swath.platform, swath.sizes["cell"]) == ("simulated", cells)
    for beam, limits in enumerate((side, mid, side)):
        angles = swath.incidence.values[..., beam]
        assert (angles.min(), angles.max()) == pytest.approx(limits, abs=2.5)
    np.testing.assert_allclose(distance_km(lat[1:], lon[1:], lat[:-1], lon[:-1]), 25, rtol=0.06)
    assert distance_km(lat[20], lon[20], np.array(-30), np.array(200)).min() < 15
    heading = bearing_deg(lat[:-1, -1], lon[:-1, -1], lat[1:, -1], lon[1:, -1])
    np.testing.assert_allclose(turn_deg(look[:-1, -1], heading[:, None]) - [45, 90, 135], 0, atol=2)


def test_noise_has_heavy_tails_and_is_partly_shared_by_neighbours():
    swath = simulate(rows=400, wind=lambda lat, lon: (0 * lat + 8, 0 * lat + 3))
    speed, to_deg = (
        a[..., None] for a in speed_and_direction(swath.reference_u.values, swath.reference_v.values)
    )
    incidence, phi = swath.incidence.values, relative_direction_deg(to_deg, swath.look_azimuth.values)
    noise = (
        swath.sigma0.values - CMOD5N(incidence, speed, phi) - incidence_offset_db("ascat", CMOD5N, incidence)
    )
    noise[swath.land_fraction.values > 0] = np.nan
    assert abs(np.nanmean(noise)) < 0.04
    assert kurtosis(noise, axis=None, nan_policy="omit") > 3
    assert np.nanmean(noise[2:] * noise[:-2]) ** 0.5 == pytest.approx(0.11, abs=0.04)


@pytest.mark.parametrize("lat", [20, -20])
def test_a_cyclone_turns_as_its_hemisphere_demands(lat):
    _, v = Cyclone((lat, 0))(np.array(lat), np.array(0.7))
    assert v * np.sign(lat) > 25  # poleward, east of the centre


@pytest.mark.parametrize(
    "options", [{"instrument": "seasat"}, {"spacing_km": 50}, {"over": (91, 0)}, {"rows": 0}]
)
def test_a_wrong_call_is_refused(options):
    with pytest.raises(UsageError):
        simulate(**options)
