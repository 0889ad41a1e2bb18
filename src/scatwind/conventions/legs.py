"""Level 2 cut into legs: one satellite's rows within one slot of time, which never cover a place twice."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import IntArray
from scatwind.conventions.chunks import computed, in_memory

SLOT_S = 45 * 60  # under half an orbit


class Leg(NamedTuple):
    """`start` and `stop` are in seconds since 1970. No wind is read until `load` is called."""

    platform: str
    start: int
    stop: int
    rows: IntArray
    whole: Callable[[], xr.Dataset]
    path: Path | None = None

    @property
    def order(self) -> tuple[str, int]:
        return self.platform, self.start

    def load(self, names: tuple[str, ...]) -> xr.Dataset:
        """Those of the named variables that it has."""
        l2 = self.whole()
        return computed(
            level2.in_order(l2[[n for n in names if n in l2.variables]]).isel({level2.ROWS: self.rows})
        )


def legs_of(l2: xr.Dataset) -> Iterator[Leg]:
    """Rows with no time are left out."""
    named = (
        l2.variables["platform"].data
        if "platform" in l2.variables
        else np.array(l2.attrs.get("platform", "unknown"))
    )
    platforms, times = in_memory(named, l2.variables["time"].transpose(*level2.GRID).data)
    times = np.fmin.reduce(times, axis=1).astype("datetime64[s]")
    seconds = times.astype(np.int64)
    for platform in np.unique(platforms):
        own = np.flatnonzero((platforms == platform) & ~np.isnat(times))
        own = own[np.argsort(seconds[own] // SLOT_S, kind="stable")]
        for rows in np.split(own, np.flatnonzero(np.diff(seconds[own] // SLOT_S)) + 1) if own.size else ():
            yield Leg(
                str(platform),
                int(seconds[rows].min()),
                int(seconds[rows].max()),
                rows,
                partial(xr.Dataset.copy, l2),
            )
