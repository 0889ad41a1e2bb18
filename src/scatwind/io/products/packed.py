"""Writing Level 2 as `Dataset.to_netcdf` does, but without importing Dask.

That import takes half a second, which is more than an orbit's winds do.
"""

from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.errors import InputError, OutputError
from scatwind.io.files.atomic import atomic_path
from scatwind.io.files.netcdf import NETCDF_LOCK

_EPOCH = np.datetime64(level2.TIME_UNITS.removeprefix("seconds since "))
_AS_ATTRIBUTES = ("units", "calendar", "scale_factor")


def _packed(variable: xr.Variable) -> np.ndarray:
    values, encoding = variable.values, variable.encoding
    if values.dtype.kind == "M":
        values = (values - _EPOCH) / np.timedelta64(1, "s")
        if (abs(values) >= np.iinfo(encoding["dtype"]).max).any():
            raise InputError("it has a time before 1922 or after 2057, which Level 2 cannot hold")
    if values.dtype.kind != "f":
        return values
    whole = np.rint(values / encoding.get("scale_factor", 1))
    whole[np.isnan(whole)] = encoding["_FillValue"]
    return whole.astype(encoding["dtype"])


def layout_arrays(l2: xr.Dataset) -> dict[str, np.ndarray]:
    """The variables of our layout, with their dimensions in its order."""
    return {
        str(name): variable.transpose(*level2.dims_and_dtype(str(name))[0]).values
        for name, variable in l2.variables.items()
        if name in level2.FIELDS or name in ("time", "wvc_quality_flag")
    }


def write_level2(l2: xr.Dataset, path: Path) -> None:
    """Write the variables of our layout, whole or not at all."""
    import netCDF4

    l2 = level2.dataset(layout_arrays(l2), l2.attrs)
    with atomic_path(path) as hidden, NETCDF_LOCK:
        try:
            with netCDF4.Dataset(hidden, "w") as file:
                file.setncatts(l2.attrs)
                for dim, size in l2.sizes.items():
                    file.createDimension(str(dim), size)
                for name, variable in l2.variables.items():
                    values, fill = _packed(variable), variable.encoding["_FillValue"]
                    dims = tuple(map(str, variable.dims))
                    stored = file.createVariable(
                        str(name), values.dtype, dims, fill_value=fill, **level2.COMPRESSION
                    )
                    stored.set_auto_maskandscale(False)
                    stored.setncatts(variable.attrs)
                    stored.setncatts({k: v for k, v in variable.encoding.items() if k in _AS_ATTRIBUTES})
                    if name not in l2.coords:
                        stored.coordinates = "lat lon"
                    stored[...] = values
        except RuntimeError as error:  # how the library reports a full disk
            raise OutputError(f"{path}: cannot be written: {error}") from error
