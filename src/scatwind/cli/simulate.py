"""`scatwind simulate`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import say

TIME_FORMATS = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M"]


def simulate(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A folder to write to, or a file that ends in .nc.")
    ],
    instrument: Annotated[str, typer.Option(metavar="NAME", help="ascat or ers.")] = "ascat",
    spacing: Annotated[float, typer.Option(metavar="KM", help="25 or 12.5.")] = 25.0,
    over: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LAT LON", help="The middle of the right-hand swath. By default, 20 135."),
    ] = None,
    time: Annotated[
        datetime | None,
        typer.Option(
            formats=TIME_FORMATS,
            metavar="UTC",
            help="The first row's, like 2020-05-15T09:30. By default, that of the wind's first field.",
        ),
    ] = None,
    rows: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="By default, 4,000 km. An orbit has 1,620 at 25 km."),
    ] = None,
    descending: Annotated[bool, typer.Option("--descending", help="Fly southwards.")] = False,
    wind: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The true wind, as GRIB or NetCDF. By default, a cyclone and a front."
        ),
    ] = None,
    forecast: Annotated[
        float | None,
        typer.Option(
            metavar="KM", min=0, help="Include a forecast: the true wind, with errors, KM out of place."
        ),
    ] = None,
    model_function: Annotated[
        str, typer.Option(metavar="NAME", help="cmod5n, cmod5, or the file of a CMOD7 table.")
    ] = "cmod5n",
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same noise.")] = 0,
) -> None:
    """Simulate a swath, labelled with its true wind."""
    from scatwind.pipeline.simulate import write_simulated

    say(
        write_simulated(
            out,
            instrument.lower(),
            spacing_km=spacing,
            over=over,
            start=time,
            rows=rows,
            ascending=not descending,
            wind_file=wind,
            forecast_shift_km=forecast,
            model_function=model_function,
            seed=seed,
        )
    )
