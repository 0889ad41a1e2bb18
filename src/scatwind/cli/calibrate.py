"""`scatwind calibrate`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, progress, say
from scatwind.errors import OutputError

SUFFIX = ".safetensors"


def calibrate(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", readable=False, help="Swath files, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help=f"A folder, or a {SUFFIX} file.")],
    background: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A GRIB or NetCDF forecast, in place of the swaths' own. May be repeated."
        ),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="offsets, self, both, crossover, or auto: offsets if there is a forecast, else self.",
        ),
    ] = "auto",
    model: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The model to calibrate: a file, mle, or shipped (the default)."),
    ] = None,
    start: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="The calibration that offsets and crossover add to: a file, auto or none."
        ),
    ] = "auto",
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="PLATFORM",
            help="The satellite that crossover levels the others with; by default, the first by name.",
        ),
    ] = None,
    first_day: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], help="Start of the period served; by default, of the first month."
        ),
    ] = None,
    last_day: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="End of the period served; by default, of the last month."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a calibration file that exists.")
    ] = False,
) -> None:
    """Fit offsets to a forecast or, from orbits alone, the departure, or the tilt and satellites' offsets."""
    from scatwind.io.fitted import save_calibration
    from scatwind.pipeline.calibration import fit

    faults: list[Exception] = []

    def skip(fault: Exception) -> None:
        complain(fault)
        faults.append(fault)

    def require_free(path: Path) -> Path:
        if path.is_file() and not overwrite:
            raise OutputError(f"{path}: exists; add --overwrite to replace it")
        return path

    require_free(out)
    with progress("Calibration rounds") as report:
        calibration = fit.calibrate(
            inputs,
            background=background or None,
            method=method,
            model=model,
            start=start,
            reference=reference,
            first_day=first_day and first_day.date(),
            last_day=last_day and last_day.date(),
            skip=skip,
            report=report,
        )
    path = require_free(out if out.suffix == SUFFIX else out / f"{calibration.stem}{SUFFIX}")
    save_calibration(calibration, path)
    say(calibration)
    say(path)
    raise typer.Exit(int(bool(faults)))
