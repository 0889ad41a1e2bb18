"""The seam between de-aliasing methods and the rest: what a method sees, and what it returns."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray, TimeArray


class Kernels(NamedTuple):
    """The `KERNEL_FIELDS` of the cells' densities, each (kernel, row, cell)."""

    weight: FloatArray
    centre: FloatArray
    width: FloatArray
    speed: FloatArray
    speed_slope: FloatArray
    speed_sd: FloatArray


@dataclass(frozen=True)
class Scene:
    """An unbroken run of rows. Arrays are (row, cell), after any leading alias or kernel axis.

    Directions are in degrees towards, clockwise from north. A cell with no density holds NaN.
    """

    instrument: str
    head: str
    spacing_km: float
    sides: tuple[slice, ...]  # runs of neighbouring cells
    time: TimeArray
    lat: FloatArray
    lon: FloatArray
    mid_incidence_deg: FloatArray
    mid_azimuth_deg: FloatArray
    kernels: FloatArray  # (field, kernel, row, cell), in the order of `KERNEL_FIELDS`
    alias_speed: FloatArray
    alias_to_deg: FloatArray
    alias_probability: FloatArray
    residuals_db: FloatArray  # of the first two aliases
    trusted: BoolArray  # the others get a wind, but have no say in their neighbours'
    background_u: FloatArray
    background_v: FloatArray

    def part(self, rows: slice | IntArray = slice(None), cells: slice | None = None) -> Self:
        """Some of the rows, or some neighbouring cells of them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: (v[..., rows, :] if isinstance(rows, slice) else v.take(rows, -2))[
                ..., cells or slice(None)
            ]
            for name, v in values.items()
            if isinstance(v, np.ndarray)
        }
        return replace(self, sides=(slice(None),) if cells else self.sides, **arrays)

    def at_alias(self, index: np.ndarray) -> tuple[FloatArray, FloatArray]:
        """Speed and direction of one alias in each cell."""
        speed, to_deg = (
            np.take_along_axis(a, index[None], 0)[0] for a in (self.alias_speed, self.alias_to_deg)
        )
        return speed, to_deg


class Choice(NamedTuple):
    """One wind for each cell, with its standard deviations given that choice."""

    speed: FloatArray
    to_deg: FloatArray
    speed_sd: FloatArray
    direction_sd_deg: FloatArray
    confidence: FloatArray  # NaN from a method that cannot say
    doubtful: BoolArray  # the direction is not to be used
    forecast_set_aside: BoolArray

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> Choice:
        speed, to_deg, speed_sd, direction_sd, confidence = np.full((5, *shape), np.nan, np.float32)
        return cls(speed, to_deg, speed_sd, direction_sd, confidence, *np.zeros((2, *shape), bool))

    def put(self, at: Any, part: Choice) -> Choice:
        """Fill in the cells `at`."""
        for whole, values in zip(self, part, strict=True):
            whole[at] = values
        return self


class Method(Protocol):
    def __call__(self, scene: Scene, *, device: torch.device) -> Choice: ...
