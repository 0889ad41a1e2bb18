"""FY-3E WindRAD's Level 2 winds, from CMA's National Satellite Meteorological Center."""

import re

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.flags import MEANINGS, Flag, bits_where
from scatwind.errors import InputError
from scatwind.io.files.netcdf import loaded, netcdf_in_memory
from scatwind.io.files.times import SECONDS_PER_DAY, after
from scatwind.io.products.agencies.common import SPOILT, assembled, rejecting, require_variables

#: Each band is a group. Rain troubles Ku band most, so that comes last.
BANDS = ("Dual_band", "C_band", "Ku_band", "Ku_band_10km")
NAMES = {
    "wvc_lat": "lat",
    "wvc_lon": "lon",
    "wind_speed_selected": "wind_speed",
    "wind_dir_selected": "wind_dir",
}
FORECAST = ("model_speed", "model_dir")
EPOCH = np.datetime64("2000-01-01T12:00")
_FLAGS = {meaning: flag for flag, meaning in MEANINGS.items()}
#: The bits of version 1 of the product, for a file that does not describe its own.
_FIRST_BITS = {7: Flag.FAR_FROM_MODEL, 16: Flag.NO_TRIPLET} | {bit: Flag(1 << bit) for bit in range(8, 16)}


def has_bands(root: xr.Dataset) -> bool:
    return any(band in root.encoding["groups"] for band in BANDS)


def best_band(data: bytes, root: xr.Dataset) -> xr.Dataset:
    """The first of `BANDS` that has winds, with the file's attributes. The caller holds the locks."""
    bands = []
    for name in (name for name in BANDS if name in root.encoding["groups"]):
        with netcdf_in_memory(data, group=name, lock=False) as group:
            if "grid_lat" in group:
                raise InputError("is a daily grid of WindRAD; give the orbits that it was made from")
            bands.append(band := loaded(group).assign_attrs(root.attrs, band=name))
        if "wind_speed_selected" in band and np.isfinite(_unpacked(band["wind_speed_selected"])).any():
            return band
    return bands[0]


def recognises(stored: xr.Dataset) -> bool:
    return "millisecond_count" in stored.variables or stored.attrs.get("Sensor Name") == "WindRAD"


def _unpacked(array: xr.DataArray) -> FloatArray:
    """Some files give a slope of 0 for values that are not packed."""
    slope, intercept, fill = (
        float(str(np.ravel(array.attrs.get(key, default))[0]))
        for key, default in (("Slope", 1), ("Intercept", 0), ("Fill_Value", np.nan))
    )
    return np.where(array.values == fill, np.nan, array.values.astype(float) * (slope or 1) + intercept)


def _flags(array: xr.DataArray) -> IntArray:
    """The file numbers its bits in its own way, but names them as we do."""
    described = re.findall(r"Bit ?(\d+) ?: ?(\w+)", str(array.attrs.get("Description")))
    bits = {
        int(bit): _FLAGS[name.lower()] for bit, name in described if name.lower() in _FLAGS
    } or _FIRST_BITS
    stored = _unpacked(array)
    whole = np.nan_to_num(stored).astype(np.int64)
    flags = bits_where(np.isnan(stored), Flag.NO_TRIPLET)
    for bit, flag in bits.items():
        flags |= bits_where(whole >> bit & 1 == 1, flag)
    return rejecting(flags, SPOILT | Flag.LAND)  # it does not say how much land


def convert(stored: xr.Dataset) -> xr.Dataset:
    require_variables(stored, [*NAMES, "wvc_quality_flag", "day_count", "millisecond_count"], "WindRAD")
    arrays: dict[str, np.ndarray] = {ours: _unpacked(stored[theirs]) for theirs, ours in NAMES.items()}
    arrays |= {name: _unpacked(stored[name]) for name in FORECAST if name in stored}
    arrays["wvc_quality_flag"] = _flags(stored["wvc_quality_flag"])
    seconds = _unpacked(stored["day_count"]) * SECONDS_PER_DAY + _unpacked(stored["millisecond_count"]) / 1000
    copied = {"band": "band", "Orbit Number": "orbit_number", "Version Of Software": "product_version"}
    attrs = {ours: stored.attrs[theirs] for theirs, ours in copied.items() if theirs in stored.attrs}
    attrs |= {"source": f"{stored.attrs.get('Satellite Name', 'FY-3E')} WindRAD", "institution": "CMA/NSMC"}
    return assembled(arrays, after(EPOCH, seconds), attrs)
