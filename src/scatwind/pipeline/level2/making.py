"""One granule's Level 2, de-aliased with a halo of its neighbours' rows."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.swath import ROW
from scatwind.dealias import HALO_KM
from scatwind.errors import ScatwindError
from scatwind.io.files.listing import name_as_text
from scatwind.io.forecast import open_forecast
from scatwind.io.products.packed import layout_arrays
from scatwind.io.surface import open_surface
from scatwind.pipeline.level2.ambiguity import halo_rows, remove_ambiguity
from scatwind.pipeline.level2.granules import Granule, as_time
from scatwind.pipeline.level2.inversion import invert
from scatwind.pipeline.level2.neighbours import Job
from scatwind.pipeline.level2.recipe import Recipe

LOG = logging.getLogger(__name__)

#: Granules kept inverted: a halo's worth of the shortest, on both sides.
CACHED_PARTS = 20


def _invert(granule: Granule, recipe: Recipe, rows: slice) -> xr.Dataset:
    dataset = granule.load()
    if granule.inverted:
        return dataset.isel({level2.ROWS: rows})
    swath = dataset if rows == slice(None) else dataset.isel({ROW: rows})
    return invert(swath, recipe.model, recipe.calibration, device=recipe.device)


@lru_cache(maxsize=CACHED_PARTS)
def _cached(granule: Granule, recipe: Recipe) -> xr.Dataset:
    return _invert(granule, recipe, slice(None))


def _is_short(granule: Granule) -> bool:
    """A short granule is inverted whole and kept, as several neighbours will need it."""
    return granule.rows * granule.spacing_km <= HALO_KM


def _own_cells(granule: Granule, recipe: Recipe) -> xr.Dataset:
    return _cached(granule, recipe) if _is_short(granule) else _invert(granule, recipe, slice(None))


def _rows_beyond(times: np.ndarray, edge: int, sense: int, count: int) -> slice:
    """At most `count` rows next to the time `edge`: later ones if `sense` is 1, and earlier ones if -1."""
    beyond = np.flatnonzero(sense * (times.astype("datetime64[s]") - as_time(edge)) > np.timedelta64(0, "s"))
    rows = beyond[::sense][:count]
    return slice(int(rows.min()), int(rows.max()) + 1) if rows.size else slice(0, 0)


def _lent_cells(granule: Granule, recipe: Recipe, edge: int, sense: int, count: int) -> xr.Dataset:
    if _is_short(granule):
        cells = _own_cells(granule, recipe)
        return cells.isel({level2.ROWS: _rows_beyond(level2.row_times(cells), edge, sense, count)})
    dataset = granule.load()
    times = level2.row_times(dataset) if granule.inverted else dataset["time"].values
    return _invert(granule, recipe, _rows_beyond(times, edge, sense, count))


def _can_join(part: xr.Dataset, cells: xr.Dataset) -> bool:
    return (
        part.sizes[level2.ROWS] > 0
        and part.attrs["model_hash"] == cells.attrs["model_hash"]
        and cells.variables.keys() <= part.variables.keys()
    )


def _span(cells: xr.Dataset) -> tuple[np.datetime64, np.datetime64]:
    times = level2.row_times(cells)
    return np.fmin.reduce(times), np.fmax.reduce(times)


def _halo(
    job: Job, sense: int, cells: xr.Dataset, recipe: Recipe, fields: Sequence[Any]
) -> Iterator[tuple[Granule, xr.Dataset]]:
    """The neighbours' rows on one side, nearest first, as far as they can be had and `fields` cover them."""
    last, count = job.granule, halo_rows(cells)
    with suppress(ScatwindError):  # a neighbour's fault is reported with its own product
        for granule in job.after if sense > 0 else job.before:
            part = _lent_cells(granule, recipe, last.stop if sense > 0 else last.start, sense, count)
            if not _can_join(part, cells) or not all(source.files_for(*_span(part)) for source in fields):
                return
            yield granule, part
            last, count = granule, count - part.sizes[level2.ROWS]
            if count <= 0:
                return


def _joined(parts: Sequence[xr.Dataset], like: xr.Dataset) -> xr.Dataset:
    if len(parts) == 1:
        return like
    each = [layout_arrays(part) for part in parts]
    arrays = {
        name: np.concatenate([part[name] for part in each], level2.dims_and_dtype(name)[0].index(level2.ROWS))
        for name in layout_arrays(like)
    }
    return level2.dataset(arrays, like.attrs)


def _listed(paths: Sequence[Path]) -> str:
    return "\n".join(map(name_as_text, paths)) or "none"


def _with_winds(job: Job, cells: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    fields: dict[str, Any] = {}
    if recipe.background:
        fields["background"] = open_forecast(recipe.background)
    if recipe.surface:
        fields["surface"] = open_surface(recipe.surface)
    before, after = (dict(_halo(job, sense, cells, recipe, list(fields.values()))) for sense in (-1, 1))
    whole = _joined([*reversed(before.values()), cells, *after.values()], cells)
    first = sum(part.sizes[level2.ROWS] for part in before.values())
    winds = remove_ambiguity(whole, dealias=str(recipe.dealias), device=recipe.device, **fields)
    attrs = {f"{name}_files": _listed(source.files_for(*_span(whole))) for name, source in fields.items()}
    attrs["halo_files"] = _listed([granule.path for granule in (*reversed(before), *after)])
    return winds.isel({level2.ROWS: slice(first, first + cells.sizes[level2.ROWS])}).assign_attrs(attrs)


def make(job: Job, recipe: Recipe) -> xr.Dataset:
    """The granule's Level 2, with attributes that record what it was made from."""
    granule = job.granule
    LOG.info("%s: retrieving %d rows", granule.path, granule.rows)
    attrs = {"source_files": name_as_text(granule.path), "source_sha256": granule.digest}
    try:
        cells = _own_cells(granule, recipe)
        if not granule.inverted:
            attrs |= recipe.attributes()
        elif cells.attrs.get("source_sha256") == granule.digest:  # a product that stands in for its input
            attrs = {}
        return (cells if recipe.dealias is None else _with_winds(job, cells, recipe)).assign_attrs(attrs)
    except ScatwindError as error:
        if str(error).startswith(f"{granule.path}: "):
            raise
        raise type(error)(f"{granule.path}: {error}") from error
