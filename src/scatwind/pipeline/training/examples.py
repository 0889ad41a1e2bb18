"""Labelled cells as a network meets them, and the one loss that trains every head."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.pipeline.training.label_error import excess_sharpness, label_log_probs
from scatwind.pipeline.training.simulated import Labelled, simulated_cells
from scatwind.retrieval.model_functions import ModelFunction
from scatwind.retrieval.network import DensityNetwork
from scatwind.retrieval.triplets import network_inputs

SPEED_WEIGHT = 0.5  # direction is the harder part, and gets more of a small network
DRAW_CELLS = 32_768  # drawn at once, and then cut into batches
HELD_OUT_CELLS = 49_152
HELD_OUT_SEED = np.random.SeedSequence(0, spawn_key=(1,))  # outside the stream of any round


class Examples(NamedTuple):
    """Each tensor has the cell as its last axis. The last two are None where the labels are exact."""

    inputs: Tensor
    direction: Tensor  # radians in the cell's frame
    speed: Tensor
    weight: Tensor
    label_error: Tensor | None = None  # m/s in each component
    least_spread: Tensor | None = None  # see `label_error.spread`

    def to(self, device: torch.device) -> Examples:
        return Examples._make(None if part is None else part.to(device) for part in self)

    def at(self, cells: slice | Tensor) -> Examples:
        return Examples._make(None if part is None else part[..., cells] for part in self)

    def shuffled(self, count: int, rng: np.random.Generator) -> Examples:
        """So many of the cells, in random order."""
        return self.at(torch.from_numpy(rng.permutation(len(self.speed))[:count]))

    def batches(self, size: int) -> Iterator[Examples]:
        return (self.at(slice(start, start + size)) for start in range(0, len(self.speed), size))

    def joined(self, other: Examples) -> Examples:
        pairs = zip(self, other, strict=True)
        return Examples._make(None if a is None or b is None else torch.cat([a, b], -1) for a, b in pairs)


class ExampleSource(Protocol):
    """Where cells come from. A draw depends on the generator alone, so a resumed run meets the same cells."""

    @property
    def record(self) -> dict[str, Any]: ...
    @property
    def held_out(self) -> Examples: ...
    def draw(self, count: int, rng: np.random.Generator) -> Examples: ...


def exact_examples(cells: Labelled) -> Examples:
    inputs, frame = network_inputs(cells.triplets)
    arrays = inputs, frame.to_network(cells.wind_to_deg), cells.speed, np.ones_like(cells.speed)
    return Examples(*(torch.from_numpy(array).float() for array in arrays))


@dataclass(frozen=True)
class Simulation:
    """An endless supply of cells that follow a model function."""

    instrument: str  # one name, or several joined by "+"
    function: ModelFunction

    @property
    def record(self) -> dict[str, Any]:
        return {"labels": "simulation"}

    @cached_property
    def held_out(self) -> Examples:
        return self.draw(HELD_OUT_CELLS, np.random.default_rng(HELD_OUT_SEED))

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        names = self.instrument.split("+")
        each = -(-count // len(names))
        drawn = (
            exact_examples(simulated_cells(INSTRUMENTS[name], self.function, each, rng)) for name in names
        )
        examples = reduce(Examples.joined, drawn)
        return examples.shuffled(count, rng) if len(names) > 1 else examples


def summed_loss(network: DensityNetwork, examples: Examples) -> Tensor:
    """−Σ weight × (log p(θ) + ½ log p(v | θ)), over the labels."""
    density = network(examples.inputs)
    if examples.label_error is None or examples.least_spread is None:
        direction, speed = density.log_probs(examples.direction, examples.speed)
        return -(examples.weight * (direction + SPEED_WEIGHT * speed)).sum()
    direction, speed = label_log_probs(density, examples.direction, examples.speed, examples.label_error)
    penalty = excess_sharpness(density, examples.least_spread)
    return (examples.weight * (penalty - direction - SPEED_WEIGHT * speed)).sum()
