"""Labelled swaths as a source of examples.

Each orbit is read once, and its cells are shuffled and set aside on disk in small blocks. Training then draws
blocks from all orbits at random, so memory does not grow with the set.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from scatwind.errors import ModelError, ScatwindError
from scatwind.io.files.listing import Skip, named_files
from scatwind.io.files.spool import Spool, spool
from scatwind.io.forecast import open_forecast
from scatwind.io.swaths.orbits import Piece, pieces_of
from scatwind.pipeline.training.balance import Balance, Winds
from scatwind.pipeline.training.examples import HELD_OUT_CELLS, Examples, Simulation
from scatwind.pipeline.training.fitting import fit_network
from scatwind.pipeline.training.label_error import ERROR_LIMITS, likeliest_error, likeliest_winds, spread
from scatwind.pipeline.training.labels import COLUMNS, Labeller
from scatwind.pipeline.training.settings import FINE_TUNING, TrainSettings
from scatwind.retrieval.model import Model
from scatwind.retrieval.network import DensityNetwork
from scatwind.runtime.executor import Executor

BLOCK_CELLS = 32
SURVEY_CELLS = 65_536  # enough to find the weights to a few per cent
ERROR_CELLS = 8192
TRIAL_STEPS, CLEAR_FALL = 400, 0.7
NEGLIGIBLE_ERROR = 0.1  # m/s; well under the instrument's own


class _SetAside(NamedTuple):
    orbits: list[list[range]]  # the blocks of each
    labels: str
    pieces: list[Piece]  # all that could be read, with labelled cells or without


def _set_aside(labeller: Labeller, store: Spool, pool: Executor, skip: Skip) -> _SetAside:
    """Read every file, and put its labelled cells in `store`."""
    pieces: list[Piece] = []
    for _, found in pool.map(pieces_of, named_files(labeller.settings.swaths, skip)):
        skip(found) if isinstance(found, ScatwindError) else pieces.extend(found)
    stored, kinds, faulty = {}, {}, set()
    for piece, orbit in pool.map(labeller, pieces):
        if isinstance(orbit, ScatwindError):
            skip(orbit)
            faulty.add(piece)
        elif count := len(orbit.rows):
            order = np.random.default_rng(count).permutation(count)
            blocks = np.resize(order, (-(-count // BLOCK_CELLS), BLOCK_CELLS))
            stored[piece], kinds[orbit.labels] = (orbit.name, store.append(orbit.rows[blocks])), piece
    if len(kinds) > 1:
        raise ModelError(
            f"{kinds['reference']} has reference winds and {kinds['forecast']} only a forecast, whose error"
            " differs; set labels to 'reference' or 'forecast'"
        )
    orbits = defaultdict(list)
    for piece in sorted(stored):  # workers finish in any order
        orbits[stored[piece][0]].append(stored[piece][1])
    if len(orbits) < 2:
        raise ModelError(
            f"training needs two orbits with labelled open sea, so as to hold one out; found {len(orbits)}"
        )
    return _SetAside(list(orbits.values()), next(iter(kinds)), sorted(set(pieces) - faulty))


class _Orbits:
    """Some orbits' blocks, numbered as if they lay end to end."""

    def __init__(self, store: Spool, orbits: Sequence[Sequence[range]]) -> None:
        spans = [span for orbit in orbits for span in orbit]
        self.store, self.count = store, len(orbits)
        self.ends = np.cumsum([len(span) for span in spans])
        self.shifts = np.array([span.stop for span in spans]) - self.ends

    def sample(self, cells: int, rng: np.random.Generator, *, repeat: bool) -> Examples:
        """Without `repeat`, there may be fewer cells than were asked for."""
        blocks = -(-cells // BLOCK_CELLS)
        chosen = rng.choice(self.ends[-1], blocks if repeat else min(blocks, self.ends[-1]), replace=repeat)
        numbers = chosen + self.shifts[self.ends.searchsorted(chosen, "right")]
        table = torch.from_numpy(self.store.read(numbers.tolist()).reshape(-1, COLUMNS).T.copy())
        return Examples(table[:-2], table[-2], table[-1], torch.ones(table.shape[1]))


def _split(
    orbits: list[list[range]], share: float, rng: np.random.Generator
) -> tuple[list[list[range]], ...]:
    """Hold out whole orbits, as near as may be to a share of the cells: neighbours share their errors."""
    shuffled = [orbits[index] for index in rng.permutation(len(orbits))]
    sizes = np.cumsum([sum(map(len, orbit)) for orbit in shuffled])
    held = 1 + int(abs(sizes[:-1] / sizes[-1] - share).argmin())
    return shuffled[held:], shuffled[:held]


@dataclass(frozen=True)
class _Noise:
    """The labels' error, and a network that knows how sharp a density may be."""

    error: float
    guide: DensityNetwork

    @torch.no_grad()
    def described(self, examples: Examples, *, exact: bool = False) -> tuple[Examples, Winds]:
        """The examples with their error, and the best guess of their true winds.

        Weights must follow that guess, or they would favour labels that err away from the common winds.
        """
        if not self.error:
            return examples, Winds(examples.direction, examples.speed)
        density = self.guide(examples.inputs)
        error = torch.full_like(examples.speed, ERROR_LIMITS[0] if exact else self.error)
        winds = Winds(*likeliest_winds(density, examples.direction, examples.speed, error))
        return examples._replace(label_error=error, least_spread=spread(density)), winds


class LabelledSwaths:
    """A `ExampleSource`. `record` says what it holds, for the model file, and `pieces` where it came from."""

    def __init__(
        self,
        store: Spool,
        found: _SetAside,
        simulation: Simulation,
        guide: Model,
        settings: TrainSettings,
        error: float,
    ) -> None:
        rng = np.random.default_rng(settings.seed)
        self.pieces, halves = found.pieces, _split(found.orbits, settings.validation_share, rng)
        self._orbits, held = (_Orbits(store, some) for some in halves)
        survey = self._orbits.sample(SURVEY_CELLS, rng, repeat=False)
        self._few = survey.shuffled(ERROR_CELLS, rng)
        self._noise = _Noise(error, guide.network)
        self._simulation, even = simulation, Winds(simulation.held_out.direction, simulation.held_out.speed)
        self._balance = Balance.of(self._noise.described(survey)[1], even)
        held_out, winds = self._noise.described(held.sample(HELD_OUT_CELLS, rng, repeat=False))
        self.held_out = held_out._replace(weight=Balance.of(winds, even).labelled_weights(winds))
        self.record: dict[str, Any] = {
            "labels": found.labels,
            "label_error": error,
            "training_orbits": self._orbits.count,
            "held_out_orbits": held.count,
            "training_cells": int(self._orbits.ends[-1]) * BLOCK_CELLS,
            "checksum": zlib.crc32(b"".join(a.numpy().tobytes() for a in (*survey[:3], *held_out[:3]))),
        }

    @torch.no_grad()
    def error_against(self, network: DensityNetwork) -> float:
        return round(likeliest_error(network(self._few.inputs), self._few.direction, self._few.speed), 2)

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        labelled, winds = self._noise.described(self._orbits.sample(count, rng, repeat=True))
        both = labelled._replace(weight=self._balance.labelled_weights(winds))
        simulated = self._simulation.draw(count, rng)
        weight = self._balance.simulated_weights(Winds(simulated.direction, simulated.speed))
        if weight.any():
            needed = simulated._replace(weight=weight).at(weight > 0)
            both = both.joined(self._noise.described(needed, exact=True)[0])
        return both.shuffled(count, rng)


def _measured_error(
    source: Callable[[float], LabelledSwaths], network: DensityNetwork, settings: TrainSettings
) -> float:
    """Labels scatter about a network by their own error and by its error, which short trial fits remove.

    A trial also takes up a little of the labels' error, and too small a measure does more harm than too large
    a one. So only a clear fall is believed.
    """
    steps = min(settings.steps or TRIAL_STEPS, TRIAL_STEPS)
    schedule = FINE_TUNING._replace(steps=steps, seed=settings.seed)
    error = source(0.0).error_against(network)
    while error >= NEGLIGIBLE_ERROR:
        labels = source(error)
        network = fit_network(network, labels, schedule, device=torch.device("cpu")).best
        if (less := labels.error_against(network)) > CLEAR_FALL * error:
            return error
        error = less
    return 0.0


@contextmanager
def labelled_swaths(
    settings: TrainSettings, guide: Model, simulation: Simulation, *, pool: Executor, skip: Skip
) -> Iterator[LabelledSwaths]:
    """Read `settings.swaths`. `guide` is a trained model with the new one's instrument and model function."""
    forecast = open_forecast(settings.background) if settings.background else None
    # The temporary folder is often in memory, so the model's folder serves if there is one.
    with spool((BLOCK_CELLS, COLUMNS), settings.out.parent if settings.out else None) as store:
        found = _set_aside(Labeller(settings, guide, forecast), store, pool, skip)
        source = partial(LabelledSwaths, store, found, simulation, guide, settings)
        error = settings.label_error
        yield source(_measured_error(source, guide.network, settings) if error is None else error)
