"""A cell's density over the whole wind: a periodic mixture over direction, and speed given direction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.errors import InputError
from scatwind.retrieval.heads import HEADS, LOG_TWO_PI, PeriodicMixture

#: The Level 2 variables that hold a density, in the order that `WindDensity.from_stored` takes them.
KERNEL_FIELDS = (
    "kernel_weight",
    "kernel_dir",
    "kernel_width",
    "kernel_speed",
    "kernel_speed_slope",
    "kernel_speed_sd",
)
SPEED_OUTPUTS = 3
TYPICAL_SPEED = 8.0


@dataclass(frozen=True)
class WindDensity:
    """p(θ, v) = Σ α_k kernel_k(θ) N(v; speed_k + slope_k sin(θ − μ_k), sd_k)."""

    direction: PeriodicMixture
    speed: Tensor
    speed_slope: Tensor
    speed_sd: Tensor

    @classmethod
    def from_outputs(cls, head: type[PeriodicMixture], outputs: Tensor) -> Self:
        """Build the density from a network's unconstrained outputs, (output, kernel, ...)."""
        log_speed, slope, log_sd = outputs[-SPEED_OUTPUTS:].movedim(1, -1)
        speed = TYPICAL_SPEED * log_speed.clamp(-7, np.log(MAX_SPEED / TYPICAL_SPEED)).exp()
        sd = (log_sd.clamp(-4, 3)).exp()
        return cls(head.from_outputs(outputs[:-SPEED_OUTPUTS]), speed, speed * slope.clamp(-3, 3), sd)

    @classmethod
    def from_stored(cls, head: str, *fields: FloatArray) -> Self:
        """Build the density, over compass radians, from the `KERNEL_FIELDS` with the kernel last."""
        weight, centre, width, *speeds = (torch.tensor(field) for field in fields)
        log_weight = (weight / weight.sum(-1, keepdim=True)).log()  # packing has rounded the weights
        return cls(HEADS[head](log_weight, centre.deg2rad(), width.deg2rad()), *speeds)

    def mean_speeds(self, direction: Tensor) -> Tensor:
        """Each kernel's mean speed at a direction, with the kernel as the last axis."""
        return self.speed + self.speed_slope * torch.sin(direction.unsqueeze(-1) - self.direction.centre)

    def log_probs(self, direction: Tensor, speed: Tensor) -> tuple[Tensor, Tensor]:
        """log p(θ), and log p(v | θ)."""
        terms = self.direction.log_terms(direction)
        score = (speed.unsqueeze(-1) - self.mean_speeds(direction)) / self.speed_sd
        log_joint = (terms - 0.5 * score**2 - self.speed_sd.log()).logsumexp(-1) - LOG_TWO_PI / 2
        log_direction = terms.logsumexp(-1)
        return log_direction, log_joint - log_direction


def kernels_of(l2: xr.Dataset) -> list[xr.DataArray]:
    if not set(KERNEL_FIELDS) <= set(l2.variables) or l2.attrs.get("head") not in HEADS:
        raise InputError(
            "the Dataset holds no densities; use one that `invert` or `retrieve` made, with its attributes"
        )
    return [l2[name] for name in KERNEL_FIELDS]
