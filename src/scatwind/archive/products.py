"""A Level 2 file's place in the tree and in the ledger, whether it has just been made or was found there."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from scatwind.archive.contents import Contents, beside
from scatwind.archive.copies import rows_left, same_track
from scatwind.archive.ledger import Entry, Ledger
from scatwind.archive.ledger_schema import FIRST_PROCESSING
from scatwind.archive.tree import LEVEL2, STORMS, TABLES
from scatwind.conventions import level2
from scatwind.conventions.angles import components
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.pipeline.level2.granules import Granule, as_time, known_seconds, pack_seconds
from scatwind.pipeline.level2.notices import notices
from scatwind.pipeline.level3.files import GridKey, grids_fed

#: The attribute of the tree's Level 2 and Level 3 files that names all that is fitted or chosen in them.
PROCESSING = "processing_id"
STORMS_CHANGED = "storms_changed"


class Description(NamedTuple):
    """What the ledger keeps of a product: the `fields` of its entry, and the grids that it feeds."""

    fields: dict[str, Any]
    grids: list[GridKey]


def day_of(seconds: int) -> str:
    return str(as_time(seconds).astype("datetime64[D]"))


def _as_stored(l2: xr.Dataset, name: str) -> np.ndarray:
    """Rounded as in the file, so that a rebuilt ledger has the same figures."""
    scale = level2.FIELDS[name].scale or 1
    return np.rint(l2.variables[name].values / scale).astype(np.float64) * scale


def describe(l2: xr.Dataset) -> Description:
    speed, to_deg, model_speed, model_to_deg, distance = (
        _as_stored(l2, name) for name in ("wind_speed", "wind_dir", "model_speed", "model_dir", "bs_distance")
    )
    flags, has_wind = l2.variables["wvc_quality_flag"].values, np.isfinite(speed)
    compared = has_wind & np.isfinite(model_speed) & trusted(flags)
    wind = np.array(components(speed[compared], to_deg[compared]))
    fields = {
        "processing": str(l2.attrs.get(PROCESSING, FIRST_PROCESSING)),
        "product_seconds": pack_seconds(known_seconds(l2)),
        "winds": int(has_wind.sum()),
        "rejected": int(flagged(flags[has_wind], Flag.REJECTED | Flag.VARIATIONAL_REJECTED).sum()),
        "residual_sum": float(np.nansum(abs(distance[has_wind]))),
        "with_forecast": bool(np.isfinite(model_speed).any()),
        "compared": int(compared.sum()),
        "speed_difference_sum": float((speed - model_speed)[compared].sum()),
        "vector_difference_squares": float(
            np.square(wind - components(model_speed[compared], model_to_deg[compared])).sum()
        ),
        "notices": "\n".join(notices(l2)),
    }
    return Description(fields, grids_fed(l2))


def _mark_changed(ledger: Ledger, entry: Entry) -> None:
    for day in {day_of(entry.start), day_of(entry.stop)}:
        ledger.mark_changed(day)


def _release(ledger: Ledger, entry: Entry) -> None:
    ledger.set_feeds(entry.digest, [])
    ledger.put(replace(entry, product=None, made=None, pruned=False, redo=False))
    _mark_changed(ledger, entry)


def enter(ledger: Ledger, entry: Entry, description: Description) -> None:
    """Record that `entry.product` is in place. Any other entry's product of that name is gone."""
    if (holder := ledger.holder(str(entry.product))) and holder.digest != entry.digest:
        _release(ledger, replace(holder, due=True))
    ledger.put(entry := replace(entry, pruned=False, **description.fields))
    ledger.set_feeds(entry.digest, [(*grid, entry.processing) for grid in description.grids])
    _mark_changed(ledger, entry)


def _name(ledger: Ledger, entry: Entry, part: Granule) -> str:
    """A product keeps its name as long as its rows. It takes another's only if it has all that one's rows."""
    if entry.product and entry.product_seconds == part.row_seconds:
        return entry.product
    names = replace(part, path=Path(os.fsdecode(entry.name))).file_names()
    plain, tagged = (f"{LEVEL2}/{day_of(part.start).replace('-', '/')}/{name}" for name in names)
    holder = ledger.holder(plain)
    if holder is None or holder.digest == entry.digest:
        return plain
    return plain if same_track(holder, part) and not rows_left(holder.published, [part]).size else tagged


def _remove_companions(ledger: Ledger, contents: Contents, product: str, tops: tuple[str, ...]) -> None:
    for top in tops:
        for name in contents.companions(product, top):
            contents.remove(name)
            ledger.drop_outputs_named(name)
            if top == STORMS:
                ledger.set_note(STORMS_CHANGED, 1)


def publish(
    ledger: Ledger, contents: Contents, entry: Entry, part: Granule, staged: Path, description: Description
) -> str:
    """Put a product in place, and give its name.

    There is never a second file for the entry. If the run dies before the commit, the next finds the file.
    """
    name = _name(ledger, entry, part)
    if (holder := ledger.holder(name)) and holder.digest != entry.digest:
        _remove_companions(ledger, contents, name, (LEVEL2, TABLES, STORMS))
    if entry.product and entry.product != name and contents.path(entry.product).exists():
        _remove_companions(ledger, contents, entry.product, (TABLES, STORMS))
        for companion in contents.companions(entry.product, LEVEL2):  # BUFR may hold the only σ0 that is left
            contents.rename(companion, beside(name, LEVEL2, Path(companion).suffix))
        contents.rename(entry.product, name)
    contents.publish(staged, name)
    enter(ledger, replace(entry, product=name), description)
    ledger.commit()
    return name


def withdraw(ledger: Ledger, contents: Contents, entry: Entry) -> None:
    """Remove the product of a copy that has given way, and all that is named after it."""
    ledger.put(entry := replace(entry, due=False))
    if entry.product:
        _remove_companions(ledger, contents, entry.product, (LEVEL2, TABLES, STORMS))
        contents.remove(entry.product)
        _release(ledger, entry)


def prune(ledger: Ledger, contents: Contents, entry: Entry) -> None:
    """Remove a product that is old. Its grids, storm fixes and figures stay, and it is not made again."""
    _remove_companions(ledger, contents, str(entry.product), (LEVEL2, TABLES))
    contents.remove(str(entry.product))
    ledger.put(replace(entry, pruned=True))
    ledger.mark_stale(day_of(entry.start)[:7])
