"""The grids of passes as Zarr. Each year has a store, so that adding a day never grows costly."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scatwind.archive.ledger import GridRecord
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.tree import CUBES
from scatwind.io.products.level3 import parse_name
from scatwind.pipeline.level3.mesh import make_mesh

Slot = tuple[str, str, str]


def _write(paths: list[Path], out: Path, *, withdrawn: list[Slot]) -> None:
    from scatwind.io.products.cube import open_level3
    from scatwind.io.products.zarr_cube import write_zarr

    write_zarr(open_level3(paths), out, withdrawn=withdrawn)


def _withdrawn(holdings: Holdings, grids: list[GridRecord]) -> Iterator[Slot]:
    """The places that a day's grids could have had. One that was only pruned stays in the cube."""
    pruned = {grid[:3] for grid in grids if not grid.files and holdings.ledger.feeders(grid)}
    for grid in grids:
        if grid[:3] not in pruned:
            yield grid.platform, grid.direction, grid.day
            yield f"{grid.platform} ({grid.processing})", grid.direction, grid.day


def _targets(holdings: Holdings, day: str) -> Iterator[Target]:
    label = make_mesh(holdings.grid.resolution, holdings.grid.region).label

    def files(grids: list[GridRecord]) -> list[str]:
        names = (grid.files.partition("\n")[0] for grid in grids)
        return [
            name for name in names if (parsed := parse_name(Path(name).name)) and parsed.mesh_label == label
        ]

    grids = holdings.ledger.grids(since=day, until=day)
    withdrawn = list(_withdrawn(holdings, grids))
    sources = files(grids)
    if withdrawn and not sources:  # a store is changed by writing some grid to it
        sources = files(holdings.ledger.grids(since=day[:4], until=f"{day[:4]}-12-31"))[:1]
    if sources:
        name = f"{CUBES}/wind_l3_{label}_{day[:4]}.zarr"
        yield Target(name, sources, partial(_write, withdrawn=withdrawn), withdrawn)


CUBE = Kind("cube", _targets, in_place=True)
