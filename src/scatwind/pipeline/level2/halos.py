"""Giving some rows a halo of the rows around them: from their own Dataset, or from neighbouring granules."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.errors import ScatwindError
from scatwind.pipeline.level2.granules import Granule, as_time, row_dimension
from scatwind.pipeline.level2.neighbours import Job
from scatwind.pipeline.level2.provenance import OF_INVERSION

BEFORE, AFTER = -1, 1

#: Picks rows by their times.
Pick = Callable[[np.ndarray], slice]
#: Gives the rows of a neighbour that are picked, or None if it cannot lend any.
Lend = Callable[[Granule, Pick], xr.Dataset | None]


class Widened(NamedTuple):
    """A granule's rows, which are `own`, between those of the `lenders`."""

    whole: xr.Dataset
    own: slice
    lenders: list[Granule]


def _rows_beyond(times: np.ndarray, *, edge: int, sense: int, count: int) -> slice:
    """At most `count` rows next to the time `edge`, on one side of it."""
    beyond = np.flatnonzero(sense * (times.astype("datetime64[s]") - as_time(edge)) > np.timedelta64(0, "s"))
    rows = beyond[::sense][:count]
    return slice(int(rows.min()), int(rows.max()) + 1) if rows.size else slice(0, 0)


def _can_join(part: xr.Dataset, own: xr.Dataset) -> bool:
    is_alike = all(part.attrs.get(name) == own.attrs.get(name) for name in ("model_hash", *OF_INVERSION))
    return is_alike and part.sizes[row_dimension(part)] > 0


def _joined(name: Hashable, parts: Sequence[xr.Dataset], own: xr.Dataset) -> xr.Variable:
    """A variable that only some have, like a finished product's errors, is NaN in the others."""
    dim, like = row_dimension(own), own.variables[name]

    def blank(part: xr.Dataset) -> xr.Variable:
        return xr.Variable(like.dims, np.full([part.sizes[each] for each in like.dims], np.nan, np.float32))

    pieces = [part.variables[name] if name in part.variables else blank(part) for part in parts]
    values = np.concatenate([piece.transpose(*like.dims).values for piece in pieces], like.dims.index(dim))
    return xr.Variable(like.dims, values, like.attrs, like.encoding)


def _halo(
    job: Job, sense: int, own: xr.Dataset, count: int, lend: Lend
) -> Iterator[tuple[Granule, xr.Dataset]]:
    """The neighbours' rows on one side, nearest first, as far as they can be had."""
    last = job.granule
    with suppress(ScatwindError):  # a neighbour's fault is reported with its own product
        for granule in job.after if sense == AFTER else job.before:
            edge = last.stop if sense == AFTER else last.start
            part = lend(granule, partial(_rows_beyond, edge=edge, sense=sense, count=count))
            if part is None or not _can_join(part, own):
                return
            yield granule, part
            last, count = granule, count - part.sizes[row_dimension(part)]
            if count <= 0:
                return


def widened(job: Job, own: xr.Dataset, count: int, lend: Lend) -> Widened:
    """A swath or Level 2, with up to `count` rows of its neighbours on each side."""
    before, after = (dict(_halo(job, sense, own, count, lend)) for sense in (BEFORE, AFTER))
    dim, parts = row_dimension(own), [*reversed(before.values()), own, *after.values()]
    first = sum(part.sizes[dim] for part in before.values())
    rows = slice(first, first + own.sizes[dim])
    if len(parts) == 1:
        return Widened(own, rows, [])
    joined = {name: _joined(name, parts, own) for name, each in own.variables.items() if dim in each.dims}
    whole = xr.Dataset({**own.variables, **joined}, attrs=own.attrs).set_coords(list(own.coords))
    return Widened(whole, rows, [*reversed(before), *after])


def with_halo(dataset: xr.Dataset, rows: slice, count: int) -> tuple[xr.Dataset, slice]:
    """Some rows of a swath or of Level 2 with up to `count` more on each side, and where they are in that."""
    first = max(rows.start - count, 0)
    block = dataset.isel({row_dimension(dataset): slice(first, rows.stop + count)})
    return block, slice(rows.start - first, rows.stop - first)
