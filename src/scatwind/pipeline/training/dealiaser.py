"""Training the de-aliasing network on an endless stream of simulated passes."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from scatwind.conventions.arrays import FloatArray
from scatwind.dealias.belief import WAVES, posterior
from scatwind.dealias.prior import PriorNetwork
from scatwind.dealias.strip import masses_of
from scatwind.pipeline.level2.inversion import invert
from scatwind.pipeline.training.dealiaser_examples import Example, Labels, batch_of, examples_of
from scatwind.retrieval.heads import VonMisesMixture
from scatwind.retrieval.modes import SAMPLES, STEP
from scatwind.simulation.scenes.passes import Conditions, Sources, simulated_pass

PASS_KM = 6400.0
POOL_STRIPS, FIRST_PASSES = 4000, 300
STEPS_PER_PASS = 5
HEAD = VonMisesMixture.name  # of the shipped density networks
FINE_LOSS_WEIGHT = 0.15  # of the exact direction, beside the choice of alias
LOSS_STRIDE = 2  # neighbouring cells teach the same lesson
CHOICE_WINDOW_DEG = 70.0
MUON_RATE, ADAM_RATE, WARM_UP_STEPS = 0.008, 0.002, 100
DECAY_SHARE = 0.7  # the rates fall to zero over this last share of the steps
AVERAGED_SHARE = 0.04  # the result is a running mean of the weights, over this share of the steps so far

_TURNS = STEP * np.subtract.outer(np.arange(SAMPLES), np.arange(SAMPLES))
#: For each true direction, which sampled directions count as the right choice.
_WINDOWS = np.float32(1 / (1 + np.exp(8 * (np.cos(np.radians(CHOICE_WINDOW_DEG)) - np.cos(_TURNS)))))


def batches(
    sources: Sources, rng: np.random.Generator, *, sea_state_share: float = 0.45
) -> Iterator[Example]:
    """Batches from a pool of the latest passes. A share of those have the errors of real σ0."""
    pool, passes = deque[Example](maxlen=POOL_STRIPS), FIRST_PASSES
    while True:
        for _ in range(passes):
            conditions = Conditions.draw(rng, sea_state_share)
            swath = simulated_pass(sources, conditions, length_km=PASS_KM, invert=invert, rng=rng)
            pool.extend(examples_of(swath, backwards=rng.random() < 0.5))
        yield from (batch_of(pool, rng) for _ in range(STEPS_PER_PASS))
        passes = 1


def loss_and_slope(prior: FloatArray, labels: Labels) -> tuple[float, FloatArray]:
    """The mean −log belief in the right choice and in the exact direction, and its slope in the prior.

    The slope of −log P(A) in a harmonic is that harmonic's mean under the belief, less its mean given A.
    """
    labelled = np.flatnonzero(labels.weight)[::LOSS_STRIDE]
    own = Labels(*(values.reshape(len(values), -1).take(labelled, 1).astype(np.float32) for values in labels))
    truth, weight = own.truth[0].astype(int), own.weight[0] / max(own.weight.sum(), 1)
    masses = masses_of(own.kernel_weight, own.kernel_centre, own.kernel_width, head=HEAD)
    belief = posterior(masses, prior.reshape(len(prior), -1).take(labelled, 1))
    right = _WINDOWS.take(truth, 1) * belief
    choice, exact = right.sum(0), belief[truth, np.arange(len(truth))]
    usual = WAVES @ belief
    slope = np.zeros_like(prior)
    slope.reshape(len(prior), -1)[:, labelled] = weight * (
        usual - WAVES @ right / choice + FINE_LOSS_WEIGHT * (usual - WAVES[:, truth])
    )
    return -float(weight @ (np.log(choice) + FINE_LOSS_WEIGHT * np.log(exact))), slope


def _optimisers(learner: PriorNetwork) -> list[torch.optim.Optimizer]:
    matrices = [p for name, p in learner.named_parameters() if p.dim() == 2 and not name.startswith("last")]
    others = [p for p in learner.parameters() if all(p is not matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, MUON_RATE, weight_decay=0.01),
        torch.optim.Adam(others, ADAM_RATE, betas=(0.9, 0.99), fused=True),
    ]


def _priors(learner: PriorNetwork, batch: Example) -> Tensor:
    # Half precision is faster where the processor has it, and far slower elsewhere.
    with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
        return learner(batch.image)


def train_dealiaser(network: PriorNetwork, examples: Iterable[Example], *, steps: int) -> Iterator[float]:
    """Train `network` in place on `batches`, yielding the loss after each step."""
    learner = copy.deepcopy(network).train()
    optimisers = _optimisers(learner)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / WARM_UP_STEPS, (1 - step / steps) / DECAY_SHARE, 1)
        )
        for optimiser in optimisers
    ]
    for step, batch in zip(range(steps), examples, strict=False):
        prior = _priors(learner, batch)
        loss, slope = loss_and_slope(prior.numpy(force=True), batch.labels)
        learner.zero_grad()
        prior.backward(torch.from_numpy(slope))
        torch.nn.utils.clip_grad_norm_(learner.parameters(), 1.0, foreach=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        for mean, parameter in zip(network.parameters(), learner.parameters(), strict=True):
            mean.data.lerp_(parameter.data, 1 / (1 + AVERAGED_SHARE * step))
        yield loss
