"""`scatwind storms`."""

from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import say, skipping
from scatwind.cli.options import Out
from scatwind.runtime.importing import heavy_imports


def storms(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", readable=False, help="Level 2 files of any maker, or folders."),
    ],
    out: Out,
    track: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="An ATCF deck, HURDAT2 or IBTrACS CSV, or a folder. May be repeated."
        ),
    ] = None,
) -> None:
    """Fix cyclones: their centres, peaks and wind radii, as tables and pictures."""
    with heavy_imports():
        from scatwind.pipeline.storms import storm_files

    with skipping() as skip:
        for path in storm_files(inputs, out, track or [], skip):
            say(path)
