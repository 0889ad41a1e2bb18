"""Gridding files into a folder, and telling which grids a file feeds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.conventions import level3
from scatwind.errors import ScatwindError
from scatwind.pipeline.level3.folder import Folder
from scatwind.pipeline.level3.inputs import (
    Input,
    Level2,
    by_day,
    days_of,
    load_winds,
    platform_of,
    row_seconds,
    survey,
)
from scatwind.pipeline.level3.provenance import processing_clash
from scatwind.pipeline.level3.tracks import day_track
from scatwind.runtime.executor import Executor


class GridKey(NamedTuple):
    """Names one Level 3 file of passes. `day` is like "2017-02-20"."""

    day: str
    platform: str
    direction: str


def grids_fed(level2: Level2) -> list[GridKey]:
    """The grids to which a Level 2 Dataset or file gives a trusted wind or speed, sorted.

    A day's grids depend on no row of another day, so no other grid changes when this input arrives.
    """
    winds, keys = load_winds(level2), []
    for day in days_of(row_seconds(winds)):
        track = day_track(winds, day)
        for ascending in np.unique(track.ascending()[np.isfinite(track.speed).any(axis=1)]):
            keys.append(
                GridKey(str(day), platform_of(winds), level3.ASCENDING if ascending else level3.DESCENDING)
            )
    return sorted(keys)


@dataclass(frozen=True)
class _Day:
    day: np.datetime64
    inputs: list[Input]

    def __str__(self) -> str:
        return f"the grids of {self.day}"


def grid_files(
    paths: Iterable[Path],
    folder: Folder,
    *,
    pool: Executor,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Path | ScatwindError | str]:
    """Grid a day at a time, yielding each file written, each fault, and notes as text."""
    inputs = []
    for _, found in pool.map(survey, dict.fromkeys(path.absolute() for path in paths)):
        if isinstance(found, ScatwindError):
            yield found
        else:
            inputs.append(found)
    fed, faults, months = by_day(inputs), set(), set()
    for month in filter(folder.wants_month, {day.astype("datetime64[M]") for day in fed}):
        fed = {day: [] for day in folder.days_without_mean(month)} | fed
    days = [_Day(day, fed[day]) for day in sorted(fed)]
    for done, (job, outcomes) in enumerate(
        pool.map(lambda job: folder.write_day(job.day, job.inputs), days), 1
    ):
        if not outcomes:
            yield f"{job.day}: no trusted wind lies on the grid, so there is no file"
        for outcome in [outcomes] if isinstance(outcomes, ScatwindError) else outcomes:
            if isinstance(outcome, Path):
                months.add(job.day.astype("datetime64[M]"))
                yield outcome
            elif str(outcome) not in faults:  # one cause can stop both directions and the mean
                faults.add(str(outcome))
                yield outcome
        report(done, len(days))
    wanted = sorted(filter(folder.wants_month, months))
    yield from (outcome for _, outcome in pool.map(folder.write_month, wanted) if outcome)
    if not faults and not folder.mix_models and (clash := processing_clash(inputs)):
        yield f"{clash}; each file holds one, named in its attributes"
