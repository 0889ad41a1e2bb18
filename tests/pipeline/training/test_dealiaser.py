import numpy as np
import pytest
import torch
from support.forecasts import forecast_dataset

from scatwind import invert
from scatwind.conventions.instruments import ERS
from scatwind.dealias.prior import PriorNetwork
from scatwind.pipeline.training import dealiaser
from scatwind.simulation.scenes.large_scale import read_analyses
from scatwind.simulation.scenes.passes import Conditions, simulated_pass


@pytest.fixture
def analyses(tmp_path):
    forecast_dataset().to_netcdf(path := tmp_path / "analysis.nc")
    return read_analyses([path])


def test_training_on_simulated_passes_lowers_the_loss(analyses, monkeypatch):
    for name, value in {
        "FIRST_PASSES": 20,
        "STEPS_PER_PASS": 20,
        "WARM_UP_STEPS": 3,
        "CROPS": (16,),
    }.items():
        monkeypatch.setattr(dealiaser, name, value)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = PriorNetwork(width=16, rounds=1)
    rng = np.random.default_rng(9)
    swaths = [
        simulated_pass(analyses[0], Conditions(ERS, model_error=1), length_km=1600, invert=invert, rng=rng)
        for _ in range(8)
    ]
    examples = [example for swath in swaths for example in dealiaser.examples_of(swath)]
    batch = dealiaser.Example(*map(torch.stack, zip(*examples, strict=True)))

    def loss():
        return -dealiaser.cell_losses(network.eval(), batch)[0].log().mean().item()

    before = loss()
    assert len(list(dealiaser.train_dealiaser(network, analyses, steps=60, seed=0))) == 60
    assert loss() < 0.6 * before
