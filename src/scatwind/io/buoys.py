"""Buoy winds from a CSV table, adjusted to 10 m. Units, height and directions' sense are never guessed."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray, IntArray, TimeArray
from scatwind.conventions.neutral import profile_gain
from scatwind.errors import InputError, UsageError
from scatwind.io.tables.spreadsheet import Table, read_table

REPORT = "report"
HEIGHTS_M = (0.5, 200.0)  # from a drifter to an oil platform
MAX_SPEED_M_S = 90.0
MISSING_CODES = (-9999, -999.9, -999, 999, 999.9, 9999)
MISSING_SPEED_CODES = (*MISSING_CODES, -99.9, -99, 99, 99.9)

_SPEED_UNITS = {
    "ms1?|mps|m(et(er|re)s?)?(per)?sec(ond)?": 1.0,
    "kts?|kn|knots?": 1852 / 3600,
    "kmh1?|kph": 1 / 3.6,
    "mph": 0.44704,
}
_HEIGHT_UNITS = {"|m|met(er|re)s?": 1.0, "ft|feet": 0.3048}
_UNIT_SUFFIXES = ("", "ms", "mps", "kt", "kts", "kn", "knots", "kmh", "mph")
_SPEED_NAMES = ("wind_speed", "speed", "wspd")
_DIRECTION_NAMES = ("wind_dir", "wind_direction", "direction", "dir", "wdir")


def _sensed(*senses: str) -> list[str]:
    forms = [f"{name} {{}}" for name in ("wind", *_DIRECTION_NAMES)] + ["wind {} dir", "wind {} direction"]
    return [form.format(sense) + unit for form in forms for sense in senses for unit in ("", " deg")]


_PLACE = {"lat": ["latitude"], "lon": ["longitude", "long"]}
_OTHERS = {
    "time": ["time utc", "date time", "datetime utc", "timestamp", "utc"],
    "date": ["date utc"],
    "station": ["station id", "buoy", "buoy id", "wmo id"],
    "height": ["height m", "anemometer height", "anemometer height m", "sensor height", "wind height"],
    "wind_speed": [f"{name} {suffix}" for name in _SPEED_NAMES for suffix in _UNIT_SUFFIXES],
    "wind_from": _sensed("from"),
    "wind_to": _sensed("to", "towards"),
    "wind_dir": [f"{name} {unit}" for name in _DIRECTION_NAMES for unit in ("", "deg")],
    "u": ["eastward_wind", "uwnd", "wspu"],
    "v": ["northward_wind", "vwnd", "wspv"],
}


@dataclass(frozen=True)
class BuoyDefaults:
    """What a table's own headings and columns do not say. `directions` is "from" or "towards"."""

    units: str | None = None
    directions: str | None = None
    height_m: float | None = None

    def __post_init__(self) -> None:
        if self.units is not None and _factor(self.units, _SPEED_UNITS) is None:
            raise UsageError(f"buoy units must be m/s, knots, km/h or mph, not {self.units!r}")
        if self.directions not in (None, "from", "towards"):
            raise UsageError(f"buoy directions must be 'from' or 'towards', not {self.directions!r}")
        if self.height_m is not None and not HEIGHTS_M[0] <= self.height_m <= HEIGHTS_M[1]:
            raise UsageError(
                f"the buoy height must be {HEIGHTS_M[0]:g} to {HEIGHTS_M[1]:g} m, not {self.height_m:g}"
            )


def _factor(units: str, known: dict[str, float]) -> float | None:
    letters = re.sub("[^a-z0-9]", "", units.lower().replace("¹", "1"))
    return next((factor for pattern, factor in known.items() if re.fullmatch(pattern, letters)), None)


def _numbers(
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


def _position(table: Table, name: str, limits: tuple[float, float]) -> FloatArray:
    backwards = re.search(r"(\b|_)(s|w|south|west)$", table.units(name))
    return _numbers(table, name, limits) * (-1 if backwards else 1)


def _times(table: Table) -> TimeArray:
    if not (names := [name for name in ("date", "time") if name in table]):
        raise InputError(f"{table.path}: has no column time")
    times = table.times(*names)
    texts = (text for name in names for text in table.columns[name])
    if not (times > times.astype("datetime64[D]")).any() and not any(
        re.search(r":|\dT\d", text) for text in texts
    ):
        raise InputError(f"{table.path}: its dates have no time of day; write them as 2024-01-31 18:00")
    return times


def _speeds(table: Table, name: str, defaults: BuoyDefaults, *, signed: bool) -> FloatArray:
    heading = table.headings[name]
    suffix = re.search(r"(?:speed|wspd)(.+)", heading.lower())
    units = table.units(name) or (suffix[1] if suffix else defaults.units)
    if not units or (factor := _factor(units, _SPEED_UNITS)) is None:
        raise InputError(
            f"{table.path}: the column {heading!r} does not say if it is in m/s, knots, km/h or mph;"
            f" head it '{name} (m/s)'{'' if units else ', or give --buoy-units'}"
        )
    return _numbers(table, name, (-signed * MAX_SPEED_M_S, MAX_SPEED_M_S), factor, MISSING_SPEED_CODES)


def _wind_to_deg(table: Table, defaults: BuoyDefaults) -> FloatArray:
    name = next(name for name in ("wind_from", "wind_to", "wind_dir") if name in table)
    words = set(re.findall("[a-z]+", f"{name} {table.units(name)}"))
    senses = {"from": {"from", "meteorological"}, "towards": {"to", "towards", "toward", "oceanographic"}}
    stated = [sense for sense, marks in senses.items() if marks & words] or [str(defaults.directions)]
    if stated not in (["from"], ["towards"]):
        raise InputError(
            f"{table.path}: the column {table.headings[name]!r} does not say if it is from or towards;"
            " head it 'wind_from' or 'wind_to', or give --buoy-directions"
        )
    if words & {"rad", "radian", "radians"}:
        raise InputError(f"{table.path}: the column {table.headings[name]!r} must be in degrees")
    return _numbers(table, name, (-180, 360)) + (180 if stated == ["from"] else 0)


def _winds(table: Table, defaults: BuoyDefaults) -> tuple[FloatArray, FloatArray]:
    if "u" in table and "v" in table:
        return _speeds(table, "u", defaults, signed=True), _speeds(table, "v", defaults, signed=True)
    if "wind_speed" not in table or not any(name in table for name in ("wind_from", "wind_to", "wind_dir")):
        raise InputError(f"{table.path}: needs the columns wind_speed and wind_from (or wind_to), or u and v")
    return components(_speeds(table, "wind_speed", defaults, signed=False), _wind_to_deg(table, defaults))


def _heights_m(table: Table, speed: FloatArray, defaults: BuoyDefaults) -> FloatArray:
    heights = np.full(len(table), np.nan)
    if "height" in table:
        if (factor := _factor(table.units("height"), _HEIGHT_UNITS)) is None:
            raise InputError(f"{table.path}: the column {table.headings['height']!r} must be in m or ft")
        heights = _numbers(table, "height", HEIGHTS_M, factor)
    heights[np.isnan(heights)] = defaults.height_m or np.nan
    if (unknown := np.flatnonzero(np.isnan(heights) & np.isfinite(speed))).size:
        raise InputError(
            f"{table.path}: line {table.lines[unknown[0]]} has no anemometer height; give it in a column"
            " 'height (m)', or with --buoy-height (10 if the winds are adjusted already)"
        )
    return heights


def _stations(table: Table, lat: FloatArray, lon: FloatArray) -> IntArray:
    """One number for a buoy in every file: from its name and area, or else from its place."""
    names = np.array(table.text("station") if "station" in table else [""] * len(table))
    step_deg = np.where(names == "", 0.1, 1)
    key = pd.DataFrame(
        {"name": names, "lat": np.floor(lat / step_deg), "lon": np.floor(lon % 360 / step_deg)}
    )
    return pd.util.hash_pandas_object(key, index=False).to_numpy().view(np.int64)


def read_buoys(path: Path | str, defaults: BuoyDefaults | None = None) -> xr.Dataset:
    """Read reports: `time`, `lat`, `lon`, `station`, and `u` and `v` at 10 m in m/s; NaN where missing."""
    defaults = defaults or BuoyDefaults()
    table = read_table(Path(path), required=_PLACE, optional=_OTHERS)
    lat, lon = _position(table, "lat", (-90, 90)), _position(table, "lon", (-360, 360))
    time, (u, v) = _times(table), _winds(table, defaults)
    speed = np.hypot(u, v)
    gain = profile_gain(speed, _heights_m(table, speed, defaults))
    columns = {"time": time, "lat": lat, "lon": lon, "station": _stations(table, lat, lon)}
    return xr.Dataset(
        {name: (REPORT, values) for name, values in (columns | {"u": u * gain, "v": v * gain}).items()}
    )
