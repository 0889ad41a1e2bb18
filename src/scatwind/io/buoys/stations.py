"""The table that says where each buoy is and how high its anemometer, for files that do not."""

import re
from pathlib import Path

import pandas as pd

from scatwind.errors import InputError
from scatwind.io.buoys.reports import (
    HEIGHT_HEADINGS,
    PLACE_COLUMNS,
    STATION_HEADINGS,
    place_columns,
    station_name,
)
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.tables.spreadsheet import parse_table

NDBC_LETTERS = 5  # as in 46001h2017.txt


def read_stations(path: Path) -> pd.DataFrame:
    """`lat`, `lon` and perhaps `height`, by station."""
    with naming(path):
        table = parse_table(
            read_content(path).whole(),
            required={"station": [*STATION_HEADINGS, "id"], **PLACE_COLUMNS},
            optional={"height": HEIGHT_HEADINGS},
        )
        names = list(map(station_name, table.text("station")))
        if "" in names:
            raise InputError(f"line {table.lines[names.index('')]} names no station")
        stations = pd.DataFrame({"station": names, **place_columns(table)}).drop_duplicates()
        if (repeated := stations["station"].duplicated()).any():
            raise table.fault(int(repeated.idxmax()), "station", "is listed twice, differently; keep one row")
    return stations.set_index("station")


def station_in_name(path: Path, stations: pd.DataFrame) -> str:
    """The listed station that a file's name starts with or has as a word; else what NDBC would mean by it."""
    name = path.name.upper()
    words = [name.partition(".")[0], name[:NDBC_LETTERS], *re.findall("[A-Z0-9]+", name)]
    likely = words[1] if re.fullmatch(r"[A-Z0-9]{4}\d", words[1]) else ""
    return next((word for word in words if word in stations.index), likely)
