"""ASCAT Level 1B as EUMETSAT converts it to NetCDF."""

import numpy as np
import xarray as xr

from scatwind.conventions.instruments import BEAMS
from scatwind.errors import SwathError
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.files.netcdf import is_netcdf, netcdf_in_memory
from scatwind.io.files.times import after
from scatwind.io.swaths.agencies import EPS_EPOCH, ascat_swath, eps_attributes, metop_platform
from scatwind.io.swaths.rows import in_time_order

NAME = "Level 1B NetCDF"
GRID = ("numRows", "numCells")


def recognises(data: bytes) -> bool:
    """Both kinds of NetCDF keep their variables' names as plain text."""
    return is_netcdf(data) and b"utc_line_nodes" in data and b"look_azimuth" not in data


def _values(file: xr.Dataset, name: str, shape: tuple[int, ...], *, optional: bool = False) -> np.ndarray:
    if name not in file.variables:
        if optional:
            return np.full(shape, np.nan, np.float32)
        raise SwathError(f"not an ASCAT Level 1B SZO or SZR product: it has no {name}")
    variable = file.variables[name].transpose(*GRID, ..., missing_dims="ignore")
    if variable.shape != shape:
        raise SwathError(f"{name} has shape {variable.shape}; expected {shape}")
    return variable.values


def read(data: bytes) -> xr.Dataset:
    with netcdf_in_memory(data) as file:
        rows, cells = grid = tuple(file.sizes.get(dim, 0) for dim in GRID)
        require_within(rows * cells, MAX_CELLS, "cells")
        triplets = (*grid, len(BEAMS))
        time = _values(file, "utc_line_nodes", (rows,))
        swath = ascat_swath(
            sigma0=_values(file, "sigma0_trip", triplets),
            incidence=_values(file, "inc_angle_trip", triplets),
            azimuth_to_radar=_values(file, "azi_angle_trip", triplets),
            kp=_values(file, "kp", triplets, optional=True),
            usability=_values(file, "f_usable", triplets, optional=True),
            beam_land=_values(
                file, "land_frac" if "land_frac" in file else "f_land", triplets, optional=True
            ),
            lat=_values(file, "latitude", grid),
            lon=_values(file, "longitude", grid),
            time=time if time.dtype.kind == "M" else after(EPS_EPOCH, time.astype(float)),
            platform=metop_platform(file.attrs.get("platform", file.attrs.get("platform_long_name"))),
        )
        minor_version = file.attrs.get("processor_minor_version", file.attrs.get("product_minor_version"))
        swath.attrs |= eps_attributes(
            file.attrs.get("start_orbit_number"), file.attrs.get("processor_major_version"), minor_version
        )
    return in_time_order(swath)
