"""`scatwind grid`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, progress, say
from scatwind.cli.options import Out, Scheduler, Workers, files_in
from scatwind.errors import ScatwindError


class Period(StrEnum):
    DAILY = "daily"
    MONTHLY = "monthly"


def grid(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="LEVEL2...", readable=False, help="Level 2 files, of any agency, or folders."),
    ],
    out: Out,
    resolution: Annotated[float, typer.Option(metavar="DEG", help="Grid step in degrees.")] = 0.25,
    region: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="WEST EAST SOUTH NORTH", help="Edges in degrees. By default, the globe."),
    ] = None,
    mean: Annotated[
        Period | None,
        typer.Option(help="Also average all passes and satellites. Monthly means come with daily ones."),
    ] = None,
    mix_models: Annotated[
        bool, typer.Option("--mix-models", help="Let winds of different processing share a file.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that exist, in place of adding to them.")
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Grid Level 2 winds: a file for each day, satellite and pass direction."""
    from scatwind.pipeline.level3.files import grid_files
    from scatwind.pipeline.level3.folder import Folder
    from scatwind.pipeline.level3.mesh import make_mesh
    from scatwind.runtime.executor import executor

    mesh = make_mesh(resolution, region)
    folder = Folder(
        out.absolute(), mesh, mean=mean and mean.value, mix_models=mix_models, overwrite=overwrite
    )
    inputs, failed = files_in(inputs, out=out)
    with executor(workers=workers, scheduler=scheduler) as pool, progress("Days gridded") as report:
        for outcome in grid_files(inputs, folder, pool=pool, report=report):
            if isinstance(outcome, Path):
                say(out / outcome.name)
            else:
                complain(outcome)
                failed |= isinstance(outcome, ScatwindError)
    raise typer.Exit(int(failed))
