"""Making one granule's product on a worker."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from scatwind.archive.faults import Unavailable, as_text, is_passing
from scatwind.archive.planning import Make
from scatwind.archive.products import PROCESSING, Description, describe
from scatwind.archive.tree import naming_output
from scatwind.errors import CalibrationError, ForecastError, ModelError, ScatwindError
from scatwind.io.products.claims import file_digest
from scatwind.io.products.packed import write_level2
from scatwind.pipeline.level2.granules import Granule
from scatwind.pipeline.level2.neighbours import Job
from scatwind.pipeline.level2.recipe import Recipe


class Order(NamedTuple):
    need: Make
    recipe: Recipe
    processing: str
    staged: Path

    @property
    def granule(self) -> Granule:
        return self.need.job.granule

    def __str__(self) -> str:
        return str(self.granule.path)


class Made(NamedTuple):
    """`fault` says why a forecast or an analysis was left out."""

    description: Description
    fault: str | None


def _with_what_can_be_read(job: Job, recipe: Recipe) -> tuple[xr.Dataset, str | None]:
    """A broken ice analysis does not cost the forecast, nor a broken forecast the analysis."""
    from scatwind.pipeline.level2.making import make  # only workers need torch

    fault, both = None, (recipe.background, recipe.surface)
    for background, surface in filter(
        any, dict.fromkeys([both, (recipe.background, ()), ((), recipe.surface)])
    ):
        try:
            return make(job, replace(recipe, background=background, surface=surface)), fault
        except ForecastError as error:
            if is_passing(error):
                raise
            fault = fault or as_text(f"{error}; the winds were made without it")
    return make(job, replace(recipe, background=(), surface=())), fault


def _require_models(recipe: Recipe) -> None:
    """No input is to blame if the tree's own copies cannot be read."""
    try:
        replace(recipe, background=(), surface=()).require_usable()
    except ScatwindError as error:
        raise Unavailable(f"{error}; restore it, or --reprocess") from error


def _require_unchanged(granule: Granule) -> None:
    try:
        is_same = granule.path.is_file() if granule.inverted else file_digest(granule.path) == granule.digest
    except ScatwindError:
        is_same = False
    if not is_same:
        raise Unavailable(f"{granule.path}: changed while it was read; the next run takes it")


def make_winds(order: Order) -> Made:
    try:
        l2, fault = _with_what_can_be_read(order.need.job, order.recipe)
    except ModelError, CalibrationError:
        _require_models(order.recipe)
        raise
    finally:
        _require_unchanged(order.granule)
    if sources := order.need.sources:
        l2 = l2.assign_attrs(sources.to_attributes() | {PROCESSING: order.processing})
    with naming_output(order, order.staged):
        write_level2(l2, order.staged)
    return Made(describe(l2), fault)
