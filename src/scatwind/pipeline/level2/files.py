"""Many inputs into one folder, as `scatwind retrieve` and `scatwind invert` do."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from scatwind.dealias import HALO_KM
from scatwind.errors import InputError, ScatwindError
from scatwind.io.files.listing import expanded
from scatwind.io.products.claims import write_unclaimed
from scatwind.pipeline.level2.granules import ALIASES, WINDS, Granule, survey
from scatwind.pipeline.level2.making import make
from scatwind.pipeline.level2.neighbours import Job, by_series
from scatwind.pipeline.level2.recipe import Recipe
from scatwind.runtime.consecutive import map_consecutive
from scatwind.runtime.executor import Executor


def _ending(recipe: Recipe) -> str:
    return ALIASES if recipe.dealias is None else WINDS


def _surveyed(path: Path, recipe: Recipe) -> Granule:
    granule = survey(path)
    if granule.inverted and recipe.dealias is None:
        raise InputError(f"{path}: is inverted already; `scatwind retrieve` chooses its winds")
    if granule.inverted and recipe.sets_inversion:
        raise InputError(
            f"{path}: is inverted already; leave out --model and --calibration, or give its swath"
        )
    return granule


def _write(job: Job, *, recipe: Recipe, out: Path) -> Path:
    return write_unclaimed(
        make(job, recipe), [out / name for name in job.granule.file_names(_ending(recipe))]
    )


def make_files(
    inputs: Iterable[Path],
    out: Path,
    recipe: Recipe,
    *,
    pool: Executor,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Path | ScatwindError]:
    """Write one file for each input, and yield each path and each fault. A damaged input gives both.

    `report` is told how many steps are done: each input is first surveyed, and then made.
    """
    paths: dict[Path, Path] = {}
    for found in expanded(inputs, out=out, made=_ending(recipe)):
        if isinstance(found, InputError):
            yield found
        else:
            paths.setdefault(found.resolve(), found.absolute())
    granules = []
    for done, (_, surveyed) in enumerate(pool.map(partial(_surveyed, recipe=recipe), paths.values()), 1):
        if isinstance(surveyed, ScatwindError):
            yield surveyed
        else:
            granules.append(surveyed)
        report(done, 2 * len(paths))

    halo_km = 0 if recipe.dealias is None else HALO_KM
    jobs = [
        series.job(granule, halo_km) for series in by_series(sorted(granules)) for granule in series.granules
    ]
    outcomes = map_consecutive(pool, partial(_write, recipe=recipe, out=out.absolute()), jobs)
    for done, (job, outcome) in enumerate(outcomes, 2 * len(paths) - len(granules) + 1):
        if job.granule.damage and isinstance(outcome, Path):
            yield InputError(f"{job.granule.path}: {job.granule.damage}; the rest was kept")
        yield outcome
        report(done, 2 * len(paths))
