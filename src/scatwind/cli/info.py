"""`scatwind info`."""

from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, say
from scatwind.cli.options import files_in
from scatwind.errors import ScatwindError


def info(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", readable=False, help="Backscatter, Level 2 or Level 3 files, or folders."
        ),
    ],
) -> None:
    """Say what each file holds."""
    from scatwind.pipeline.info import describe

    inputs, failed = files_in(inputs)
    for path in inputs:
        try:
            facts, damage = describe(path)
        except ScatwindError as error:
            complain(error)
            failed = True
            continue
        say(path)
        for label, value in facts.items():
            say(f"  {label:<18}{value}")
        if damage:
            complain(f"{path}: {damage}; the rest was kept")
            failed = True
    raise typer.Exit(int(failed))
