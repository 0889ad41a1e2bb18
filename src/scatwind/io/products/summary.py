"""What a swath, Level 2 or Level 3 file is, in a few fields."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr

from scatwind.conventions import level2, level3
from scatwind.conventions.swath import CELL, ROW
from scatwind.errors import InputError
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import is_netcdf, loaded, netcdf_in_memory
from scatwind.io.products.level2 import SHOWN, NotLevel2, level2_in, source_of
from scatwind.io.swaths.opening import read_swath, reader_of

Kind = Literal["swath", "level2", "level3"]


@dataclass(frozen=True)
class SwathSummary:
    """`cells` counts those of one row. The times are NaT if no row has one."""

    kind: Kind
    platform: str
    instrument: str
    rows: int
    cells: int
    first_time: np.datetime64
    last_time: np.datetime64
    level1_software: int | None
    damage: str | None


def summarise(dataset: xr.Dataset, kind: Kind) -> SwathSummary:
    """Only the times are read from a lazy Dataset."""
    if "time" not in dataset.variables or dataset["time"].dtype.kind != "M" or not dataset["time"].size:
        raise InputError("it has no times")
    time = dataset["time"].values
    rows, cells = {"swath": (ROW, CELL), "level2": level2.GRID, "level3": ("lat", "lon")}[kind]
    software = str(dataset.attrs.get("level1_software", dataset.attrs.get("software_identification_level_1")))
    return SwathSummary(
        kind,
        *source_of(dataset),
        rows=dataset.sizes[rows],
        cells=dataset.sizes[cells],
        first_time=np.fmin.reduce(time, axis=None),
        last_time=np.fmax.reduce(time, axis=None),
        level1_software=int(software) if software.isdecimal() else None,
        damage=dataset.attrs.get("damage") if kind == "swath" else None,
    )


def load_product(path: Path) -> tuple[Kind, str, xr.Dataset]:
    """Read a swath, Level 2 or Level 3 file: its kind, the name of its format, and its content.

    Level 2 is in our layout, but may lack what a subsetter has dropped. BUFR is read as backscatter.
    """
    with naming(path):
        content = read_content(Path(path))
        if is_netcdf(content.data):
            with suppress(NotLevel2):
                return "level2", "NetCDF", level2_in(content, required=SHOWN)
            with netcdf_in_memory(content.whole()) as dataset:
                if level3.is_level3(dataset):
                    return "level3", "NetCDF", loaded(dataset)
        return "swath", reader_of(content).NAME, read_swath(content)
