"""`scatwind plot`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from scatwind.cli.console import complain, progress, say, show_warning
from scatwind.cli.options import files_in
from scatwind.errors import DamagedInputWarning, UsageError
from scatwind.plot.choices import STORM_RADIUS_KM, Beam, FieldName, Format, Units, Vectors, ViewName
from scatwind.runtime.importing import heavy_imports

#: The option that asks for each kind of picture, and the others that go with it.
GOES_WITH = {
    "storm": {"radius_km", "field", "vectors", "limits", "beam", "title"},
    "cell": {"title"},
    "at": {"title"},
}


def _flag(key: str) -> str:
    return f"--{key.removesuffix('_km')}"


def _require_compatible(given: dict[str, Any]) -> None:
    if "radius_km" in given and "storm" not in given:
        raise UsageError("--radius needs --storm LAT LON")
    if "beam" in given and given.get("field", "sigma0") != "sigma0":
        raise UsageError("--beam goes only with --field sigma0")
    for kind, others in GOES_WITH.items():
        if kind in given and (stray := [key for key in given if key not in {kind, *others}]):
            raise UsageError(f"{_flag(kind)} does not go with {', '.join(map(_flag, stray))}")


def plot(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", readable=False, help="Swath, Level 2 or Level 3 files, or folders."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR|FILE",
            help="A folder, for one picture an input; a .png, .pdf or .svg file, for all on one map; "
            "or an .html file, for a map to pan and zoom.",
        ),
    ] = Path(),
    field: Annotated[
        FieldName | None,
        typer.Option(
            help="What colours the cells. [default: speed; sigma0 for a swath; aliases after invert]"
        ),
    ] = None,
    view: Annotated[ViewName | None, typer.Option(help="[default: auto, which frames the data]")] = None,
    region: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="WEST EAST SOUTH NORTH", help="A box in degrees, in place of --view."),
    ] = None,
    storm: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LAT LON", help="The storm view around this point, in knots, with any fix near it."
        ),
    ] = None,
    radius: Annotated[
        float | None,
        typer.Option(
            metavar="KM", help=f"Of the storm view. [default: the gales of its fix, or {STORM_RADIUS_KM:g}]"
        ),
    ] = None,
    cell: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="ROW CELL", help="The polar density of this cell, counted from 0."),
    ] = None,
    at: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LAT LON", help="The polar density of the cell nearest this point."),
    ] = None,
    vectors: Annotated[
        Vectors | None, typer.Option(help="[default: arrows with the wind fields; barbs in the storm view]")
    ] = None,
    units: Annotated[
        Units | None, typer.Option(help="Of the colour scale. [default: m/s; knots for .html]")
    ] = None,
    limits: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The ends of the colour scale.")
    ] = None,
    beam: Annotated[Beam | None, typer.Option(help="Whose sigma0 is shown. [default: mid]")] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="In place of the usual heading.")] = None,
    file_format: Annotated[Format | None, typer.Option("--format", help="[default: png]")] = None,
    dpi: Annotated[int | None, typer.Option(min=20, max=600, help="Pixels an inch. [default: 150]")] = None,
) -> None:
    """Draw a map, a zoomable map, a storm view, or one cell's density."""
    options = {
        "field": field,
        "view": view,
        "region": region,
        "storm": storm,
        "radius_km": radius,
        "cell": cell,
        "at": at,
        "vectors": vectors,
        "units": units,
        "limits": limits,
        "beam": beam,
        "title": title,
    }
    given = {key: value for key, value in options.items() if value is not None}
    _require_compatible(given)

    with heavy_imports():
        from scatwind.pipeline.plot import Picture, plot_files

    inputs, failed = files_in(inputs)
    with progress("Drawing") as report, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DamagedInputWarning)
        results = plot_files(inputs, out, Picture(given), file_format=file_format, dpi=dpi)
        for done, result in enumerate(results, 1):
            while caught:
                show_warning(warning := caught.pop(0).message)
                failed |= isinstance(warning, DamagedInputWarning)
            failed |= isinstance(result, Exception)
            (complain if isinstance(result, Exception) else say)(result)
            report(min(done, len(inputs)), len(inputs))
    raise typer.Exit(int(failed))
