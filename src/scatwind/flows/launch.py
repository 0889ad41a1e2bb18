"""Running a flow once, with no server set up."""

import time
from concurrent.futures import CancelledError
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from scatwind.archive.settings import FlowSettings
from scatwind.errors import ScatwindError
from scatwind.flows.session import prefect_session
from scatwind.runtime.importing import heavy_imports


def _succeeded(state: Any) -> bool:
    """An error that stopped the flow is raised again."""
    error = state.result(raise_on_failure=False) if state.data is not None else None
    if isinstance(error, OSError | CancelledError):  # a lost scheduler, or a lost disk
        raise ScatwindError(f"the run was cut short: {error}; the next one completes it") from error
    if isinstance(error, BaseException):
        raise error
    return bool(state.is_completed())


def run_flow(settings: FlowSettings, *, reprocess: bool = False) -> bool:
    """Run the flow that the settings name, and say whether every file was done.

    Its lines go to the logger "scatwind", and to the Prefect server.
    """
    began = time.time()
    settings.require_folders()
    with ExitStack() as stack:
        connect = stack.enter_context(prefect_session())
        options = {"reprocess": reprocess} if settings.flow == "batch" else {}
        with heavy_imports():
            flow = getattr(import_module(f"scatwind.flows.{settings.flow}"), settings.flow)
        connect()
        return _succeeded(flow(settings, as_of=began, return_state=True, **options))
