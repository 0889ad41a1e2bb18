"""Moorings in NetCDF: the tropical arrays' (TAO, PIRATA, RAMA), and any that uses CF's standard names."""

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray
from scatwind.errors import InputError
from scatwind.io.buoys.reports import (
    GOOD_MOORING_QUALITY,
    MAX_SPEED_M_S,
    SPEED_UNITS,
    BuoyDefaults,
    factor_of,
    reports,
)
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.files.netcdf import is_netcdf, netcdf_in_memory

#: Each quantity's standard name, and its other names in lower case.
_NAMES = {
    "eastward_wind": ("wu_422",),
    "northward_wind": ("wv_423",),
    "wind_speed": ("ws_401",),
    "wind_to_direction": ("wd_410",),
    "wind_from_direction": (),
    "time": (),
    "latitude": ("lat",),
    "longitude": ("lon",),
}
_WINDS = (
    ("eastward_wind", "northward_wind"),
    ("wind_speed", "wind_from_direction"),
    ("wind_speed", "wind_to_direction"),
)
_MOORING_QUALITY = ("QWS_5401", "QWD_5410")
_BAD_OCEANSITES_QUALITY = (3, 4)
_STATION_ATTRIBUTES = ("station", "platform_code", "wmo_platform_code")
#: More places than this, at every time, make a forecast.
_MOST_MOORINGS = 500


def _named(file: xr.Dataset) -> dict[str, xr.DataArray]:
    arrays = [file[key] for key in reversed(list(file.variables))]
    return {
        name: array
        for name, others in _NAMES.items()
        for array in arrays
        if array.attrs.get("standard_name") == name or str(array.name).lower() in (name, *others)
    }


def _wind_names(named: dict[str, xr.DataArray]) -> tuple[str, str] | None:
    if not {"time", "latitude", "longitude"} <= named.keys():
        return None
    pair = next((pair for pair in _WINDS if named.keys() >= set(pair)), None)
    return pair if pair and named[pair[0]].size <= _MOST_MOORINGS * named["time"].size else None


def recognises(data: bytes) -> bool:
    if not is_netcdf(data):
        return False
    with netcdf_in_memory(data) as file:
        return _wind_names(_named(file)) is not None


def _height(wind: xr.DataArray) -> xr.DataArray:
    """The tropical arrays give it as a negative depth."""
    for name, coord in wind.coords.items():
        if str(name).lower().startswith(("dep", "height")) and (coord != 0).all():
            return abs(coord)
    return xr.DataArray(np.nan)


def _in_m_s(array: xr.DataArray, values: FloatArray, defaults: BuoyDefaults) -> FloatArray:
    units = str(array.attrs.get("units", defaults.units))
    if (factor := factor_of(units, SPEED_UNITS)) is None:
        raise InputError(f"{array.name} has units {units!r}; expected m/s, knots, km/h or mph")
    return np.where(abs(values * factor) <= MAX_SPEED_M_S, values * factor, np.nan)


def read(data: bytes, defaults: BuoyDefaults) -> pd.DataFrame:
    with netcdf_in_memory(data) as file:
        named = _named(file)
        names = _wind_names(named)
        assert names, "it was recognised"
        first, second = (named[name] for name in names)
        require_within(first.size, MAX_CELLS, "reports")

        def by_report(array: xr.DataArray) -> np.ndarray:
            """Each variable may have a dimension of its own for its one height."""
            variable = array.variable.squeeze([dim for dim in array.dims if dim not in first.dims])
            return variable.set_dims(dict(first.sizes)).transpose(*first.dims).values.ravel()

        u, other = _in_m_s(first, by_report(first), defaults), by_report(second)
        if names[0] == "wind_speed":
            to_deg = np.where(abs(other) <= 360, other, np.nan) + 180 * (names[1] == "wind_from_direction")
            u, v = components(u, to_deg)
        else:
            v = _in_m_s(second, other, defaults)
        for name in file.variables.keys() & _MOORING_QUALITY:
            u[~np.isin(by_report(file[name]), GOOD_MOORING_QUALITY)] = np.nan
        for name in file.variables.keys() & {f"{first.name}_QC", f"{second.name}_QC"}:
            u[np.isin(by_report(file[name]), _BAD_OCEANSITES_QUALITY)] = np.nan
        time, lat, lon = (by_report(named[name]) for name in ("time", "latitude", "longitude"))
        if time.dtype.kind != "M":
            raise InputError("its time holds plain numbers; give it units like 'days since 2000-01-01'")
        station = next((file.attrs[key] for key in _STATION_ATTRIBUTES if key in file.attrs), "")
        return reports(time, u, v, station=str(station), lat=lat, lon=lon, height=by_report(_height(first)))
