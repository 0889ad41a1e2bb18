"""One granule's Level 2. Each step sees a halo of its neighbours' rows, so that granules leave no seam."""

import logging
from collections.abc import Sequence
from functools import lru_cache, partial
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
from scatwind.io.surface import open_surface
from scatwind.pipeline.level2.ambiguity import halo_rows, remove_ambiguity
from scatwind.pipeline.level2.granules import Granule, row_times
from scatwind.pipeline.level2.halos import Pick, widened, with_halo
from scatwind.pipeline.level2.inversion import HALO_ROWS, invert
from scatwind.pipeline.level2.neighbours import Job
from scatwind.pipeline.level2.recipe import Recipe

LOG = logging.getLogger(__name__)

#: Granules kept inverted: a halo's worth of the shortest, on both sides.
CACHED_PARTS = 20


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
    swath, own, _ = widened(job, dataset, HALO_ROWS, _backscatter)
    block, rows = with_halo(swath, slice(own.start + rows.start, own.start + rows.stop), HALO_ROWS)
    return _only(invert(block, recipe.model, recipe.calibration, device=recipe.device), rows)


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
    whole, own, lenders = widened(job, cells, halo_rows(cells), lend)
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
