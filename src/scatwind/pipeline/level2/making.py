"""One granule's Level 2. Each step sees a halo of its neighbours' rows, so that granules leave no seam."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.swath import ROW
from scatwind.dealias import HALO_KM
from scatwind.errors import ScatwindError
from scatwind.io.files.listing import name_as_text
from scatwind.io.forecast import open_forecast
from scatwind.io.surface import open_surface
from scatwind.pipeline.level2.ambiguity import halo_rows, remove_ambiguity
from scatwind.pipeline.level2.granules import Granule, as_time, row_dimension, row_times
from scatwind.pipeline.level2.inversion import HALO_ROWS, invert
from scatwind.pipeline.level2.neighbours import Job
from scatwind.pipeline.level2.provenance import OF_INVERSION
from scatwind.pipeline.level2.recipe import Recipe

LOG = logging.getLogger(__name__)

#: Granules kept inverted: a halo's worth of the shortest, on both sides.
CACHED_PARTS = 20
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


def _widened(job: Job, own: xr.Dataset, count: int, lend: Lend) -> Widened:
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


def _only(cells: xr.Dataset, rows: slice) -> xr.Dataset:
    cut = cells.isel({level2.ROWS: rows})
    return cut.assign_attrs(level2.time_attributes(level2.row_times(cut)))


def _backscatter(granule: Granule, pick: Pick) -> xr.Dataset | None:
    if granule.inverted:
        return None
    swath = granule.load()
    return swath.isel({ROW: pick(row_times(swath))})


def _invert(job: Job, recipe: Recipe, pick: Pick = lambda times: slice(0, len(times))) -> xr.Dataset:
    """The land's echo is taken out of a coastal cell with the help of the rows around it."""
    dataset = job.granule.load()
    rows = pick(row_times(dataset))
    if job.granule.inverted:
        return _only(dataset, rows)
    swath, own, _ = _widened(job, dataset, HALO_ROWS, _backscatter)
    start, stop = own.start + rows.start, own.start + rows.stop
    first = max(start - HALO_ROWS, 0)
    needed = swath.isel({ROW: slice(first, stop + HALO_ROWS)})
    cells = invert(needed, recipe.model, recipe.calibration, device=recipe.device)
    return _only(cells, slice(start - first, stop - first))


_inverted_once = lru_cache(maxsize=CACHED_PARTS)(_invert)


@lru_cache(maxsize=CACHED_PARTS)
def _coastal_ends(granule: Granule) -> tuple[bool, bool]:
    fraction = granule.load()["land_fraction"].values
    coastal = (fraction > 0) & (fraction < 1)
    return bool(coastal[:HALO_ROWS].any()), bool(coastal[-HALO_ROWS:].any())


def _to_invert(job: Job, granule: Granule) -> Job:
    """One of a job's granules, with only the neighbours that its inversion needs, so that it is shared."""
    if granule.inverted:
        return Job(granule)
    chain = (*job.before[::-1], job.granule, *job.after)
    at, (first, last) = chain.index(granule), _coastal_ends(granule)
    return Job(granule, chain[max(at - 1, 0) : at] if first else (), chain[at + 1 : at + 2] if last else ())


def _is_short(granule: Granule) -> bool:
    """A short granule is inverted whole and kept, as several neighbours will need it."""
    return not granule.inverted and granule.rows * granule.spacing_km <= HALO_KM


def _cells(job: Job, granule: Granule, recipe: Recipe) -> xr.Dataset:
    return (_inverted_once if _is_short(granule) else _invert)(_to_invert(job, granule), recipe)


def _span(cells: xr.Dataset) -> tuple[np.datetime64, np.datetime64]:
    times = level2.row_times(cells)
    return np.fmin.reduce(times), np.fmax.reduce(times)


def _lent_cells(
    job: Job, recipe: Recipe, fields: Sequence[Any], granule: Granule, pick: Pick
) -> xr.Dataset | None:
    """None if a forecast or analysis among `fields` does not reach them."""
    if _is_short(granule):
        cells = _cells(job, granule, recipe)
        part = cells.isel({level2.ROWS: pick(level2.row_times(cells))})
    else:
        part = _invert(_to_invert(job, granule), recipe, pick)
    return (
        part if part.sizes[level2.ROWS] and all(field.files_for(*_span(part)) for field in fields) else None
    )


def _listed(paths: Sequence[Path]) -> str:
    return "\n".join(map(name_as_text, paths)) or "none"


def _with_winds(job: Job, cells: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    fields: dict[str, Any] = {}
    if recipe.background:
        fields["background"] = open_forecast(recipe.background)
    if recipe.surface:
        fields["surface"] = open_surface(recipe.surface)
    lend = partial(_lent_cells, job, recipe, list(fields.values()))
    whole, own, lenders = _widened(job, cells, halo_rows(cells), lend)
    winds = remove_ambiguity(whole, dealias=str(recipe.dealias), device=recipe.device, **fields)
    attrs = {f"{name}_files": _listed(source.files_for(*_span(whole))) for name, source in fields.items()}
    return _only(winds, own).assign_attrs(attrs, halo_files=_listed([granule.path for granule in lenders]))


def make(job: Job, recipe: Recipe) -> xr.Dataset:
    """The granule's Level 2, with attributes that record what it was made from."""
    granule = job.granule
    LOG.info("%s: retrieving %d rows", granule.path, granule.rows)
    attrs = {"source_files": name_as_text(granule.path), "source_sha256": granule.digest}
    try:
        cells = _cells(job, granule, recipe)
        if not granule.inverted:
            attrs |= recipe.attributes()
        elif cells.attrs.get("source_sha256") == granule.digest:  # a product that stands in for its input
            attrs = {}
        return (cells if recipe.dealias is None else _with_winds(job, cells, recipe)).assign_attrs(attrs)
    except ScatwindError as error:
        if str(error).startswith(f"{granule.path}: "):
            raise
        raise type(error)(f"{granule.path}: {error}") from error
