"""Training the de-aliasing network on an endless stream of simulated passes."""

import copy
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.level2 import layout_of
from scatwind.dealias.prior import PriorNetwork, posterior
from scatwind.dealias.realign import realigned
from scatwind.dealias.sides import outward
from scatwind.dealias.strip import FORECAST_CHANNELS, Strip, strip_of
from scatwind.pipeline.level2.choosing import scene_of
from scatwind.pipeline.level2.inversion import invert
from scatwind.retrieval.modes import SAMPLES, STEP
from scatwind.simulation.scenes.large_scale import Analysis
from scatwind.simulation.scenes.passes import Conditions, simulated_pass

PASS_KM = 6400.0
POOL_STRIPS, FIRST_PASSES = 1500, 150
STEPS_PER_PASS = 4
LEAST_SEA = 0.25
BATCH_ROWS = 512
CROPS = (32, 64, 128, 128, 128, 256)  # rows; from less than a granule to more than the network can see
NO_FORECAST_SHARE = 0.5
LIGHT_WIND, LIGHT_WIND_WEIGHT = 3.5, 0.25
FINE_LOSS_WEIGHT = 0.15  # of the exact direction, beside the choice of alias
LOSS_STRIDE = 2  # neighbouring cells teach the same lesson
CHOICE_WINDOW_DEG = 70.0
MUON_RATE, ADAM_RATE, WARM_UP_STEPS = 0.008, 0.002, 100
AVERAGED_SHARE = 0.04  # the result is a running mean of the weights, over this share of the steps so far


class Example(NamedTuple):
    """A strip with its truth. Each tensor starts with (row, column)."""

    image: Tensor
    axis: Tensor
    masses: Tensor
    truth: Tensor  # index of the sampled direction
    weight: Tensor


def _on_image(values: Tensor, strip: Strip, shape: tuple[int, ...]) -> Tensor:
    """Put values of the strip's cells where the image has those cells."""
    full = values.new_zeros(shape[0] * shape[1], *values.shape[1:]).index_copy_(
        0, torch.from_numpy(strip.cells), values
    )
    coarse = full.unflatten(0, shape)[:: strip.stride, :: strip.stride]
    padded = coarse.new_zeros(*strip.image.shape[:2], *values.shape[1:])
    padded[:, : coarse.shape[1]] = coarse
    return padded


def examples_of(swath: xr.Dataset, *, backwards: bool = False) -> Iterator[Example]:
    """One for each side with enough sea. A pass that is read `backwards` is as true, and looks new."""
    cells, rows = invert(swath), slice(None, None, -1 if backwards else 1)
    scene = scene_of(cells, layout_of(cells)).part(rows=rows)
    true_speed, true_to_deg = speed_and_direction(*(swath[f"reference_{c}"].values[rows] for c in "uv"))
    for side in scene.sides:
        order = outward(scene, side)
        strip, shape = strip_of(realigned(scene.part(cells=order))), true_speed[:, order].shape
        truth = np.rint(strip.frame.to_network(true_to_deg[:, order].ravel()[strip.cells]) / STEP) % SAMPLES
        weight = np.where(true_speed[:, order].ravel()[strip.cells] > LIGHT_WIND, 1, LIGHT_WIND_WEIGHT)
        if strip.cells.size > LEAST_SEA * np.prod(shape):
            labels = (
                strip.masses.T.bfloat16(),
                torch.from_numpy(truth).byte(),
                torch.from_numpy(weight).half(),
            )
            yield Example(
                strip.image.half(), strip.axis, *(_on_image(values, strip, shape) for values in labels)
            )


def _batch(pool: Sequence[Example], rng: np.random.Generator) -> Example:
    rows, crops = rng.choice(CROPS), []
    for index in rng.integers(len(pool), size=BATCH_ROWS // rows):
        start = rng.integers(len(pool[index].image) - rows + 1)
        crops.append([tensor[start : start + rows] for tensor in pool[index]])
    batch = Example(*(torch.stack(tensors) for tensors in zip(*crops, strict=True)))
    batch.image[torch.from_numpy(rng.random(len(crops)) < NO_FORECAST_SHARE), ..., -FORECAST_CHANNELS:] = 0
    return batch


def _windows() -> Tensor:
    """For each true direction, which sampled directions count as the right choice."""
    turn = (torch.arange(SAMPLES)[:, None] - torch.arange(SAMPLES)) * float(STEP)
    return torch.sigmoid(8 * (turn.cos() - np.cos(np.radians(CHOICE_WINDOW_DEG))))


def cell_losses(network: PriorNetwork, batch: Example) -> tuple[Tensor, Tensor, Tensor]:
    """For each labelled cell: the probability of the right choice and of the exact direction; its weight."""
    # Half precision is twice as fast where the processor has it, and far slower elsewhere.
    with torch.autocast(
        "cpu", enabled=network.training and torch.cpu.get_capabilities().get("avx512_bf16", False)
    ):
        prior = network(batch.image.float(), batch.axis)
    labelled = batch.weight.flatten().nonzero()[::LOSS_STRIDE, 0]
    masses, prior, truth, weight = (
        t.flatten(0, 2).index_select(0, labelled) for t in (batch.masses, prior, batch.truth, batch.weight)
    )
    belief = posterior(masses.T.float().contiguous(), prior.T)
    truth = truth.long()
    return (_windows()[:, truth] * belief).sum(0), belief.gather(0, truth[None])[0], weight.float()


def train_dealiaser(
    network: PriorNetwork, analyses: Sequence[Analysis], *, steps: int, seed: int
) -> Iterator[float]:
    """Train `network` in place, yielding the loss after each step."""
    rng, pool = np.random.default_rng(seed), deque[Example](maxlen=POOL_STRIPS)
    learner = copy.deepcopy(network).train()
    matrices = [p for name, p in learner.named_parameters() if p.dim() == 2 and not name.startswith("last")]
    others = [p for p in learner.parameters() if all(p is not matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, MUON_RATE, weight_decay=0.01),
        torch.optim.Adam(others, ADAM_RATE, betas=(0.9, 0.99), fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        )
        for optimiser in optimisers
    ]
    for step in range(steps):
        for _ in range(FIRST_PASSES if step == 0 else step % STEPS_PER_PASS == 0):
            analysis = analyses[int(rng.integers(len(analyses)))]
            swath = simulated_pass(analysis, Conditions.draw(rng), length_km=PASS_KM, invert=invert, rng=rng)
            pool.extend(examples_of(swath, backwards=rng.random() < 0.5))
        choice, exact, weight = cell_losses(learner, _batch(pool, rng))
        loss = -(weight * (choice.log() + FINE_LOSS_WEIGHT * exact.log())).sum() / weight.sum().clamp(min=1)
        learner.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learner.parameters(), 1.0, foreach=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        for mean, parameter in zip(network.parameters(), learner.parameters(), strict=True):
            mean.data.lerp_(parameter.data, 1 / (1 + AVERAGED_SHARE * step))
        yield loss.item()
