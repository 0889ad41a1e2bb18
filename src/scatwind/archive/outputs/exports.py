"""Wind BUFR and a table for each Level 2 file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from scatwind.archive.contents import beside
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.tree import LEVEL2, TABLES
from scatwind.io.products.level2 import read_level2
from scatwind.pipeline.level2.granules import Granule


def _write_bufr(paths: list[Path], out: Path, *, backscatter: Granule, centre: int | None) -> None:
    from scatwind.io.bufr.writing import write_bufr

    write_bufr(backscatter.load(), read_level2(paths[0]), out, centre=centre)


def _bufr(holdings: Holdings, day: str) -> Iterator[Target]:
    """Level 2 holds no σ0. Once an input is deleted, its σ0 comes from the BUFR that is being replaced."""
    contents, centre = holdings.contents, holdings.settings.bufr_centre
    for entry in holdings.starting_on(day):
        name = beside(str(entry.product), LEVEL2, ".bufr")
        source = None if entry.inverted else holdings.inputs.get(entry.digest)
        source = source or (contents.path(name) if contents.has(name) else None)
        write = partial(
            _write_bufr, backscatter=replace(entry.published, path=source or Path()), centre=centre
        )
        yield Target(name, [str(entry.product)], write if source else None, centre)


def _write_table(paths: list[Path], out: Path, *, thin_km: float | None, superob_km: float | None) -> None:
    from scatwind.pipeline.export.files import export_files

    export_files(paths, out, thin_km=thin_km, superob_km=superob_km)


def _tables(holdings: Holdings, day: str) -> Iterator[Target]:
    settings = holdings.settings
    write = partial(_write_table, thin_km=settings.thin_km, superob_km=settings.superob_km)
    for entry in holdings.starting_on(day):
        name = beside(str(entry.product), TABLES, f".{settings.table}")
        yield Target(name, [str(entry.product)], write, write.keywords)


BUFR, TABLE = Kind("BUFR", _bufr), Kind("table", _tables)
