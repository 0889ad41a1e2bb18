"""One day at a time, from inputs to samples, and from arrays to a Dataset."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.arrays import TimeArray
from scatwind.pipeline.level3.inputs import Input, Provenance, load_winds
from scatwind.pipeline.level3.interpolation import Samples
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.samples import day_samples
from scatwind.pipeline.level3.tracks import day_track

BOTH_DIRECTIONS = "both"


def by_platform(inputs: list[Input], day: np.datetime64, mesh: Mesh) -> Iterator[tuple[list[Input], Samples]]:
    """Each satellite's inputs, with their samples of this day."""
    for platform in sorted({item.record.platform for item in inputs}):
        own = [item for item in inputs if item.record.platform == platform]
        yield own, day_samples((day_track(load_winds(item.origin), day) for item in own), mesh)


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
