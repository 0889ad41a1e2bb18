"""What is compared: one pass of Level 2, or one map of Level 3, in one layout."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from scatwind.conventions import level2, level3
from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.chunks import computed
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.passes import passes_of
from scatwind.conventions.periods import following
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.errors import InputError
from scatwind.io.files.faults import naming
from scatwind.io.products.agencies.common import whole_flags
from scatwind.io.products.cube import HAS_GRID
from scatwind.io.products.level2 import REQUIRED, as_level2, source_of
from scatwind.pipeline.validation.collocation import EPOCH

#: The levels of product, and what a message calls each.
LEVELS = {
    "level2": "Level 2",
    "level3": "a grid of passes",
    "daily": "a daily mean",
    "monthly": "a monthly mean",
}
ERRORS = (*level3.ERRORS, "wind_error_correlation")
FLAGS = "wvc_quality_flag"
#: A subset with no flags can serve where untrusted winds count.
NEEDED = tuple(name for name in REQUIRED if name != FLAGS)
#: All that is read from Level 2 that serves as a reference.
OF_REFERENCES = (*REQUIRED, *ERRORS)
_MEANS = {"day": ("daily", "datetime64[D]"), "month": ("monthly", "datetime64[M]")}
_MODEL = ("eastward_model_wind", "northward_model_wind")
_AS_THEY_ARE = (*level3.ERRORS, "pass_count")
_OF_PASSES = ("measurement_time", "wvc_quality_flag", "wind_dir_confidence")
#: All that is read from a grid.
OF_GRIDS = {"wind_speed", "eastward_wind", "northward_wind", *_MODEL, *_AS_THEY_ARE, *_OF_PASSES}


def parts_of(dataset: xr.Dataset, name: str) -> Iterator[tuple[str, xr.Dataset]]:
    """Each pass or map of a Dataset, with a name. None of its winds is read."""
    if not level3.is_level3(dataset):
        for part in passes_of(dataset):
            yield name if part is dataset else part.encoding["source"], part
        return
    outer = dataset["wind_speed"].dims[:-2]
    shape = dataset["wind_speed"].shape[:-2]
    for index in np.ndindex(shape):
        part = dataset.isel(dict(zip(outer, index, strict=True)))
        if part.coords.get(HAS_GRID, True):
            labels = [part[dim].values for dim in outer] if np.prod(shape) > 1 else []
            words = [
                str(label.astype("datetime64[D]") if label.dtype.kind == "M" else label) for label in labels
            ]
            yield " ".join([name, *words]), part


@dataclass(frozen=True, eq=False)
class Product:
    """`cells` has Level 2's layout. Those of a `grid` are its points that have a wind, in one column."""

    name: str
    cells: xr.Dataset
    level: str = "level2"
    grid: xr.Dataset | None = None
    #: The day or month of a grid. A mean's cells have its start as their time.
    period: np.datetime64 | None = None

    @classmethod
    def of(cls, part: xr.Dataset, name: str, variables: Collection[str] | None = None) -> Self:
        """From one of the `parts_of` a Dataset. Of Level 2, only any `variables` named are read."""
        if level3.is_level3(part):
            with naming(name):
                return cls._of_map(computed(part[list(OF_GRIDS & part.keys())]), name)
        l2 = as_level2(part, name, required=NEEDED)
        if l2["time"].dtype.kind != "M":
            raise InputError(
                f"{name}: its time is not a date; give it units such as 'seconds since 1990-01-01'"
            )
        return cls(name, l2.drop_vars(l2.variables.keys() - set(variables or l2.variables)).compute())

    @classmethod
    def _of_map(cls, grid: xr.Dataset, name: str) -> Self:
        is_mean, span = "measurement_time" not in grid, grid.attrs.get("time_period", "day")
        if "time" not in grid.coords or grid["time"].dtype.kind != "M" or span not in _MEANS:
            raise InputError("does not say which day or month its winds are of")
        level, unit = _MEANS[span]
        period = np.atleast_1d(grid["time"].values).astype(unit)[0]
        row, column = seen = np.nonzero(np.isfinite(grid["eastward_wind"].values))
        own = {str(key): values.values[seen] for key, values in grid.items()}
        arrays = {key: own[key] for key in _AS_THEY_ARE + (() if is_mean else _OF_PASSES) if key in own}
        arrays |= {
            "lat": grid["lat"].values[row],
            "lon": grid["lon"].values[column],
            "row": row,
            "column": column,
        }
        arrays["time"] = arrays.pop("measurement_time", np.full(row.size, period, "datetime64[s]"))
        arrays["wvc_quality_flag"] = whole_flags(arrays.get("wvc_quality_flag", np.zeros(row.size)))
        arrays["wind_speed"], arrays["wind_dir"] = speed_and_direction(
            own["eastward_wind"], own["northward_wind"]
        )
        if own.keys() >= set(_MODEL):
            arrays["model_speed"], arrays["model_dir"] = speed_and_direction(*(own[key] for key in _MODEL))
        platform = str(grid["platform"].item()) if "platform" in grid.coords else source_of(grid)[0]
        cells = xr.Dataset({key: (level2.GRID, values[:, None]) for key, values in arrays.items()})
        cells.attrs = {"platform": platform, "source": grid.attrs.get("source", platform)}
        return cls(name, cells, level if is_mean else "level3", grid, period)

    @property
    def is_mean(self) -> bool:
        return self.level not in ("level2", "level3")

    @property
    def step_deg(self) -> float:
        """Of a grid."""
        assert self.grid is not None
        return float(self.grid.attrs.get("resolution_deg") or abs(np.diff(self.grid["lat"][:2])).item())

    @property
    def period_s(self) -> tuple[float, float]:
        """The start and end of a grid's day or month, as `Points` count time."""
        assert self.period is not None
        start, end = (
            (time - EPOCH) / np.timedelta64(1, "s") for time in (self.period, following(self.period))
        )
        return start, end

    @cached_property
    def spacing_km(self) -> float:
        return spacing_of(self.cells) if self.grid is None else np.radians(self.step_deg) * EARTH_RADIUS_KM

    @property
    def inputs(self) -> str:
        """The JSON that names the files that a grid was made from."""
        return "" if self.grid is None else str(self.grid.attrs.get("inputs", ""))

    def places(self, cells: IntArray) -> tuple[IntArray, ...]:
        """The row and column, in the swath or the grid, of cells that are counted along the rows."""
        if self.grid is None:
            return np.unravel_index(cells, self.cells["lat"].shape)
        return tuple(self.cells[name].values[cells, 0] for name in ("row", "column"))

    def covariance(self) -> FloatArray:
        """Of each cell's error, as `Points` hold it. A grid states no correlation, so it is taken as none."""
        shape = self.cells["lat"].shape
        u, v, correlation = (
            self.cells[name].values if name in self.cells else np.full(shape, np.nan) for name in ERRORS
        )
        return np.stack([u * u, v * v, np.nan_to_num(correlation) * u * v], -1)
