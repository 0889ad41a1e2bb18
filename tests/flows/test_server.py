"""The temporary server."""

import os

import httpx
import psutil
import pytest
from support.processes import PATIENCE_S, wait_until

from scatwind.flows import temporary_server
from scatwind.flows.server import ServerError, prefect_session


def its_process():
    def is_it(child):
        return temporary_server.__file__ in child.as_dict(["cmdline"], ad_value=[])["cmdline"]

    [server] = wait_until(lambda: list(filter(is_it, psutil.Process().children())))
    return server


@pytest.mark.parametrize("signal", [9, 15])
def test_it_serves_only_its_own_run_and_its_death_is_told(no_server, signal):
    with pytest.raises(ServerError, match=f"server failed: it was killed by signal {signal}"):  # noqa: SIM117
        with prefect_session(quiet=True) as connect:
            connect()
            url = f"{os.environ['PREFECT_API_URL']}/flows/filter"
            user, password = os.environ["PREFECT_API_AUTH_STRING"].split(":")
            server = its_process()
            assert password not in " ".join(server.cmdline())
            assert os.stat(server.cwd()).st_mode & 0o077 == 0  # noqa: PTH116
            with httpx.Client(trust_env=False, timeout=PATIENCE_S) as client:
                assert client.post(url, auth=(user, password)).status_code == 200
                assert client.post(url).status_code == 401
                server.send_signal(signal)
                for _ in range(1000):
                    client.post(url)


def test_its_death_is_told_though_the_run_fails_before_the_process_is_gone(no_server):
    with pytest.raises(ServerError, match="server failed: it was killed by signal 9"):  # noqa: SIM117
        with prefect_session(quiet=True):
            its_process().kill()
            raise ConnectionResetError


def test_it_is_not_blamed_for_an_error_of_the_run(no_server):
    with pytest.raises(KeyError, match="its own"), prefect_session(quiet=True):
        raise KeyError("its own")


@pytest.mark.parametrize("kind", ["ImportError", "SystemExit"])
def test_the_cause_of_a_failed_start_is_shown(cli, site, no_server, tmp_path, monkeypatch, kind):
    (tmp_path / "uvicorn.py").write_text(f"raise {kind}('built for another Python\\nand more')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert cli("run", site.config())[::2] == (
        1,
        f"scatwind: the temporary Prefect server failed: {kind}: built for another Python\n",
    )
