"""A pass as a cloud of cells, and the same cells on a plane about one point. Winds are u + iv, in m/s."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scatwind.conventions import level2
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.flags import Flag, trusted
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.sphere import EARTH_RADIUS_KM, bearing_deg, destination, unit_vectors

ComplexArray = NDArray[np.complexfloating[Any, Any]]
Place = tuple[float, float]  # latitude and longitude

NEEDED = ("time", "lat", "lon", "wvc_quality_flag", "wind_speed", "wind_dir")
ALIASES = ("alias_speed", "alias_dir", "alias_probability")


def vectors(size: FloatArray, to_deg: FloatArray) -> ComplexArray:
    return np.multiply(size, np.exp(1j * np.radians(90 - to_deg)))


class Cells(NamedTuple):
    """Every cell that has a place and a time, with or without a wind. Aliases are on a last axis, or NaN."""

    seconds: IntArray
    lat: FloatArray
    lon: FloatArray
    unit: FloatArray  # from the Earth's centre
    spacing_km: FloatArray
    flags: IntArray
    speed: FloatArray
    to_deg: FloatArray
    alias_speed: FloatArray
    alias_to_deg: FloatArray
    alias_probability: FloatArray

    @classmethod
    def of(cls, l2: xr.Dataset) -> Self:
        time, lat, lon, flags, speed, to_deg = (l2.variables[name].values.ravel() for name in NEEDED)
        lacking = np.full((lat.size, level2.MAX_ALIASES), np.nan, np.float32)
        aliases = (l2.variables[n].values.reshape(lacking.shape) if n in l2 else lacking for n in ALIASES)
        cells = cls(
            time.astype("datetime64[s]").astype(np.int64),
            lat,
            lon,
            unit_vectors(lat.astype(np.float32), lon.astype(np.float32)),
            np.full(lat.size, spacing_of(l2), np.float32),
            np.nan_to_num(flags, nan=Flag.REJECTED).astype(np.int32),
            np.where(np.isfinite(to_deg), speed, np.nan),
            to_deg,
            *aliases,
        )
        return cells.where(np.isfinite(lat + lon) & ~np.isnat(time))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, wanted: BoolArray) -> Self:
        index = np.flatnonzero(wanted)
        arrays: tuple[Any, ...] = self
        return self if index.size == wanted.size else type(self)(*(each.take(index, 0) for each in arrays))

    @property
    def good(self) -> BoolArray:
        """Where there is a trusted wind."""
        return trusted(self.flags) & np.isfinite(self.speed)

    def around(self, origin: Place, reach_km: float) -> Plane:
        towards = unit_vectors(*np.array(origin, np.float32))
        cells = self.where(self.unit @ towards > np.cos(reach_km / EARTH_RADIUS_KM))
        lat, lon, at = cells.lat.astype(float), cells.lon.astype(float), np.array(origin)
        outward_deg = bearing_deg(at[0], at[1], lat, lon)
        chord = np.linalg.norm(cells.unit - towards, axis=-1)
        turn_deg = outward_deg - bearing_deg(lat, lon, at[0], at[1]) + 180  # meridians converge
        return Plane(
            origin,
            cells,
            vectors(2 * EARTH_RADIUS_KM * np.arcsin(chord / 2), outward_deg),
            turn_deg,
            vectors(cells.speed, cells.to_deg + turn_deg),
        )


class Plane(NamedTuple):
    """Cells at their true distance and bearing from `origin`, as km east + i km north."""

    origin: Place
    cells: Cells
    km: ComplexArray
    turn_deg: FloatArray  # from a cell's own north to the plane's
    wind: ComplexArray

    def aliases(self) -> ComplexArray:
        return vectors(self.cells.alias_speed, self.cells.alias_to_deg + self.turn_deg[:, None])

    def northern(self, values: Any) -> Any:
        """Mirror the southern hemisphere, so that a cyclone always turns anticlockwise; or mirror it back."""
        return values if self.origin[0] >= 0 else np.conj(values)

    def place(self, km: complex) -> Place:
        at = np.array([*self.origin, 90 - np.angle(km, deg=True), abs(km)])
        lat, lon = destination(*at)
        return float(lat), float(lon)
