"""Opening backscatter files, whatever their format, as one swath."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import xarray as xr

from scatwind.conventions.swath import BEAM, CELL, ROW
from scatwind.errors import DamagedInputWarning, SwathError, UsageError
from scatwind.io.bufr import reader as bufr
from scatwind.io.files.content import Content, read_content
from scatwind.io.files.damage import with_damage
from scatwind.io.files.faults import naming
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.swaths import asps, eps, level1b_netcdf, swath_netcdf
from scatwind.io.swaths.conform import as_swath, conform
from scatwind.io.swaths.rows import join
from scatwind.io.swaths.stray_times import without_stray_times
from scatwind.io.tables import triplets

__all__ = ["READERS", "SwathReader", "as_swath", "open_swath", "read_swath", "reader_of"]

PathLike = str | os.PathLike[str]


class SwathReader(Protocol):
    """A module that reads one format from a file's unpacked content.

    `read` gives what the file holds, under the schema's names, and notes any loss in the attribute `damage`.
    Filling in, screening and the check of the geometry are done afterwards, once for all formats.
    """

    NAME: str

    def recognises(self, data: bytes) -> bool: ...
    def read(self, data: bytes) -> xr.Dataset: ...


#: Those with a firm signature come first.
READERS: tuple[SwathReader, ...] = (level1b_netcdf, swath_netcdf, eps, asps, bufr, triplets)


def reader_of(content: Content) -> SwathReader:
    for reader in READERS:
        if reader.recognises(content.data):
            return reader
    content.whole()
    raise SwathError("not a swath: it is not BUFR, EPS native, ASPS, NetCDF or a UTF-8 CSV table of triplets")


def read_swath(content: Content) -> xr.Dataset:
    """The complete swath in one file's content."""
    reader = reader_of(content)
    data = content.whole() if reader is triplets else content.data  # half a number is still a number
    return with_damage(without_stray_times(conform(reader.read(data))), content.damage)


def _open_file(path: Path) -> xr.Dataset:
    with naming(path, SwathError):
        swath = read_swath(read_content(path))
    if "damage" in swath.attrs:
        warnings.warn(
            f"{path}: {swath.attrs['damage']}; the rest was kept", DamagedInputWarning, stacklevel=3
        )
    swath.attrs["source_files"] = path.name.encode(errors="replace").decode()
    return swath


def open_swath(path_or_paths: PathLike | Iterable[PathLike], *, chunks: Any = None) -> xr.Dataset:
    """Read backscatter from one file, or from several granules of one satellite.

    Parameters
    ----------
    path_or_paths
        Local files in any format that scatwind reads, plain or compressed. The format is found from the
        content. Granules are joined in time order, and repeated rows are kept once.
    chunks
        Rows in each Dask chunk, or a mapping as for `xarray.Dataset.chunk`. The files are still decoded now,
        so that faults show now; what is computed from the swath is then lazy.

    Returns
    -------
    xarray.Dataset
        Dimensions `row`, `cell` and `beam`, with `kp`, `usable` and `land_fraction` filled in.

    Raises
    ------
    SwathError
        If a file cannot be read. If only part of one is lost, a `DamagedInputWarning` is issued instead,
        and the attribute `damage` says what.

    Examples
    --------
    >>> swath = scatwind.open_swath("orbit.bfr")
    >>> swath.sigma0.sel(beam="mid")  # in dB
    """
    if isinstance(path_or_paths, xr.Dataset | bytes) or not isinstance(path_or_paths, os.PathLike | Iterable):
        raise UsageError(f"open_swath takes one or more paths, not {type(path_or_paths).__name__}")
    swaths, cells = [], 0
    for path in [path_or_paths] if isinstance(path_or_paths, str | os.PathLike) else path_or_paths:
        swaths.append(swath := _open_file(Path(path)))
        with naming(f"{path} with the files before it", SwathError):
            require_within(cells := cells + swath.sizes[ROW] * swath.sizes[CELL], MAX_CELLS, "cells")
    if not swaths:
        raise UsageError("open_swath needs at least one file")
    swath = swaths[0] if len(swaths) == 1 else join(swaths)
    if chunks is None:
        return swath
    return swath.chunk((chunks if isinstance(chunks, dict) else {ROW: chunks}) | {BEAM: -1})
