"""What an index of gridded files holds: one entry for each quantity at each time, and no data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.errors import ForecastError
from scatwind.io.forecast.grids import Grid

KNOWN_SHARE = 0.5  # a point has a value where nodes with one carry this much of its weight
MAX_FILL_CODES = 5  # more distinct impossible values than this are not codes for land or no data


class Quantity(Enum):
    U = "10 m eastward wind"
    V = "10 m northward wind"
    NEUTRAL_U = "10 m neutral eastward wind"
    NEUTRAL_V = "10 m neutral northward wind"
    SST = "sea surface temperature"
    ICE = "sea-ice fraction"


class _Scale(NamedTuple):
    """Units, reduced to their letters, with the factor and offset to ours; and the values that can occur."""

    units: dict[str, tuple[float, float]]
    possible: tuple[float, float]
    expected: str


_WIND = _Scale(
    {
        "|ms1?|msec1?|m(et(er|re)s?)?(per)?sec(ond)?1?": (1, 0),
        "kts?|kn|knots?": (1852 / 3600, 0),
        "kmhr?1?": (1 / 3.6, 0),
    },
    (-150, 150),
    "m s-1 or knots",
)
_SCALES = {
    Quantity.SST: _Scale(
        {"(deg(rees?)?)?k(elvins?)?": (1, 0), "(deg(rees?)?)?c(elsius)?": (1, 273.15)},
        (200, 330),
        "kelvin or celsius",
    ),
    Quantity.ICE: _Scale(
        {"|1|01|fraction.*|proportion|dimensionless": (1, 0), "%|percent(age)?": (0.01, 0)},
        (-0.01, 1.01),
        "1 or %",
    ),
}


@dataclass(frozen=True)
class Stamp:
    """A file as it was when it was indexed."""

    path: Path
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> Self:
        try:
            status = path.stat()
        except OSError as error:
            raise ForecastError(f"{path}: {error.strerror}") from None
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def require_unchanged(self) -> None:
        if self != self.of(self.path):
            raise ForecastError(f"{self.path}: changed while it was in use; run again")


class Store(Protocol):
    """Where one field's numbers are."""

    def values_at(self, nodes: IntArray) -> FloatArray:
        """Single-precision values as stored, NaN where missing."""


@dataclass(frozen=True, eq=False)
class GriddedField:
    """One quantity at one time. `run` is when its forecast started; a Dataset's fields have no `file`."""

    quantity: Quantity
    time: np.datetime64
    run: np.datetime64
    units: str
    grid: Grid
    store: Store
    file: Stamp | None

    @property
    def name(self) -> str:
        return str(self.file.path) if self.file else "the Dataset"

    def values_at(self, nodes: IntArray) -> FloatArray:
        """Values in m/s, kelvin or as a fraction. Impossible ones, which are undeclared fill, are NaN."""
        scale = _SCALES.get(self.quantity, _WIND)
        letters = re.sub("[^a-z0-9%]", "", self.units.lower())
        matches = [line for pattern, line in scale.units.items() if re.fullmatch(pattern, letters)]
        what = f"{self.name}: the {self.quantity.value} has units {self.units!r}"
        if not matches:
            raise ForecastError(f"{what}; expected {scale.expected}")
        if self.file:
            self.file.require_unchanged()
        [(factor, offset)] = matches
        stored = self.store.values_at(nodes)
        values = stored * np.float32(factor) + np.float32(offset)
        impossible = (values < scale.possible[0]) | (values > scale.possible[1])
        wrong = stored[impossible]
        if wrong.size and np.unique(wrong).size > MAX_FILL_CODES:
            raise ForecastError(
                f"{what}, but values from {wrong.min():g} to {wrong.max():g}; correct its units attribute"
            )
        values[impossible] = np.nan
        return values


def sample_fields(fields: Sequence[GriddedField], lat: FloatArray, lon: FloatArray) -> FloatArray:
    """Interpolate fields onto points, (point,), giving (field, point). Missing nodes have no say."""
    samples = np.full((len(fields), lat.size), np.nan, np.float32)
    stencils = {grid: grid.stencil(lat, lon) for grid in {field.grid for field in fields}}
    for field, sample in zip(fields, samples, strict=True):
        inside, nodes, weights = stencils[field.grid]
        if nodes.size:
            values = field.values_at(nodes)
            known = np.isfinite(values)
            share = (weights * known).sum(0)
            total = (weights * np.where(known, values, 0)).sum(0)
            sample[inside] = total / np.where(share >= KNOWN_SHARE, share, np.nan)
    return samples
