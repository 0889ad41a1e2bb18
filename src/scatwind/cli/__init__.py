"""The command line: argument parsing and printing only.

Each command imports what it needs when it runs, so that `--help` is instant.
"""

import inspect
import signal
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from scatwind.caches import library_homes
from scatwind.cli.console import complain, reporting
from scatwind.errors import ScatwindError, UsageError
from scatwind.runtime.environment import environment
from scatwind.runtime.interrupts import INTERRUPTED_STATUS, interruptible

#: Each command is the function of that name in the module of that name.
COMMANDS = (
    "demo",
    "retrieve",
    "invert",
    "grid",
    "plot",
    "storms",
    "export",
    "info",
    "simulate",
    "calibrate",
    "train",
    "validate",
    "run",
    "serve",
)


Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Log each step to standard error.")]


def _with_reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Every command takes --verbose."""

    @wraps(command)
    def reported(*, verbose: bool, **arguments: Any) -> None:
        with reporting(verbose=verbose):
            command(**arguments)

    signature = inspect.signature(command)
    option = inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Verbose)
    reported.__signature__ = signature.replace(parameters=[*signature.parameters.values(), option])  # type: ignore[attr-defined]
    return reported


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Ocean winds from ERS and ASCAT backscatter.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for name in COMMANDS:
        app.command(name)(_with_reporting(getattr(import_module(f"scatwind.cli.{name}"), name)))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 if all is done, 1 if some input failed, 2 for a wrong call, and 130 on Ctrl-C."""
    # A shell starts a background job with Ctrl-C ignored, and it must stay so.
    stops = [] if signal.getsignal(signal.SIGINT) is signal.SIG_IGN else [signal.SIGINT]
    if stops and arguments is None:  # the process is ours, and Ctrl-C while it exits should print nothing
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with interruptible(*stops), environment(library_homes()):
            build_app()(arguments, prog_name="scatwind")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_STATUS)
    except ScatwindError as error:
        complain(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
