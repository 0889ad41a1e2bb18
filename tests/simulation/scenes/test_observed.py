import numpy as np
import pytest

import scatwind
from scatwind.conventions.instruments import ASCAT, ERS
from scatwind.pipeline.validation import validate
from scatwind.simulation.scenes import observed
from scatwind.simulation.scenes.large_scale import Analysis
from scatwind.simulation.scenes.passes import Conditions, Sources, simulated_pass
from scatwind.simulation.swaths import simulate


@pytest.fixture(scope="module")
def sources():
    l2 = scatwind.retrieve(simulate(over=(-25, -120), rows=60, forecast_shift_km=0), dealias="median")
    calm = Analysis(np.datetime64("2020-03-01", "ns"), np.zeros((2, 19, 37), np.float32))
    return Sources([calm], observed.observed_patches(l2))


@pytest.mark.parametrize("instrument", [ASCAT, ERS], ids=lambda each: each.name)
@pytest.mark.parametrize("in_place", [0, 1])
def test_measured_winds_make_a_pass_that_gives_them_back(sources, instrument, in_place, monkeypatch):
    monkeypatch.setattr(observed, "IN_PLACE_SHARE", in_place)
    rng = np.random.default_rng(0)
    for _ in range(3):
        conditions = Conditions(instrument, observed=True)
        swath = simulated_pass(sources, conditions, length_km=1000, invert=scatwind.invert, rng=rng)
        assert swath.lat.shape == (40, instrument.cells[25] // instrument.sides)
        found = validate(scatwind.retrieve(swath), swath, include_flagged=True)
        assert found["count"] == (swath.land_fraction == 0).sum() > 700 and found["wrong_share"] < 0.05
