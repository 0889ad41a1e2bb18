"""Reading a set of swath files one orbit at a time, however long each file is."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.layout import MEASURED_ROWS, spacing_of
from scatwind.conventions.swath import FIELDS, GRID, ROW
from scatwind.errors import SwathError
from scatwind.io.files.content import read_bytes
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import is_netcdf, loaded, open_netcdf
from scatwind.io.swaths.conform import conform
from scatwind.io.swaths.opening import open_swath

ORBIT_KM = 40_500.0
SIGNATURE_BYTES = 4096


class Piece(NamedTuple):
    """A whole file, or the rows of one lap of the Earth in a swath NetCDF file that holds several."""

    path: Path
    lap: int = 0
    rows: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.path}, rows {self.rows[0]} to {self.rows[1] - 1}" if self.rows else str(self.path)


def pieces_of(path: Path) -> list[Piece]:
    """Cut a file by its header. The agencies' formats hold an orbit at most."""
    with naming(path, SwathError):
        if not is_netcdf(read_bytes(path, SIGNATURE_BYTES)):
            return [Piece(path)]
    with open_netcdf(path) as dataset:
        rows = dataset.sizes.get(ROW, 0)
        if not all(
            name in dataset.variables and set(dataset[name].dims) == set(GRID) for name in ("lat", "lon")
        ):
            return [Piece(path)]
        start = dataset[["lat", "lon"]].isel({ROW: slice(MEASURED_ROWS)}).transpose(*GRID, ...)
        laps = round(rows * spacing_of(loaded(start)) / ORBIT_KM)
    if laps <= 1:
        return [Piece(path)]
    edges = np.linspace(0, rows, laps + 1).astype(int).tolist()
    return [Piece(path, lap, span) for lap, span in enumerate(pairwise(edges))]


def open_piece(piece: Piece) -> xr.Dataset:
    if piece.rows is None:
        return open_swath(piece.path)
    with open_netcdf(piece.path) as dataset:
        names = [name for name in FIELDS if name in dataset.variables]
        rows = loaded(dataset[names].isel({ROW: slice(*piece.rows)}))
    with naming(piece, SwathError):
        return conform(rows)


def orbit_of(piece: Piece, swath: xr.Dataset) -> str:
    """A name that the granules of one orbit share. A file with no orbit number is an orbit of its own."""
    number = str(swath.attrs.get("orbit_number"))
    return f"{swath.attrs['platform']} {int(number) + piece.lap}" if number.isdecimal() else str(piece)
