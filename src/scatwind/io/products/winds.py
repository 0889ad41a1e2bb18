"""The few variables of Level 2 that gridding needs, read without unpacking the rest."""

from contextlib import closing
from pathlib import Path

import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from scatwind.conventions import level3
from scatwind.conventions.swath import TABLE
from scatwind.errors import InputError
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import NETCDF_LOCK, loaded
from scatwind.io.files.netcdf_structure import require_sound
from scatwind.io.products.level2 import REQUIRED, as_level2

WANTED = (*REQUIRED, "wind_dir_confidence", "model_speed", "model_dir")


def as_winds(dataset: xr.Dataset, name: str = "the Dataset") -> xr.Dataset:
    """Check that this is Level 2, unpack it if it was opened raw, and drop what gridding does not use."""
    if level3.GRID[1:] == getattr(dataset.get("wind_speed"), "dims", ())[-2:]:
        raise InputError(f"{name}: is Level 3 already; give the Level 2 winds that it was made from")
    if dataset.attrs.get("layout") == TABLE:
        raise InputError(f"{name}: is a table of cells with no neighbours; only a swath can be gridded")
    winds = as_level2(xr.decode_cf(dataset.drop_vars(set(dataset.variables) - set(WANTED))), name)
    if winds["time"].dtype.kind != "M":
        raise InputError(
            f"{name}: its time holds plain numbers; give it units like 'seconds since 1990-01-01'"
        )
    return winds


def open_winds(path: Path) -> xr.Dataset:
    """Safe inside a Dask task, while xarray writes the result from another thread: it takes xarray's lock."""
    import netCDF4

    with naming(path):
        content = read_content(path).whole()
        require_sound(content, len(content))
        try:
            with NETCDF_LOCK, NETCDF4_PYTHON_LOCK, closing(netCDF4.Dataset("memory", memory=content)) as file:
                store = xr.backends.NetCDF4DataStore(file, lock=False)
                unwanted = file.variables.keys() - WANTED
                dataset = loaded(xr.open_dataset(store, engine="store", drop_variables=unwanted))
        except (OSError, RuntimeError, ValueError, OverflowError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"not a whole Level 2 NetCDF file ({cause}); retrieve or fetch it") from error
    return as_winds(dataset, str(path))
