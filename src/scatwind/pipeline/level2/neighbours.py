"""Which granules lend each other rows for de-aliasing. The order in which they came plays no part."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from scatwind.conventions.layout import TIME_GAP_S
from scatwind.conventions.sphere import distance_km
from scatwind.pipeline.level2.granules import Granule

GROUND_SPEED_KM_S = 25 / 3.75
SWATH_WIDTH_KM = 1800.0  # the first known position may be anywhere in its row


class Job(NamedTuple):
    """A granule with its neighbours on each side, the nearest first."""

    granule: Granule
    before: tuple[Granule, ...] = ()
    after: tuple[Granule, ...] = ()

    def __str__(self) -> str:
        return str(self.granule.path)

    @property
    def neighbours(self) -> tuple[Granule, ...]:
        return *self.before[::-1], *self.after

    def span(self, reach_s: int) -> tuple[int, int]:
        """From the start of its halo to the end, which is no further than `reach_s` from its own rows."""
        own = self.granule
        first, last = (self.before or [own])[-1], (self.after or [own])[-1]
        return max(first.start, own.start - reach_s), min(last.stop, own.stop + reach_s)


def apart_km(a: Granule, b: Granule) -> float:
    """How much farther apart two granules start than the satellite flew between their starts."""
    km = distance_km(*map(np.asarray, (a.lat, a.lon, b.lat, b.lon)))
    return float(km) - GROUND_SPEED_KM_S * abs(a.start - b.start)


class Series[Some: Granule]:
    """The granules of one satellite and spacing, searchable by time."""

    def __init__(self, granules: Iterable[Some]) -> None:
        self.granules = sorted(granules, key=lambda granule: granule.start)
        self._starts = [granule.start for granule in self.granules]
        self._reached = list(accumulate((granule.stop for granule in self.granules), max))

    def during(self, start: float, stop: float) -> list[Some]:
        near = self.granules[bisect_left(self._reached, start) : bisect_right(self._starts, stop)]
        return [granule for granule in near if granule.stop >= start]

    def job(self, granule: Granule, halo_km: float) -> Job:
        if not granule.cells:
            return Job(granule)
        halo_s = halo_km / GROUND_SPEED_KM_S
        before = self._chain(granule, lambda other: -other.start, -1, halo_s)
        return Job(granule, tuple(before), tuple(self._chain(granule, lambda other: other.stop, 1, halo_s)))

    def _chain(
        self, granule: Granule, edge: Callable[[Granule], int], sense: int, halo_s: float
    ) -> Iterator[Granule]:
        """Step from granule to granule until the halo is full. `edge` grows in the `sense` of the walk."""
        last: Granule = granule
        while edge(last) - edge(granule) < halo_s - TIME_GAP_S:
            touching = self.during(*sorted([sense * (edge(last) + 1), sense * (edge(last) + TIME_GAP_S)]))
            if len(touching) > 1:
                touching = [other for other in touching if apart_km(last, other) < SWATH_WIDTH_KM]
            if not touching:
                return
            last = max(
                touching, key=lambda other: (edge(other), not other.damage, other.software, other.digest)
            )
            yield last


def by_series[Some: Granule](granules: Iterable[Some]) -> list[Series[Some]]:
    groups = defaultdict(list)
    for granule in granules:
        groups[granule.series].append(granule)
    return [Series(groups[key]) for key in sorted(groups)]
