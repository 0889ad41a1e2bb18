"""One day's grid and map for a satellite and pass direction: planning, making and publishing it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.archive.contents import Contents
from scatwind.archive.faults import Fault, as_text, guarded
from scatwind.archive.grid_files import StoredGrids, files_of, in_month_folder, write_grid
from scatwind.archive.index_page import write_thumbnail
from scatwind.archive.inventory import Inventory
from scatwind.archive.journal import title
from scatwind.archive.ledger import GridRecord, Ledger
from scatwind.archive.settings import Gridding
from scatwind.archive.tree import LEVEL3, naming_output
from scatwind.io.products.level3 import pass_file_name
from scatwind.pipeline.level3.days import grid_day
from scatwind.pipeline.level3.mesh import make_mesh


class GridOrder(NamedTuple):
    """`kept` is the stored grid, with the names of its inputs that are gone: it lends their winds."""

    grid: GridRecord
    name: str
    feeders: list[Path]
    kept: tuple[Path, list[str]] | None
    settings: Gridding
    staging: Path

    def __str__(self) -> str:
        return f"the {self.grid.direction} grid of {self.grid.platform} on {self.grid.day}"


def _due_grids(ledger: Ledger, since: str) -> list[GridRecord]:
    """A grid that has lost all its winds may leave the plain name to one of another processing."""
    for grid in ledger.grids(since=since):
        if grid.due and grid.files and not ledger.feeders(grid):
            for other in ledger.versions(grid):
                ledger.put(other._replace(due=True))
    return [grid for grid in ledger.grids(since=since) if grid.due]


def _plan(ledger: Ledger, contents: Contents, settings: Gridding, since: str) -> Iterator[GridOrder | Fault]:
    """For the due grids from a day on. One that is better left as it is stops being due."""
    stored, label = StoredGrids(ledger, contents), make_mesh(settings.resolution, settings.region).label

    def feeders(grid: GridRecord) -> list[Path]:
        return [contents.path(entry.product) for entry in ledger.feeders(grid) if contents.has(entry.product)]

    for grid in _due_grids(ledger, since):
        file = pass_file_name(np.datetime64(grid.day), grid.platform, grid.direction, label)
        processings = [other.processing for other in ledger.versions(grid) if feeders(other)]
        name = stored.name_for(in_month_folder(LEVEL3, grid.day, file), grid.processing, processings)
        old = grid.files.partition("\n")[0]
        lost = [record.name for record in stored.lost_inputs(old)]
        kept = (contents.path(old), lost) if lost else None
        order = GridOrder(grid, name, feeders(grid), kept, settings, contents.tree.staged())
        gone = [e.product for e in ledger.feeders(grid) if e.made and not contents.has(e.product)]
        # A grid that is damaged, or on another mesh, cannot lend its winds; and it may yet be restored.
        is_stuck = name != old if lost else bool(gone) and old in contents.damaged()
        has_changed = order.feeders or not (
            lost and (header := stored.header(old)) and len(header.inputs) == len(lost)
        )
        if settings.enabled and has_changed and not is_stuck:
            yield order
            continue
        if settings.enabled and order.feeders:
            yield Fault(as_text(f"{(lost or gone)[0]}: is gone, so {order} was left as it is"))
        ledger.put(grid._replace(due=False))


def make_grid(order: GridOrder) -> dict[str, Path]:
    """Write the files, and give each one's name in the tree. A grid with no wind has none."""
    with naming_output(order, order.staging):
        return _write_files(order)


def _write_files(order: GridOrder) -> dict[str, Path]:
    grid, settings = order.grid, order.settings
    mesh = make_mesh(settings.resolution, settings.region)
    l3 = grid_day(
        order.feeders,
        np.datetime64(grid.day),
        mesh,
        direction=grid.direction,
        kept=order.kept,
        mix_models=True,
    )
    if l3 is None:
        return {}
    staged = {name: order.staging / Path(name).name for name in files_of(order.name, maps=settings.maps)}
    write_grid(l3, staged[order.name], grid.processing)
    if settings.maps:
        from scatwind.pipeline.plot import save_figure
        from scatwind.plot import plot_map

        _, picture, thumbnail = staged.values()
        save_figure(
            plot_map(l3, region=settings.region, view="auto" if settings.region else "global"), picture
        )
        write_thumbnail(picture, thumbnail)
    return staged


def _publish(ledger: Ledger, contents: Contents, grid: GridRecord, staged: dict[str, Path]) -> None:
    """Files of an earlier name, resolution or region go, once those that replace them are in place."""
    [old] = [other.files.splitlines() for other in ledger.versions(grid) if other.key == grid.key]
    for other in ledger.versions(grid):  # one may have held these names until now
        ledger.put(other._replace(files="\n".join(n for n in other.files.splitlines() if n not in staged)))
    ledger.put(grid._replace(files="\n".join(dict.fromkeys([*old, *staged]))))
    ledger.mark_changed(grid.day)
    contents.publish_all(staged)
    for name in set(old) - staged.keys():
        contents.remove(name)
    ledger.put(grid._replace(due=False, files="\n".join(staged)))
    ledger.commit()


def _take(inventory: Inventory, order: GridOrder, outcome: dict[str, Path] | Fault) -> None:
    journal = inventory.journal
    if isinstance(outcome, Fault):
        journal.fault(outcome._replace(passing=True), order.grid.key)
        return
    with journal.publishing(order.grid.key):
        _publish(inventory.ledger, inventory.contents, order.grid, outcome)
        if outcome:
            journal.grids += 1
            journal.say(str(inventory.contents.path(order.name)))


def update_grids(inventory: Inventory, settings: Gridding, since: str) -> None:
    """Rebuild the due grids from a day on."""
    orders = []
    for need in _plan(inventory.ledger, inventory.contents, settings, since):
        if isinstance(need, Fault):
            inventory.journal.fault(need)
        else:
            orders.append(need)
    inventory.ledger.commit()
    outcomes = inventory.pool.map(partial(guarded, make_grid), orders)
    inventory.journal.take_all(
        outcomes, orders, partial(_take, inventory), lambda o: title("grid", *o.grid[:2])
    )
