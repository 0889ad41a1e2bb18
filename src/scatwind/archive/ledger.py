"""An output tree's record of what it has seen and made: one SQLite file, which a crash leaves consistent.

Times are whole seconds since 1970, and days count from then too. Files' names are bytes, relative to their
folder, because a name need not be text. Nothing is stored until `commit`.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from scatwind.conventions.version import require_readable
from scatwind.errors import OutputError
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.pipeline.level2.granules import Granule

FORMAT_VERSION = 2


class Seen(NamedTuple):
    """A file as it was when last read. `kind` is "input", "background" or "surface".

    An input has a `digest` unless it is broken. Gridded fields are valid from `first` to `last`, and their
    latest model run began at `run`.
    """

    kind: str
    name: bytes
    size: int
    modified_ns: int
    digest: str | None = None
    first: int | None = None
    last: int | None = None
    run: int | None = None
    fault: str | None = None

    @property
    def stamp(self) -> tuple[int, int]:
        return self.size, self.modified_ns


@dataclass(frozen=True, kw_only=True)
class Entry(Granule):
    """One input's content, whatever it is called now, and its product.

    An entry is `due` until it has been checked against its neighbours and forecasts. `made` says what the
    product was made from, and is set only once that is in place. `name` is the input's; `path` is not stored.
    """

    name: bytes
    processed: float
    modified_ns: int
    due: bool = True
    overwritten: bool = False
    fault: str | None = None
    product: str | None = None
    made: str | None = None
    winds: int = 0
    rejected: int = 0
    residual_sum: float = 0.0
    with_forecast: bool = False


class GridRecord(NamedTuple):
    """One Level 3 file and its pictures. `day` is like "2017-02-20", and `files` has a path on each line."""

    day: str
    platform: str
    direction: str
    due: bool = True
    files: str = ""


class Totals(NamedTuple):
    products: int
    winds: int
    rejected: int
    residual_sum: float
    without_forecast: int
    newest: int


_ENTRY = [field.name for field in fields(Entry) if field.name not in ("path", "decoded")]
_TABLES = {
    Seen: ("seen", Seen._fields),
    Entry: ("entries", _ENTRY),
    GridRecord: ("grids", GridRecord._fields),
}
_SCHEMA = f"""
BEGIN;
CREATE TABLE seen ({", ".join(Seen._fields)}, PRIMARY KEY (kind, name));
CREATE TABLE entries ({", ".join(_ENTRY)}, PRIMARY KEY (digest));
CREATE TABLE grids ({", ".join(GridRecord._fields)}, PRIMARY KEY (day, platform, direction));
CREATE TABLE feeds (digest, day, platform, direction, PRIMARY KEY (day, platform, direction, digest));
CREATE TABLE notes (key PRIMARY KEY, value);
CREATE TABLE stale_months (month PRIMARY KEY);
CREATE INDEX seen_by_digest ON seen (digest);
CREATE INDEX by_stop ON entries (stop);
CREATE INDEX by_length ON entries (stop - start);
CREATE INDEX by_product ON entries (product);
CREATE INDEX due_by_stop ON entries (stop) WHERE due;
CREATE INDEX feeds_by_digest ON feeds (digest);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_FROM_VERSION_1 = """
BEGIN;
ALTER TABLE entries ADD spacing_km;
UPDATE entries SET spacing_km = CASE WHEN cells IN (41, 82) THEN 12.5 ELSE 25.0 END;
PRAGMA user_version = 2;
COMMIT;
"""
_DURING = "stop BETWEEN :start AND :stop + (SELECT max(stop - start) FROM entries) AND start <= :stop"
_TOTALS = "count(*), sum(winds), sum(rejected), sum(residual_sum), sum(NOT with_forecast), max(stop)"


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._run = database, database.execute

    def commit(self) -> None:
        self._database.commit()

    def rollback(self) -> None:
        self._database.rollback()

    def put(self, row: Seen | Entry | GridRecord) -> None:
        table, columns = _TABLES[type(row)]
        query = f"REPLACE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        self._run(query, [getattr(row, column) for column in columns])

    def note(self, key: str) -> Any:
        return next(self._run("SELECT value FROM notes WHERE key = ?", [key]), [None])[0]

    def set_note(self, key: str, value: Any) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", [key, value])

    def seen(self, kind: str) -> dict[bytes, Seen]:
        return {row[1]: Seen._make(row) for row in self._run("SELECT * FROM seen WHERE kind = ?", [kind])}

    def forget_files(self, digest: str) -> None:
        """A file with this content will count as new."""
        self._run("DELETE FROM seen WHERE digest = ?", [digest])

    def _entries(self, condition: str, values: Any = ()) -> Iterator[Entry]:
        rows = self._run(f"SELECT {', '.join(_ENTRY)} FROM entries WHERE {condition}", values)
        return (Entry(path=Path(), **dict(zip(_ENTRY, row, strict=True))) for row in rows)

    def entry(self, digest: str | None) -> Entry | None:
        return next(self._entries("digest = ?", [digest]), None)

    def during(self, start: float, stop: float) -> list[Entry]:
        return list(self._entries(_DURING, {"start": start, "stop": stop}))

    def holders(self, product: str) -> list[Entry]:
        return list(self._entries("product = ?", [product]))

    def failed(self) -> list[Entry]:
        return list(self._entries("fault IS NOT NULL"))

    def newest(self, count: int) -> list[Entry]:
        return list(self._entries("made IS NOT NULL ORDER BY stop DESC, product LIMIT ?", [count]))

    def products(self) -> Iterable[tuple[str, str]]:
        """The digest and path of every product."""
        return self._run("SELECT digest, product FROM entries WHERE made IS NOT NULL")

    def due(self, day: int | None = None) -> Iterator[Entry]:
        """The due entries that end on one day, or on any, the newest first."""
        if day is None:
            return self._entries("due ORDER BY stop DESC")
        span = [day * SECONDS_PER_DAY, (day + 1) * SECONDS_PER_DAY - 1]
        return self._entries("due AND stop BETWEEN ? AND ? ORDER BY stop DESC", span)

    def mark_due(self, start: float, stop: float) -> None:
        self._run(f"UPDATE entries SET due = 1 WHERE NOT due AND {_DURING}", {"start": start, "stop": stop})

    def mark_all_due(self) -> None:
        """Also forget every fault, so that each file is tried again."""
        self._run("UPDATE entries SET due = 1, fault = NULL")
        self._run("UPDATE grids SET due = 1")
        self._run("DELETE FROM seen WHERE fault IS NOT NULL")

    def set_feeds(self, digest: str, grids: Iterable[tuple[str, str, str]]) -> None:
        """Record the grids that a product feeds. Those, and any that it fed before, become due."""
        before = self._run("SELECT day, platform, direction FROM feeds WHERE digest = ?", [digest]).fetchall()
        self._run("DELETE FROM feeds WHERE digest = ?", [digest])
        for key in (after := list(grids)):
            self._run("INSERT INTO feeds VALUES (?, ?, ?, ?)", [digest, *key])
        for key in before + after:
            self._run("INSERT INTO grids VALUES (?, ?, ?, 1, '') ON CONFLICT DO UPDATE SET due = 1", key)

    def feeders(self, grid: GridRecord) -> list[Entry]:
        fed = "SELECT digest FROM feeds WHERE day = ? AND platform = ? AND direction = ?"
        return list(self._entries(f"digest IN ({fed}) ORDER BY product", grid[:3]))

    def grids(self, *, since: str = "") -> list[GridRecord]:
        """The newest first."""
        query = "SELECT * FROM grids WHERE day >= ? ORDER BY day DESC, platform, direction"
        return list(map(GridRecord._make, self._run(query, [since])))

    def mark_stale(self, month: str) -> None:
        self._run("REPLACE INTO stale_months VALUES (?)", [month])

    def mark_fresh(self, month: str) -> None:
        self._run("DELETE FROM stale_months WHERE month = ?", [month])

    def stale_months(self) -> list[str]:
        """The months, like "2017-02", whose pages are out of date."""
        return [month for (month,) in self._run("SELECT month FROM stale_months")]

    def daily_totals(self) -> dict[tuple[str, str], Totals]:
        """By the day on which the products start and by platform, the newest day first."""
        query = f"""SELECT date(start, 'unixepoch'), platform, {_TOTALS} FROM entries WHERE made IS NOT NULL
            GROUP BY 1, 2 ORDER BY 1 DESC, 2"""
        return {row[:2]: Totals._make(row[2:]) for row in self._run(query)}

    def totals(self, platform: str, *, after: int, until: int) -> Totals | None:
        """Of the products that end in a span, if any do."""
        query = f"""SELECT {_TOTALS} FROM entries
            WHERE made IS NOT NULL AND platform = ? AND stop > ? AND stop <= ?"""
        row = self._run(query, [platform, after, until]).fetchone()
        return Totals._make(row) if row[0] else None


@contextmanager
def open_ledger(path: Path, *, scratch: bool = False) -> Iterator[Ledger]:
    """Open or start a ledger. With `scratch`, work on a copy in memory, and write nothing."""
    try:
        with closing(sqlite3.connect(":memory:" if scratch else path, check_same_thread=False)) as database:
            if scratch and path.exists():
                with closing(sqlite3.connect(path)) as stored:
                    stored.backup(database)
            [version] = database.execute("PRAGMA user_version").fetchone()
            require_readable(version, FORMAT_VERSION, str(path))
            if version < FORMAT_VERSION:
                database.executescript(_FROM_VERSION_1 if version else _SCHEMA)
            yield Ledger(database)
    except sqlite3.OperationalError as error:
        raise OutputError(f"{path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise OutputError(f"{path}: {error}; restore it, or delete it to have all inputs redone") from error
