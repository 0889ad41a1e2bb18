import os
import socket

import httpx
import pytest
from support.feeds import Site
from support.processes import running, wait_until

NO_ANALYTICS = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
#: These would poll the database for as long as the whole suite runs.
IDLE_SERVICES = ("SCHEDULER", "LATE_RUNS", "PAUSE_EXPIRATIONS", "CANCELLATION_CLEANUP", "FOREMAN", "TRIGGERS")


class Server:
    def __init__(self, url):
        self.url = url

    def ask(self, method, path, **body):
        """A server whose SQLite is busy answers 503, on which Prefect's own client asks again too."""

        def answered():
            reply = httpx.request(method, f"{self.url}/{path}", json=body, trust_env=False, timeout=60)
            return reply.status_code != 503 and reply

        reply = wait_until(answered)
        return reply.raise_for_status().content and reply.json()

    def __call__(self, kind, **query):
        """Its objects of a kind."""
        return self.ask("POST", f"{kind}/filter", **query)


def _is_up(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """The environment that leads to a real Prefect server on loopback, which all these tests share."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, home = f"http://127.0.0.1:{port}/api", tmp_path_factory.mktemp("prefect")
    values = NO_ANALYTICS | {"PREFECT_HOME": str(home), "PREFECT_API_URL": url, "no_proxy": "127.0.0.1"}
    others = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    env = others | values | {"PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}
    env |= {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in IDLE_SERVICES}
    with running(
        "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui", env=env, cwd=home
    ):
        wait_until(lambda: _is_up(url))
        yield values


@pytest.fixture
def server(prefect_server, monkeypatch):
    """Send flows to the shared server."""
    for name, value in prefect_server.items():
        monkeypatch.setenv(name, value)
    return Server(prefect_server["PREFECT_API_URL"])


@pytest.fixture
def no_server(monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture(scope="session")
def serial(tmp_path_factory):
    """The files that one process makes of four granules."""
    site = Site(tmp_path_factory.mktemp("serial"))
    site.deliver(0, 1, 2)
    site.deliver(4, start="2020-02-20T05:00:00")
    site.run()
    return site.content()
