import numpy as np
import pytest

import scatwind
from scatwind.conventions.flags import Flag, flagged
from scatwind.dealias.variational import ELSEWHERE, FORECAST_ERROR, OBSERVATION_ERROR, TROPICS, analyse
from scatwind.simulation.swaths import simulate


@pytest.mark.parametrize(("lat", "structure"), [(50.0, ELSEWHERE), (0.0, TROPICS)])
def test_one_observation_gives_the_analytic_increment(lat, structure):
    innovations, probability = np.zeros((2, 1, 81, 21)), np.zeros((1, 81, 21))
    innovations[1, 0, 40, 10], probability[0, 40, 10] = 3.0, 1.0
    increment = analyse(
        innovations,
        probability,
        error=FORECAST_ERROR,
        lat=np.full((81, 21), lat),
        spacing_km=25,
    )
    peak = 3 * FORECAST_ERROR**2 / (FORECAST_ERROR**2 + OBSERVATION_ERROR**2)
    assert increment[:, 40, 10] == pytest.approx((0, peak), abs=0.005)
    # Along the wind, the correlation is exp(−r²/R²) (1 − 2ν²r²/R²), where ν² is the divergent share.
    square = (25 * np.arange(-40, 41) / structure.length_km) ** 2
    expected = peak * np.exp(-square) * (1 - 2 * structure.divergent_share * square)
    np.testing.assert_allclose(increment[1, :, 10], expected, atol=0.01)


def test_a_cell_far_from_the_analysis_is_flagged():
    swath = simulate(
        over=(45, -150), rows=30, wind=lambda lat, lon: (0 * lat + 10, 0 * lat), forecast_shift_km=0
    )
    swath.sigma0.values[15, 30] += 5
    flags = scatwind.retrieve(swath, dealias="2dvar").wvc_quality_flag.values
    assert np.argwhere(flagged(flags, Flag.VARIATIONAL_REJECTED)).tolist() == [[15, 30]]
