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
from scatwind.flows import temporary_server
from scatwind.runtime.environment import environment

#: Prefect reads these when it is imported.
_NOBODY_ELSE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
}
#: Its own lines would repeat ours, with tracebacks.
_QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}


class ServerError(ScatwindError):
    """The Prefect server cannot be started or reached, or refuses."""


def is_named() -> bool:
    return bool(os.environ.get("PREFECT_API_URL"))


def server_error(error: BaseException) -> ServerError:
    """Name the first cause, and the server without any password that its address holds."""
    while cause := error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__:
        error = cause
    host = urlsplit(os.environ["PREFECT_API_URL"]).netloc.rpartition("@")[2]
    if (response := getattr(error, "response", None)) is not None:
        return ServerError(
            f"the Prefect server at {host} answers {response.status_code} {response.reason_phrase};"
            " check PREFECT_API_URL, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
        )
    reason = f"{type(error).__name__}: {error}".removesuffix(": ")
    return ServerError(f"no Prefect server answers at {host} ({reason}); check PREFECT_API_URL")


@contextmanager
def _temporary() -> Iterator[Callable[[], dict[str, str]]]:
    """Start a server. Yield at once a function that waits for it, and gives the environment that leads to it.

    It sees none of the user's Prefect settings or databases, and the machine's other users lack its password.
    """
    with ExitStack() as stack:
        home = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="scatwind-", ignore_cleanup_errors=True)
        )
        password = f"scatwind:{secrets.token_hex()}"
        own = {"PREFECT_HOME": home, "PREFECT_PROFILES_PATH": str(Path(home, "profiles.toml"))}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        complaints = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        stack.enter_context(environment(own))
        server = subprocess.Popen(
            [sys.executable, "-P", temporary_server.__file__, home],
            env=inherited | _NOBODY_ELSE | _QUIET | own | {"PREFECT_SERVER_API_AUTH_STRING": password},
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            start_new_session=True,  # Ctrl-C must not stop it before the flow has said so
        )
        stack.enter_context(server)

        def failure() -> ServerError:
            status = server.wait()
            complaints.seek(0)
            ending = f"it was killed by signal {-status}" if status < 0 else f"it ended with status {status}"
            cause = complaints.read().strip().rpartition("\n")[2] if status > 0 else ""
            return ServerError(f"the temporary Prefect server failed: {cause or ending}")

        def ready() -> dict[str, str]:
            assert server.stdout is not None
            if not (address := server.stdout.readline().strip().decode()):
                raise failure()
            direct = [urlsplit(address).hostname, os.environ.get("no_proxy", os.environ.get("NO_PROXY"))]
            return {
                "PREFECT_API_URL": address,
                "PREFECT_API_AUTH_STRING": password,
                "no_proxy": ",".join(filter(None, direct)),
            }

        try:
            yield ready
        except Exception as error:
            # A dying server drops its connections before it is seen to be gone. So let it end, and see how.
            server.communicate()
            if server.returncode == 0:
                raise
            raise failure() from error


@contextmanager
def _connected() -> Iterator[None]:
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.context import SettingsContext
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import Profile, Settings

    # The settings are read again, since Prefect may have been imported before.
    with SettingsContext(profile=Profile(name="scatwind"), settings=Settings()):
        try:
            with get_client(sync_client=True) as client:
                client.hello()
        except Exception as error:
            raise server_error(error) from error
        try:
            yield
        except httpx.HTTPError as error:
            raise server_error(error) from error
        finally:
            APILogWorker.drain_all()
            EventsWorker.drain_all()


@contextmanager
def prefect_session(*, quiet: bool) -> Iterator[Callable[[], None]]:
    """Yield `connect`, after which flows can run. Until it is called, a temporary server starts up.

    If `quiet`, Prefect prints no lines of its own.
    """
    with ExitStack() as stack:
        stack.enter_context(environment(_NOBODY_ELSE | (_QUIET if quiet else {})))
        ready = dict if is_named() else stack.enter_context(_temporary())

        def connect() -> None:
            stack.enter_context(environment(ready()))
            stack.enter_context(_connected())

        yield connect
