"""Tables of places as CSV, Parquet or GeoJSON. They are written piece by piece, and appear whole."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from scatwind.io.files.atomic import atomic_path

FORMAT_VERSION = 1
#: A spreadsheet takes text that begins with one of these for a formula.
_FORMULA = r"^(?=[=+\-@\t\r])"
_GEOJSON_DIGITS = 5  # about a metre


def _spelt(table: pd.DataFrame, text: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    """With times as ISO 8601 in UTC, and `text` applied to other words. Each distinct value is spelt once."""
    columns = {}
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        codes, values = pd.factorize(column)
        words = (
            values.strftime("%Y-%m-%dT%H:%M:%SZ") if values.dtype.kind == "M" else text(values.astype(str))
        )
        codes_of_words, distinct = pd.factorize(words)
        columns[name] = pd.Categorical.from_codes(
            pd.array(codes_of_words).take(codes, allow_fill=True, fill_value=-1), distinct
        )
    return table.assign(**columns)


def _write_arrow(pieces: Iterator[pd.DataFrame], path: Path, writer_class: Callable) -> None:
    import pyarrow

    first = pyarrow.Table.from_pandas(next(pieces), preserve_index=False, nthreads=1)
    wide = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())  # a later piece may hold more words
    fields = [
        field.with_type(wide) if pyarrow.types.is_dictionary(field.type) else field for field in first.schema
    ]
    schema = pyarrow.schema(fields, {"format_version": str(FORMAT_VERSION)})
    with path.open("wb") as stream, writer_class(stream, schema) as writer:
        writer.write_table(first.cast(schema))
        for piece in pieces:
            writer.write_table(pyarrow.Table.from_pandas(piece, schema, preserve_index=False, nthreads=1))


def _write_csv(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    from pyarrow.csv import CSVWriter

    spelt = (_spelt(piece, lambda words: words.str.replace(_FORMULA, "'", regex=True)) for piece in pieces)
    _write_arrow(spelt, path, CSVWriter)


def _write_parquet(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    _write_arrow(pieces, path, ParquetWriter)


def _features(table: pd.DataFrame) -> Iterator[str]:
    """A point for each row, at its `lon` and `lat`."""
    options = {"double_precision": _GEOJSON_DIGITS, "orient": "records", "lines": True}
    properties = _spelt(table, lambda words: words).to_json(**options).splitlines()
    places = table[["lon", "lat"]].astype(float).round(_GEOJSON_DIGITS).to_numpy().tolist()
    for place, values in zip(places, properties, strict=False):  # an empty table gives one empty line
        point = f'{{"type":"Point","coordinates":{place}}}'
        yield f'{{"type":"Feature","geometry":{point},"properties":{values}}}'


def _write_geojson(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write('{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(chain.from_iterable(map(_features, pieces))):
            stream.write(f"{',' if number else ''}\n{feature}")
        stream.write("\n]}\n")


WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".geojson": _write_geojson}


def write_table(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    """Write one or more tables with the same columns as one file, in the format that its suffix names.

    Times are UTC. For GeoJSON the columns `lat` and `lon` place each row, and `lon` runs from −180 to 180.
    """
    with atomic_path(path) as hidden:
        WRITERS[path.suffix.lower()](iter(pieces), hidden)
