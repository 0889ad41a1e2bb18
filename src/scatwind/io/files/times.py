"""Dates from the numbers that binary formats store."""

import numpy as np

from scatwind.conventions.arrays import FloatArray, TimeArray

SECONDS_PER_DAY = 86400
#: Times this far from any epoch of ours are garbage, and overflow NumPy's nanoseconds.
FARTHEST_S = 200 * 365 * SECONDS_PER_DAY
#: Lowest and highest year, month, day, hour, minute and second (with a leap second).
_RANGES = np.array([[1900, 2200], [1, 12], [1, 31], [0, 23], [0, 59], [0, 61]])


def after(epoch: np.datetime64 | TimeArray, seconds: FloatArray) -> TimeArray:
    """Times to the millisecond, or NaT where `seconds` is NaN."""
    seconds = np.where(abs(seconds) < FARTHEST_S, seconds, np.nan)
    return (epoch + np.round(seconds * 1000).astype("timedelta64[ms]")).astype("datetime64[ns]")


def from_calendar(parts: FloatArray) -> TimeArray:
    """Times from year, month, day, hour, minute and second, (6, n). An impossible one is NaT."""
    possible = ((parts >= _RANGES[:, :1]) & (parts <= _RANGES[:, 1:])).all(axis=0)
    year, month, day, hour, minute, second = np.where(possible, parts, np.nan)
    months = ((year - 1970) * 12 + month - 1).astype("timedelta64[M]")
    return after(np.datetime64("1970-01") + months, (((day - 1) * 24 + hour) * 60 + minute) * 60 + second)
