"""What an index of gridded files holds: one entry for each quantity at each time, and no data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from scatwind.conventions.angles import components, speed_and_direction
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.errors import ForecastError
from scatwind.io.files.content import read_members
from scatwind.io.files.faults import naming
from scatwind.io.forecast.grids import Grid

KNOWN_SHARE = 0.5  # a point has a value where nodes with one carry this much of its weight
MAX_FILL_CODES = 5  # more distinct impossible values than this are not codes for land or no data
#: Codes for no data that could pass for winds, in knots at least.
WIND_FILL_CODES = (99, 99.9, 99.99)
#: ECMWF's types of field that hold an ensemble's spread, errors or probabilities under the weather's names.
NOT_WEATHER = ("es", "ses", "taes", "ea", "ef", "ep")
SURVEYED_NODES = 2_000_000


class Quantity(Enum):
    U = "10 m eastward wind"
    V = "10 m northward wind"
    NEUTRAL_U = "10 m neutral eastward wind"
    NEUTRAL_V = "10 m neutral northward wind"
    SST = "sea surface temperature"
    ICE = "sea-ice fraction"


WINDS = frozenset(Quantity) - {Quantity.SST, Quantity.ICE}


class _Scale(NamedTuple):
    """Units, reduced to their letters, with the factor and offset to ours; and the values that can occur."""

    units: dict[str, tuple[float, float]]
    possible: tuple[float, float]
    expected: str


_WIND = _Scale(
    {
        "|mps|m(et(er|re)s?)?(per)?s(ec(ond)?s?)?1?": (1, 0),
        "kts?|kn|knots?": (1852 / 3600, 0),
        "(km|kilomet(er|re)s?)(per)?h(r|our)?1?|kph": (1 / 3.6, 0),
    },
    (-95, 95),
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


@lru_cache(1)  # a field's u and v are read one after the other
def members_of(file: Stamp) -> list[bytes]:
    with naming(file.path, ForecastError):
        return read_members(file.path)


class Part(NamedTuple):
    """A plain file or, by its number, one of those within a compressed file."""

    file: Stamp
    member: int | None = None

    def unpacked(self) -> bytes:
        return members_of(self.file)[self.member or 0]


class Store(Protocol):
    """Where one field's numbers are."""

    def values_at(self, nodes: IntArray) -> FloatArray:
        """Single-precision values as stored, NaN where missing."""


def _has_percent(ice: FloatArray) -> bool:
    return bool(((ice > _SCALES[Quantity.ICE].possible[1]) & (ice <= 100)).any())


@dataclass(frozen=True, eq=False)
class GriddedField:
    """One quantity at one time. A Dataset's fields have no `file`.

    `run` is when its forecast started, or a guess at that. Of an ensemble, the lowest `member` is used.
    A wind that is `along_grid` is along the grid's x or y axis, not towards east or north.
    """

    quantity: Quantity
    time: np.datetime64
    run: np.datetime64
    units: str
    grid: Grid
    store: Store
    file: Stamp | None
    member: tuple[int, ...] = ()
    along_grid: bool = False
    run_is_stated: bool = True

    @property
    def name(self) -> str:
        return str(self.file.path) if self.file else "the Dataset"

    @cached_property
    def _holds_percent(self) -> bool:
        """NOAA's OISST labels its ice "percent", and holds 0 to 1. Only the whole field can tell."""
        return _has_percent(
            self.store.values_at(np.arange(0, self.grid.size, self.grid.size // SURVEYED_NODES + 1))
        )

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
        if self.quantity is Quantity.ICE and factor != 1 and (stored > 0).any():
            factor = factor if _has_percent(stored) or self._holds_percent else 1
        elif self.quantity in WINDS:
            large = abs(stored) > min(WIND_FILL_CODES) - 1
            is_code = np.isclose(abs(stored[large, None]), WIND_FILL_CODES, atol=0.01).any(-1)
            stored[large] = np.where(is_code, np.nan, stored[large])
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
    """Interpolate fields onto points, (point,), giving (field, point). Missing nodes have no say.

    A pair of winds along the grid is turned to east and north.
    """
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
    if fields[0].along_grid:
        whole = np.isfinite(samples).all(0)
        speed, to_deg = speed_and_direction(*samples[:, whole])
        samples[:, whole] = components(speed, to_deg - fields[0].grid.north_deg(lat[whole], lon[whole]))
    return samples
