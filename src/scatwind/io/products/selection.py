"""Files, a region and a span of time, as users give them."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, TimeArray
from scatwind.conventions.periods import following
from scatwind.errors import InputError, UsageError
from scatwind.io.files.listing import expanded

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Box(NamedTuple):
    """Edges in degrees, with the east edge beyond the west edge."""

    west: float
    east: float
    south: float
    north: float

    @classmethod
    def of(cls, region: Sequence[float]) -> Box:
        try:
            west, east, south, north = map(float, region)
        except TypeError, ValueError:
            raise UsageError(
                f"a region is four numbers, west, east, south and north, not {region!r}"
            ) from None
        if not -90 <= south < north <= 90:
            raise UsageError(
                "a region is west, east, south, north, with -90 ≤ south < north ≤ 90; "
                f"not {south:g} to {north:g}"
            )
        if east < west:
            west, east = (west - 360, east) if west > 180 and east >= 0 else (west, east + 360)
        if not (-360 <= west < east <= west + 360 and west <= 360):
            raise UsageError(
                f"the region's longitudes, {west:g} to {east:g}, must span over 0° and at most 360°"
            )
        return cls(west, east, south, north)

    def holds(self, lat: FloatArray, lon: FloatArray, margin_deg: float = 0) -> BoolArray:
        """Whether each place is in the box, or within about `margin_deg` of arc of it."""
        poleward = np.radians(np.minimum(abs(lat) + margin_deg, 90))
        margin_lon = margin_deg / np.cos(poleward.astype(np.float64))
        between = compass_deg(lon - self.west + margin_lon) <= self.east - self.west + 2 * margin_lon
        return between & (lat >= self.south - margin_deg) & (lat <= self.north + margin_deg)


class Span(NamedTuple):
    """From `start` up to, and without, `stop`."""

    start: np.datetime64
    stop: np.datetime64

    @classmethod
    def of(cls, time: Any) -> Span:
        """From one date or a first and a last, either of which may be None. "2017-02" is all of February."""
        try:
            ends = (time.start, time.stop) if isinstance(time, slice) else time
            first, last = ends if isinstance(ends, tuple | list) else (ends, ends)
            start, stop = np.datetime64(first or "1700"), following(np.datetime64(last or "2200"))
        except TypeError, ValueError:
            raise UsageError(
                f"time is a date like '2017-02-20', or a first and a last one, not {time!r}"
            ) from None
        if not start < stop:
            raise UsageError(f"time must run forwards, not from {first} to {last}")
        return cls(start, stop)

    def meets(self, first: TimeArray, last: TimeArray) -> BoolArray:
        """Whether each stretch of time, with both its ends, reaches into the span."""
        return (last >= self.start) & (first < self.stop)


def files_of(given: Paths) -> list[Path]:
    """The files that a path, folder or pattern stands for, or that several do. Each comes once."""
    names = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise UsageError("give a file, a folder or a pattern, or a list of them")
    matches: list[Path] = []
    for path in map(Path, names):
        found = [] if path.exists() else glob.glob(str(path))  # noqa: PTH207 (Path.glob takes no absolute one)
        matches += sorted(map(Path, found)) or [path]
    files: dict[Path, None] = {}
    for entry in expanded(matches):
        if isinstance(entry, InputError):
            raise entry
        if not entry.exists():
            raise InputError(f"{entry}: no such file or folder")
        files[entry.resolve()] = None
    return list(files)
