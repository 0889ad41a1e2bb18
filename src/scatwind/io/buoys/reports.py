"""What each layout's reader gives, and the columns that several layouts share."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.errors import InputError, UsageError
from scatwind.io.tables.spreadsheet import Table

HEIGHTS_M = (0.5, 200.0)  # from a drifter to an oil platform
MAX_SPEED_M_S = 90.0
MISSING_CODES = (-9999, -999.9, -999, 999, 999.9, 9999)
MISSING_SPEED_CODES = (*MISSING_CODES, -99.9, -99, 99, 99.9)

SPEED_UNITS = {
    "mps|m(et(er|re)s?)?(per)?s(ec(ond)?)?1?": 1.0,
    "kts?|kn|knots?": 1852 / 3600,
    "kmh1?|kph": 1 / 3.6,
    "mph": 0.44704,
}
_HEIGHT_UNITS = {"|m|met(er|re)s?": 1.0, "ft|feet": 0.3048}
#: The tropical moorings' codes for the highest, the default and an adjusted quality.
GOOD_MOORING_QUALITY = (1, 2, 3)

PLACE_COLUMNS = {"lat": ["latitude"], "lon": ["longitude", "long", "lng"]}
STATION_HEADINGS = ["station id", "stn", "buoy", "buoy id", "wmo id"]
HEIGHT_HEADINGS = ["height m", "anemometer height", "anemometer height m", "sensor height", "wind height"]
_HEMISPHERE = re.compile(r"(.*\d\W*?) ?([NSEW])", re.IGNORECASE)


@dataclass(frozen=True)
class BuoyDefaults:
    """What a table's own headings and columns do not say. `directions` is "from" or "towards"."""

    units: str | None = None
    directions: str | None = None
    height_m: float | None = None

    def __post_init__(self) -> None:
        if self.units is not None and factor_of(self.units, SPEED_UNITS) is None:
            raise UsageError(f"buoy units must be m/s, knots, km/h or mph, not {self.units!r}")
        if self.directions not in (None, "from", "towards"):
            raise UsageError(f"buoy directions must be 'from' or 'towards', not {self.directions!r}")
        if self.height_m is not None and not HEIGHTS_M[0] <= self.height_m <= HEIGHTS_M[1]:
            raise UsageError(
                f"the buoy height must be {HEIGHTS_M[0]:g} to {HEIGHTS_M[1]:g} m, not {self.height_m:g}"
            )


def factor_of(units: str, known: dict[str, float]) -> float | None:
    letters = re.sub("[^a-z0-9]", "", units.lower().replace("¹", "1"))
    return next((factor for pattern, factor in known.items() if re.fullmatch(pattern, letters)), None)


def numbers(
    table: Table,
    name: str,
    limits: tuple[float, float],
    factor: float = 1,
    missing: tuple[float, ...] = MISSING_CODES,
) -> FloatArray:
    values = table.numbers(name)
    values = np.where(np.isin(values, missing), np.nan, values * factor)
    if (bad := np.flatnonzero((values < limits[0]) | (values > limits[1]))).size:
        raise table.fault(int(bad[0]), name, "is impossible; correct it or leave it blank")
    return values


def reports(
    time: TimeArray,
    u: FloatArray,
    v: FloatArray,
    *,
    station: object = "",
    lat: FloatArray | float = np.nan,
    lon: FloatArray | float = np.nan,
    height: FloatArray | float = np.nan,
    line: object = 0,
) -> pd.DataFrame:
    """Winds in m/s at the anemometer's height in m, with whatever else the file says of each."""
    columns = {"time": time, "u": u, "v": v, "station": station, "lat": lat, "lon": lon}
    return pd.DataFrame(columns | {"height": height, "line": line})


def speeds(table: Table, name: str, units: str | None, *, signed: bool = False) -> FloatArray:
    if not units or (factor := factor_of(units, SPEED_UNITS)) is None:
        raise InputError(
            f"the column {table.headings[name]!r} does not say if it is in m/s, knots, km/h or mph;"
            f" head it '{name} (m/s)'{'' if units else ', or give --buoy-units'}"
        )
    return numbers(table, name, (-signed * MAX_SPEED_M_S, MAX_SPEED_M_S), factor, MISSING_SPEED_CODES)


def _degrees(table: Table, name: str, limit: float) -> FloatArray:
    """South and west may be marked in the heading, or after each value."""
    marked = [_HEMISPHERE.fullmatch(text.strip()) for text in table.columns[name]]
    plain = [match[1] if match else text for match, text in zip(marked, table.columns[name], strict=True)]
    values = numbers(replace(table, columns={name: plain}), name, (-limit, limit))
    backwards = re.search(r"(\b|_)(s|w|south|west)$", table.units(name))
    flipped = [match[2] in "SWsw" if match else bool(backwards) for match in marked]
    return np.where(flipped, np.where(list(map(bool, marked)), -abs(values), -values), values)


def place_columns(table: Table) -> dict[str, FloatArray]:
    """Those of `lat`, `lon` and `height` that a table has."""
    limits = {"lat": 90, "lon": 360}
    columns = {name: _degrees(table, name, limit) for name, limit in limits.items() if name in table}
    if "height" in table:
        if (factor := factor_of(table.units("height"), _HEIGHT_UNITS)) is None:
            raise InputError(f"the column {table.headings['height']!r} must be in m or ft")
        columns["height"] = numbers(table, "height", HEIGHTS_M, factor)
    return columns


def station_name(text: object) -> str:
    """One spelling for a station, also where a spreadsheet has taken it for a number."""
    name = unicodedata.normalize("NFKC", str(text)).strip().lstrip("'").upper()
    if re.fullmatch(r"\d{1,3}([., ']\d{3})+", name):
        return re.sub(r"\D", "", name)
    is_decimal = re.fullmatch(r"\d+[.,](0+|\d+E\+?\d\d?)", name)
    return f"{float(name.replace(',', '.')):.0f}" if is_decimal else name
