"""Level 2 files, ours and OSI SAF's."""

from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.flags import Flag
from scatwind.conventions.instruments import platform_name
from scatwind.conventions.version import require_readable
from scatwind.errors import InputError
from scatwind.io.files.netcdf import load_netcdf

REQUIRED = ("time", "lat", "lon", "wvc_quality_flag", "wind_speed", "wind_dir")


def source_of(dataset: xr.Dataset) -> tuple[str, str]:
    """Platform and instrument. OSI SAF's files give them only as a `source` like "MetOp-A ASCAT"."""
    satellite, _, instrument = str(dataset.attrs.get("source", "unknown unknown")).rpartition(" ")
    attrs = {"platform": satellite, "instrument": instrument} | dataset.attrs
    return platform_name(str(attrs["platform"])), str(attrs["instrument"]).lower()


def as_level2(dataset: xr.Dataset, name: str = "the Dataset") -> xr.Dataset:
    """Check the layout, and give OSI SAF's files our integer flags and `platform` and `instrument`."""
    dataset = level2.in_order(dataset)
    missing = [key for key in REQUIRED if key not in dataset.variables or dataset[key].dims != level2.GRID]
    if missing:
        raise InputError(f"{name}: not Level 2: it has no {', '.join(missing)} on {' × '.join(level2.GRID)}")
    require_readable(dataset.attrs.get("format_version", 1), level2.FORMAT_VERSION, name)
    flags = dataset["wvc_quality_flag"]
    if flags.dtype.kind == "f":
        whole = flags.fillna(int(Flag.NO_TRIPLET)).astype(np.int32).data
        dataset = dataset.assign(level2.variables({"wvc_quality_flag": whole}))
    platform, instrument = source_of(dataset)
    return dataset.assign_attrs(platform=platform, instrument=instrument)


def open_level2(path: Path) -> xr.Dataset:
    return as_level2(load_netcdf(path), str(path))
