"""Making one day's grid and map for a satellite and pass direction, and putting them in the tree."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.archive.index_page import THUMBNAIL_ENDING, write_thumbnail
from scatwind.archive.ledger import GridRecord, Ledger
from scatwind.archive.settings import Gridding
from scatwind.archive.tree import LEVEL3, MAPS, Tree, naming_output
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.products.level3 import pass_file_name
from scatwind.pipeline.level3.days import grid_day
from scatwind.pipeline.level3.mesh import make_mesh


class GridOrder(NamedTuple):
    grid: GridRecord
    feeders: list[Path]
    settings: Gridding
    staging: Path

    def __str__(self) -> str:
        return f"the {self.grid.direction} grid of {self.grid.platform} on {self.grid.day}"


def make_grid(order: GridOrder) -> dict[str, Path]:
    """Write the files, and give each one's name in the tree. A grid with no wind has none."""
    with naming_output(order, order.staging):
        return _write_files(order)


def _write_files(order: GridOrder) -> dict[str, Path]:
    grid, settings = order.grid, order.settings
    mesh = make_mesh(settings.resolution, settings.region)
    l3 = grid_day(order.feeders, np.datetime64(grid.day), mesh, direction=grid.direction)
    if l3 is None:
        return {}
    name = pass_file_name(np.datetime64(grid.day), grid.platform, grid.direction, mesh.label)
    stem = f"{grid.day[:7].replace('-', '/')}/{name.removesuffix('.nc')}"
    staged = {f"{LEVEL3}/{stem}.nc": order.staging / "grid"}
    write_netcdf(l3, order.staging / "grid")
    if settings.maps:
        from scatwind.pipeline.plot import save_figure
        from scatwind.plot import plot_map

        figure = plot_map(l3, region=settings.region, view="auto" if settings.region else "global")
        picture, thumbnail = order.staging / "map.png", order.staging / "small.png"
        save_figure(figure, picture)
        write_thumbnail(picture, thumbnail)
        staged |= {f"{MAPS}/{stem}.png": picture, f"{MAPS}/{stem}{THUMBNAIL_ENDING}": thumbnail}
    return staged


def publish_grid(ledger: Ledger, tree: Tree, grid: GridRecord, staged: dict[str, Path]) -> None:
    """Files of an earlier resolution or region go, once those that replace them are in place."""
    old = grid.files.splitlines()
    ledger.put(grid._replace(files="\n".join(dict.fromkeys([*old, *staged]))))
    ledger.mark_stale(grid.day[:7])
    ledger.commit()
    for name, path in staged.items():
        tree.publish(path, name)
    for name in set(old) - staged.keys():
        tree.remove(name)
    ledger.put(grid._replace(due=False, files="\n".join(staged)))
    ledger.commit()
