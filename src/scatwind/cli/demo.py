"""`scatwind demo`."""

import logging
import tempfile
from pathlib import Path

import typer

from scatwind.cli.console import say
from scatwind.cli.options import Out
from scatwind.cli.run import printing


def demo(out: Out = Path("demo")) -> None:
    """Simulate an ERS pass over a cyclone, retrieve its winds, and draw them."""
    from scatwind.flows.launch import run_flow
    from scatwind.runtime.importing import heavy_imports

    with heavy_imports():
        from scatwind.flows.demo import present, stage

    say("Simulating an ERS pass over a cyclone, and retrieving its winds through the batch flow")
    with tempfile.TemporaryDirectory(prefix="scatwind-") as scratch, printing(logging.WARNING):
        staged = stage(Path(scratch))
        if not run_flow(staged.request):
            raise typer.Exit(1)
        for line in present(staged, out):
            say(line)
