"""Making one granule's product on a worker, and putting it in the tree."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.archive.copies import beats
from scatwind.archive.faults import Changed, as_text
from scatwind.archive.ledger import Entry, Ledger
from scatwind.archive.planning import Make
from scatwind.archive.tree import LEVEL2, Tree, naming_output
from scatwind.conventions.flags import Flag, flagged
from scatwind.errors import ForecastError
from scatwind.io.products.claims import file_digest
from scatwind.io.products.packed import write_level2
from scatwind.pipeline.level2.granules import Granule, as_time
from scatwind.pipeline.level2.recipe import Recipe
from scatwind.pipeline.level3.files import GridKey, grids_fed


class Order(NamedTuple):
    need: Make
    recipe: Recipe
    staged: Path

    @property
    def granule(self) -> Granule:
        return self.need.job.granule

    def __str__(self) -> str:
        return str(self.granule.path)


class Made(NamedTuple):
    """`figures` are those of the ledger's entry. `fault` says why a forecast was left out."""

    grids: list[GridKey]
    figures: dict[str, float]
    fault: str | None


def make_winds(order: Order) -> Made:
    from scatwind.pipeline.level2.making import make  # only workers need torch

    granule, fault = order.granule, None
    try:
        l2 = make(order.need.job, order.recipe)
    except ForecastError as error:
        l2 = make(order.need.job, replace(order.recipe, background=(), surface=()))
        fault = as_text(f"{error}; the winds were made without it")
    finally:
        if not granule.inverted and file_digest(granule.path) != granule.digest:
            raise Changed(f"{order}: changed while it was read; the next run takes it")
    with naming_output(order, order.staged):
        write_level2(l2, order.staged)
    has_wind = np.isfinite(l2["wind_speed"].values)
    flags = l2["wvc_quality_flag"].values
    figures = {
        "winds": int(has_wind.sum()),
        "rejected": int(flagged(flags[has_wind], Flag.REJECTED | Flag.VARIATIONAL_REJECTED).sum()),
        "residual_sum": float(np.nansum(abs(l2["bs_distance"].values[has_wind]), dtype=np.float64)),
        "with_forecast": not flagged(flags, Flag.NO_BACKGROUND).all(),
    }
    return Made(grids_fed(l2), figures, fault)


def _date(entry: Entry) -> str:
    return str(as_time(entry.start).astype("datetime64[D]"))


def product_name(ledger: Ledger, entry: Entry, granule: Granule) -> str:
    """A product keeps its name. It takes another's only from a copy of the pass that it beats."""
    plain, tagged = (f"{LEVEL2}/{_date(entry).replace('-', '/')}/{name}" for name in granule.file_names())
    return entry.product or (plain if all(beats(entry, other) for other in ledger.holders(plain)) else tagged)


def publish_winds(ledger: Ledger, tree: Tree, order: Order, made: Made) -> str:
    """The name is recorded before the file moves, and the success after, so a crash orphans nothing."""
    name = product_name(ledger, order.need.entry, order.granule)
    entry = replace(order.need.entry, product=name)
    ledger.put(entry)
    ledger.set_feeds(entry.digest, made.grids)
    ledger.mark_stale(_date(entry)[:7])
    ledger.commit()
    tree.publish(order.staged, name)
    ledger.put(replace(entry, due=False, made=order.need.made, **made.figures))  # type: ignore[arg-type]
    ledger.commit()
    return name


def withdraw(ledger: Ledger, tree: Tree, entry: Entry) -> None:
    """Remove the product of a copy that has given way, unless the winner's has taken its name."""
    if entry.product:
        if len(ledger.holders(entry.product)) == 1:
            tree.remove(entry.product)
        ledger.set_feeds(entry.digest, [])
        ledger.mark_stale(_date(entry)[:7])
    ledger.put(replace(entry, due=False, product=None, made=None))
