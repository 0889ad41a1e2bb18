"""The few variables of Level 2 that gridding needs, read without unpacking the rest."""

from pathlib import Path

import xarray as xr

from scatwind.conventions.swath import TABLE
from scatwind.errors import InputError
from scatwind.io.files.netcdf import decoded
from scatwind.io.products.level2 import REQUIRED, as_level2, read_level2

WANTED = (*REQUIRED, "wind_dir_confidence", "model_speed", "model_dir", "wind_u_error", "wind_v_error")


def _griddable(winds: xr.Dataset, name: str) -> xr.Dataset:
    if winds.attrs.get("layout") == TABLE:
        raise InputError(f"{name}: is a table of cells with no neighbours; only a swath can be gridded")
    if winds["time"].dtype.kind != "M":
        raise InputError(
            f"{name}: its time holds plain numbers; give it units like 'seconds since 1990-01-01'"
        )
    return winds


def as_winds(dataset: xr.Dataset, name: str = "the Dataset") -> xr.Dataset:
    """Check that this is Level 2, unpack it if it was opened raw, and drop what gridding does not use."""
    l2 = as_level2(decoded(dataset), name)
    return _griddable(l2.drop_vars(l2.variables.keys() - WANTED), name)


def open_winds(path: Path) -> xr.Dataset:
    return _griddable(read_level2(path, variables=WANTED), str(path))
