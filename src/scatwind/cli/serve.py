"""`scatwind serve`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from scatwind.cli.console import complain, say
from scatwind.errors import ConfigError
from scatwind.runtime.interrupts import interruptible


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file with a [schedule].")],
) -> None:
    """Run a flow on a schedule, until stopped. Each run reads the configuration again."""
    from scatwind.archive.settings import flow_settings
    from scatwind.flows.schedule import run_apart, ticks

    settings = flow_settings(config)
    if settings.schedule is None:
        raise ConfigError(f"{config}: has no [schedule]; add one, with cron or interval_minutes")
    settings.require_folders()
    starts = ticks(settings.schedule, lambda due: say(f"next run at {due:%Y-%m-%d %H:%M:%S} UTC"))
    try:
        with interruptible(signal.SIGINT, signal.SIGTERM):
            for started in starts:
                if status := run_apart(config):
                    complain(f"the run of {started:%Y-%m-%d %H:%M:%S} UTC ended with status {status}")
    except KeyboardInterrupt:
        say("stopped")
