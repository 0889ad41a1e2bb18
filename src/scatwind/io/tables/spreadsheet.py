"""CSV as spreadsheets save it: any separator and letter case, empty rows, a title above the header."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.errors import InputError
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.limits import MAX_TABLE_ROWS, MAX_TABLE_VALUES, require_within
from scatwind.io.tables.values import BLANKS, BadValue, parse_numbers, parse_times

#: Each column's name, and the other headings that mean the same.
Columns = Mapping[str, Sequence[str]]

SEPARATORS = ",;\t| "
HEADER_WITHIN_LINES = 100
LONGEST_HEADER = 20_000
_UNITS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_NUMERIC = re.compile(r"\W*\d")
_LOCAL_TIME = re.compile(r"local|(?:utc|gmt) ?[-+]0?[1-9]|^(?!gmt)[a-z]{1,3}[sdem]t$")


@dataclass(frozen=True)
class Table:
    """The text of the columns that were asked for. A fault names the file, the line and the value."""

    columns: dict[str, Sequence[str]]
    headings: dict[str, str]
    lines: list[int]
    path: Path | None = None

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(self.lines)

    def fault(self, row: int, name: str, cause: str) -> InputError:
        place = f"{self.path}: " if self.path else ""
        value = self.columns[name][row].strip()[:60]
        return InputError(f"{place}line {self.lines[row]}: {self.headings[name]} {value!r} {cause}")

    def _parsed[T](self, parse: Callable[[Sequence[str]], T], texts: Sequence[str], name: str) -> T:
        try:
            return parse(texts)
        except BadValue as error:
            raise self.fault(error.index, name, str(error)) from None

    def units(self, name: str) -> str:
        """What the heading has in brackets, in lower case, or "%" if the values end with that."""
        if "%" in "".join(self.columns[name]):
            return "%"
        match = _UNITS.search(self.headings[name])
        return match[1].strip().lower().replace("\ufffd", "°") if match else ""

    def text(self, name: str) -> list[str]:
        for row, text in enumerate(self.columns[name]):
            if "\ufffd" in text:
                raise self.fault(row, name, "is not UTF-8 text; save the table as CSV UTF-8")
        return [text.strip() for text in self.columns[name]]

    def numbers(self, name: str) -> FloatArray:
        """NaN where blank."""
        return self._parsed(parse_numbers, self.columns[name], name)

    def times(self, *names: str) -> TimeArray:
        """UTC, from one column, or from a date column and a time column. NaT where blank."""
        for name in names:
            if _LOCAL_TIME.search(self.units(name)):
                raise self.fault(0, name, "is local time; convert the column to UTC")
        texts = [" ".join(parts) for parts in zip(*map(self.text, names), strict=True)]
        return self._parsed(parse_times, texts, names[0])


class _Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]
    names: list[str | None]


def _key(heading: str) -> str:
    """A heading without its units, letter case, spaces and punctuation."""
    plain = unicodedata.normalize("NFKC", _UNITS.sub("", heading)).casefold().replace("σ", "sigma")
    return "".join(filter(str.isalnum, plain))


def text_lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")


def _find_header(data: bytes, required: Columns, optional: Columns) -> _Header:
    """The first line, and the separator, that give most of the columns."""
    known = {
        _key(heading): name
        for name, others in {**optional, **required}.items()
        for heading in (name, *others)
    }
    candidates = [_Header(0, SEPARATORS[0], [], [])]
    for number, line in enumerate(islice(text_lines(data), HEADER_WITHIN_LINES), 1):
        for separator in SEPARATORS:
            headings = next(
                csv.reader([line[:LONGEST_HEADER].lstrip("# ")], delimiter=separator, skipinitialspace=True)
            )
            candidates.append(
                _Header(number, separator, headings, [known.get(_key(text)) for text in headings])
            )
    return max(
        candidates,
        key=lambda header: (len(required.keys() & header.names), len(optional.keys() & header.names)),
    )


def _require_columns(header: _Header, required: Columns) -> None:
    if not any(header.names) and not required:
        raise InputError("not a CSV table in UTF-8 with a header that names any column that is known")
    if missing := [name for name in required if name not in header.names]:
        if any(header.names):
            raise InputError(f"the header on line {header.line} has no column {', '.join(missing)}")
        raise InputError(f"not a CSV table in UTF-8 with a header that names {', '.join(missing)}")
    for name in filter(None, header.names):
        if header.names.count(name) > 1:
            twins = [text for text, found in zip(header.headings, header.names, strict=True) if found == name]
            raise InputError(f"the columns {' and '.join(map(repr, twins))} both mean {name}; keep one")


def _rows(data: bytes, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and values, without empty rows, comments and repeats of the header."""
    width = len(header.headings)
    lines = islice(text_lines(data), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            line = header.line + reader.line_num
            if not "".join(row).strip() or row == header.headings:
                continue
            if row[0].startswith("#") and not row[0].startswith("#N/A"):
                continue
            if len(row) != width:
                if "".join(row[width:]).strip() or any(header.names[len(row) :]):
                    raise InputError(f"line {line} has {len(row)} values, but the header has {width}")
                row = (row + [""] * width)[:width]
            yield line, row
    except csv.Error as error:
        raise InputError(f"line {header.line + reader.line_num} is not valid CSV: {error}") from None


def _with_units_row(table: Table) -> Table:
    """Move a row of units under the header, if there is one, into the headings."""
    first = {name: column[0].strip() for name, column in table.columns.items()}
    if len(table) == 1 or any(_NUMERIC.match(text) and text != "1" for text in first.values()):
        return table
    stated = {
        name: f"{table.headings[name]} ({text})" for name, text in first.items() if text.lower() not in BLANKS
    }
    return Table(
        {name: column[1:] for name, column in table.columns.items()}, table.headings | stated, table.lines[1:]
    )


def parse_table(data: bytes, *, required: Columns, optional: Columns | None = None) -> Table:
    """Like `read_table`, for the content of a file."""
    line_count = max(data.count(b"\n"), data.count(b"\r"))
    require_within(line_count, MAX_TABLE_ROWS, "rows")
    header = _find_header(data, required, optional or {})
    _require_columns(header, required)
    require_within(
        max(data.count(header.separator.encode()), line_count * len(header.names)), MAX_TABLE_VALUES, "values"
    )
    lines: list[int] = []
    values: list[str] = []
    for line, row in _rows(data, header):
        lines.append(line)
        values += row
    if not lines:
        raise InputError("the table has a header, but no rows")
    places = {name: place for place, name in enumerate(header.names) if name}
    table = Table(
        {name: values[place :: len(header.names)] for name, place in places.items()},
        {name: header.headings[place].strip() for name, place in places.items()},
        lines,
    )
    return _with_units_row(table)


def read_table(path: Path, *, required: Columns, optional: Columns | None = None) -> Table:
    """Read the named columns of a CSV file, which may be compressed.

    Headings match whatever their letter case, spaces, punctuation and bracketed units::

        table = read_table(path, required={"time": ["date time"], "lat": ["latitude"]}, optional={"id": []})
        table.times("time"), table.numbers("lat"), table.text("id") if "id" in table else None
    """
    with naming(path):
        table = parse_table(read_content(Path(path)).whole(), required=required, optional=optional)
    return replace(table, path=path)
