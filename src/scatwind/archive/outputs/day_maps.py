"""A map to pan and zoom of each day's passes, from all satellites."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scatwind.archive.grid_files import in_month_folder
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.tree import MAPS


def _write(
    paths: list[Path], out: Path, *, day: str, region: tuple[float, float, float, float] | None
) -> None:
    from scatwind.pipeline.plot import write_html_map

    write_html_map(paths, out, region=region, day=day)


def _targets(holdings: Holdings, day: str) -> Iterator[Target]:
    if entries := [entry for entry in holdings.reaching_into(day) if entry.winds]:
        region, name = holdings.grid.region, in_month_folder(MAPS, day, f"{day}.html")
        yield Target(
            name, [str(entry.product) for entry in entries], partial(_write, day=day, region=region), region
        )


DAY_MAP = Kind("day map", _targets)
