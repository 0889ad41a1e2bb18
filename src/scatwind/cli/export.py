"""`scatwind export`."""

from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, say
from scatwind.cli.grid import Period
from scatwind.errors import ScatwindError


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
        Period | None, typer.Option(help="Take these means, where a folder also holds passes.")
    ] = None,
) -> None:
    """Write trusted winds as a table, or add grids to a Zarr store."""
    from scatwind.pipeline.export.files import export_files

    faults: list[ScatwindError] = []

    def skip(fault: ScatwindError) -> None:
        complain(fault)
        faults.append(fault)

    export_files(inputs, out, thin_km=thin, superob_km=superob, mean=mean and mean.value, skip=skip)
    say(out)
    raise typer.Exit(int(bool(faults)))
