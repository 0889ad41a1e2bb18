"""NDBC's text files: yearly, monthly and real-time, standard or continuous, and the latest observations."""

import re

import numpy as np
import pandas as pd

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import TimeArray
from scatwind.errors import InputError
from scatwind.io.buoys.reports import BuoyDefaults, numbers, place_columns, reports, speeds
from scatwind.io.files.limits import MAX_TABLE_ROWS, require_within
from scatwind.io.files.times import from_calendar
from scatwind.io.tables.spreadsheet import Table, text_lines

#: The headings of each era, in which letter case tells the month from the minute.
_NAMES = {
    **dict.fromkeys(("YY", "YYYY"), "year"),
    "MM": "month",
    "DD": "day",
    "hh": "hour",
    "mm": "minute",
    "hhmm": "clock",
    "STN": "station",
    "LAT": "lat",
    "LON": "lon",
    **dict.fromkeys(("WDIR", "WD", "DIR"), "wind_from"),
    **dict.fromkeys(("WSPD", "SPD"), "wind_speed"),
}
_HEADER = re.compile(r"YY\W+MM\W+DD\W+hh")
_HEADER_WITHIN_BYTES = 4096
_FIRST_YEAR = 1970  # of those written with two digits


def recognises(data: bytes) -> bool:
    return bool(_HEADER.search(data[:_HEADER_WITHIN_BYTES].decode("ascii", "replace")))


def _fields(line: str) -> list[str]:
    """A spreadsheet may have put its own separator between them."""
    separator = next((mark for mark in ";,\t" if mark in line), None)
    return [text.strip('" ') for text in line.strip('#" \n').split(separator)]


def _tables(data: bytes) -> list[tuple[Table, str]]:
    """The rows under each header, with their unit of speed. Years that are joined may differ in layout."""
    require_within(max(data.count(b"\n"), data.count(b"\r")), MAX_TABLE_ROWS, "rows")
    blocks: list[list[tuple[int, list[str]]]] = []
    for number, line in enumerate(text_lines(data), 1):
        if _HEADER.search(line):
            blocks.append([])
        is_comment = line.lstrip('"').startswith("#") and not re.search(r"YY\W|yr\W", line)
        if blocks and not is_comment and any(fields := _fields(line)):
            blocks[-1].append((number, fields))
    tables = []
    for (header_line, header), *rows in blocks:
        places = {_NAMES[heading]: place for place, heading in enumerate(header) if heading in _NAMES}
        if not {"wind_speed", "wind_from"} <= places.keys():
            raise InputError(f"the header on line {header_line} has no WDIR and WSPD, so it holds no winds")
        if not ({"year", "month", "day"} <= places.keys() and {"hour", "clock"} & places.keys()):
            raise InputError(f"the header on line {header_line} does not give the time as YY MM DD hh")
        needed = min(max(places.values()) + 2, len(header))  # one more shows that the last is whole
        if short := [(number, row) for number, row in rows if len(row) < needed]:
            raise InputError(
                f"line {short[0][0]} has {len(short[0][1])} values, but the header has {len(header)}"
            )
        units = rows.pop(0)[1][places["wind_speed"]] if rows and "yr" in rows[0][1] else "m/s"
        columns = {name: [row[place] for _, row in rows] for name, place in places.items()}
        headings = {name: header[place] for name, place in places.items()}
        tables += [(Table(dict(columns), headings, [number for number, _ in rows]), units)] if rows else []
    if not tables:
        raise InputError("the table has a header, but no rows")
    return tables


def _times(table: Table) -> TimeArray:
    year, month, day = map(table.numbers, ("year", "month", "day"))
    year = np.where(year < 100, _FIRST_YEAR + (year - _FIRST_YEAR) % 100, year)
    if "clock" in table:
        hour, minute = np.divmod(table.numbers("clock"), 100)
    else:
        hour, minute = table.numbers("hour"), table.numbers("minute") if "minute" in table else 0 * year
    time = from_calendar(np.array([year, month, day, hour, minute, 0 * year]))
    if np.isnat(time).any():
        raise table.fault(int(np.isnat(time).argmax()), "year", "does not start a possible date and time")
    return time


def read(data: bytes, defaults: BuoyDefaults) -> pd.DataFrame:
    parts = []
    for table, units in _tables(data):
        u, v = components(speeds(table, "wind_speed", units), numbers(table, "wind_from", (0, 360)) + 180)
        station = table.text("station") if "station" in table else ""
        parts.append(reports(_times(table), u, v, station=station, line=table.lines, **place_columns(table)))
    return pd.concat(parts, ignore_index=True)
