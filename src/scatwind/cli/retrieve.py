"""`scatwind retrieve`, and the options that `scatwind invert` shares with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scatwind.cli.console import complain, progress, say
from scatwind.cli.options import Out, Scheduler, Workers
from scatwind.errors import UsageError
from scatwind.runtime.importing import heavy_imports

if TYPE_CHECKING:
    from scatwind.pipeline.level2.files import Bufr
    from scatwind.pipeline.level2.recipe import Recipe

Model = Annotated[
    str | None,
    typer.Option(
        metavar="FILE", help="A trained model, or mle for the table search. By default, the shipped one."
    ),
]
Calibration = Annotated[
    str,
    typer.Option(metavar="FILE", help="A calibration file; auto for the platform's shipped one; or none."),
]
Device = Annotated[str, typer.Option(metavar="NAME", help="Where torch runs the networks, such as cuda.")]


def write_products(
    inputs: list[Path],
    out: Path,
    recipe: Recipe,
    *,
    workers: int | None,
    scheduler: str | None,
    bufr: Bufr | None = None,
) -> None:
    from scatwind.runtime.executor import executor

    with heavy_imports():
        from scatwind.pipeline.level2.files import make_files

    recipe.require_usable()
    failed = False
    with executor(workers=workers, scheduler=scheduler) as pool, progress("Steps done") as report:
        for outcome in make_files(inputs, out, recipe, pool=pool, bufr=bufr, report=report):
            if isinstance(outcome, Path):
                say(out / outcome.name)
            else:
                complain(outcome)
                failed = True
    raise typer.Exit(int(failed))


def retrieve(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", readable=False, help="Backscatter, files from invert or retrieve, or folders."
        ),
    ],
    out: Out,
    background: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A GRIB or NetCDF forecast, or a folder of them. May be repeated."),
    ] = None,
    surface: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A sea-ice or SST analysis, or a folder of them. May be repeated."),
    ] = None,
    model: Model = None,
    calibration: Calibration = "auto",
    dealias: Annotated[str, typer.Option(metavar="NAME", help="auto, 2dvar or median.")] = "auto",
    bufr: Annotated[
        bool, typer.Option("--bufr", help="Also write wind BUFR, as NAME.bufr beside each Level 2 file.")
    ] = False,
    centre: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65534, help="BUFR's originating centre. [default: missing]"),
    ] = None,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Retrieve winds: one Level 2 file for each input."""
    if centre is not None and not bufr:
        raise UsageError("--centre goes only with --bufr")
    with heavy_imports():
        from scatwind.pipeline.level2.files import Bufr
        from scatwind.pipeline.level2.recipe import Recipe

    recipe = Recipe(model, calibration, dealias, device, tuple(background or ()), tuple(surface or ()))
    write_products(
        inputs, out, recipe, workers=workers, scheduler=scheduler, bufr=Bufr(centre) if bufr else None
    )
