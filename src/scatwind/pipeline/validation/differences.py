"""Statistics of the product minus the reference: overall, by speed and by cell."""

from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np

from scatwind.conventions.angles import components, speed_and_direction, turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.pipeline.validation.sums import Moments

QUANTITIES = ("speed", "direction", "u", "v")
DIRECTION_MIN_SPEED = 4.0  # m/s; the usual bound, below which direction is poorly defined
WRONG_DEG = 90.0
MAX_CELL_NUMBER = 999  # OSI SAF's valid range
SCATTER_EDGES = {
    "speed": np.linspace(0, MAX_SPEED, 101),
    "direction": np.linspace(0, 360, 73),
    "u": np.linspace(-MAX_SPEED, MAX_SPEED, 201),
    "v": np.linspace(-MAX_SPEED, MAX_SPEED, 201),
}


class Wind(NamedTuple):
    speed: FloatArray
    direction: FloatArray
    u: FloatArray
    v: FloatArray

    @classmethod
    def from_components(cls, u: FloatArray, v: FloatArray) -> Self:
        return cls(*speed_and_direction(u, v), u, v)

    @classmethod
    def from_speed(cls, speed: FloatArray, wind_to_deg: FloatArray) -> Self:
        return cls(speed, wind_to_deg, *components(speed, wind_to_deg))

    @property
    def has_direction(self) -> BoolArray:
        # Packing leaves many speeds at exactly the bound, and rounding must not lift them over it.
        return self.speed > DIRECTION_MIN_SPEED + 1e-4


def _bin(values: FloatArray, edges: FloatArray) -> IntArray:
    return np.clip((values - edges[0]) / (edges[1] - edges[0]), 0, edges.size - 2).astype(np.intp)


def _summaries(moments: Moments, index: int = 0) -> dict[str, Any]:
    return {name: moments.summary(name, index) for name in QUANTITIES} | {
        "vector_rms": moments.rms("vector", index),
        "wrong_share": moments.mean("wrong", index),
    }


class Differences:
    def __init__(self) -> None:
        self._overall, self._by_speed = Moments(), Moments(int(MAX_SPEED))
        self._by_cell: dict[str, Moments] = defaultdict(lambda: Moments(MAX_CELL_NUMBER + 1))
        #: Counts of pairs, (product's bin, reference's bin), between the `SCATTER_EDGES`.
        self.scatter = {name: np.zeros((edges.size - 1,) * 2, int) for name, edges in SCATTER_EDGES.items()}

    def add(self, found: Wind, reference: Wind, across: tuple[str, IntArray] | None) -> None:
        """`across` names a kind of swath, and numbers the cells in it. A grid has none."""
        turn = np.where(reference.has_direction, turn_deg(found.direction, reference.direction), np.nan)
        u, v = found.u - reference.u, found.v - reference.v
        wrong = np.where(reference.has_direction, abs(turn) > WRONG_DEG, np.nan)
        differences = {"speed": found.speed - reference.speed, "direction": turn, "u": u, "v": v}
        differences |= {"vector": np.hypot(u, v), "wrong": wrong}
        # Binning by either speed alone would turn its noise into a bias at both ends.
        speed_bins = _bin((found.speed + reference.speed) / 2, np.arange(MAX_SPEED + 1))
        self._overall.add(**differences)
        self._by_speed.add(speed_bins, **differences)
        if across:
            self._by_cell[across[0]].add(across[1].clip(0, MAX_CELL_NUMBER), **differences)
        for name, counts in self.scatter.items():
            shown = np.isfinite(differences[name])
            rows, columns = (_bin(getattr(w, name)[shown], SCATTER_EDGES[name]) for w in (found, reference))
            counts += np.bincount(rows * len(counts) + columns, minlength=counts.size).reshape(counts.shape)

    def statistics(self) -> dict[str, Any]:
        return {
            "count": self._overall.count("speed"),
            **_summaries(self._overall),
            "by_speed": [
                {"from": i, "to": i + 1} | _summaries(self._by_speed, i)
                for i in self._by_speed.filled("speed")
            ],
            "by_cell": {
                product: [{"cell": i} | _summaries(moments, i) for i in moments.filled("speed")]
                for product, moments in sorted(self._by_cell.items())
            },
        }
