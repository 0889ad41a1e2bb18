"""`scatwind serve`."""

import re
import signal
from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, say
from scatwind.errors import ConfigError, UsageError
from scatwind.runtime.interrupts import interruptible


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file with a [schedule].")],
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="Of the deployment, if PREFECT_API_URL names a server."),
    ] = None,
) -> None:
    """Run a flow on a schedule, until stopped. Each run reads the configuration again."""
    from scatwind.flows.request import Request
    from scatwind.flows.schedule import serve_alone, serve_in_prefect
    from scatwind.flows.server import is_named

    settings = Request(config).settings()
    if settings.schedule is None:
        raise ConfigError(f"{config}: has no [schedule]; add one, with cron or interval_minutes")
    if name is not None and not is_named():
        raise UsageError("--name is that of a deployment; name its Prefect server in PREFECT_API_URL")
    if name is not None and not re.fullmatch(r"[\w-]+", name):
        raise UsageError(f"--name {name!r}: use only letters, digits, _ and -")
    try:
        with interruptible(signal.SIGINT, signal.SIGTERM):
            if is_named():
                serve_in_prefect(config, settings, name, say=say, complain=complain)
            else:
                serve_alone(config, settings.schedule, say=say, complain=complain)
    except KeyboardInterrupt:
        say("stopped")
