import numpy as np
import pytest
import torch
from support.forecasts import forecast_dataset

from scatwind import invert
from scatwind.conventions.instruments import ERS
from scatwind.dealias.prior import PriorNetwork
from scatwind.pipeline.training import dealiaser, dealiaser_examples
from scatwind.simulation.scenes.large_scale import read_analyses
from scatwind.simulation.scenes.passes import Conditions, Sources, simulated_pass


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    forecast_dataset().to_netcdf(path := tmp_path_factory.mktemp("weather") / "analysis.nc")
    return Sources(read_analyses([path]))


@pytest.fixture(scope="module")
def batch(sources):
    rng, conditions = np.random.default_rng(9), Conditions(ERS, model_error=1)
    swaths = [simulated_pass(sources, conditions, length_km=1600, invert=invert, rng=rng) for _ in range(8)]
    return dealiaser_examples.batch_of([e for s in swaths for e in dealiaser_examples.examples_of(s)], rng)


def test_the_slope_is_that_of_the_loss(batch):
    prior = np.random.default_rng(0).normal(size=(6, *batch.labels.weight.shape[1:])).astype(np.float32)
    _, slope = dealiaser.loss_and_slope(prior, batch.labels)
    step = 0.05 * np.sign(slope)
    higher, lower = (dealiaser.loss_and_slope(prior + sign * step, batch.labels)[0] for sign in (1, -1))
    assert (higher - lower) / 2 == pytest.approx((slope * step).sum(), rel=0.01)


def test_training_on_simulated_passes_lowers_the_loss(sources, batch, monkeypatch):
    for name, value in {"FIRST_PASSES": 20, "STEPS_PER_PASS": 20, "WARM_UP_STEPS": 3}.items():
        monkeypatch.setattr(dealiaser, name, value)
    monkeypatch.setattr(dealiaser_examples, "BATCH_ROWS", 256)
    monkeypatch.setattr(dealiaser_examples, "CROPS", {16: 1})
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = PriorNetwork(width=16, rounds=1)

    def loss():
        return dealiaser.loss_and_slope(network(batch.image).numpy(force=True), batch.labels)[0]

    before, batches = loss(), dealiaser.batches(sources, np.random.default_rng(0))
    assert len(list(dealiaser.train_dealiaser(network, batches, steps=100))) == 100
    assert loss() < 0.6 * before
