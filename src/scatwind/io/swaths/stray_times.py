"""Rows whose date cannot be right, as when a clock that was not set gives 1970."""

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import BoolArray, TimeArray
from scatwind.conventions.swath import TABLE
from scatwind.io.files.damage import with_damage

#: No pass lasts so long, and a file of passes gathered over years has no short span that holds most rows.
FAR = np.timedelta64(365, "D")
NEAR = np.timedelta64(1, "D")


def are_stray(row_time: TimeArray) -> BoolArray:
    """Which rows lie years from a day that holds most of the others."""
    seconds = row_time.astype("datetime64[s]")  # nanoseconds overflow over three centuries
    known = np.sort(seconds[~np.isnat(seconds)])
    if not known.size:
        return np.zeros(row_time.shape, bool)
    apart = abs(seconds - known[known.size // 2])
    return (apart > FAR) & (2 * np.count_nonzero(apart < NEAR) > known.size)


def without_stray_times(swath: xr.Dataset) -> xr.Dataset:
    """Such rows keep their backscatter, and have no time. The attribute `damage` says so."""
    time = swath.variables["time"]
    if swath.attrs.get("layout") == TABLE or not (stray := are_stray(time.values)).any():
        return swath
    date = np.datetime_as_string(time.values[stray][0], "D")
    rows = "a row is" if stray.sum() == 1 else f"{stray.sum()} rows are"
    mended = swath.assign(time=time.copy(data=np.where(stray, np.datetime64("NaT", "s"), time.values)))
    return with_damage(mended, f"{rows} dated years from the others ({date}), and that date was dropped")
