"""The optimisation loop: rounds of Adam or L-BFGS, each followed by a look at held-out cells."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from scatwind.errors import ModelError
from scatwind.io.fitted import load_fitted, save_fitted
from scatwind.pipeline.training.examples import DRAW_CELLS, Examples, ExampleSource, summed_loss
from scatwind.pipeline.training.settings import Optimisation
from scatwind.retrieval.network import DensityNetwork, one_thread

WARM_UP_STEPS = 100
ADAM_BETAS = (0.9, 0.99)
LARGEST_GRADIENT = 1.0
SLICE_CELLS = 8192  # a large sample goes through the network in slices, to bound memory

#: Is told the steps done, and the most that there will be.
Report = Callable[[int, int], None]


class Check(NamedTuple):
    """The mean loss over one round, and that of the held-out cells after it."""

    step: int
    training: float | None
    held_out: float


@dataclass
class Fit:
    """All that a run has reached after a round, which is all that it needs to go on."""

    network: DensityNetwork
    best: DensityNetwork
    checks: list[Check] = field(default_factory=list)
    moments: list[dict[str, np.ndarray]] = field(default_factory=list)  # Adam's, for each parameter

    @property
    def best_check(self) -> Check:
        return min(self.checks, key=lambda check: check.held_out)

    def is_finished(self, schedule: Optimisation) -> bool:
        idle_rounds = len(self.checks) - 1 - self.checks.index(self.best_check)
        return self.checks[-1].step >= schedule.steps or idle_rounds >= (schedule.patience or math.inf)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"network": self.network.to_dict(), "best": self.best.to_dict()}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Fit:
        network, best = (DensityNetwork.from_dict(values[name]) for name in ("network", "best"))
        return cls(network, best, [Check(*check) for check in values["checks"]], values["moments"])


def _shares_of_loss(network: DensityNetwork, examples: Examples) -> Iterator[Tensor]:
    total = examples.weight.sum()
    return (summed_loss(network, part) / total for part in examples.batches(SLICE_CELLS))


def _backward(network: DensityNetwork, examples: Examples) -> Tensor:
    """Set the gradients of the mean loss, and return it."""
    network.zero_grad()
    loss = examples.weight.new_zeros(())
    for share in _shares_of_loss(network, examples):
        share.backward()
        loss += share.detach()
    return loss


@torch.no_grad()
def _mean_loss(network: DensityNetwork, examples: Examples) -> float:
    return float(sum(_shares_of_loss(network, examples)))


def _adam_round(fit: Fit, draw: Callable[[int], Examples], steps: range, schedule: Optimisation) -> float:
    """The rate rises for a few steps, and then falls in a straight line to nothing."""
    parameters, size = list(fit.network.parameters()), schedule.batch_size
    optimiser = torch.optim.Adam(parameters, betas=ADAM_BETAS, fused=True)
    for parameter, moments in zip(parameters, fit.moments, strict=False):
        optimiser.state[parameter] = {k: torch.tensor(v, device=parameter.device) for k, v in moments.items()}
    losses, per_draw = [], max(DRAW_CELLS // size, 1)
    for first in range(0, len(steps), per_draw):
        some = steps[first : first + per_draw]
        for step, batch in zip(some, draw(len(some) * size).batches(size), strict=False):
            gain = min((step + 1) / min(WARM_UP_STEPS, schedule.steps / 4), 1 - step / schedule.steps)
            optimiser.param_groups[0]["lr"] = gain * schedule.learning_rate
            losses.append(_backward(fit.network, batch))
            torch.nn.utils.clip_grad_norm_(parameters, LARGEST_GRADIENT, foreach=True)
            optimiser.step()
    fit.moments = [{k: v.numpy(force=True) for k, v in optimiser.state[p].items()} for p in parameters]
    return float(torch.stack(losses).mean())


def _lbfgs_round(fit: Fit, draw: Callable[[int], Examples], steps: range, schedule: Optimisation) -> float:
    """A line search needs a fixed objective, so each round has one large sample and its own curvature."""
    examples = draw(schedule.batch_size)
    optimiser = torch.optim.LBFGS(
        fit.network.parameters(), schedule.learning_rate, max_iter=len(steps), line_search_fn="strong_wolfe"
    )
    optimiser.step(lambda: _backward(fit.network, examples))
    return _mean_loss(fit.network, examples)


_ROUNDS = {"adam": _adam_round, "lbfgs": _lbfgs_round}


def _next_round(fit: Fit, source: ExampleSource, held_out: Examples, schedule: Optimisation) -> None:
    done = fit.checks[-1].step
    steps = range(done, min(done + schedule.round_steps, schedule.steps))
    rng = np.random.default_rng([schedule.seed, done])

    def draw(count: int) -> Examples:
        examples = source.draw(count, rng).to(held_out.inputs.device)
        fit.network.widen_ranges(examples.inputs)
        return examples

    training = _ROUNDS[schedule.optimiser](fit, draw, steps, schedule)
    fit.checks.append(check := Check(steps.stop, training, _mean_loss(fit.network, held_out)))
    if not math.isfinite(training + check.held_out):
        raise ModelError(f"training diverged by step {steps.stop}; lower learning_rate")
    if check is fit.best_check:
        fit.best = copy.deepcopy(fit.network)


def fit_network(
    network: DensityNetwork,
    source: ExampleSource,
    schedule: Optimisation,
    *,
    device: torch.device,
    checkpoint: Path | None = None,
    report: Report | None = None,
) -> Fit:
    """Train a copy of `network`. The result's `best` is the one that did best on the held-out cells.

    The run is saved to `checkpoint` after each round, and goes on from there if the file exists.
    """
    if checkpoint and checkpoint.exists():
        fit = load_fitted(checkpoint, "checkpoint", Fit.from_dict, ModelError)
    else:
        fit = Fit(copy.deepcopy(network), copy.deepcopy(network))
    fit.network.to(device).train()
    held_out = source.held_out.to(device)
    with one_thread(), torch.enable_grad():
        fit.checks = fit.checks or [Check(0, None, _mean_loss(fit.network, held_out))]
        while not fit.is_finished(schedule):
            _next_round(fit, source, held_out, schedule)
            if checkpoint:
                save_fitted(fit.to_dict(), "checkpoint", checkpoint)
            if report:
                report(fit.checks[-1].step, schedule.steps)
    fit.best.cpu().eval().zero_grad()
    return fit
