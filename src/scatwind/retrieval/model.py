"""A trained model: its network, the model function that it inverts, and how it was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.retrieval import stored
from scatwind.retrieval.compiled import compiled
from scatwind.retrieval.model_functions import ModelFunction, model_function_from_dict
from scatwind.retrieval.network import DensityNetwork, inference
from scatwind.retrieval.triplets import INPUTS, Triplets, network_inputs

RANGE_MARGIN = 0.02  # of an input's range: the extremes of a sample fall a little short of its true limits


@compiled
def _beyond(inputs: FloatArray, least: FloatArray, most: FloatArray) -> BoolArray:
    """The cells that have any of their (input, cell) values outside that input's range."""
    found = np.zeros(inputs.shape[1], np.bool_)
    for k in range(len(inputs)):
        values, low, high = inputs[k], least[k], most[k]
        for i in range(len(found)):
            found[i] |= (values[i] < low) | (values[i] > high)
    return found


class Solution(NamedTuple):
    """What one triplet says of the wind."""

    kernels: tuple[FloatArray, ...]  # the `KERNEL_FIELDS`, each (kernel, cell)
    alias_speed: FloatArray  # (alias, cell), most probable first
    alias_to_deg: FloatArray
    alias_probability: FloatArray
    out_of_range: BoolArray  # (cell,)


class Inverter(Protocol):
    """Anything that turns triplets into densities: a network, or the classic table search."""

    @property
    def instrument(self) -> str: ...
    @property
    def function(self) -> ModelFunction: ...
    @property
    def tables(self) -> Mapping[str, Any]: ...
    @property
    def head(self) -> str: ...
    @property
    def kernels(self) -> int: ...
    @property
    def hash(self) -> str: ...
    def solve(self, triplets: Triplets, *, device: torch.device) -> Solution: ...
    def __hash__(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Model:
    """`settings` record the training. `tables` hold quality and ice tables that replace the shipped ones."""

    instrument: str
    network: DensityNetwork
    function: ModelFunction
    settings: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)

    @property
    def head(self) -> str:
        return self.network.head.name

    @property
    def kernels(self) -> int:
        return self.network.kernels

    @property
    def input_ranges(self) -> dict[str, tuple[float, float]]:
        limits = zip(self.network.least.flatten().tolist(), self.network.most.flatten().tolist(), strict=True)
        return dict(zip(INPUTS, limits, strict=True))

    @cached_property
    def hash(self) -> str:
        """Names everything that shapes the winds, and nothing else."""
        return stored.digest(self.to_dict() | {"settings": None})

    def solve(self, triplets: Triplets, *, device: torch.device) -> Solution:
        inputs, frame = network_inputs(triplets)
        with inference():
            density = self.network.on(device)(torch.from_numpy(inputs).to(device))
            mixture = density.direction
            modes = mixture.modes(density.speed, density.speed_slope)
            parameters = mixture.log_weight.exp(), mixture.centre, mixture.width.rad2deg()
            weight, centre, width, speed, slope, sd = (
                p.T.numpy(force=True)
                for p in (*parameters, density.speed, density.speed_slope, density.speed_sd)
            )
        least, most = self.network.least.numpy(), self.network.most.numpy()
        margin = RANGE_MARGIN * (most - least)
        return Solution(
            (weight, frame.to_compass(centre), width, speed, slope * frame.sense, sd),
            modes.speed,
            frame.to_compass(modes.direction),
            modes.mass,
            _beyond(inputs, (least - margin).ravel(), (most + margin).ravel()),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "instrument": self.instrument,
            "network": self.network.to_dict(),
            "function": self.function.to_dict(),
            "settings": dict(self.settings),
            "tables": dict(self.tables),
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        network, function = (
            DensityNetwork.from_dict(values["network"]),
            model_function_from_dict(values["function"]),
        )
        return cls(values["instrument"], network, function, values["settings"], values["tables"])


@cache
def shipped_model(instrument: str) -> Model:
    return Model.from_dict(stored.shipped(instrument, "model"))
