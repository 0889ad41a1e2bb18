import numpy as np
import pytest

import scatwind
from scatwind.io.swaths.land import land_fraction


@pytest.mark.parametrize(
    ("lat", "lon", "expected"),
    [
        (0, -140, 0),
        (23, 10, 1),
        (23, 370, 1),
        (42, 50.5, 0),
        (-1, 33, 0),
        (90, 0, 0),
        (-90, 180, 1),
        (np.nan, 0, np.nan),
    ],
    ids=["Pacific", "Sahara", "past 360", "Caspian", "Lake Victoria", "North Pole", "South Pole", "unknown"],
)
def test_known_places(lat, lon, expected):
    np.testing.assert_allclose(
        land_fraction(np.array([lat], float), np.array([lon], float)), expected, atol=1e-6
    )


def test_a_footprint_sees_the_coast_from_afar_and_a_finer_one_from_nearer():
    lon = np.linspace(-71.5, -69.5, 41)  # across Chile's straight coast, at 70.15°W
    coarse, fine = (land_fraction(np.full(41, -21.0), lon, spacing_km=km) for km in (25, 12.5))
    assert (np.diff(coarse) >= -1e-6).all()
    assert coarse[27] == pytest.approx(0.5, abs=0.15)
    assert fine[21] == 0 < coarse[21]


def test_fiji_is_the_same_on_both_sides_of_180():
    east, west = land_fraction(np.array([-16.7, -16.7]), np.array([180.0, -180.0]))
    assert east == pytest.approx(west, abs=0.01)
    assert 0.1 < east < 0.9


def test_the_mask_agrees_with_real_land_fractions(real_data):
    for path in (real_data / "ascat").glob("*.bfr"):
        swath = scatwind.open_swath(path)
        ours = land_fraction(swath.lat.values, swath.lon.values)
        assert np.mean((ours > 0.02) == (swath.land_fraction.values > 0.02)) > 0.996
