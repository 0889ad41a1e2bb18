"""A CSV table of buoy reports, from a spreadsheet or from an ERDDAP server."""

import re

import numpy as np
import pandas as pd

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.errors import InputError
from scatwind.io.buoys.reports import (
    GOOD_MOORING_QUALITY,
    HEIGHT_HEADINGS,
    PLACE_COLUMNS,
    STATION_HEADINGS,
    BuoyDefaults,
    numbers,
    place_columns,
    reports,
    speeds,
)
from scatwind.io.tables.spreadsheet import Table, parse_table

_UNIT_SUFFIXES = ("", "ms", "mps", "kt", "kts", "kn", "knots", "kmh", "mph")
_SPEED_NAMES = ("wind_speed", "speed", "wspd", "wind_spd")
_DIRECTION_NAMES = ("wind_dir", "wind_direction", "direction", "dir", "wdir", "wd")


def _sensed(*senses: str) -> list[str]:
    forms = [f"{name} {{}}" for name in ("wind", *_DIRECTION_NAMES)] + ["wind {} dir", "wind {} direction"]
    return [form.format(sense) + unit for form in forms for sense in senses for unit in ("", " deg")]


_COLUMNS = PLACE_COLUMNS | {
    "time": ["time utc", "date time", "datetime utc", "timestamp", "utc"],
    "date": ["date utc"],
    "station": STATION_HEADINGS,
    "height": HEIGHT_HEADINGS,
    "wind_speed": [f"{name} {suffix}" for name in _SPEED_NAMES for suffix in _UNIT_SUFFIXES],
    "wind_from": _sensed("from"),
    "wind_to": _sensed("to", "towards"),
    "wind_dir": [f"{name} {unit}" for name in _DIRECTION_NAMES for unit in ("", "deg")],
    "u": ["eastward_wind", "uwnd", "wspu", "WU_422"],
    "v": ["northward_wind", "vwnd", "wspv", "WV_423"],
    # Of the tropical moorings
    "QWS_5401": [],
    "QWD_5410": [],
    "depth": [],
}
#: How NDBC, whose directions are "from", heads them: on ERDDAP, and in its own files.
_NDBC_DIRECTION = r"wd \(degrees_true\)|wdir \(degt\)"


def recognises(data: bytes) -> bool:
    return b"\0" not in data


def _times(table: Table) -> TimeArray:
    if not (names := [name for name in ("date", "time") if name in table]):
        raise InputError("has no column time")
    times = table.times(*names)
    texts = (text for name in names for text in table.columns[name])
    if not (times > times.astype("datetime64[D]")).any() and not any(
        re.search(r":|\dT\d", text) for text in texts
    ):
        raise InputError("its dates have no time of day; write them as 2024-01-31 18:00")
    return times


def _speeds(table: Table, name: str, defaults: BuoyDefaults) -> FloatArray:
    suffix = re.search(r"(?:speed|spd)(.+)", table.headings[name].lower())
    units = table.units(name) or (suffix[1] if suffix else defaults.units)
    return speeds(table, name, units, signed=name != "wind_speed")


def _wind_to_deg(table: Table, defaults: BuoyDefaults) -> FloatArray:
    name = next(name for name in ("wind_from", "wind_to", "wind_dir") if name in table)
    words = set(re.findall("[a-z]+", f"{name} {table.units(name)}"))
    if re.fullmatch(_NDBC_DIRECTION, table.headings[name].lower()):
        words.add("from")
    senses = {"from": {"from", "meteorological"}, "towards": {"to", "towards", "toward", "oceanographic"}}
    stated = [sense for sense, marks in senses.items() if marks & words] or [str(defaults.directions)]
    if stated not in (["from"], ["towards"]):
        raise InputError(
            f"the column {table.headings[name]!r} does not say if it is from or towards;"
            " head it 'wind_from' or 'wind_to', or give --buoy-directions"
        )
    if words & {"rad", "radian", "radians"}:
        raise InputError(f"the column {table.headings[name]!r} must be in degrees")
    return numbers(table, name, (-180, 360)) + (180 if stated == ["from"] else 0)


def _winds(table: Table, defaults: BuoyDefaults) -> tuple[FloatArray, FloatArray]:
    if "u" in table and "v" in table:
        return _speeds(table, "u", defaults), _speeds(table, "v", defaults)
    if "wind_speed" not in table or not any(name in table for name in ("wind_from", "wind_to", "wind_dir")):
        raise InputError("needs the columns wind_speed and wind_from (or wind_to), or u and v")
    return components(_speeds(table, "wind_speed", defaults), _wind_to_deg(table, defaults))


def read(data: bytes, defaults: BuoyDefaults) -> pd.DataFrame:
    table = parse_table(data, required={}, optional=_COLUMNS)
    time, (u, v), place = _times(table), _winds(table, defaults), place_columns(table)
    for name in ("QWS_5401", "QWD_5410"):
        if name in table:
            u[~np.isin(table.numbers(name), GOOD_MOORING_QUALITY)] = np.nan
    if "depth" in table and table.headings.get("u", "").upper().startswith("WU_422"):
        place.setdefault("height", -numbers(table, "depth", (-200, 0)))
    station = table.text("station") if "station" in table else ""
    return reports(time, u, v, station=station, line=table.lines, **place)
