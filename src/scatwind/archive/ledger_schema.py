"""The ledger's rows, the tables that hold them, and the migration of earlier formats.

Times are whole seconds since 1970, and days are like "2017-02-20". Inputs' names are bytes, relative to their
folder, because a name need not be text. Lists of files have a name in the tree on each line.
"""

import sqlite3
from dataclasses import MISSING, dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from scatwind.pipeline.level2.granules import Granule, pack_seconds, unpack_seconds

FORMAT_VERSION = 2
#: The processing of every product that does not name its own.
FIRST_PROCESSING = "0.1.0"


class Seen(NamedTuple):
    """A file as it was when last read or written. `kind` is "input", "background", "surface" or "tree".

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

    `name` is the input's, and `processed` its time of processing, or else its date. Its `path` is not stored.
    An entry is `due` until it has been checked against its copies, neighbours and forecasts, and is to be
    `redone` once it is reprocessed. `made` says what the product was made from, and `product_seconds` which
    rows it has. The figures are those of `Totals`.
    """

    name: bytes
    processed: float
    modified_ns: int
    due: bool = True
    redo: bool = False
    overwritten: bool = False
    pruned: bool = False
    fault: str | None = None
    product: str | None = None
    made: str | None = None
    processing: str = FIRST_PROCESSING
    product_seconds: bytes = b""
    winds: int = 0
    rejected: int = 0
    residual_sum: float = 0.0
    with_forecast: bool = False
    compared: int = 0
    speed_difference_sum: float = 0.0
    vector_difference_squares: float = 0.0
    notices: str = ""

    @property
    def published(self) -> Self:
        """The part of it that its product holds."""
        return self.only(unpack_seconds(self.product_seconds))


class GridRecord(NamedTuple):
    """One Level 3 file of passes, and its pictures. Each processing has its own, so that none are blended."""

    day: str
    platform: str
    direction: str
    processing: str = FIRST_PROCESSING
    due: bool = True
    files: str = ""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.day, self.platform, self.direction, self.processing


class OutputRecord(NamedTuple):
    """One further output of a day or month, which was made when its sources had the `signature`."""

    kind: str
    period: str
    key: str
    signature: str = ""
    files: str = ""
    fault: str | None = None


Row = Seen | Entry | GridRecord | OutputRecord

ENTRY_COLUMNS = tuple(field.name for field in fields(Entry) if field.name not in ("path", "decoded"))
TABLES: dict[type, tuple[str, tuple[str, ...]]] = {
    Seen: ("seen", Seen._fields),
    Entry: ("entries", ENTRY_COLUMNS),
    GridRecord: ("grids", GridRecord._fields),
    OutputRecord: ("outputs", OutputRecord._fields),
}
_TABLES = f"""
CREATE TABLE IF NOT EXISTS seen ({", ".join(Seen._fields)}, PRIMARY KEY (kind, name));
CREATE TABLE IF NOT EXISTS notes (key PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS stale_months (month PRIMARY KEY);
CREATE TABLE entries ({", ".join(ENTRY_COLUMNS)}, PRIMARY KEY (digest));
CREATE TABLE grids ({", ".join(GridRecord._fields)}, PRIMARY KEY (day, platform, direction, processing));
CREATE TABLE feeds (digest, day, platform, direction, processing,
    PRIMARY KEY (day, platform, direction, digest));
CREATE TABLE outputs ({", ".join(OutputRecord._fields)}, PRIMARY KEY (kind, period, key));
CREATE TABLE changed_days (day PRIMARY KEY);
"""
_INDEXES = f"""
CREATE INDEX IF NOT EXISTS seen_by_digest ON seen (digest);
CREATE INDEX by_stop ON entries (stop);
CREATE INDEX by_length ON entries (stop - start);
CREATE INDEX by_product ON entries (product);
CREATE INDEX due_by_stop ON entries (stop) WHERE due;
CREATE INDEX outputs_by_key ON outputs (key);
CREATE INDEX feeds_by_digest ON feeds (digest);
PRAGMA user_version = {FORMAT_VERSION};
"""

_DEFAULTS: dict[str, Any] = {
    field.name: field.default for field in fields(Entry) if field.default is not MISSING
}
_ADDED = ("pruned", "processing", "compared", "speed_difference_sum", "vector_difference_squares", "notices")
#: What format 1 lacks. The first run reads every product, and puts the truth in place of these estimates.
_ESTIMATES = {
    "spacing_km": "CASE WHEN cells IN (41, 82) THEN 12.5 ELSE 25.0 END",
    "row_seconds": "evenly(start, stop, rows)",
    "product_seconds": "evenly(start, stop, rows)",
    "redo": """coalesce(json_extract(made, '$.generation')
        < (SELECT json_extract(value, '$.generation') FROM notes WHERE key = 'pinned'), 0)""",
    **{column: repr(_DEFAULTS[column]) for column in _ADDED},
}
_FROM_FORMAT_1 = f"""
ALTER TABLE entries RENAME TO old_entries;
ALTER TABLE grids RENAME TO old_grids;
ALTER TABLE feeds RENAME TO old_feeds;
{_TABLES}
INSERT INTO entries SELECT {", ".join(_ESTIMATES.get(column, column) for column in ENTRY_COLUMNS)}
    FROM old_entries;
INSERT INTO grids SELECT day, platform, direction, '{FIRST_PROCESSING}', due, files FROM old_grids;
INSERT INTO feeds SELECT *, '{FIRST_PROCESSING}' FROM old_feeds;
DROP TABLE old_entries;
DROP TABLE old_grids;
DROP TABLE old_feeds;
DELETE FROM seen WHERE digest IN (SELECT digest FROM entries WHERE made IS NULL);
"""


def _evenly(start: int, stop: int, rows: int) -> bytes:
    return pack_seconds(np.linspace(start, stop, rows).astype(np.int64))


def bring_up_to_date(database: sqlite3.Connection, version: int) -> None:
    """Make the tables of an empty database, which has version 0, or migrate those of an earlier format."""
    if version < FORMAT_VERSION:
        database.create_function("evenly", 3, _evenly)
        database.executescript(f"BEGIN; {_FROM_FORMAT_1 if version else _TABLES} {_INDEXES} COMMIT;")
