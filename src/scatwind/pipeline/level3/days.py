"""The one place where a grid is put together: a day's latest passes, or the mean of a day or a month."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.arrays import TimeArray
from scatwind.errors import InputError
from scatwind.io.products.level3 import load_level3, product_name
from scatwind.pipeline.level3.inputs import Input, Record, load_winds, survey
from scatwind.pipeline.level3.means import MEAN_BLANKS, Mean
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.provenance import Provenance, require_one_processing
from scatwind.pipeline.level3.samples import (
    LATEST_BLANKS,
    Samples,
    concatenate,
    gathered,
    latest,
    spread,
    take,
)
from scatwind.pipeline.level3.tracks import day_track
from scatwind.pipeline.level3.visits import day_samples, heading

log = logging.getLogger(__name__)


class Remnant(NamedTuple):
    """What a stored file of passes holds from inputs that can no longer be read."""

    samples: Samples
    provenance: Provenance

    @classmethod
    def of(cls, stored: xr.Dataset, gone: Collection[Record]) -> Remnant:
        samples = gathered(stored, LATEST_BLANKS)
        time = samples["measurement_time"]
        during = np.zeros(time.size, bool)
        for record in gone:
            during |= (time >= np.datetime64(record.start)) & (time <= np.datetime64(record.stop))
        labels = Provenance.from_attributes(stored.attrs).labels
        return cls(take(samples, during), Provenance(frozenset(gone), labels))


@dataclass(frozen=True)
class Day:
    """The inputs that reach into one UTC day, and the grids that they give. Each is sampled once.

    With `only`, a pass direction, the other direction is left out.
    """

    date: np.datetime64
    inputs: list[Input]
    mesh: Mesh
    only: str | None = None

    @cached_property
    def by_platform(self) -> dict[str, Samples]:
        log.info("gridding %d inputs of %s", len(self.inputs), self.date)
        samples = {}
        for platform in sorted({item.record.platform for item in self.inputs}):
            own = self.inputs_of(platform)
            tracks = (day_track(load_winds(item.origin), self.date, self.mesh) for item in own)
            samples[platform] = day_samples(tracks, self.mesh, self.only)
        return samples

    def inputs_of(self, platform: str | None) -> list[Input]:
        return [item for item in self.inputs if platform in (None, item.record.platform)]

    def samples(self, platform: str | None = None, direction: str | None = None) -> list[Samples]:
        return [heading(own, direction) for name, own in self.by_platform.items() if platform in (None, name)]

    def passes(
        self, platform: str | None, direction: str | None, remnant: Remnant | None = None
    ) -> xr.Dataset:
        """The latest wind at each point."""
        parts, provenance = self.samples(platform, direction), Provenance.of(self.inputs_of(platform))
        if remnant:
            parts, provenance = [remnant.samples, *parts], provenance | remnant.provenance
        arrays = spread(latest(concatenate(parts)), LATEST_BLANKS, self.mesh)
        return _stored(arrays, self.date, self.mesh, provenance, direction)

    def mean(self) -> xr.Dataset:
        arrays = spread(Mean.of(self.samples(), self.mesh), MEAN_BLANKS, self.mesh)
        return _stored(arrays, self.date, self.mesh, Provenance.of(self.inputs))


def product(
    arrays: Mapping[str, Any],
    *,
    periods: TimeArray,
    mesh: Mesh,
    provenance: Provenance,
    direction: str | None = None,
) -> xr.Dataset:
    attrs = {
        "pass_direction": direction or level3.BOTH_DIRECTIONS,
        "resolution_deg": mesh.resolution,
        **provenance.to_attributes(),
    }
    return level3.dataset(arrays, periods=periods, lat=mesh.lat, lon=mesh.lon, attrs=attrs)


def _stored(
    arrays: Mapping[str, Any],
    period: np.datetime64,
    mesh: Mesh,
    provenance: Provenance,
    direction: str | None = None,
) -> xr.Dataset:
    """One day or month, as a file holds it."""
    grid = product(arrays, periods=np.array([period]), mesh=mesh, provenance=provenance, direction=direction)
    return level3.set_apart(grid, product_name(grid))


def has_wind(grid: xr.Dataset) -> bool:
    return not np.isnan(grid["wind_speed"].values).all()


def grid_day(
    paths: Iterable[Path],
    date: np.datetime64,
    mesh: Mesh,
    *,
    direction: str | None = None,
    mean: bool = False,
    kept: tuple[Path, Collection[str]] | None = None,
    mix_models: bool = False,
) -> xr.Dataset | None:
    """A day's latest passes in these Level 2 files, or their mean. None if no wind lies on the mesh.

    `kept` is a stored file of passes, and the names of those of its inputs that are gone: their winds stay.
    """
    day, remnant = Day(date, [survey(path, hold=True) for path in paths], mesh, direction), None
    if kept:
        path, names = kept
        stored = load_level3(path)
        if mean or not mesh.is_that_of(stored):
            raise InputError(f"{path}: only a file of passes on the same grid can be added to")
        records = Provenance.from_attributes(stored.attrs).records
        remnant = Remnant.of(stored, [record for record in records if record.name in names])
    if not day.inputs and not remnant:
        return None
    if not mix_models:
        require_one_processing(day.inputs)
    grid = day.mean() if mean else day.passes(None, direction, remnant)
    return grid if has_wind(grid) else None


def mean_of_month(dailies: Iterable[xr.Dataset], month: np.datetime64, mesh: Mesh) -> xr.Dataset | None:
    """The mean of daily means, weighted by their counts and taken one at a time. None if there are none."""
    mean, provenance, days = Mean(mesh), Provenance.of([]), []
    for daily in dailies:
        mean.add_mean(gathered(daily, MEAN_BLANKS))
        provenance |= Provenance.from_attributes(daily.attrs)
        days.append(str(daily["time"].values[0].astype("datetime64[D]")))
    if not days:
        return None
    monthly = _stored(spread(mean.result(), MEAN_BLANKS, mesh), month, mesh, provenance)
    return monthly.assign_attrs(days=level3.LIST_SEPARATOR.join(sorted(days)))
