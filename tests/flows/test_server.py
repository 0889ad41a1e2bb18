"""The temporary server."""

import os

import httpx
import psutil
import pytest

from scatwind.flows import temporary_server
from scatwind.flows.server import ServerError, prefect_session


def test_it_serves_only_its_own_run_and_its_death_is_told(no_server):
    with pytest.raises(ServerError, match="server failed: it was killed by signal 9"):  # noqa: SIM117
        with prefect_session(quiet=True) as connect:
            connect()
            url = f"{os.environ['PREFECT_API_URL']}/flows/filter"
            user, password = os.environ["PREFECT_API_AUTH_STRING"].split(":")
            assert httpx.post(url, auth=(user, password), trust_env=False).status_code == 200
            assert httpx.post(url, trust_env=False).status_code == 401
            [server] = [p for p in psutil.Process().children() if temporary_server.__file__ in p.cmdline()]
            assert password not in " ".join(server.cmdline())
            assert os.stat(server.cwd()).st_mode & 0o077 == 0  # noqa: PTH116
            server.kill()
            httpx.post(url, trust_env=False)


def test_the_cause_of_a_failed_start_is_shown(cli, site, no_server, tmp_path, monkeypatch):
    (tmp_path / "uvicorn.py").write_text("raise ImportError('built for another Python\\nand more')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert cli("run", site.config())[::2] == (
        1,
        "scatwind: the temporary Prefect server failed: ImportError: built for another Python\n",
    )
