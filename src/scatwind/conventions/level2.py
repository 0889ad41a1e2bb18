"""The Level 2 layout: OSI SAF's variables, and ours beside them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import TimeArray
from scatwind.conventions.flags import MEANINGS
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.conventions.layout import Layout, find_layout
from scatwind.conventions.version import __version__

FORMAT_VERSION = 1
ROWS, CELLS, ALIAS, KERNEL = "NUMROWS", "NUMCELLS", "alias", "kernel"
GRID = (ROWS, CELLS)
MAX_ALIASES = 4
MAX_SPEED = 50.0
COMPRESSION: dict[str, Any] = {"zlib": True, "complevel": 1, "shuffle": True}
TIME_UNITS = "seconds since 1990-01-01 00:00:00"


@dataclass(frozen=True)
class PackedField:
    """How one variable is described and packed."""

    long_name: str
    units: str
    scale: float | None
    standard_name: str | None = None
    dims: tuple[str, ...] = GRID
    dtype: str = "int16"

    def variable(self, values: Any) -> xr.Variable:
        attrs = {"long_name": self.long_name, "units": self.units}
        if self.standard_name:
            attrs["standard_name"] = self.standard_name
        encoding: dict[str, Any] = {
            "dtype": self.dtype,
            "_FillValue": -np.iinfo(self.dtype).max,
            **COMPRESSION,
        }
        if self.scale:
            encoding["scale_factor"] = self.scale
        return xr.Variable(self.dims, values, attrs, encoding, fastpath=True)


_ALIASES, _KERNELS = (*GRID, ALIAS), (KERNEL, *GRID)
FIELDS = {
    "lat": PackedField("latitude", "degrees_north", 1e-5, "latitude", dtype="int32"),
    "lon": PackedField("longitude", "degrees_east", 1e-5, "longitude", dtype="int32"),
    "wvc_index": PackedField("cross track wind vector cell number", "1", None),
    "model_speed": PackedField("model wind speed at 10 m", "m s-1", 0.01, "wind_speed"),
    "model_dir": PackedField("model wind direction at 10 m", "degree", 0.1, "wind_to_direction"),
    "ice_prob": PackedField("ice probability", "1", 0.001),
    "ice_age": PackedField("ice age (a-parameter), in dB", "1", 0.01),
    "wind_speed": PackedField("equivalent-neutral wind speed at 10 m", "m s-1", 0.01, "wind_speed"),
    "wind_dir": PackedField("wind direction at 10 m", "degree", 0.1, "wind_to_direction"),
    "bs_distance": PackedField("backscatter distance", "1", 0.1),
    "selected_alias": PackedField("index, from 0, of the alias nearest the wind", "1", None, dtype="int8"),
    "wind_dir_confidence": PackedField(
        "probability that wind_dir is within 90 degrees of the truth", "1", 1e-4
    ),
    "wind_speed_uncertainty": PackedField(
        "standard deviation of wind_speed, given the choice", "m s-1", 0.01
    ),
    "wind_dir_uncertainty": PackedField("standard deviation of wind_dir, given the choice", "degree", 0.1),
    "wind_u_error": PackedField("standard deviation of the eastward wind's total error", "m s-1", 0.01),
    "wind_v_error": PackedField("standard deviation of the northward wind's total error", "m s-1", 0.01),
    "wind_error_correlation": PackedField("correlation of the two winds' errors", "1", 0.01, dtype="int8"),
    "rain_probability": PackedField("probability that rain has spoilt the wind", "1", 0.01, dtype="int8"),
    "alias_speed": PackedField("wind speed of each alias", "m s-1", 0.01, "wind_speed", _ALIASES),
    "alias_dir": PackedField("wind direction of each alias", "degree", 0.1, "wind_to_direction", _ALIASES),
    "alias_probability": PackedField(
        "mass of the cell's density around each alias", "1", 0.0001, dims=_ALIASES
    ),
    "first_residual": PackedField(
        "signed distance to the model function at the first alias, in dB", "1", 0.002
    ),
    "second_residual": PackedField(
        "signed distance to the model function at the second alias, in dB", "1", 0.002
    ),
    "ice_evidence": PackedField("log-likelihood ratio of ice to water, from this cell alone", "1", 0.01),
    "mid_incidence": PackedField("incidence angle of the mid beam", "degree", 0.01),
    "mid_azimuth": PackedField("look azimuth of the mid beam, clockwise from north", "degree", 0.02),
    "kernel_weight": PackedField("weight of each kernel of the cell's density", "1", 0.0001, dims=_KERNELS),
    "kernel_dir": PackedField("direction at the centre of each kernel", "degree", 0.02, dims=_KERNELS),
    "kernel_width": PackedField("width of each kernel in direction", "degree", 0.02, dims=_KERNELS),
    "kernel_speed": PackedField("mean speed at the centre of each kernel", "m s-1", 0.01, dims=_KERNELS),
    "kernel_speed_slope": PackedField(
        "change of mean speed with the sine of the turn", "m s-1", 0.05, dims=_KERNELS
    ),
    "kernel_speed_sd": PackedField(
        "standard deviation of speed within each kernel", "m s-1", 0.005, dims=_KERNELS
    ),
}
NAMES = {*FIELDS, "time", "wvc_quality_flag"}


def _time_variable(values: Any) -> xr.Variable:
    encoding = {
        "dtype": "int32",
        "units": TIME_UNITS,
        "calendar": "proleptic_gregorian",
        "_FillValue": -2147483647,
    }
    return xr.Variable(
        GRID, values, {"long_name": "time", "standard_name": "time"}, encoding | COMPRESSION, fastpath=True
    )


def flag_attributes() -> dict[str, Any]:
    return {
        "long_name": "wind vector cell quality",
        "flag_masks": np.array(list(MEANINGS), dtype=np.int32),
        "flag_meanings": " ".join(MEANINGS.values()),
    }


def variables(arrays: Mapping[str, Any]) -> dict[str, xr.Variable]:
    """Give arrays, NumPy's or Dask's, their Level 2 dimensions, attributes and packing."""

    def variable(name: str, values: Any) -> xr.Variable:
        if name == "time":
            return _time_variable(values)
        if name == "wvc_quality_flag":
            return xr.Variable(
                GRID, values, flag_attributes(), {"_FillValue": None, **COMPRESSION}, fastpath=True
            )
        return FIELDS[name].variable(values)

    return {name: variable(name, values) for name, values in arrays.items()}


def dims_and_dtype(name: str) -> tuple[tuple[str, ...], str]:
    """How a variable is held in memory."""
    unpacked = {"time": "datetime64[ns]", "wvc_quality_flag": "int32"}
    return (GRID, unpacked[name]) if name in unpacked else (FIELDS[name].dims, "float32")


def in_order(l2: xr.Dataset) -> xr.Dataset:
    """The same Dataset, with the dimensions of the layout's variables in the layout's order."""
    turned = {}
    for name in NAMES & l2.variables.keys():
        variable, (dims, _) = l2.variables[name], dims_and_dtype(name)
        if variable.dims != dims and set(variable.dims) == set(dims):
            turned[name] = variable.transpose(*dims)
    return l2.assign(turned) if turned else l2


def dataset(arrays: Mapping[str, Any], attrs: Mapping[str, Any]) -> xr.Dataset:
    data = variables(arrays)
    coords = {name: data.pop(name) for name in ("lat", "lon")}
    return xr.Dataset(data, coords, attrs)


def product_attributes(instrument: str, platform: str, spacing_km: float) -> dict[str, Any]:
    """Global attributes that name the product, spelt as readers of OSI SAF's files expect."""
    source = f"{PLATFORM_LABELS.get(platform, platform)} {instrument.upper()}"
    letter = platform[-1].upper() if platform in PLATFORM_LABELS else ""
    return {
        "title": f"{source} Level 2 {spacing_km:.1f} km Ocean Surface Wind Vector Product",
        "title_short_name": f"{instrument.upper()}{letter}-L2-{spacing_km:g}km",
        "Conventions": "CF-1.8",
        "institution": "scatwind",
        "source": source,
        "instrument": instrument,
        "platform": platform,
        "pixel_size_on_horizontal": f"{spacing_km:.1f} km",
        "contents": "ovw",
        "processing_level": "L2",
        "format_version": np.int32(FORMAT_VERSION),
        "scatwind_version": __version__,
        "history": f"Retrieved by scatwind {__version__}",
        "comment": "Winds are 10 m equivalent-neutral. Directions are oceanographic (0 deg. flowing North).",
    }


def time_attributes(row_time: TimeArray) -> dict[str, str]:
    known = row_time[~np.isnat(row_time)]
    attrs = {}
    for end, time in (("start", known.min()), ("stop", known.max())) if known.size else ():
        attrs[f"{end}_date"], attrs[f"{end}_time"] = str(np.datetime_as_string(time, "s")).split("T")
    return attrs


def row_times(l2: xr.Dataset) -> TimeArray:
    """The earliest known time in each row."""
    return np.fmin.reduce(l2["time"].values, axis=1)


def layout_of(l2: xr.Dataset) -> Layout:
    return find_layout(l2["lat"].values, l2["lon"].values, row_times(l2))
