"""`scatwind train`."""

from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, progress, say
from scatwind.cli.options import Scheduler, Workers


def train(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", readable=False, help="A TOML file of settings.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A folder, or a .safetensors file. By default, CONFIG's name, in this folder.",
        ),
    ] = None,
    background: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A GRIB or NetCDF forecast to label the swaths. May be repeated."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model file that exists.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Train or fine-tune a model, on simulation or labelled swaths. Run it again to resume after a kill."""
    from scatwind.pipeline.training.settings import read_train_settings

    settings = read_train_settings(config, out=out, background=background or ())

    from scatwind.pipeline.training import models, outputs
    from scatwind.runtime.executor import executor

    faults: list[Exception] = []

    def skip(fault: Exception) -> None:
        complain(fault)
        faults.append(fault)

    with executor(workers=workers, scheduler=scheduler) as pool, progress("Training steps") as report:
        model = models.train(settings, report=report, skip=skip, pool=pool, overwrite=overwrite)
    for line in outputs.summary(model):
        say(line)
    if settings.out:
        say(settings.out)
        say(outputs.plot_path(settings.out))
    raise typer.Exit(int(bool(faults)))
