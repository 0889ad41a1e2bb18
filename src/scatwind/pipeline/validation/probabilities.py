"""Whether the product's aliases, probabilities and uncertainties mean what they say."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.level2 import ALIAS, MAX_ALIASES
from scatwind.pipeline.validation.differences import WRONG_DEG, Wind
from scatwind.pipeline.validation.sums import Moments, number

#: Finer towards 1, where most confidences lie.
PROBABILITY_EDGES = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
INTERVALS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
LOWEST_LOG_DENSITY = -20.0  # so that one wild reference cannot decide the mean


class Reliability:
    """How often an event happened, by the probability stated for it."""

    def __init__(self) -> None:
        self._moments = Moments(PROBABILITY_EDGES.size - 1)

    def add(self, stated: FloatArray, happened: BoolArray) -> None:
        known = np.isfinite(stated)
        bins = np.digitize(stated[known], PROBABILITY_EDGES[1:-1])
        self._moments.add(bins, stated=stated[known], observed=happened[known])

    def statistics(self) -> list[dict[str, Any]]:
        moments = self._moments
        return [
            {"count": moments.count("stated", i)}
            | {name: moments.mean(name, i) for name in ("stated", "observed")}
            for i in moments.filled("stated")
        ]


def _half_width(share: float) -> float:
    """In standard deviations, of the interval that holds this share of a Gaussian."""
    return NormalDist().inv_cdf((1 + share) / 2)


class Coverage:
    """How often an error lies within the Gaussian intervals of its stated standard deviation."""

    def __init__(self, reach: Callable[[float], float] = _half_width) -> None:
        self._reaches = list(map(reach, INTERVALS))
        self._count, self._inside = 0, np.zeros(len(INTERVALS))

    def add(self, error: FloatArray, sd: FloatArray) -> None:
        self._count += int(np.isfinite(sd).sum())
        self._inside += [(abs(error) <= reach * sd).sum() for reach in self._reaches]

    def statistics(self) -> list[dict[str, Any]]:
        return [
            {"count": self._count, "stated": share, "observed": number(inside / self._count)}
            for share, inside in zip(INTERVALS, self._inside, strict=True)
            if self._count
        ]


class Probabilities:
    """Each part is left empty by a product that lacks its variables, as OSI SAF's files do."""

    def __init__(self) -> None:
        self._ranks, self._overall = Moments(MAX_ALIASES), Moments()
        self._confidence, self._alias = Reliability(), Reliability()
        self._speed, self._direction = Coverage(), Coverage()

    def add(self, cells: xr.Dataset, reference: Wind) -> None:
        """Add cells, along one dimension, whose reference is strong enough to have a direction."""
        turn = turn_deg(cells["wind_dir"].values, reference.direction)
        right = abs(turn) <= WRONG_DEG
        if "wind_dir_confidence" in cells:
            self._confidence.add(cells["wind_dir_confidence"].values, right)
        # The uncertainties are stated given that the choice is right.
        if "wind_speed_uncertainty" in cells:
            error = cells["wind_speed"].values - reference.speed
            self._speed.add(error[right], cells["wind_speed_uncertainty"].values[right])
        if "wind_dir_uncertainty" in cells:
            self._direction.add(turn[right], cells["wind_dir_uncertainty"].values[right])
        if "alias_dir" in cells and "alias_probability" in cells:
            self._add_aliases(cells, reference)
        if "kernel_weight" in cells and "head" in cells.attrs:
            from scatwind.retrieval.cell_densities import direction_log_density

            truth = xr.DataArray(reference.direction, dims=cells["wind_dir"].dims)
            self._overall.add(log_density=direction_log_density(cells, truth).values.clip(LOWEST_LOG_DENSITY))

    def _add_aliases(self, cells: xr.Dataset, reference: Wind) -> None:
        direction, stated = (
            cells[name].transpose(..., ALIAS).values for name in ("alias_dir", "alias_probability")
        )
        apart = np.nan_to_num(abs(turn_deg(direction, reference.direction[:, None])), nan=np.inf)
        some = np.isfinite(apart).any(1)
        nearest, ranks = apart[some].argmin(1), np.arange(apart.shape[1])
        is_nearest = ranks == nearest[:, None]
        self._ranks.add(ranks, right=is_nearest, stated=np.nan_to_num(stated[some]))
        self._alias.add(stated[some], is_nearest)
        if "selected_alias" in cells:
            self._overall.add(selected=cells["selected_alias"].values[some] == nearest)

    def statistics(self) -> dict[str, Any]:
        ranks = self._ranks
        return {
            "alias_ranks": [
                {"rank": i + 1, "right_share": ranks.mean("right", i), "stated": ranks.mean("stated", i)}
                for i in ranks.filled("right")
            ],
            "selected_alias_right_share": self._overall.mean("selected"),
            "direction_log_density": self._overall.mean("log_density"),
            "reliability": {
                "wind_dir_confidence": self._confidence.statistics(),
                "alias_probability": self._alias.statistics(),
                "wind_speed_uncertainty": self._speed.statistics(),
                "wind_dir_uncertainty": self._direction.statistics(),
            },
        }
