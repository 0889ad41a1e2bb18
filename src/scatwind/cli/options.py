"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain

Out = Annotated[
    Path, typer.Option("--out", metavar="DIR", file_okay=False, help="Folder to write to; made if need be.")
]
Workers = Annotated[
    int | None, typer.Option("--workers", metavar="N", min=1, help="Spread the work over N local processes.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Use the Dask cluster at ADDRESS, which must see the same files.",
    ),
]


def files_in(inputs: list[Path], *, out: Path | None = None) -> tuple[list[Path], bool]:
    """The files that some arguments stand for, and whether a folder among them failed, which is reported."""
    from scatwind.io.files.listing import expanded

    found = list(expanded(inputs, out=out))
    faults = [entry for entry in found if not isinstance(entry, Path)]
    for fault in faults:
        complain(fault)
    return [entry for entry in found if isinstance(entry, Path)], bool(faults)
