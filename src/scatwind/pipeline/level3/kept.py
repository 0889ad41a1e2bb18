"""A folder's hidden copies of the winds that it has gridded, from which a later run makes a day afresh."""

import json
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scatwind.conventions import level2
from scatwind.errors import InputError
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.products.winds import open_winds
from scatwind.pipeline.level3.inputs import Input, Record, load_winds
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.tracks import day_rows

KEPT_FOLDER = ".winds"
SUFFIX = ".kept"  # Level 2 NetCDF, under a name that no search for products finds


@dataclass(frozen=True)
class KeptWinds:
    """The copies of one day and mesh in the folder `out`: only the rows and variables that the grids use."""

    out: Path
    date: np.datetime64
    mesh: Mesh

    @property
    def folder(self) -> Path:
        return self.out / KEPT_FOLDER / f"{self.mesh.label}_{str(self.date).replace('-', '')}"

    def path(self, record: Record) -> Path:
        tag = zlib.crc32(json.dumps(record).encode())
        return self.folder / f"{record.platform}_{record.checksum}_{tag:08x}{SUFFIX}"

    def keep(self, item: Input) -> Input:
        """Write the copy, and return the input with those rows in memory."""
        winds = load_winds(item.origin)
        winds = winds.isel({level2.ROWS: day_rows(winds, self.date, self.mesh)})
        arrays = {str(name): winds.variables[name].values for name in level2.NAMES & winds.variables.keys()}
        arrays["time"] = arrays["time"].astype("datetime64[s]")
        attrs = {"format_version": level2.FORMAT_VERSION, "labels": json.dumps(dict(item.labels))}
        write_netcdf(level2.dataset(arrays, attrs), self.path(item.record))
        return replace(item, origin=winds)

    def find(self, record: Record) -> Input | None:
        """The input with its copy in memory. None if that is gone or damaged."""
        try:
            winds = open_winds(self.path(record))
        except InputError:
            return None
        return Input(winds, record.name, record, (self.date,), json.loads(winds.attrs["labels"]))

    def drop(self, records: Collection[Record]) -> None:
        for record in records:
            with suppress(FileNotFoundError):
                self.path(record).unlink()

    def drop_all_of(self, platform: str) -> None:
        for path in self.folder.glob(f"{platform}_*{SUFFIX}"):
            path.unlink()
