"""Daily and monthly means of all satellites. Each processing has its own."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.archive.grid_files import in_month_folder, write_grid
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.settings import Gridding
from scatwind.archive.tree import LEVEL3
from scatwind.conventions.periods import following
from scatwind.io.products.level3 import load_level3, mean_file_name
from scatwind.pipeline.level3.days import grid_day, mean_of_month
from scatwind.pipeline.level3.mesh import make_mesh


def _write(paths: list[Path], out: Path, *, period: str, grid: Gridding, processing: str) -> None:
    date, mesh = np.datetime64(period), make_mesh(grid.resolution, grid.region)
    mean: xr.Dataset | None
    if date.dtype == np.dtype("datetime64[M]"):
        mean = mean_of_month(map(load_level3, paths), date, mesh)
    else:
        mean = grid_day(paths, date, mesh, mean=True, mix_models=True)
    if mean is not None:
        write_grid(mean, out, processing)


def _plain_name(holdings: Holdings, period: str) -> str:
    label = make_mesh(holdings.grid.resolution, holdings.grid.region).label
    return in_month_folder(LEVEL3, period, mean_file_name(np.datetime64(period), label))


def _stored(holdings: Holdings, period: str) -> list[str]:
    """The means of a period that are in the tree."""
    plain = Path(_plain_name(holdings, period))
    found = holdings.contents.path(str(plain.parent)).glob(f"{plain.stem}[._]*")
    return sorted(
        name for path in found if holdings.contents.has(name := plain.with_name(path.name).as_posix())
    )


def _targets(
    holdings: Holdings, period: str, sources: dict[str, list[str]], is_irreplaceable: Callable[[str], object]
) -> Iterator[Target]:
    """A stored mean is left as it is if it holds winds that the sources could not give again."""
    plain, grids = _plain_name(holdings, period), holdings.grids
    known = [name for output in holdings.ledger.outputs(period=period) for name in output.files.splitlines()]
    means = {*_stored(holdings, period), *(name for name in known if name.startswith(LEVEL3))}
    kept = set(filter(is_irreplaceable, means))
    contents = holdings.contents
    newest_ns = max(
        (contents.stamp(n)[1] for names in sources.values() for n in names if contents.has(n)), default=0
    )
    for name in sorted(kept):
        yield Target(name, [], None)
        if newest_ns > contents.stamp(name)[1]:
            holdings.journal.warn(
                f"{contents.path(name)}: lacks the newest winds, as some that it was made from are gone"
            )
    for processing, names in sources.items():
        if (name := grids.name_for(plain, processing, sources)) not in kept:
            yield Target(
                name, names, partial(_write, period=period, grid=holdings.grid, processing=processing)
            )


def _daily(holdings: Holdings, day: str) -> Iterator[Target]:
    sources = defaultdict(list)
    for entry in holdings.reaching_into(day):
        sources[entry.processing].append(str(entry.product))
    return _targets(holdings, day, sources, holdings.grids.lost_inputs)


def _monthly(holdings: Holdings, month: str) -> Iterator[Target]:
    sources, days, first = defaultdict(list), set(), np.datetime64(month)
    for day in map(str, np.arange(first, following(first), dtype="datetime64[D]")):
        for name in _stored(holdings, day):
            if header := holdings.grids.header(name):
                sources[header.processing].append(name)
                days.add(day)

    def has_other_days(name: str) -> bool:
        return (header := holdings.grids.header(name)) is not None and not days.issuperset(header.days)

    return _targets(holdings, month, sources, has_other_days)


DAILY_MEAN, MONTHLY_MEAN = Kind("daily mean", _daily), Kind("monthly mean", _monthly, monthly=True)
