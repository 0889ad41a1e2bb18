"""Gridded fields in time: which run serves each time, and interpolation between times."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray, TimeArray
from scatwind.errors import ForecastError
from scatwind.io.forecast.fields import GriddedField, Quantity, sample_fields

#: Fields of one run and time that are used together, such as u and v.
Frame = tuple[GriddedField, ...]


def _joined(
    fields: Iterable[GriddedField], quantities: Sequence[Quantity], key: Callable[[GriddedField], Hashable]
) -> list[Frame]:
    found: dict[Hashable, dict[Quantity, list[GriddedField]]] = defaultdict(lambda: defaultdict(list))
    for field in fields:
        found[field.time, field.member, key(field)][field.quantity].append(field)
    return [frame for group in found.values() for frame in zip(*(group[q] for q in quantities), strict=False)]


def frames_of(fields: Iterable[GriddedField], *quantities: Quantity) -> list[Frame]:
    """Join the quantities wherever a run has them all for a time, in one file or in several.

    Those that find no partner of the same run and grid may take one on a staggered grid, or one whose run,
    like their own, is only a guess. Of an ensemble, the lowest member that has all the quantities is kept.
    """
    wanted = [field for field in fields if field.quantity in quantities]
    frames = _joined(wanted, quantities, lambda field: (field.run, field.grid.footprint))
    taken = {field for frame in frames for field in frame}
    left = sorted(
        (field for field in wanted if field not in taken), key=lambda field: field.run, reverse=True
    )
    frames += _joined(left, quantities, lambda f: (f.run if f.run_is_stated else None, f.grid.step_deg))
    lowest: dict[Hashable, tuple[int, ...]] = {}
    return [
        (first, *rest)
        for first, *rest in sorted(frames, key=lambda frame: frame[0].member)
        if lowest.setdefault((first.time, first.run, first.grid.footprint), first.member) == first.member
    ]


def _unbroken_spans(times: TimeArray, max_step: np.timedelta64) -> TimeArray:
    """The first and last, (span, 2), of each series of rising times that has no longer step."""
    breaks = np.diff(times) > max_step
    return np.column_stack([times[np.append(True, breaks)], times[np.append(breaks, True)]])


def _latest_runs(frames: Iterable[Frame], max_step: np.timedelta64) -> dict[np.datetime64, list[Frame]]:
    """The frames of each time, without those that a later run has replaced or interpolates across."""
    kept: dict[np.datetime64, list[Frame]] = {}
    spans = np.empty((0, 2), "datetime64[s]")
    for _, group in groupby(sorted(frames, key=lambda f: f[0].run, reverse=True), lambda f: f[0].run):
        run = defaultdict(list)
        for frame in group:
            run[frame[0].time].append(frame)
        times = np.array(sorted(run))
        near = spans[spans[:, 0] <= times[-1]]
        covered = ((near[:, :1] <= times) & (times <= near[:, 1:])).any(0)
        kept |= {time: run[time] for time in times[~covered]}
        spans = np.concatenate([spans, _unbroken_spans(times, max_step)])
    return kept


def _text(start: np.datetime64, end: np.datetime64) -> str:
    first, last = (str(np.datetime_as_string(time, "m")).replace("T", " ") for time in (start, end))
    return first if first == last else f"{first} to {last}"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rising times, each with its frames. Where the first frame has no value, the next one serves.

    A time is covered if it lies within `reach` of a field. Between fields at most twice that
    apart, values are interpolated; otherwise the nearest field is taken as it is.
    """

    times: TimeArray
    stacks: list[list[Frame]]
    reach: np.timedelta64

    @classmethod
    def of(cls, frames: Iterable[Frame], reach: np.timedelta64) -> Self:
        kept = _latest_runs(frames, 2 * reach)
        times = sorted(kept)
        stacks = [sorted(kept[time], key=lambda frame: frame[0].grid.step_deg) for time in times]
        return cls(np.array(times, "datetime64[s]"), stacks, reach)

    def _around(self, times: TimeArray) -> tuple[IntArray, IntArray, FloatArray]:
        """The fields before and after each time, and the weight of the second: NaN if out of reach."""
        last = self.times.size - 1
        before = np.clip(np.searchsorted(self.times, times, "right") - 1, 0, last)
        after = np.clip(np.searchsorted(self.times, times, "left"), 0, last)
        since, until = (abs(times - self.times[index]) / self.reach for index in (before, after))
        between = (before != after) & (since + until <= 2)
        share = np.where(between, since / np.where(between, since + until, 1), until < since)
        return before, after, np.where(np.minimum(since, until) <= 1, share, np.nan)

    def _weights(self, times: TimeArray) -> dict[int, FloatArray]:
        """For each field that is needed, its weight at each time. Refuses times that are not covered."""
        before, after, share = self._around(times)
        uncovered = np.flatnonzero(np.isnan(share) & ~np.isnat(times))
        if uncovered.size:
            raise self._refusal(times[~np.isnat(times)], times[uncovered[0]])
        needed = np.union1d(before[share < 1], after[share > 0]).tolist()
        return {i: np.nan_to_num((before == i) * (1 - share) + (after == i) * share) for i in needed}

    def _refusal(self, wanted: TimeArray, uncovered: np.datetime64) -> ForecastError:
        field = self.stacks[abs(self.times - uncovered).argmin()][0][0]
        hours = self.reach / np.timedelta64(1, "h")
        whole = f" (of {_text(self.times[0], self.times[-1])})" if self.times.size > 1 else ""
        return ForecastError(
            f"{field.name}: the nearest field is for {_text(field.time, field.time)}{whole}, but the swath is"
            f" for {_text(wanted.min(), wanted.max())} UTC; give one within {hours:g} hours of every row"
        )

    def files_for(self, start: np.datetime64, end: np.datetime64) -> list[Path]:
        """The files that serve the span, or none if any part of it is not covered."""
        # Cover is thinnest at the ends, and midway between fields.
        middles = self.times[:-1] + np.diff(self.times) / 2
        probes = np.concatenate([[start, end], self.times, middles])
        before, after, share = self._around(probes[(probes >= start) & (probes <= end)])
        if np.isnan(share).any():
            return []
        needed = np.union1d(before[share < 1], after[share > 0])
        fields = (field for index in needed for frame in self.stacks[index] for field in frame)
        return sorted({field.file.path for field in fields if field.file})

    def sample(self, lat: FloatArray, lon: FloatArray, row_time: TimeArray) -> FloatArray:
        """Values, (quantity, row, cell), at positions (row, cell). A row with no time has none."""
        total = np.zeros((len(self.stacks[0][0]), *lat.shape), np.float32)
        total[:, np.isnat(row_time)] = np.nan
        for index, weight in self._weights(row_time).items():
            rows = weight > 0
            share = weight[rows].astype(np.float32).reshape(-1, *[1] * (lat.ndim - 1))
            total[:, rows] += share * sample_stack(self.stacks[index], lat[rows], lon[rows])
        return total


def sample_stack(stack: Sequence[Frame], lat: FloatArray, lon: FloatArray) -> FloatArray:
    """Values, (quantity, ...), of the first frame that has them, at positions of any shape."""
    flat_lat, flat_lon = (np.asarray(degrees, np.float64).ravel() for degrees in (lat, lon))
    values = sample_fields(stack[0], flat_lat, flat_lon)
    for frame in stack[1:]:
        missing = np.isnan(values).any(0)
        values[:, missing] = sample_fields(frame, flat_lat[missing], flat_lon[missing])
    return values.reshape(len(values), *np.shape(lat))
