"""The one server that Prefect talks to: the user's, if PREFECT_API_URL is set, or else a temporary one."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from scatwind.errors import ScatwindError
from scatwind.flows.temporary_server import LOOPBACK
from scatwind.runtime.environment import environment

START_TIMEOUT_S = 300.0

#: Prefect reads these when it is imported. Its own lines would repeat ours, with tracebacks.
_QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}
_SERVER = {
    "PREFECT_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
}


@contextmanager
def temporary_server() -> Iterator[dict[str, str]]:
    """Start a server, and yield at once the environment that leads to it. Requests wait until it is ready.

    It sees none of the user's Prefect settings or databases, and the machine's other users lack its password.
    """
    with tempfile.TemporaryDirectory(prefix="scatwind-", ignore_cleanup_errors=True) as home:
        password = f"scatwind:{secrets.token_hex()}"
        own = {"PREFECT_HOME": home, "PREFECT_PROFILES_PATH": str(Path(home, "profiles.toml"))}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        with subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("temporary_server.py")), home],
            env=inherited | _QUIET | _SERVER | own | {"PREFECT_SERVER_API_AUTH_STRING": password},
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C must not stop it before the flow has said so
        ) as server:
            assert server.stdout is not None
            if not (port := server.stdout.readline().strip()).isdigit():
                raise ScatwindError(f"a temporary Prefect server cannot listen on {LOOPBACK}")
            direct = ",".join(
                filter(None, [LOOPBACK, os.environ.get("no_proxy", os.environ.get("NO_PROXY"))])
            )
            yield own | {
                "PREFECT_API_URL": f"http://{LOOPBACK}:{int(port)}/api",
                "PREFECT_API_AUTH_STRING": password,
                "PREFECT_API_REQUEST_TIMEOUT": str(START_TIMEOUT_S),
                "no_proxy": direct,
            }


@contextmanager
def _connected() -> Iterator[None]:
    from prefect.client.orchestration import get_client
    from prefect.context import SettingsContext
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import Profile, Settings

    # The settings are read again, in case Prefect was imported before.
    with SettingsContext(profile=Profile(name="scatwind"), settings=Settings()):
        try:
            with get_client(sync_client=True) as client:
                client.hello()
        except Exception as error:
            host = urlsplit(os.environ["PREFECT_API_URL"]).netloc.rpartition("@")[2]
            raise ScatwindError(
                f"no Prefect server answers at {host} ({type(error).__name__}); check PREFECT_API_URL"
            ) from error
        try:
            yield
        finally:
            APILogWorker.drain_all()
            EventsWorker.drain_all()


@contextmanager
def prefect_session() -> Iterator[Callable[[], None]]:
    """Yield `connect`, after which flows can run. Until it is called, a temporary server starts up."""
    with ExitStack() as stack:
        stack.enter_context(environment(_QUIET))
        if not os.environ.get("PREFECT_API_URL"):
            stack.enter_context(environment(stack.enter_context(temporary_server())))
        yield lambda: stack.enter_context(_connected())
