"""Trusted winds as rows of a table."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import components, turn_deg
from scatwind.conventions.chunks import computed, in_memory
from scatwind.conventions.flags import trusted
from scatwind.errors import InputError, UsageError
from scatwind.io.files.listing import Skip, expanded, skip_none
from scatwind.io.products.level2 import REQUIRED, as_level2, read_level2

LOG = logging.getLogger(__name__)

Level2 = xr.Dataset | str | os.PathLike[str]

BLOCK_ROWS = 4000  # a longer Dataset is read in parts
#: Empty where Level 2 lacks them, as other makers' files do.
OPTIONAL = ("wind_u_error", "wind_v_error", "wind_error_correlation", "wind_dir_confidence")
#: How many decimals are kept. Winds keep one more than Level 2 does, so that a light one keeps its direction.
DECIMALS = dict.fromkeys(("lat", "lon"), 5) | {"wind_to_deg": 1, "wind_dir_confidence": 4}
WIND_DECIMALS = 3


class _Part(NamedTuple):
    """Some rows of one satellite, which are read only when `winds` is called."""

    platform: str
    start: np.datetime64
    winds: Callable[[], pd.DataFrame]


def _winds(l2: xr.Dataset, platform: str, rows: np.ndarray) -> pd.DataFrame:
    names = [*REQUIRED, *l2.keys() & OPTIONAL]
    cells = computed(l2[names].isel({level2.ROWS: rows}))
    every = {name: cells.variables[name].values for name in names}
    placed = np.isfinite(every["wind_speed"] + every["wind_dir"] + every["lat"] + every["lon"])
    kept = trusted(every["wvc_quality_flag"]) & placed & ~np.isnat(every["time"])
    own, (row, cell) = {name: values[kept] for name, values in every.items()}, np.nonzero(kept)
    u, v = components(own["wind_speed"], own["wind_dir"])
    return pd.DataFrame(
        {
            "time": own["time"].astype("datetime64[s]"),
            "lat": own["lat"].astype(float),
            "lon": turn_deg(own["lon"].astype(float), 0),
            "platform": pd.Categorical.from_codes(np.zeros(len(u), np.int8), [platform]),
            "wind_speed": own["wind_speed"],
            "wind_to_deg": own["wind_dir"],
            "wind_u": u,
            "wind_v": v,
            **{name: own.get(name, np.nan) for name in OPTIONAL},
            "wvc_quality_flag": own["wvc_quality_flag"].astype(np.int32),
            "row": rows[row].astype(np.int32),
            "cell": cell.astype(np.int32),
        }
    )


def _rows_by_platform(l2: xr.Dataset) -> Iterator[tuple[str, np.datetime64, np.ndarray]]:
    by_row = l2["platform"].data if "platform" in l2.variables else np.array(l2.attrs["platform"])
    platforms, times = in_memory(by_row, l2.variables["time"].data)
    platforms, times = np.broadcast_to(platforms, len(times)), np.fmin.reduce(times, axis=1)
    for platform in np.unique(platforms):
        rows = np.flatnonzero(platforms == platform)
        for first in range(0, rows.size, BLOCK_ROWS):
            block = rows[first : first + BLOCK_ROWS]
            yield str(platform), np.fmin.reduce(times[block]), block


def _read(path: Path) -> xr.Dataset:
    return read_level2(path, variables=(*REQUIRED, *OPTIONAL, "platform"))


def _file_winds(path: Path, platform: str, rows: np.ndarray) -> pd.DataFrame:
    return _winds(_read(path), platform, rows)


def _parts(sources: Iterable[Level2], skip: Skip, *, reread: bool) -> Iterator[_Part]:
    """With `reread`, a part does not keep its file's content in memory."""
    seen = set()
    for source in sources:
        for found in [source] if isinstance(source, xr.Dataset) else expanded([Path(source)]):
            try:
                if isinstance(found, InputError):
                    raise found
                if isinstance(found, Path):
                    if found.resolve() in seen:
                        continue
                    seen.add(found.resolve())
                    LOG.info("%s: reading its winds", found)
                l2 = _read(found) if isinstance(found, Path) else as_level2(found)
            except InputError as fault:
                skip(fault)
                continue
            read = partial(_file_winds, found) if reread and isinstance(found, Path) else partial(_winds, l2)
            for platform, start, rows in _rows_by_platform(l2):
                yield _Part(platform, start, partial(read, platform, rows))


def _finished(table: pd.DataFrame) -> pd.DataFrame:
    """Without the digits that packing and single precision add."""
    numbers = table.select_dtypes("floating")
    rounded = {name: numbers[name].astype(float).round(DECIMALS.get(name, WIND_DECIMALS)) for name in numbers}
    return table.assign(**rounded)


def tables(
    sources: Iterable[Level2],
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
    parts: Iterable[_Part] = _parts(sources, skip, reread=size_km is not None)
    if size_km is not None:
        parts = sorted(parts, key=lambda part: (part.platform, part.start.astype(np.int64)))
    platform = None
    for platform, own in groupby(parts, key=lambda part: part.platform):  # noqa: B007
        winds: Iterator[pd.DataFrame] = (part.winds() for part in own)
        if size_km is not None:
            from scatwind.pipeline.export.thinning import (
                superobservations,
                thinned,
            )  # SciPy is slow to import

            winds = (superobservations if thin_km is None else thinned)(winds, size_km)
        yield from map(_finished, winds)
    if platform is None:
        raise InputError("there is no Level 2 to make a table of")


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
    sources = [l2] if isinstance(l2, xr.Dataset | str | os.PathLike) else l2
    table = pd.concat(tables(sources, thin_km=thin_km, superob_km=superob_km), ignore_index=True)
    return table.astype({"platform": "category"})
