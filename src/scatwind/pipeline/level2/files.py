"""Many inputs into one folder, as `scatwind retrieve` and `scatwind invert` do."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scatwind.dealias import HALO_KM
from scatwind.errors import InputError, ScatwindError, ScatwindWarning
from scatwind.io.bufr.writing import write_bufr
from scatwind.io.files.listing import expanded
from scatwind.io.products.claims import write_unclaimed
from scatwind.pipeline.level2.granules import ALIASES, WINDS, Granule, survey
from scatwind.pipeline.level2.making import make
from scatwind.pipeline.level2.neighbours import Job, by_series
from scatwind.pipeline.level2.notices import notices
from scatwind.pipeline.level2.recipe import Recipe
from scatwind.runtime.consecutive import map_consecutive
from scatwind.runtime.executor import Executor


class Bufr(NamedTuple):
    """Asks for wind BUFR beside each Level 2 file."""

    centre: int | None = None


class Written(NamedTuple):
    paths: list[Path]
    notices: list[str]


def _ending(recipe: Recipe) -> str:
    return ALIASES if recipe.dealias is None else WINDS


def _surveyed(path: Path, recipe: Recipe, bufr: Bufr | None) -> Granule:
    granule = survey(path)
    if granule.inverted and bufr:
        raise InputError(f"{path}: holds no backscatter for BUFR; leave out --bufr, or give its swath")
    if granule.inverted and recipe.dealias is None:
        raise InputError(f"{path}: is inverted already; `scatwind retrieve` chooses its winds")
    if granule.inverted and recipe.sets_inversion:
        raise InputError(
            f"{path}: is inverted already; leave out --model and --calibration, or give its swath"
        )
    return granule


def _write(job: Job, *, recipe: Recipe, out: Path, bufr: Bufr | None) -> Written:
    l2 = make(job, recipe)
    paths = [write_unclaimed(l2, [out / name for name in job.granule.file_names(_ending(recipe))])]
    if bufr:
        paths.append(paths[0].with_suffix(".bufr"))
        write_bufr(job.granule.load(), l2, paths[1], centre=bufr.centre)
    return Written(paths, notices(l2))


def make_files(
    inputs: Iterable[Path],
    out: Path,
    recipe: Recipe,
    *,
    pool: Executor,
    bufr: Bufr | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Path | ScatwindError]:
    """Write a Level 2 file for each input, and yield each path and each fault. A damaged input gives both.

    `report` is told how many steps are done: each input is first surveyed, and then made.
    """
    paths: dict[Path, Path] = {}
    for found in expanded(inputs, out=out, made=_ending(recipe)):
        if isinstance(found, InputError):
            yield found
        else:
            paths.setdefault(found.resolve(), found.absolute())
    granules = []
    for done, (_, surveyed) in enumerate(
        pool.map(partial(_surveyed, recipe=recipe, bufr=bufr), paths.values()), 1
    ):
        if isinstance(surveyed, ScatwindError):
            yield surveyed
        else:
            granules.append(surveyed)
        report(done, 2 * len(paths))

    jobs = [
        series.job(granule, HALO_KM) for series in by_series(sorted(granules)) for granule in series.granules
    ]
    outcomes = map_consecutive(pool, partial(_write, recipe=recipe, out=out.absolute(), bufr=bufr), jobs)
    for done, (job, outcome) in enumerate(outcomes, 2 * len(paths) - len(granules) + 1):
        if job.granule.damage and isinstance(outcome, Written):
            yield InputError(f"{job.granule.path}: {job.granule.damage}; the rest was kept")
        if isinstance(outcome, Written):
            for line in outcome.notices:
                warnings.warn(f"{job.granule.path}: {line}", ScatwindWarning, stacklevel=2)
        yield from outcome.paths if isinstance(outcome, Written) else [outcome]
        report(done, 2 * len(paths))
