"""The Level 3 layout: Copernicus Marine's variables on (time, lat, lon), and ours beside them.

`time` is the start of a UTC day or month. `lat` and `lon` are cell centres, and both rise. A global `lon`
runs from 0 to 360; a region's starts at its west edge, so it may be negative or pass 180.
The attribute `time_period` is "day" or "month", and `method` is "latest" or "mean".
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.conventions.flags import Flag
from scatwind.conventions.level2 import COMPRESSION, TIME_UNITS, PackedField
from scatwind.conventions.periods import following
from scatwind.conventions.version import __version__

FORMAT_VERSION = 2
GRID = ("time", "lat", "lon")
ASCENDING, DESCENDING = PASS_DIRECTIONS = ("ascending", "descending")
BOTH_DIRECTIONS = "both"
LIST_SEPARATOR = ", "  # in the attributes that list the inputs' platforms, makers and so on


def _short(long_name: str, units: str, scale: float, standard_name: str | None = None) -> PackedField:
    return PackedField(long_name, units, np.float32(scale), standard_name, GRID)  # type: ignore[arg-type]


def _long(long_name: str, units: str, scale: float, standard_name: str | None = None) -> PackedField:
    """For a quantity that spans too many decades, from a calm to a hurricane, to fit 16 bits."""
    return PackedField(long_name, units, scale, standard_name, GRID, "int32")


FIELDS = {
    "wind_speed": _short("equivalent-neutral wind speed at 10 m", "m s-1", 0.01, "wind_speed"),
    "wind_to_dir": _short("wind direction at 10 m", "degree", 0.1, "wind_to_direction"),
    "eastward_wind": _short("eastward wind at 10 m", "m s-1", 0.01, "eastward_wind"),
    "northward_wind": _short("northward wind at 10 m", "m s-1", 0.01, "northward_wind"),
    "wind_u_error": _short("standard deviation of the eastward wind's error", "m s-1", 0.002),
    "wind_v_error": _short("standard deviation of the northward wind's error", "m s-1", 0.002),
    "wind_curl": _long("curl of the wind", "s-1", 1e-8, "atmosphere_upward_relative_vorticity"),
    "wind_divergence": _long("divergence of the wind", "s-1", 1e-8, "divergence_of_wind"),
    "wind_stress_magnitude": _long("wind stress", "N m-2", 1e-4, "magnitude_of_surface_downward_stress"),
    "eastward_stress": _long("eastward wind stress", "N m-2", 1e-4, "surface_downward_eastward_stress"),
    "northward_stress": _long("northward wind stress", "N m-2", 1e-4, "surface_downward_northward_stress"),
    "stress_curl": _long("curl of the wind stress", "N m-3", 1e-10),
    "stress_divergence": _long("divergence of the wind stress", "N m-3", 1e-10),
    "wind_dir_confidence": _short("probability that the direction is within 90 degrees", "1", 0.001),
    "eastward_model_wind": _short("eastward forecast wind at 10 m", "m s-1", 0.01, "eastward_wind"),
    "northward_model_wind": _short("northward forecast wind at 10 m", "m s-1", 0.01, "northward_wind"),
}

#: Whole numbers, 0 where nothing was seen.
COUNTS = {
    "pass_count": "number of passes that gave a wind",
    "speed_count": "number of passes that gave a speed, whether or not its direction was in doubt",
    "error_count": "number of passes that gave an error",
    "derivative_count": "number of passes that gave a curl and a divergence",
    "confidence_count": "number of passes that gave a confidence",
    "model_count": "number of passes that gave a forecast wind",
}
ERRORS = ("wind_u_error", "wind_v_error")
OF_PASSES = (*FIELDS, "measurement_time", "wvc_quality_flag")
OF_MEANS = (*FIELDS, *COUNTS)

CRS = "crs"
_WGS84 = {
    "long_name": "coordinate reference system",
    "grid_mapping_name": "latitude_longitude",
    "semi_major_axis": 6378137.0,
    "inverse_flattening": 298.257223563,
    "longitude_of_prime_meridian": 0.0,
    "crs_wkt": (
        'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
        'UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],AXIS["Longitude",EAST],'
        'AUTHORITY["EPSG","4326"]]'
    ),
}
APART_PREFIX = "only_"

# With the "standard" calendar, xarray cannot write a `measurement_time` that is all missing.
_TIME_ENCODING = {"dtype": "int32", "units": TIME_UNITS, "calendar": "proleptic_gregorian"}
PACKING_KEYS = ("dtype", "_FillValue", "scale_factor", "units", "calendar")
_CHUNK_CELLS = (180, 360)  # small enough that reading one point or one storm unpacks little else


def is_level3(dataset: xr.Dataset) -> bool:
    """Whether this holds winds on a latitude and longitude grid, with `time` selected or not."""
    return (
        "wind_speed" in dataset and "eastward_wind" in dataset and dataset["wind_speed"].dims[-2:] == GRID[1:]
    )


def blank(name: str) -> np.generic:
    """What a variable holds in memory where no wind was seen."""
    special = {"measurement_time": np.datetime64("NaT", "s"), "wvc_quality_flag": np.int32(Flag.NO_TRIPLET)}
    return special.get(name, np.int16(0) if name in COUNTS else np.float32(np.nan))


def stored_as(name: str, stored: Container[Any]) -> str | None:
    """Which of a file's variables holds this one. Version 1 has no errors, and no speed without a vector."""
    if name == "speed_count" and name not in stored:
        name = "pass_count"
    return name if name in stored else None


def set_apart(grid: xr.Dataset, product: str) -> xr.Dataset:
    """Make `xarray.open_mfdataset` refuse to join this grid with those of any other product.

    Of files that share a `time`, xarray keeps one and drops the rest unseen. But it raises an error if one
    file has a dimension that another lacks, so each product has one of its own, which no variable uses.
    """
    name = APART_PREFIX + product
    attrs = {
        "long_name": f"joins only with other grids of {product}; scatwind.open_level3 opens several kinds",
        "units": "1",
    }
    others = [key for key in grid.coords if str(key).startswith(APART_PREFIX)]
    return grid.drop_vars(others).assign_coords({name: xr.Variable(name, np.zeros(1, np.int8), attrs)})


def _variable(name: str, values: Any, dims: tuple[str, ...]) -> xr.Variable:
    if name in FIELDS:
        return replace(FIELDS[name], dims=dims).variable(values)
    encoding: dict[str, Any] = {"_FillValue": None, **COMPRESSION}
    if name == "measurement_time":
        encoding |= _TIME_ENCODING | {"_FillValue": -np.iinfo(np.int32).max}
        return xr.Variable(dims, values, {"long_name": "time of the measurement"}, encoding)
    if name == "wvc_quality_flag":
        return xr.Variable(dims, values, level2.flag_attributes(), encoding)
    return xr.Variable(dims, values, {"long_name": COUNTS[name], "units": "1"}, encoding)


def _axis(name: str, values: Any, attrs: Mapping[str, str], **encoding: Any) -> xr.Variable:
    return xr.Variable(
        name, values, {"long_name": attrs["standard_name"], **attrs}, encoding | {"_FillValue": None}
    )


def dataset(
    arrays: Mapping[str, Any],
    *,
    periods: TimeArray,
    lat: FloatArray,
    lon: FloatArray,
    attrs: Mapping[str, Any],
    outer: tuple[str, ...] = (),
) -> xr.Dataset:
    """Give (time, lat, lon) arrays, NumPy's or Dask's, their attributes and packing.

    `periods` holds days or months, as `datetime64[D]` or `datetime64[M]`. `outer` names any dimensions
    that come before time.
    """
    method = "latest" if "measurement_time" in arrays else "mean"
    data = {name: _variable(name, values, (*outer, *GRID)) for name, values in arrays.items()}
    chunks = (*[1] * len(outer), 1, *map(min, _CHUNK_CELLS, (lat.size, lon.size), strict=True))
    for variable in data.values():  # xarray uses the chunks only while the shape is the original one
        variable.encoding |= {"chunksizes": chunks, "original_shape": variable.shape}
        variable.attrs["grid_mapping"] = CRS
    bounds = np.stack([periods, following(periods)], axis=-1).astype("datetime64[ns]")
    coords = {
        "time": _axis("time", bounds[:, 0], {"standard_name": "time", "axis": "T"}, **_TIME_ENCODING),
        "lat": _axis("lat", lat, {"standard_name": "latitude", "units": "degrees_north", "axis": "Y"}),
        "lon": _axis("lon", lon, {"standard_name": "longitude", "units": "degrees_east", "axis": "X"}),
        CRS: xr.Variable((), np.int32(0), _WGS84),
    }
    if method == "mean":
        coords["time"].attrs["bounds"] = "time_bnds"
        data["time_bnds"] = xr.Variable(("time", "bnds"), bounds, None, _TIME_ENCODING | {"_FillValue": None})
        for name in data.keys() & FIELDS.keys() - {"wind_to_dir", *ERRORS}:
            data[name].attrs["cell_methods"] = "time: mean"
        data["wind_to_dir"].attrs["comment"] = "direction of the mean wind vector"
    common = {
        "title": "Level 3 Ocean Surface Wind Vector Product",
        "Conventions": "CF-1.8",
        "institution": "scatwind",
        "processing_level": "L3",
        "method": method,
        "time_period": "month" if periods.dtype == np.dtype("datetime64[M]") else "day",
        "format_version": np.int32(FORMAT_VERSION),
        "scatwind_version": __version__,
        "history": f"Gridded by scatwind {__version__}",
        "comment": "Winds are 10 m equivalent-neutral. Directions are oceanographic (0 deg. flowing North).",
    }
    return xr.Dataset(data, coords, common | dict(attrs))
