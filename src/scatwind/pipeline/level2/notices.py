"""What an operator should be told of a Level 2 Dataset, in plain lines."""

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import BoolArray, TimeArray
from scatwind.conventions.chunks import computed
from scatwind.conventions.flags import Flag, flagged


def _runs(rows: BoolArray) -> list[slice]:
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _where(rows: slice, row_time: TimeArray) -> str:
    known = row_time[rows][~np.isnat(row_time[rows])]
    place = f"rows {rows.start} to {rows.stop - 1}"
    if not known.size:
        return place
    first, last = np.datetime_as_string(np.array([known.min(), known.max()]), "s")
    return f"{place} ({first} to {last} UTC)"


def notices(l2: xr.Dataset) -> list[str]:
    """Say which stretches of a pass failed as a whole, and why.

    Parameters
    ----------
    l2
        Level 2, as `retrieve` gives it or as a file holds it. A lazy one is computed.

    Returns
    -------
    list of str
        One line for each event, with rows counted from 0. It is empty for a sound pass.

    Examples
    --------
    >>> for line in notices(scatwind.retrieve(swath)):
    ...     print(line)
    """
    l2 = computed(level2.in_order(l2[["wvc_quality_flag", "time"]]))
    flags = np.nan_to_num(l2["wvc_quality_flag"].values).astype(np.int32)
    failed, row_time = flagged(flags, Flag.MONITORING_EVENT).any(axis=1), level2.row_times(l2)
    return [
        f"monitoring event in {_where(rows, row_time)}: the backscatter does not fit the model function, "
        "as when a beam is badly calibrated, so these winds are not trusted"
        for rows in _runs(failed)
    ]
