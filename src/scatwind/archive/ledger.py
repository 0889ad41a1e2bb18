"""An output tree's index of what it has seen and made: one SQLite file, which a crash leaves consistent.

The products are the truth, and `recovery` enters any that the ledger lacks. Nothing is stored until `commit`.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from scatwind.archive.ledger_schema import (
    ENTRY_COLUMNS,
    FORMAT_VERSION,
    TABLES,
    Entry,
    GridRecord,
    OutputRecord,
    Row,
    Seen,
    bring_up_to_date,
)
from scatwind.conventions.version import require_readable
from scatwind.errors import OutputError
from scatwind.io.files.times import SECONDS_PER_DAY

__all__ = ["Entry", "GridRecord", "Ledger", "OutputRecord", "Seen", "Totals", "open_ledger"]


class Totals(NamedTuple):
    """Sums over products. Of the trusted winds, those `compared` have a forecast to differ from, in m/s."""

    products: int
    winds: int
    rejected: int
    residual_sum: float
    without_forecast: int
    newest: int
    compared: int = 0
    speed_difference_sum: float = 0.0
    vector_difference_squares: float = 0.0


_DURING = "stop BETWEEN :start AND :stop + (SELECT max(stop - start) FROM entries) AND start <= :stop"
_TOTALS = """count(*), sum(winds), sum(rejected), sum(residual_sum), sum(NOT with_forecast), max(stop),
    sum(compared), sum(speed_difference_sum), sum(vector_difference_squares)"""
_GRID = "day = ? AND platform = ? AND direction = ? AND processing = ?"


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._run = database, database.execute

    def commit(self) -> None:
        self._database.commit()

    def rollback(self) -> None:
        self._database.rollback()

    def put(self, row: Row) -> None:
        table, columns = TABLES[type(row)]
        values = [getattr(row, column) for column in columns]
        self._run(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(columns))})", values)

    def note(self, key: str) -> Any:
        return next(self._run("SELECT value FROM notes WHERE key = ?", [key]), [None])[0]

    def set_note(self, key: str, value: Any) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", [key, value])

    # Files

    def seen(self, kind: str) -> dict[bytes, Seen]:
        return {row[1]: Seen._make(row) for row in self._run("SELECT * FROM seen WHERE kind = ?", [kind])}

    def forget(self, seen: Seen) -> None:
        self._run("DELETE FROM seen WHERE kind = ? AND name = ?", seen[:2])

    def forget_files(self, digest: str) -> None:
        """An input with this content will count as new."""
        self._run("DELETE FROM seen WHERE digest = ?", [digest])

    # Granules and their products

    def _entries(self, condition: str, values: Any = ()) -> Iterator[Entry]:
        rows = self._run(f"SELECT * FROM entries WHERE {condition}", values)
        return (Entry(path=Path(), **dict(zip(ENTRY_COLUMNS, row, strict=True))) for row in rows)

    def entry(self, digest: str | None) -> Entry | None:
        return next(self._entries("digest = ?", [digest]), None)

    def during(self, start: float, stop: float) -> list[Entry]:
        return list(self._entries(_DURING, {"start": start, "stop": stop}))

    def holder(self, product: str) -> Entry | None:
        return next(self._entries("product = ?", [product]), None)

    def failed(self) -> list[Entry]:
        return list(self._entries("fault IS NOT NULL"))

    def newest(self, count: int) -> list[Entry]:
        return list(self._entries("made IS NOT NULL ORDER BY stop DESC, product LIMIT ?", [count]))

    def noticed(self, count: int) -> list[Entry]:
        """The newest products that have notices, such as a monitoring event."""
        return list(self._entries("made IS NOT NULL AND notices != '' ORDER BY stop DESC LIMIT ?", [count]))

    def products(self) -> Iterable[tuple[str, str, str]]:
        """The digest, name and processing of every product that has not been pruned by age."""
        return self._run(
            "SELECT digest, product, processing FROM entries WHERE made IS NOT NULL AND NOT pruned"
        )

    def finished_before(self, stop: float) -> list[Entry]:
        """Unpruned products that end before a time, and that no grid or other output is waiting for."""
        waited_for = """SELECT 1 FROM feeds JOIN grids USING (day, platform, direction, processing)
            WHERE feeds.digest = entries.digest AND grids.due
            UNION SELECT 1 FROM changed_days
            WHERE day BETWEEN date(start, 'unixepoch') AND date(stop, 'unixepoch')"""
        condition = f"stop < ? AND made IS NOT NULL AND NOT pruned AND NOT due AND NOT EXISTS ({waited_for})"
        return list(self._entries(condition, [stop]))

    def due(self, day: int | None = None) -> Iterator[Entry]:
        """The due entries that end on one day, counted from 1970, or on any. The newest come first."""
        if day is None:
            return self._entries("due ORDER BY stop DESC")
        span = [day * SECONDS_PER_DAY, (day + 1) * SECONDS_PER_DAY - 1]
        return self._entries("due AND stop BETWEEN ? AND ? ORDER BY stop DESC", span)

    def mark_due(self, start: float, stop: float) -> None:
        self._run(f"UPDATE entries SET due = 1 WHERE NOT due AND {_DURING}", {"start": start, "stop": stop})

    def mark_redo(self, first_day: str, last_day: str) -> None:
        """Have everything that reaches into these days made again, whatever faults it met before."""
        days = [first_day, last_day]
        touching = "date(stop, 'unixepoch') >= ? AND date(start, 'unixepoch') <= ?"
        self._run(f"UPDATE entries SET due = 1, redo = 1, fault = NULL WHERE {touching}", days)
        self._run("UPDATE grids SET due = 1 WHERE day BETWEEN ? AND ?", days)
        self._run("REPLACE INTO changed_days SELECT day FROM grids WHERE day BETWEEN ? AND ?", days)
        self._run("UPDATE outputs SET signature = '' WHERE fault IS NOT NULL")

    # Grids

    def set_feeds(self, digest: str, grids: Iterable[tuple[str, str, str, str]]) -> None:
        """Record the grids that a product feeds. Those, and any that it fed before, become due."""
        query = "SELECT day, platform, direction, processing FROM feeds WHERE digest = ?"
        before = self._run(query, [digest]).fetchall()
        self._run("DELETE FROM feeds WHERE digest = ?", [digest])
        for key in (after := list(grids)):
            self._run("INSERT INTO feeds VALUES (?, ?, ?, ?, ?)", [digest, *key])
        for key in before + after:
            self._run("INSERT INTO grids VALUES (?, ?, ?, ?, 1, '') ON CONFLICT DO UPDATE SET due = 1", key)

    def feeders(self, grid: GridRecord) -> list[Entry]:
        fed = f"SELECT digest FROM feeds WHERE {_GRID}"
        return list(self._entries(f"digest IN ({fed}) ORDER BY product", grid.key))

    def grids(self, *, since: str = "", until: str = "9") -> list[GridRecord]:
        """Of the days from one to another, the newest first."""
        query = (
            "SELECT * FROM grids WHERE day BETWEEN ? AND ? ORDER BY day DESC, platform, direction, processing"
        )
        return list(map(GridRecord._make, self._run(query, [since, until])))

    def versions(self, grid: GridRecord) -> list[GridRecord]:
        """The grids of its day, satellite and direction: one for each processing, with its own among them."""
        return [other for other in self.grids(since=grid.day, until=grid.day) if other[:3] == grid[:3]]

    # Further outputs, and pages

    def outputs(self, kind: str | None = None, period: str | None = None) -> list[OutputRecord]:
        given = {name: value for name, value in (("kind", kind), ("period", period)) if value}
        condition = " AND ".join(f"{name} = :{name}" for name in given) or "1"
        return list(map(OutputRecord._make, self._run(f"SELECT * FROM outputs WHERE {condition}", given)))

    def drop_output(self, output: OutputRecord) -> None:
        self._run("DELETE FROM outputs WHERE kind = ? AND period = ? AND key = ?", output[:3])

    def drop_outputs_named(self, key: str) -> None:
        self._run("DELETE FROM outputs WHERE key = ?", [key])

    def mark_changed(self, day: str) -> None:
        """The day's further outputs, and its month's page, are to be checked."""
        self._run("REPLACE INTO changed_days VALUES (?)", [day])
        self.mark_stale(day[:7])

    def mark_all_changed(self) -> None:
        days = (
            "SELECT date(start, 'unixepoch') FROM entries WHERE made IS NOT NULL UNION SELECT day FROM grids"
        )
        self._run(f"REPLACE INTO changed_days {days}")

    def mark_unchanged(self, day: str) -> None:
        self._run("DELETE FROM changed_days WHERE day = ?", [day])

    def changed_days(self, *, since: str = "") -> list[str]:
        return [
            day
            for (day,) in self._run("SELECT day FROM changed_days WHERE day >= ? ORDER BY 1 DESC", [since])
        ]

    def mark_stale(self, month: str) -> None:
        self._run("REPLACE INTO stale_months VALUES (?)", [month])

    def mark_fresh(self, month: str) -> None:
        self._run("DELETE FROM stale_months WHERE month = ?", [month])

    def stale_months(self) -> list[str]:
        """The months, like "2017-02", whose pages are out of date."""
        return [month for (month,) in self._run("SELECT month FROM stale_months")]

    # Figures

    def latest(self, until: float) -> dict[str, int]:
        """The end of each platform's newest product, among those that end by a time."""
        query = "SELECT platform, max(stop) FROM entries WHERE made IS NOT NULL AND stop <= ? GROUP BY 1"
        return dict(self._run(query, [until]))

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
            bring_up_to_date(database, version)
            yield Ledger(database)
    except sqlite3.OperationalError as error:
        raise OutputError(f"{path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise OutputError(
            f"{path}: {error}; delete it, and the next run rebuilds it from the products"
        ) from error
