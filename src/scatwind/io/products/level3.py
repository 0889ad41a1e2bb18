"""Level 3 files: their names, and reading them back."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.instruments import platform_slug
from scatwind.conventions.version import require_readable
from scatwind.errors import InputError, OutputError
from scatwind.io.files.netcdf import open_netcdf

LOCK_FOLDER = ".locks"
_DIRECTIONS = {level3.ASCENDING: "asc", level3.DESCENDING: "desc"}


_NAME = re.compile(
    r"wind_l3_(?:(?P<platform>[a-z0-9]+)_(?P<direction>asc|desc)|daily|monthly)_"
    r"(?P<mesh>[^_]+deg(?:_[^_]+[EWNS]){0,4})_(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)?"
    r"(?:_(?P<tag>[0-9a-f]{8}))?\.nc"
)


class FileName(NamedTuple):
    """A mean has no platform or direction. A `tag` marks a second grid of a period, of other processing."""

    platform: str | None
    direction: str | None
    mesh_label: str
    period: np.datetime64
    tag: str | None


def parse_name(name: str) -> FileName | None:
    """What a file's name says that it holds, if scatwind named it."""
    if not (found := _NAME.fullmatch(name)):
        return None
    try:
        period = np.datetime64("-".join(filter(None, found.group("year", "month", "day"))))
    except ValueError:
        return None
    direction = next((long for long, short in _DIRECTIONS.items() if short == found["direction"]), None)
    return FileName(found["platform"], direction, found["mesh"], period, found["tag"])


def _name(product: str, mesh_label: str, period: np.datetime64) -> str:
    return f"wind_l3_{product}_{mesh_label}_{str(period).replace('-', '')}.nc"


def _passes(platform: str, direction: str) -> str:
    return f"{platform_slug(platform)}_{_DIRECTIONS.get(direction, direction)}"


def pass_file_name(day: np.datetime64, platform: str, direction: str, mesh_label: str) -> str:
    return _name(_passes(platform, direction), mesh_label, day)


def mean_file_name(period: np.datetime64, mesh_label: str) -> str:
    return _name("monthly" if period.dtype == np.dtype("datetime64[M]") else "daily", mesh_label, period)


def product_name(grid: xr.Dataset) -> str:
    """As in its file's name: "daily", "monthly", or a satellite and direction like "metopa_asc"."""
    if grid.attrs["method"] == "mean":
        return "monthly" if grid.attrs["time_period"] == "month" else "daily"
    return _passes(grid.attrs["platform"], grid.attrs["pass_direction"])


@contextmanager
def opened_level3(path: Path) -> Iterator[xr.Dataset]:
    """One file, of which only what is used before the block ends is read."""
    with open_netcdf(path) as stored:  # a fine grid is over the limit that `load_netcdf` sets
        if not level3.is_level3(stored):
            raise InputError(f"{path}: not Level 3: it has no winds on lat × lon")
        require_readable(stored.attrs.get("format_version", 1), level3.FORMAT_VERSION, str(path))
        yield stored


def load_level3(path: Path) -> xr.Dataset:
    with opened_level3(path) as stored:
        return stored.compute()


@contextmanager
def updating(path: Path) -> Iterator[None]:
    """Keep other processes from updating `path`, so that neither undoes what the other adds."""
    from filelock import FileLock

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.parent / LOCK_FOLDER / f"{path.stem}.lock"))
        except OSError as error:
            raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error
        yield
