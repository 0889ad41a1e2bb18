"""The Level 3 layout: Copernicus Marine's variables on (time, lat, lon), and ours beside them.

`time` is the start of a UTC day or month. `lat` and `lon` are cell centres, and both rise. A global `lon`
runs from 0 to 360; a region's starts at its west edge, so it may be negative or pass 180.
The attribute `time_period` is "day" or "month", and `method` is "latest" or "mean".
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.conventions.level2 import COMPRESSION, TIME_UNITS, PackedField
from scatwind.conventions.version import __version__

FORMAT_VERSION = 1
GRID = ("time", "lat", "lon")
ASCENDING, DESCENDING = PASS_DIRECTIONS = ("ascending", "descending")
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
    "derivative_count": "number of passes that gave a curl and a divergence",
    "confidence_count": "number of passes that gave a confidence",
    "model_count": "number of passes that gave a forecast wind",
}

# With the "standard" calendar, xarray cannot write a `measurement_time` that is all missing.
_TIME_ENCODING = {"dtype": "int32", "units": TIME_UNITS, "calendar": "proleptic_gregorian"}
_CHUNK_CELLS = (180, 360)  # small enough that reading one point or one storm unpacks little else


def is_level3(dataset: xr.Dataset) -> bool:
    """Whether this holds winds on a latitude and longitude grid, with `time` selected or not."""
    return (
        "wind_speed" in dataset and "eastward_wind" in dataset and dataset["wind_speed"].dims[-2:] == GRID[1:]
    )


def _variable(name: str, values: Any) -> xr.Variable:
    if name in FIELDS:
        return FIELDS[name].variable(values)
    encoding: dict[str, Any] = {"_FillValue": None, **COMPRESSION}
    if name == "measurement_time":
        encoding |= _TIME_ENCODING | {"_FillValue": -np.iinfo(np.int32).max}
        return xr.Variable(GRID, values, {"long_name": "time of the measurement"}, encoding)
    if name == "wvc_quality_flag":
        return xr.Variable(GRID, values, level2.flag_attributes(), encoding)
    return xr.Variable(GRID, values, {"long_name": COUNTS[name], "units": "1"}, encoding)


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
) -> xr.Dataset:
    """Give (time, lat, lon) arrays, NumPy's or Dask's, their attributes and packing.

    `periods` holds days or months, as `datetime64[D]` or `datetime64[M]`.
    """
    data = {name: _variable(name, values) for name, values in arrays.items()}
    chunks = (1, *map(min, _CHUNK_CELLS, (lat.size, lon.size)))
    for variable in data.values():  # xarray uses the chunks only while the shape is the original one
        variable.encoding |= {"chunksizes": chunks, "original_shape": variable.shape}
    bounds = np.stack([periods, periods + 1], axis=-1).astype("datetime64[ns]")
    coords = {
        "time": _axis("time", bounds[:, 0], {"standard_name": "time", "axis": "T"}, **_TIME_ENCODING),
        "lat": _axis("lat", lat, {"standard_name": "latitude", "units": "degrees_north", "axis": "Y"}),
        "lon": _axis("lon", lon, {"standard_name": "longitude", "units": "degrees_east", "axis": "X"}),
    }
    if attrs.get("method") == "mean":
        coords["time"].attrs["bounds"] = "time_bnds"
        data["time_bnds"] = xr.Variable(("time", "bnds"), bounds, None, _TIME_ENCODING | {"_FillValue": None})
        for name in data.keys() & FIELDS.keys() - {"wind_to_dir"}:
            data[name].attrs["cell_methods"] = "time: mean"
        data["wind_to_dir"].attrs["comment"] = "direction of the mean wind vector"
    common = {
        "title": "Level 3 Ocean Surface Wind Vector Product",
        "Conventions": "CF-1.8",
        "institution": "scatwind",
        "processing_level": "L3",
        "time_period": "month" if periods.dtype == np.dtype("datetime64[M]") else "day",
        "format_version": np.int32(FORMAT_VERSION),
        "scatwind_version": __version__,
        "history": f"Gridded by scatwind {__version__}",
        "comment": "Winds are 10 m equivalent-neutral. Directions are oceanographic (0 deg. flowing North).",
    }
    return xr.Dataset(data, coords, common | dict(attrs))
