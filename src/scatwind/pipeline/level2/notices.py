"""What an operator should be told of a Level 2 Dataset, in plain lines."""

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import BoolArray, IntArray
from scatwind.conventions.chunks import computed
from scatwind.conventions.flags import Flag, flagged
from scatwind.dealias.confusions import forecast_fault


def _runs(rows: BoolArray) -> list[slice]:
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _event(stretch: xr.Dataset, flags: IntArray, rows: slice) -> str:
    from scatwind.pipeline.level2.monitoring import likeliest_fault  # which loads Numba

    times = level2.row_times(stretch)
    first, last = (np.datetime_as_string(end.reduce(times), "s") for end in (np.fmin, np.fmax))
    return (
        f"monitoring event in rows {rows.start} to {rows.stop - 1} ({first} to {last} UTC): the backscatter "
        f"looks as if {likeliest_fault(stretch, flags)}, so these winds are not trusted"
    )


def notices(l2: xr.Dataset) -> list[str]:
    """Say which stretches of a pass failed as a whole, and whether its forecast was set aside, and why.

    Parameters
    ----------
    l2
        Level 2, as `retrieve` gives it or as its file holds it. A lazy one is computed.

    Returns
    -------
    list of str
        One line for each event, with rows counted from 0. It is empty for a sound pass.

    Examples
    --------
    >>> for line in notices(scatwind.retrieve(swath)):
    ...     print(line)
    """
    l2 = computed(level2.in_order(l2))
    flags = np.nan_to_num(l2["wvc_quality_flag"].values).astype(np.int32)
    failed = _runs(np.asarray(flagged(flags, Flag.MONITORING_EVENT).any(axis=1)))
    events = [_event(l2.isel({level2.ROWS: rows}), flags[rows], rows) for rows in failed]
    return [*events, fault] if (fault := forecast_fault(l2)) else events
