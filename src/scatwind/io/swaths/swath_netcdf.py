"""Our own swath NetCDF, as we write it or as users do."""

import xarray as xr

from scatwind.conventions.swath import FIELDS
from scatwind.io.files.netcdf import is_netcdf, loaded, netcdf_in_memory
from scatwind.io.swaths.conform import require_swath

NAME = "swath NetCDF"


def recognises(data: bytes) -> bool:
    return is_netcdf(data)


def read(data: bytes) -> xr.Dataset:
    with netcdf_in_memory(data) as dataset:
        require_swath(dataset)
        swath = loaded(dataset[[name for name in FIELDS if name in dataset.variables]])
    swath.attrs.pop("damage", None)  # that of the file it was made from, which was reported then
    return swath
