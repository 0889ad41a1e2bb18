"""The one place where a grid is put together: a day's latest passes, or the mean of a day or a month."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.arrays import TimeArray
from scatwind.pipeline.level3.inputs import Input, Provenance, load_winds, survey
from scatwind.pipeline.level3.interpolation import Samples
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.samples import (
    LATEST_BLANKS,
    MEAN_BLANKS,
    Mean,
    concatenate,
    day_samples,
    from_vectors,
    gathered,
    heading,
    latest,
    spread,
)
from scatwind.pipeline.level3.tracks import day_track

BOTH_DIRECTIONS = "both"


@dataclass(frozen=True)
class Day:
    """The inputs that reach into one UTC day, and the grids that they give. Each is sampled once."""

    date: np.datetime64
    inputs: list[Input]
    mesh: Mesh

    @cached_property
    def by_platform(self) -> dict[str, Samples]:
        tracks = {
            platform: (day_track(load_winds(item.origin), self.date) for item in self.inputs_of(platform))
            for platform in sorted({item.record.platform for item in self.inputs})
        }
        return {platform: day_samples(own, self.mesh) for platform, own in tracks.items()}

    def inputs_of(self, platform: str | None) -> list[Input]:
        return [item for item in self.inputs if platform in (None, item.record.platform)]

    def samples(self, platform: str | None = None, direction: str | None = None) -> Samples:
        parts = [own for name, own in self.by_platform.items() if platform in (None, name)]
        return concatenate([heading(own, direction) if direction else own for own in parts])


def product(
    arrays: Mapping[str, Any],
    *,
    periods: TimeArray,
    mesh: Mesh,
    provenance: Provenance,
    direction: str | None = None,
) -> xr.Dataset:
    attrs = {
        "method": "latest" if "measurement_time" in arrays else "mean",
        "pass_direction": direction or BOTH_DIRECTIONS,
        "resolution_deg": mesh.resolution,
        **provenance.to_attributes(),
    }
    return level3.dataset(arrays, periods=periods, lat=mesh.lat, lon=mesh.lon, attrs=attrs)


def one_step(
    samples: Samples, period: np.datetime64, mesh: Mesh, provenance: Provenance, direction: str | None = None
) -> xr.Dataset:
    """The grid of one day or month, from one sample a point."""
    arrays = spread(samples, LATEST_BLANKS if "measurement_time" in samples else MEAN_BLANKS, mesh)
    return product(arrays, periods=np.array([period]), mesh=mesh, provenance=provenance, direction=direction)


def grid_day(
    paths: Iterable[Path],
    date: np.datetime64,
    mesh: Mesh,
    *,
    direction: str | None = None,
    mean: bool = False,
) -> xr.Dataset | None:
    """A day's latest passes in these Level 2 files, or their mean. None if no wind lies on the mesh."""
    day = Day(date, [survey(path, hold=True) for path in paths], mesh)
    if not day.inputs:
        return None
    samples = day.samples(direction=direction)
    reduced = Mean.of([samples], mesh) if mean else latest(from_vectors(samples))
    return (
        one_step(reduced, date, mesh, Provenance.of(day.inputs), direction) if reduced["point"].size else None
    )


def mean_of_month(dailies: Iterable[xr.Dataset], month: np.datetime64, mesh: Mesh) -> xr.Dataset | None:
    """The mean of daily means, weighted by their counts and taken one at a time. None if there are none."""
    mean, provenance = Mean(mesh), None
    for daily in dailies:
        mean.add(gathered(daily, MEAN_BLANKS))
        own = Provenance.from_attributes(daily.attrs)
        provenance = provenance | own if provenance else own
    return provenance and one_step(mean.result(), month, mesh, provenance)
