"""Level 2 to Level 3, in memory."""

import os
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.chunks import is_lazy
from scatwind.errors import ScatwindWarning, UsageError
from scatwind.pipeline.level3.days import Day, product
from scatwind.pipeline.level3.inputs import Input, Level2, by_day, origins, survey
from scatwind.pipeline.level3.means import MEAN_BLANKS, Mean
from scatwind.pipeline.level3.mesh import DEFAULT_RESOLUTION_DEG, Mesh, make_mesh
from scatwind.pipeline.level3.provenance import Provenance, processing_clash, require_one_processing
from scatwind.pipeline.level3.samples import LATEST_BLANKS, concatenate, latest, spread

#: Several periods with more points than this in all come back lazy. It is four global days at 0.25°: 300 MB.
MAX_EAGER_POINTS = 4 * 720 * 1440
PERIOD_UNITS = {None: "datetime64[D]", "daily": "datetime64[D]", "monthly": "datetime64[M]"}

Days = dict[np.datetime64, list[Input]]


def _blanks(mean: bool) -> dict[str, Any]:
    return MEAN_BLANKS if mean else LATEST_BLANKS | {"pass_count": np.int16(0)}


def _period_arrays(days: Days, *, mesh: Mesh, direction: str | None, mean: bool) -> dict[str, Any]:
    parts = (part for date, inputs in days.items() for part in Day(date, inputs, mesh, direction).samples())
    return spread(Mean.of(parts, mesh) if mean else latest(concatenate(list(parts))), _blanks(mean), mesh)


def _lazy_arrays(job: partial[dict[str, Any]], blanks: dict[str, Any], mesh: Mesh) -> dict[str, Any]:
    import dask
    import dask.array

    # The inputs stay inside the task, so that Dask cannot load a month of them ahead of need.
    arrays = dask.delayed(job, name=f"grid-{os.urandom(16).hex()}")()
    return {
        name: dask.array.from_delayed(arrays[name], (1, *mesh.shape), blank.dtype)
        for name, blank in blanks.items()
    }


def _require_choice(option: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}")


def grid(
    l2_datasets: Level2 | Iterable[Level2],
    resolution: float = DEFAULT_RESOLUTION_DEG,
    *,
    region: Sequence[float] | None = None,
    pass_direction: Literal["ascending", "descending"] | None = None,
    mean: Literal["daily", "monthly"] | None = None,
    mix_models: bool = False,
) -> xr.Dataset:
    """Put trusted Level 2 winds, ours or another agency's, on a grid of latitude and longitude.

    Parameters
    ----------
    l2_datasets
        One or many Datasets, files or folders, in any order.
    resolution
        The grid step in degrees. From one and a half swath cells on, a box averages the cells in it.
    region
        West, east, south and north edges in degrees. By default the globe, with `lon` from 0 to 360.
    pass_direction
        Keep the passes of one direction only.
    mean
        Average all passes of each day or month, in place of keeping the latest.
    mix_models
        Let winds of different processing share a day or a mean.

    Returns
    -------
    xarray.Dataset
        On (time, lat, lon), with a step for each UTC day, or month, that the inputs reach. Without `mean`,
        a point holds the day's latest pass of any satellite and direction; `measurement_time` says when
        that was, and `pass_count` how many passes there were. The result is Dask-backed, a step a chunk, if
        an input is or if it is large. Winds are in m/s, and directions in degrees towards which they blow.

    Raises
    ------
    ScatwindError
        If an input is not Level 2, or if winds of different processing would share a step.

    Examples
    --------
    >>> l3 = scatwind.grid(l2)
    >>> l3.wind_speed.sel(lat=-45, lon=330, method="nearest")
    >>> atlantic = scatwind.grid(paths, 1.0, region=(-80, -10, 10, 60), mean="monthly")
    """
    mesh = make_mesh(resolution, region)
    _require_choice("pass_direction", pass_direction, level3.PASS_DIRECTIONS)
    _require_choice("mean", mean, ("daily", "monthly"))
    inputs = [survey(origin) for origin in origins(l2_datasets)]
    if not inputs:
        raise UsageError("nothing to grid: give at least one Level 2 Dataset or path")
    periods: dict[np.datetime64, Days] = {}
    for day, own in by_day(inputs).items():
        periods.setdefault(day.astype(PERIOD_UNITS[mean]), {})[day] = own
    if not mix_models:
        for days in periods.values():
            require_one_processing(item for own in days.values() for item in own)
        if clash := processing_clash(inputs):
            warnings.warn(f"{clash}; each time step holds one", ScatwindWarning, stacklevel=2)

    jobs = [
        partial(_period_arrays, days, mesh=mesh, direction=pass_direction, mean=bool(mean))
        for days in periods.values()
    ]
    lazy = len(jobs) > max(1, MAX_EAGER_POINTS // mesh.size) or any(
        isinstance(item.origin, xr.Dataset) and is_lazy(item.origin) for item in inputs
    )
    steps = [_lazy_arrays(job, _blanks(bool(mean)), mesh) if lazy else job() for job in jobs]
    arrays = (
        steps[0] if len(steps) == 1 else {name: np.concatenate([s[name] for s in steps]) for name in steps[0]}
    )
    return product(
        arrays,
        periods=np.array(list(periods)),
        mesh=mesh,
        provenance=Provenance.of(inputs),
        direction=pass_direction,
    )
