"""Level 3 files: their names, and reading them back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.instruments import platform_slug
from scatwind.conventions.version import require_readable
from scatwind.errors import InputError, OutputError
from scatwind.io.files.netcdf import open_netcdf

LOCK_FOLDER = ".locks"
_DIRECTIONS = {level3.ASCENDING: "asc", level3.DESCENDING: "desc"}


def _name(product: str, mesh_label: str, period: np.datetime64) -> str:
    return f"wind_l3_{product}_{mesh_label}_{str(period).replace('-', '')}.nc"


def pass_file_name(day: np.datetime64, platform: str, direction: str, mesh_label: str) -> str:
    return _name(f"{platform_slug(platform)}_{_DIRECTIONS[direction]}", mesh_label, day)


def mean_file_name(period: np.datetime64, mesh_label: str) -> str:
    return _name("monthly" if period.dtype == np.dtype("datetime64[M]") else "daily", mesh_label, period)


def open_level3(path: Path) -> xr.Dataset:
    with open_netcdf(path) as stored:  # a fine grid is over the limit that `load_netcdf` sets
        dataset = stored.compute()
    if not level3.is_level3(dataset):
        raise InputError(f"{path}: not Level 3: it has no winds on lat × lon")
    require_readable(dataset.attrs.get("format_version", 1), level3.FORMAT_VERSION, str(path))
    return dataset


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
