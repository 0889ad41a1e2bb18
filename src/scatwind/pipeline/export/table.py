"""Trusted winds as rows of a table."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from scatwind.conventions.angles import components, turn_deg
from scatwind.conventions.flags import trusted
from scatwind.conventions.legs import Leg
from scatwind.errors import UsageError
from scatwind.io.files.listing import Skip, skip_none
from scatwind.io.products.legs import Level2, read_legs
from scatwind.io.products.level2 import REQUIRED

#: Empty where Level 2 lacks them, as other makers' files do.
OPTIONAL = ("wind_u_error", "wind_v_error", "wind_error_correlation", "wind_dir_confidence")
NAMES = (*REQUIRED, *OPTIONAL)
#: How many decimals are kept. Winds keep one more than Level 2 does, so that a light one keeps its direction.
DECIMALS = dict.fromkeys(("lat", "lon"), 5) | {"wind_to_deg": 1, "wind_dir_confidence": 4}
WIND_DECIMALS = 3


def _winds(leg: Leg) -> pd.DataFrame:
    every = {name: variable.values for name, variable in leg.load(NAMES).variables.items() if name in NAMES}
    placed = np.isfinite(every["wind_speed"] + every["wind_dir"] + every["lat"] + every["lon"])
    kept = trusted(every["wvc_quality_flag"]) & placed & ~np.isnat(every["time"])
    own, (row, cell) = {name: values[kept] for name, values in every.items()}, np.nonzero(kept)
    u, v = components(own["wind_speed"], own["wind_dir"])
    return pd.DataFrame(
        {
            "time": own["time"].astype("datetime64[s]"),
            "lat": own["lat"].astype(float),
            "lon": turn_deg(own["lon"].astype(float), 0),
            "platform": pd.Categorical.from_codes(np.zeros(len(u), np.int8), [leg.platform]),
            "wind_speed": own["wind_speed"],
            "wind_to_deg": own["wind_dir"],
            "wind_u": u,
            "wind_v": v,
            **{name: own.get(name, np.nan) for name in OPTIONAL},
            "wvc_quality_flag": own["wvc_quality_flag"].astype(np.int32),
            "row": leg.rows[row].astype(np.int32),
            "cell": cell.astype(np.int32),
        }
    )


def _finished(table: pd.DataFrame) -> pd.DataFrame:
    """Without the digits that packing and single precision add."""
    numbers = table.select_dtypes("floating")
    rounded = {name: numbers[name].astype(float).round(DECIMALS.get(name, WIND_DECIMALS)) for name in numbers}
    return table.assign(**rounded)


def tables(
    sources: Level2 | Iterable[Level2],
    *,
    thin_km: float | None = None,
    superob_km: float | None = None,
    skip: Skip = skip_none,
) -> Iterator[pd.DataFrame]:
    """The rows of `to_table`, a pass or so at a time, so that memory does not grow with the inputs."""
    if thin_km is not None and superob_km is not None:
        raise UsageError("thin the winds or average them, not both")
    size_km = superob_km if thin_km is None else thin_km
    if size_km is not None and not 1 <= size_km < np.inf:
        raise UsageError(f"the distance must be 1 km or more, not {size_km}")
    for _, legs in groupby(read_legs(sources, NAMES, skip), key=lambda leg: leg.platform):
        winds: Iterator[pd.DataFrame] = map(_winds, legs)
        if size_km is not None:
            from scatwind.pipeline.export.thinning import (
                superobservations,
                thinned,
            )  # SciPy is slow to import

            winds = (superobservations if thin_km is None else thinned)(winds, size_km)
        yield from map(_finished, winds)


def to_table(
    l2: Level2 | Iterable[Level2], thin_km: float | None = None, superob_km: float | None = None
) -> pd.DataFrame:
    """The trusted winds of Level 2, with their errors, as a table.

    Parameters
    ----------
    l2
        One or several Datasets, files or folders, of any maker.
    thin_km
        Keep only winds that lie at least this many km from the others of their satellite within two hours.
    superob_km
        Average each pass's wind vectors over boxes this many km wide. The errors of the means allow for the
        correlation between neighbours.

    Returns
    -------
    pandas.DataFrame
        `time` (UTC), `lat`, `lon` (−180 to 180), `platform`, `wind_speed`, `wind_to_deg` (towards, clockwise
        from north), `wind_u`, `wind_v`, `wind_u_error`, `wind_v_error` (one SD; all in m/s) and
        `wind_error_correlation`. Single winds also have `wind_dir_confidence`, `wvc_quality_flag`, and their
        `row` and `cell` in Level 2, from 0. Superobservations have the `count` of their winds.

    Examples
    --------
    >>> scatwind.to_table(l2, thin_km=100).to_csv("winds.csv", index=False)
    """
    table = pd.concat(tables(l2, thin_km=thin_km, superob_km=superob_km), ignore_index=True)
    return table.astype({"platform": "category"})
