"""The land fraction of a cell's footprint, from the shipped Natural Earth mask."""

from functools import cache
from importlib.resources import files

import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM

PIXELS_PER_DEGREE = 24
#: Values of the one-degree map that spares most cells the sum over a footprint.
OPEN_SEA, INLAND, COAST = 0, 1, 2
#: Half the side of ASCAT's square Hamming window, in cell spacings (43 km for the 25 km product).
FOOTPRINT_SPACINGS = 1.72
FOOTPRINT_POINTS = 150
CELLS_AT_ONCE = 500
KM_PER_DEGREE = float(np.radians(EARTH_RADIUS_KM))
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@cache
def _mask() -> tuple[IntArray, IntArray]:
    """Land as packed bits, and the one-degree map. Both run north from 90°S and east from 0°E."""
    with (files("scatwind") / "data" / "land_mask.npz").open("rb") as stream, np.load(stream) as stored:
        return stored["land_bits"], stored["surface"]


@cache
def _footprint() -> tuple[FloatArray, ...]:
    """Evenly spread points of the unit disc, east and north, and their Hamming weights."""
    number = np.arange(FOOTPRINT_POINTS)
    radius = np.sqrt((number + 0.5) / FOOTPRINT_POINTS)
    weight = 0.54 + 0.46 * np.cos(np.pi * radius)
    east, north = radius * np.sin(GOLDEN_ANGLE * number), radius * np.cos(GOLDEN_ANGLE * number)
    return tuple(values.astype(np.float32) for values in (east, north, weight / weight.sum()))


def _pixel(lat: FloatArray, lon: FloatArray, per_degree: int) -> tuple[IntArray, IntArray]:
    row = np.clip(((lat + 90) * per_degree).astype(np.int32), 0, 180 * per_degree - 1)
    return row, np.floor(lon * per_degree).astype(np.int32) % (360 * per_degree)


def _coastal_fraction(lat: FloatArray, lon: FloatArray, radius_deg: float) -> FloatArray:
    east, north, weight = _footprint()
    stretch = radius_deg / np.maximum(np.cos(np.radians(lat)), radius_deg / 180)
    row, column = _pixel(
        lat[:, None] + radius_deg * north, lon[:, None] + stretch[:, None] * east, PIXELS_PER_DEGREE
    )
    land = (_mask()[0][row, column >> 3] >> (column & 7)) & 1
    return np.minimum(np.einsum("cp,p->c", land.astype(np.float32), weight), 1)


def land_fraction(lat: FloatArray, lon: FloatArray, *, spacing_km: float = 25.0) -> FloatArray:
    """The share of land in the footprint of each cell, or NaN where its position is unknown.

    Large lakes and the Caspian Sea count as water. So do ice shelves, as they do in ASCAT's own files.
    """
    known = np.isfinite(lat + lon)
    lat, lon = lat[known].astype(np.float32), lon[known].astype(np.float32)
    surface = _mask()[1][_pixel(lat, lon, 1)]
    fraction = (surface == INLAND).astype(np.float32)
    coast = np.flatnonzero(surface == COAST)
    radius_deg = FOOTPRINT_SPACINGS * spacing_km / KM_PER_DEGREE
    for start in range(0, coast.size, CELLS_AT_ONCE):
        cells = coast[start : start + CELLS_AT_ONCE]
        fraction[cells] = _coastal_fraction(lat[cells], lon[cells], radius_deg)
    result = np.full(known.shape, np.nan, np.float32)
    result[known] = fraction
    return result
