"""One face for the three things that can be mapped: a swath, Level 2 and Level 3."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr

from scatwind.conventions import level2, level3
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray, TimeArray
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.conventions.layout import Layout, find_layout
from scatwind.conventions.passes import passes_of
from scatwind.errors import InputError, UsageError

Kind = Literal["swath", "Level 2", "Level 3"]
DIMS: dict[Kind, tuple[str, str]] = {
    "swath": ("row", "cell"),
    "Level 2": level2.GRID,
    "Level 3": ("lat", "lon"),
}
DIRECTIONS = ("wind_dir", "wind_to_dir")
CUBE_DIMS = ("platform", "pass_direction", "time")
#: These appear on no picture, and are a third of Level 3.
NEVER_DRAWN = ("eastward_stress", "northward_stress", "stress_divergence", *level3.COUNTS)


@dataclass(frozen=True, eq=False)
class Drawable:
    """A Dataset whose arrays all come out with its two horizontal dimensions first."""

    dataset: xr.Dataset
    kind: Kind

    @property
    def file_name(self) -> str:
        return Path(self.dataset.encoding.get("source", "")).name

    @property
    def name(self) -> str:
        """What to call it in a message."""
        return str(self.dataset.encoding.get("source", "the Dataset"))

    @property
    def label(self) -> str:
        """The satellite and instrument, such as "MetOp-A ASCAT"."""
        attrs = self.dataset.attrs
        platform = str(attrs.get("platform", "all satellites" if self.is_mean else "unknown source"))
        ours = f"{PLATFORM_LABELS.get(platform, platform)} {str(attrs.get('instrument', '')).upper()}"
        return str(attrs.get("source", ours) if self.kind != "swath" else ours).strip()

    @property
    def is_mean(self) -> bool:
        return self.kind == "Level 3" and self.dataset.attrs.get("method") == "mean"

    @property
    def unchecked(self) -> bool:
        """Whether a subsetter has dropped the flags that tell good winds from bad."""
        return self.kind == "Level 2" and not self.has("wvc_quality_flag")

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dataset.sizes[dim] for dim in DIMS[self.kind])

    def described(self) -> Drawable:
        """Without its cells, to keep for the captions."""
        return Drawable(self.dataset.isel({DIMS[self.kind][0]: []}).copy(deep=True), self.kind)

    def has(self, *names: str) -> bool:
        return all(name in self.dataset.variables for name in names)

    def values(self, name: str) -> Any:
        sizes = dict(zip(DIMS[self.kind], self.shape, strict=True))
        variable = self.dataset.variables[name]
        values = variable.set_dims(sizes | dict(variable.sizes)).values
        return values[:, :, 0] if "time" in variable.dims else values  # a source has one step

    @cached_property
    def lat(self) -> FloatArray:
        return self.values("lat")

    @cached_property
    def lon(self) -> FloatArray:
        return self.values("lon")

    @cached_property
    def time(self) -> TimeArray:
        for name in ("measurement_time", "time"):
            if self.has(name) and self.dataset[name].dtype.kind == "M":
                return self.values(name)
        return np.full(self.shape, np.datetime64("NaT", "s"))

    @cached_property
    def layout(self) -> Layout:
        return find_layout(self.lat, self.lon, np.fmin.reduce(self.time, axis=1))

    @cached_property
    def wind(self) -> tuple[FloatArray, FloatArray]:
        """Speed in m/s and the direction blown towards; NaN where there is none."""
        nothing = np.broadcast_to(np.nan, self.shape)
        direction = next((self.values(name) for name in DIRECTIONS if self.has(name)), nothing)
        return self.values("wind_speed") if self.has("wind_speed") else nothing, direction

    @cached_property
    def _flags(self) -> IntArray:
        """xarray opens OSI SAF's as floats, NaN where a cell was never measured."""
        if not self.has("wvc_quality_flag"):
            return np.zeros(self.shape, dtype=np.int32)
        return np.nan_to_num(self.values("wvc_quality_flag"), nan=Flag.NO_TRIPLET).astype(np.int32)

    def flagged(self, bits: Flag) -> BoolArray:
        return flagged(self._flags, bits)

    @cached_property
    def rejected(self) -> BoolArray:
        """Where neither the speed nor the direction may be used."""
        return ~trusted(self._flags, speed_only=True)

    @cached_property
    def doubtful(self) -> BoolArray:
        """Where the speed is good and the direction is not. A grid then has no direction."""
        speed, direction = self.wind
        left_out = np.isnan(direction) & (self.kind == "Level 3" and self.has("wind_to_dir"))
        return np.isfinite(speed) & ~self.rejected & (~trusted(self._flags) | left_out)


def require_kind(dataset: xr.Dataset) -> Kind:
    name, variables = dataset.encoding.get("source", "the Dataset"), dataset.variables
    for kind, dims in DIMS.items():
        main = "sigma0" if kind == "swath" else "wind_speed"
        if {main, "lat", "lon"} <= variables.keys() and set(dims) <= set(variables[main].dims):
            if extra := set(variables[main].dims) - {*dims, *(["beam"] if kind == "swath" else CUBE_DIMS)}:
                raise InputError(f"{name}: {main} also varies with {extra.pop()}; select one value of that")
            if not variables[main].size:
                raise InputError(f"{name}: has no cells to draw")
            return kind
    raise InputError(f"{name}: not a swath, Level 2 or Level 3, so it cannot be drawn")


def _grids(cube: xr.Dataset) -> Iterator[xr.Dataset]:
    """Each map in Level 3 that has several times, satellites or pass directions."""
    cube = cube.drop_vars(NEVER_DRAWN, errors="ignore")
    dims = [dim for dim in CUBE_DIMS if dim in cube["wind_speed"].dims]
    for steps in np.ndindex(*(cube.sizes[dim] for dim in dims)):
        # Time is sliced, since a scalar one would make xarray import dask.array.
        grid = cube.isel(
            {dim: slice(i, i + 1) if dim == "time" else i for dim, i in zip(dims, steps, strict=True)}
        )
        if "has_grid" not in grid.coords or grid["has_grid"].values.all():
            yield grid.assign_attrs({dim: grid[dim].item() for dim in CUBE_DIMS[:2] if dim in grid.coords})


def each_source(data: xr.Dataset | Iterable[xr.Dataset]) -> Iterator[Drawable]:
    """One source for each pass or grid. A lazy one is computed when its turn comes, all variables at once."""
    found = False
    for dataset in data if isinstance(data, Iterable) and not isinstance(data, xr.Dataset) else [data]:
        if not isinstance(dataset, xr.Dataset):
            raise UsageError(f"expected an xarray Dataset or several, not {type(dataset).__name__}")
        kind = require_kind(dataset)
        for part in _grids(dataset) if kind == "Level 3" else passes_of(dataset):
            found, lazy = True, any(variable.chunks for variable in part.variables.values())
            yield Drawable(part.compute() if lazy else part, kind)
    if not found:
        raise UsageError("nothing to draw: give at least one pass or grid")


def as_sources(data: xr.Dataset | Iterable[xr.Dataset]) -> list[Drawable]:
    return list(each_source(data))
