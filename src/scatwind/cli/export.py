"""`scatwind export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from scatwind.cli.console import say, skipping


def export(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", readable=False, help="Level 2 or Level 3 files, or folders."),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="A .csv, .parquet or .geojson file from Level 2; a .zarr store from Level 3."
        ),
    ],
    thin: Annotated[
        float | None, typer.Option(metavar="KM", help="Keep only winds at least this far apart.")
    ] = None,
    superob: Annotated[
        float | None, typer.Option(metavar="KM", help="Average the winds over boxes this wide.")
    ] = None,
    mean: Annotated[
        Literal["daily", "monthly"] | None,
        typer.Option(help="Take these means, where a folder also holds passes."),
    ] = None,
) -> None:
    """Write trusted winds as a table, or add grids to a Zarr store."""
    from scatwind.pipeline.export.files import export_files

    with skipping() as skip:
        export_files(inputs, out, thin_km=thin, superob_km=superob, mean=mean, skip=skip)
        say(out)
