"""From paths, folders and Datasets to the list of gridded fields that they hold."""

import os
import warnings
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import xarray as xr

from scatwind.errors import DamagedInputWarning, ForecastError
from scatwind.io.files.content import is_packed, read_bytes
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf_structure import is_netcdf
from scatwind.io.forecast.fields import GriddedField, Part, Stamp, members_of
from scatwind.io.forecast.grib_messages import GRIB_START
from scatwind.io.forecast.netcdf import index_netcdf

Item = str | os.PathLike[str] | xr.Dataset
FieldSource = Item | Iterable[Item]

CACHED_FILES = 16384
HEAD_BYTES = 256  # room for a bulletin header


def _index_part(part: Part, head: bytes) -> list[GriddedField] | None:
    if is_netcdf(head):
        return index_netcdf(part)
    if not GRIB_START.search(head):
        return None
    from scatwind.io.forecast.grib import index_grib

    return index_grib(part)


@lru_cache(CACHED_FILES)
def _index(file: Stamp) -> tuple[GriddedField, ...] | None:
    if not file.size:
        return None
    with naming(file.path, ForecastError):
        head = read_bytes(file.path, HEAD_BYTES)
    heads = {Part(file): head}
    if is_packed(head):
        heads = {Part(file, number): data[:HEAD_BYTES] for number, data in enumerate(members_of(file))}
    found = [fields for part, head in heads.items() if (fields := _index_part(part, head)) is not None]
    return tuple(field for fields in found for field in fields) if found else None


def index_file(path: Path) -> tuple[GriddedField, ...]:
    """The fields in one file. The answer is remembered until the file's size or date changes."""
    fields = _index(Stamp.of(path))
    if fields is None:
        raise ForecastError(f"{path}: is neither GRIB nor NetCDF")
    return fields


def _index_folder(folder: Path) -> list[GriddedField]:
    """One broken file, such as a download under way, does not stop the others from serving."""
    fields: list[GriddedField] = []
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            try:
                fields += _index(Stamp.of(path)) or ()
            except ForecastError as error:
                warnings.warn(f"{error} (left out)", DamagedInputWarning, stacklevel=2)
    return fields


def index_source(source: FieldSource) -> tuple[str, list[GriddedField]]:
    """A name for the source in messages, and its fields, in an order that ignores the order of the paths."""
    items = [source] if isinstance(source, str | os.PathLike | xr.Dataset) else list(source)
    paths = sorted({Path(item) for item in items if not isinstance(item, xr.Dataset)})
    fields = [field for item in items if isinstance(item, xr.Dataset) for field in index_netcdf(item)]
    for path in paths:
        fields += _index_folder(path) if path.is_dir() else index_file(path)
    first = str(paths[0]) if paths else "the Dataset" if items else "an empty list of files"
    return first + (f" and {len(items) - 1} more" if len(items) > 1 else ""), fields
