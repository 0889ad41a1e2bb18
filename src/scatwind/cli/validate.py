"""`scatwind validate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from scatwind.cli.console import complain, progress, say
from scatwind.cli.options import Out


class Sense(StrEnum):
    FROM = "from"
    TOWARDS = "towards"


class TableFormat(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    GEOJSON = "geojson"


def _summary(statistics: dict[str, Any]) -> str:
    def shown(value: float | None, spec: str) -> str:
        return "n/a" if value is None else format(value, spec)

    level = "" if statistics["level"] == "level2" else f" ({statistics['level']})"
    speed, direction = statistics["speed"], statistics["direction"]
    return (
        f"{statistics['count']} pairs{level}:"
        f" speed bias {shown(speed['bias'], '+z.2f')}, SD {shown(speed['sd'], '.2f')} m/s;"
        f" direction bias {shown(direction['bias'], '+z.1f')}, SD {shown(direction['sd'], '.1f')} deg;"
        f" vector RMS {shown(statistics['vector_rms'], '.2f')} m/s"
    )


def validate(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", readable=False, help="Level 2 of any agency, Level 3, or folders."
        ),
    ],
    out: Out,
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="Labelled swath, another satellite's winds, buoy file, or a folder. May be repeated.",
        ),
    ] = None,
    background: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="A forecast to compare with; with --against, the third wind. May be repeated.",
        ),
    ] = None,
    max_km: Annotated[
        float | None,
        typer.Option(metavar="KM", help="Greatest distance in a pair. By default, 18 for 25 km cells."),
    ] = None,
    max_minutes: Annotated[
        float | None,
        typer.Option(
            metavar="MIN", help="Greatest time in a pair. By default, 60 for satellites and 30 for buoys."
        ),
    ] = None,
    include_flagged: Annotated[
        bool, typer.Option("--include-flagged", help="Count winds that are not trusted too.")
    ] = False,
    reference_error: Annotated[
        float | None,
        typer.Option(metavar="M/S", help="The SD of each component of a reference that states no error."),
    ] = None,
    pairs: Annotated[
        TableFormat | None, typer.Option(help="Write the matched pairs too, as a table in this format.")
    ] = None,
    buoy_units: Annotated[
        str | None,
        typer.Option(metavar="UNITS", help="m/s, knots, km/h or mph, where the heading does not say."),
    ] = None,
    buoy_directions: Annotated[
        Sense | None, typer.Option(help="The sense of buoy directions, where the heading does not say.")
    ] = None,
    buoy_height: Annotated[
        float | None, typer.Option(metavar="METRES", help="Anemometer height, where no column gives it.")
    ] = None,
    buoy_stations: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            readable=False,
            help="CSV of station, lat, lon, height, for files that lack them.",
        ),
    ] = None,
) -> None:
    """Compare winds with their forecast or another reference, as JSON and an HTML page."""
    from scatwind.io.buoys import BuoyDefaults
    from scatwind.pipeline.validation.files import validate_files
    from scatwind.pipeline.validation.references import Limits

    limits = Limits(max_km, max_minutes, include_flagged)
    buoys = BuoyDefaults(buoy_units, buoy_directions.value if buoy_directions else None, buoy_height)
    with progress("Files compared") as report:
        result = validate_files(
            inputs,
            out=out,
            against=against or (),
            background=background or (),
            limits=limits,
            buoys=buoys,
            buoy_stations=buoy_stations,
            reference_error=reference_error,
            table_format=pairs and pairs.value,
            report=report,
        )
    for fault in result.faults:
        complain(fault)
    for statistics, paths in result.reports:
        for line in (_summary(statistics), *paths):
            say(line)
    if result.table:
        say(result.table)
    raise typer.Exit(int(bool(result.faults)))
