"""What every maker's winds go through on their way into our layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import IntArray, TimeArray
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.layout import measure_spacing_km
from scatwind.errors import InputError

#: Any of these spoils a wind. A maker with no verdict of its own leaves that for us to say.
SPOILT = Flag.FAR_FROM_MODEL | Flag.RAIN | Flag.INVERSION_FAILED | Flag.NO_TRIPLET


def whole_flags(stored: Any) -> IntArray:
    """Flags, in NumPy's or Dask's array, as integers. A cell that has none was never measured."""
    return np.where(stored >= 0, stored, int(Flag.NO_TRIPLET)).astype(np.int32)


def rejecting(flags: IntArray, reasons: Flag) -> IntArray:
    return flags | bits_where(flagged(flags, reasons), Flag.REJECTED)


def require_variables(stored: xr.Dataset, names: Any, product: str) -> None:
    if missing := [name for name in names if name not in stored.variables]:
        raise InputError(f"this {product} file has no {', '.join(missing)}; fetch the whole product")


def assembled(arrays: Mapping[str, Any], row_time: TimeArray, attrs: Mapping[str, Any]) -> xr.Dataset:
    """Level 2 from arrays that have our names and units."""
    shape = arrays["lat"].shape
    arrays = {
        **arrays,
        "lon": compass_deg(arrays["lon"]),
        "time": np.broadcast_to(row_time[:, None], shape),
        "wvc_index": np.broadcast_to(np.arange(1, shape[1] + 1), shape),
    }
    typed = {name: values.astype(level2.dims_and_dtype(name)[1]) for name, values in arrays.items()}
    spacing = {"pixel_size_on_horizontal": f"{measure_spacing_km(typed['lat'], typed['lon']):.1f} km"}
    return level2.dataset(typed, {**attrs, **spacing, **level2.time_attributes(row_time)})
