"""Warning centres' storm tracks: ATCF a- and b-decks, HURDAT2, and IBTrACS CSV."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd

from scatwind.errors import InputError
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.listing import expanded
from scatwind.io.tables.spreadsheet import parse_table

COLUMNS = ["storm_id", "name", "time", "lat", "lon"]
NO_NAMES = ("", "INVEST", "UNNAMED", "NOT_NAMED", "NONAME")
#: The lines of a deck that say where a storm was, or is officially expected; the later name wins at a time.
TECHNIQUES = ("OFCL", "JTWC", "CARQ", "BEST")
FORECASTS = TECHNIQUES[:2]
ATCF_NAME = 27  # the field's place in a line
NUMBER_REUSED = timedelta(days=20)  # after this long with no line, a number is another storm's
SOUTHERN_SEASON_FROM = 7  # from July, a storm in the south belongs to the next year

_DECK = re.compile(r"^ *[A-Za-z]{2} *, *\d{1,2} *, *\d{10} *,", re.MULTILINE)
_HURDAT = re.compile(r"^ *[A-Z]{2}\d{6} *,[^,]*, *\d+[ ,]*$", re.MULTILINE)

Row = tuple[str, str, datetime, float, float]


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip(", \t") and not line.startswith("#"):
            yield number, [field.strip() for field in line.upper().split(",")]


def _degrees(field: str, positive: str, negative: str, scale: float = 1) -> float:
    if not field.endswith((positive, negative)):
        raise ValueError(f"{field!r} does not end in {positive} or {negative}")
    return float(field[:-1]) * scale * (1 if field.endswith(positive) else -1)


def _line_fault(number: int, kind: str, error: Exception) -> InputError:
    return InputError(
        f"line {number} is not {kind}: {error if isinstance(error, ValueError) else 'it is cut short'}"
    )


def _hurdat(text: str) -> pd.DataFrame:
    rows: list[Row] = []
    storm: list[str] = []
    for number, fields in _lines(text):
        try:
            if fields[0][:2].isalpha():
                storm = fields
                continue
            time = datetime.strptime(fields[0] + fields[1].zfill(4), "%Y%m%d%H%M")
            rows.append(
                (storm[0], storm[1], time, _degrees(fields[4], "N", "S"), _degrees(fields[5], "E", "W"))
            )
        except (ValueError, IndexError) as error:
            raise _line_fault(number, "HURDAT2", error) from None
    return pd.DataFrame(rows, columns=COLUMNS)


def _deck(text: str) -> pd.DataFrame:
    """Analysed positions, carried on by the official forecast that was issued last."""
    rows = []
    for number, fields in _lines(text):
        try:
            if (technique := fields[4]) not in TECHNIQUES:
                continue
            issued, hours = datetime.strptime(fields[2], "%Y%m%d%H"), int(fields[5])
            minutes = int(fields[3] or 0) if technique == "BEST" else 0
            place = _degrees(fields[6], "N", "S", 0.1), _degrees(fields[7], "E", "W", 0.1)
            storm, name = f"{fields[0]}{int(fields[1]):02d}", "".join(fields[ATCF_NAME : ATCF_NAME + 1])
        except (ValueError, IndexError) as error:
            raise _line_fault(number, "an ATCF record", error) from None
        if any(place):  # zeros stand for no position
            time = issued + timedelta(hours=hours, minutes=minutes)
            rows.append((storm, name, time, *place, TECHNIQUES.index(technique), issued))
    if not rows:
        raise InputError(f"the deck has no position from {', '.join(TECHNIQUES)}")
    table = pd.DataFrame(rows, columns=[*COLUMNS, "rank", "issued"]).sort_values(["storm_id", "issued"])
    is_new = table["storm_id"].ne(table["storm_id"].shift()) | (table["issued"].diff() > NUMBER_REUSED)
    storms = []
    for _, storm in table.groupby(is_new.cumsum()):
        is_forecast, start = storm["rank"] < len(FORECASTS), storm["issued"].min()
        ahead = storm["issued"].eq(storm["issued"][is_forecast].max()) & ~storm["time"].le(
            storm["time"][~is_forecast].max()
        )
        year = start.year + (
            storm["storm_id"].iloc[0].startswith("SH") and start.month >= SOUTHERN_SEASON_FROM
        )
        storm = storm[~is_forecast | ahead].sort_values(["time", "rank", "issued"])
        storms.append(storm.assign(storm_id=storm["storm_id"] + str(year)))
    return pd.concat(storms)[COLUMNS]


def _ibtracs(data: bytes) -> pd.DataFrame:
    required = {"sid": ["storm_id"], "time": ["iso_time"], "lat": ["latitude"], "lon": ["longitude"]}
    table = parse_table(data, required=required, optional={"name": [], "usa_atcf_id": []})
    serial = pd.Series(table.text("sid"))
    atcf = pd.Series(table.text("usa_atcf_id") if "usa_atcf_id" in table else "", serial.index)
    columns = (
        atcf.where(atcf != "").groupby(serial).transform("first").fillna(serial),
        table.text("name") if "name" in table else "",
        table.times("time"),
        table.numbers("lat"),
        table.numbers("lon"),
    )
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))).dropna()


def _read(path: Path) -> pd.DataFrame:
    with naming(path):
        data = read_content(path).whole()
        text = "\n".join(data.decode("utf-8-sig", "replace").splitlines())
        table = (
            _hurdat(text) if _HURDAT.search(text) else _deck(text) if _DECK.search(text) else _ibtracs(data)
        )
        if table.empty or (table["lat"].abs() > 90).any() or (table["lon"].abs() > 360).any():
            raise InputError("it has no position, or one that is not on the Earth")
    return table


def read_tracks(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> pd.DataFrame:
    """Read storm tracks for `scatwind.storms.find_storms`.

    Parameters
    ----------
    paths
        Files or folders of ATCF a- and b-decks, HURDAT2 or IBTrACS CSV, which may be compressed.

    Returns
    -------
    pandas.DataFrame
        `storm_id`, like "AL052021" where there is an ATCF number; `name`, the last one given, or ""; `time`
        (UTC); and `lat` and `lon` in degrees north and east.

    Examples
    --------
    >>> fixes = scatwind.storms.find_storms(l2, scatwind.read_tracks("bal052021.dat"))
    """
    tables = []
    for found in expanded(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths)):
        if isinstance(found, InputError):
            raise found
        tables.append(_read(found))
    if not tables:
        raise InputError("give at least one track file")
    table = (
        pd.concat(tables)
        .astype({"time": "datetime64[s]"})
        .sort_values(["storm_id", "time"], kind="stable", ignore_index=True)
    )
    named = table["name"].where(~table["name"].str.upper().isin(NO_NAMES))
    table["name"] = named.groupby(table["storm_id"]).transform("last").fillna("")
    return table.drop_duplicates(["storm_id", "time"], keep="last", ignore_index=True)
