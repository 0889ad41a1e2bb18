"""OSI SAF's NetCDF, of ASCAT and of the Ku-band instruments, as it comes or from PO.DAAC's subsetter.

Our own layout extends it, so our files pass through here too.
"""

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.flags import Flag
from scatwind.io.products.agencies.common import rejecting, whole_flags

ORBITS = "subset_index"  # along which the subsetter stacks the orbits that it merges
#: What newer files mean by the bit that we and older files call `rain_flag_not_usable`.
NOT_FOR_MAPS = "not_usable_for_visualisation"


def recognises(stored: xr.Dataset) -> bool:
    return set(level2.GRID) <= stored.sizes.keys()


def _end_to_end(merged: xr.Dataset) -> xr.Dataset:
    """The orbits' rows in one series, without the empty rows that pad the shorter orbits."""
    variables = {
        name: xr.Variable.concat(
            [variable.isel({ORBITS: orbit}) for orbit in range(merged.sizes[ORBITS])], level2.ROWS
        )
        for name, variable in merged.variables.items()
        if {ORBITS, level2.ROWS} <= set(variable.dims)
    }
    l2 = xr.Dataset(variables, attrs=merged.attrs).set_coords(merged.coords.keys() & variables.keys())
    if "time" not in l2.variables:
        return l2
    rows = np.flatnonzero(l2["time"].notnull().any(level2.CELLS))
    orbit = rows // merged.sizes[level2.ROWS]
    start = merged["time"].min(level2.GRID).values[orbit]
    return l2.isel({level2.ROWS: rows[np.argsort(start, kind="stable")]})


def convert(stored: xr.Dataset) -> xr.Dataset:
    l2 = level2.in_order(_end_to_end(stored) if ORBITS in stored.sizes else stored)
    flags = l2.variables.get("wvc_quality_flag")
    if flags is None or flags.dims != level2.GRID:
        return l2
    is_ours = "scatwind_version" in l2.attrs
    if is_ours and flags.dtype.kind == "i":
        return l2
    bits = whole_flags(flags.data)
    if NOT_FOR_MAPS in flags.attrs.get("flag_meanings", ""):
        bits = rejecting(bits, Flag.RAIN_FLAG_UNUSABLE) & ~np.int32(Flag.RAIN_FLAG_UNUSABLE)
    return l2.assign(level2.variables({"wvc_quality_flag": rejecting(bits, Flag.RAIN)}))
