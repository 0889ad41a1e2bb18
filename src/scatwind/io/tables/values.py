"""Numbers and dates as spreadsheets spell them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.io.files.times import SECONDS_PER_DAY, after

BLANKS = frozenset(("", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "mm"))
SPREADSHEET_EPOCH = np.datetime64("1899-12-30")
UNIX_EPOCH = np.datetime64("1970-01-01")
EARLIEST, LATEST = "1900-01-01", "2200-01-01"

_PLAIN_NUMBER = str.maketrans({",": ".", "−": "-", "–": "-", "%": None, "°": None, "'": None})
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTH_NAME = re.compile(
    r"(?:\w+,? )?(?:\d\d?\w*[-/. ]*[a-z]{3,}|[a-z]{3,}\.? \d\d?\w*)[-/., ]+\d\d(?:\d\d)?(?![\d:])", re.I
)
_SPREADSHEET_DAYS = re.compile(r"\d{5}(?:[.,]\d+)?")
_UNIX_SECONDS = re.compile(r"(?:[6-9]|1[0-8])\d{8}(?:[.,]\d+)?")  # later ones read like 1997031612
_DOUBTFUL_ZONE = re.compile(r"\b(?!GMT\b)[A-Z]{1,3}[SDEM]T$|(?:UTC|GMT) ?[-+]0?[1-9]")


class BadValue(ValueError):
    """The value at `index` cannot be read."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def _number(index: int, text: str) -> float:
    if text.strip().lower() in BLANKS:
        return np.nan
    try:
        return float(text.translate(_PLAIN_NUMBER))
    except ValueError:
        raise BadValue(index, "is not a number") from None


def parse_numbers(texts: Sequence[str]) -> FloatArray:
    """Blanks become NaN. A comma is a decimal mark, as nothing that we read runs to thousands."""
    try:
        return np.array(texts, dtype=float)
    except ValueError:
        return np.array([_number(index, text) for index, text in enumerate(texts)])


def _day_comes_first(texts: Sequence[str]) -> bool:
    """Settle 01/02/2024 for a whole column, from its dots or from any day above 12."""
    dates = {index: match for index, text in enumerate(texts) if (match := _YEAR_LAST.match(text))}
    if any(match[2] == "." or int(match[1]) > 12 for match in dates.values()):
        return True
    if not any(int(match[3]) > 12 for match in dates.values()):
        for index, match in dates.items():
            if int(match[1]) != int(match[3]):
                raise BadValue(index, "could be day/month or month/day; write dates as 2024-01-31")
    return False


def _in_iso_order(text: str, day_first: bool) -> str:
    """A date that starts with its year, or spells out its month. Anything else becomes "?"."""
    if _DOUBTFUL_ZONE.search(text):
        return "?"
    if _SPREADSHEET_DAYS.fullmatch(text):
        return str(after(SPREADSHEET_EPOCH, np.round(parse_numbers([text]) * SECONDS_PER_DAY))[0])
    if _UNIX_SECONDS.fullmatch(text):
        return str(after(UNIX_EPOCH, parse_numbers([text]))[0])
    if match := _YEAR_LAST.match(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        century = "" if len(match[4]) == 4 else "19" if match[4] >= "69" else "20"
        return f"{century}{match[4]}-{month:0>2}-{day:0>2}{text[match.end() :]}" if int(month) <= 12 else "?"
    if match := _YEAR_FIRST.match(text):
        return text if int(match[3]) <= 12 else "?"
    return text if _MONTH_NAME.match(text) else "?"


def _distinct_times(texts: list[str]) -> TimeArray:
    day_first = _day_comes_first(texts)
    spelt = [None if text.lower() in BLANKS else _in_iso_order(text, day_first) for text in texts]
    ordered = pd.Series(spelt, dtype=object)
    times = pd.to_datetime(ordered, utc=True, format="mixed", errors="coerce").dt.tz_localize(None)
    if (bad := np.flatnonzero(ordered.notna() & ~times.between(EARLIEST, LATEST))).size:
        raise BadValue(int(bad[0]), "is not a date and time in UTC; write it as 2024-01-31 18:00")
    return times.to_numpy("datetime64[ns]")


def parse_times(texts: Sequence[str]) -> TimeArray:
    """Times in UTC, unless they carry an offset. Blanks become NaT."""
    codes, distinct = pd.factorize(np.array(texts, dtype=object))
    try:
        return _distinct_times([text.strip().lstrip("'") for text in distinct])[codes]
    except BadValue as error:
        raise BadValue(int(np.argmax(codes == error.index)), str(error)) from None
