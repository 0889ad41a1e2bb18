"""`scatwind invert`."""

from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.options import Out, Scheduler, Workers
from scatwind.cli.retrieve import Calibration, Device, Model, write_products


def invert(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", readable=False, help="Backscatter files, or folders.")
    ],
    out: Out,
    model: Model = None,
    calibration: Calibration = "auto",
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each cell's density and aliases, and choose no wind."""
    from scatwind.pipeline.level2.recipe import Recipe

    recipe = Recipe(model, calibration, dealias=None, device=device)
    write_products(inputs, out, recipe, workers=workers, scheduler=scheduler)
