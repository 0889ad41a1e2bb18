"""The batch flow with a real Prefect server, a real Dask cluster and real signals."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
import xarray as xr
from support.feeds import settle
from support.processes import PATIENCE_S, read_until, running, wait_until

from scatwind.archive.journal import Journal
from scatwind.archive.run import open_run
from scatwind.io.products import packed

ODD = """<b>a, "b" [red] `c` %s"""


def deliver(site):
    site.deliver(0, 1, 2)
    site.deliver(4, start="2020-02-20T05:00:00")


def last_run(server):
    [run] = server("flow_runs", sort="START_TIME_DESC", limit=1)
    return run, {"id": {"any_": [run["id"]]}}


def finished_tasks(server, of_run, *, last):
    """Tasks reach the server a little after the run has ended."""

    def finished():
        tasks = {task["name"]: task["state"] for task in server("task_runs", flow_runs=of_run)}
        return last in tasks and all(s["type"] in ("COMPLETED", "FAILED") for s in tasks.values()) and tasks

    return wait_until(finished)


def test_the_run_its_logs_and_its_summary_show_in_the_users_server(cli, site, server):
    site.deliver(0)
    (site.feed / ODD).write_bytes(b"\0")
    settle(site.feed / ODD)
    status, printed, complaints = cli("run", site.config())
    assert status == 1
    assert complaints.startswith(f"scatwind: {site.feed / ODD}: not a swath") and complaints.count("\n") == 1
    assert "Level 2 files made: 1; grids made: 1" in printed

    run, of_run = last_run(server)
    assert run["state_type"] == "FAILED"
    logs = [log["message"] for log in server("logs", logs={"flow_run_id": of_run["id"]})]
    assert {*printed.splitlines(), complaints.removeprefix("scatwind: ").strip()} <= set(logs)
    [artifact] = server("artifacts", flow_runs=of_run)
    assert f"\n    {site.feed / ODD}: not a swath" in artifact["data"]
    tasks = finished_tasks(server, of_run, last="refresh the index")
    assert [name for name, state in tasks.items() if state["type"] == "FAILED"] == ["read new files"]
    assert tasks["read new files"]["message"].startswith(f"{site.feed / ODD}: not a swath")
    assert {"retrieve 2020-03-01 simulated", "grid 2020-03-01 simulated"} <= tasks.keys()

    stamps = site.stamps()
    assert cli("run", site.config())[::2] == (0, "")
    assert (last_run(server)[0]["state_type"], site.stamps()) == ("COMPLETED", stamps)


@pytest.mark.parametrize("failures, status", [(2, 0), (3, 1)])
def test_a_full_disk_is_tried_three_times(cli, site, server, monkeypatch, failures, status):
    site.deliver(0)
    write, left = packed._packed, [errno.ENOSPC] * failures

    def failing(*arguments, **options):
        if left:
            raise OSError(left.pop(), "No space left on device")
        return write(*arguments, **options)

    monkeypatch.setattr(packed, "_packed", failing)
    outcome = cli("run", site.config())
    assert (outcome.status, len(site.products())) == (status, 1 - status)
    assert (
        outcome.err == f"scatwind: {site.feed}/g0.nc: the output cannot be written: No space left on device\n"
    )
    if status:
        tasks = finished_tasks(server, last_run(server)[1], last="refresh the index")
        assert tasks["retrieve 2020-03-01 simulated"]["type"] == "FAILED"
        assert tasks["read new files"]["type"] == "COMPLETED"


def test_a_fault_that_stops_the_flow_gets_one_line(cli, site, server):
    status, _, complaints = cli("run", site.config("[retrieval]\nmodel = 'missing.safetensors'"))
    assert (status, complaints.count("\n")) == (1, 1)
    assert "missing.safetensors" in complaints


def test_a_server_that_is_down_gets_one_line(cli, site, server, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/api")
        monkeypatch.setenv("PREFECT_CLIENT_MAX_RETRIES", "0")
        status, _, complaints = cli("run", site.config())
    assert (status, complaints.count("\n")) == (1, 1)
    assert "no Prefect server answers at 127.0.0.1" in complaints and "refused" in complaints


def test_days_are_named_only_to_reprocess(cli, site):
    status, _, complaints = cli("run", site.config(), "--first-day", "2020-03-01", "--dry-run")
    assert status == 2 and "add --reprocess" in complaints


def test_a_run_that_finds_nothing_new_refreshes_the_status_and_starts_nothing(site, no_server):
    site.deliver(0)
    site.run()
    (site.out / "status.json").unlink()
    stamps, config = site.stamps(), site.config(workers=2)
    program = f"""
import atexit, psutil, sys
from scatwind.cli import main
heavy = {{"prefect", "distributed", "torch", "numba", "matplotlib", "eccodes"}}
atexit.register(lambda: print(heavy & sys.modules.keys(), psutil.Process().children()))
main(["run", {str(config)!r}])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Level 2 files made: 0") and done.stdout.endswith("\nset() []\n")
    assert site.status["ok"] and site.status["newest_data_age_seconds"] > 0 and site.stamps() == stamps


def test_a_dask_cluster_gives_the_bytes_of_a_serial_run(cli, site, server, serial, tmp_path):
    from distributed import Client

    deliver(site)
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", file := tmp_path / "scheduler.json"]
    with ExitStack() as stack:
        stack.enter_context(running("dask", "scheduler", "--port", 0, *local))
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        journal = Journal()
        with open_run(site.settings(workers=None, scheduler=address), journal):
            assert "has no worker" in journal.warnings[0]
        for _ in range(2):
            worker = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
            stack.enter_context(running("dask", "worker", *worker, *local))
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, PATIENCE_S)
            assert cli("run", site.config(), "--scheduler", address)[::2] == (0, "")
            assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert cli("retrieve", site.feed, "--out", tmp_path / "l2", "--scheduler", address).status == 0
    assert site.content() == serial
    assert len(list((tmp_path / "l2").iterdir())) == 4


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_waits_for_another_and_completes_its_work_after_kill_9(site, server, serial):
    deliver(site)
    with running("scatwind", "run", site.config(), "--workers", 2, output=subprocess.PIPE) as run:
        read_until(run, ".l2.nc")
        helpers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGSTOP)

        def kill(line):
            if "waiting for another run" in line:
                assert all(xr.load_dataset(path).wind_speed.count() for path in site.files())
                run.kill()

        journal = site.run(heard=kill)
        assert (journal.faults, run.wait(PATIENCE_S)) == ([], -signal.SIGKILL)
        wait_until(lambda: all(map(is_gone, helpers)))
    assert len(helpers) >= 2 and journal.products
    assert site.content() == serial
    assert not (site.out / ".scatwind" / "staging").exists()


def test_serve_runs_the_flow_and_stops_on_ctrl_c_with_no_traceback(site, no_server, serial):
    deliver(site)
    config = site.config("[schedule]\ninterval_minutes = 0.01", workers=2)
    with running("scatwind", "serve", config, output=subprocess.PIPE) as serve:
        printed = read_until(serve, ".l2.nc")
        os.killpg(serve.pid, signal.SIGINT)
        printed += serve.communicate(timeout=PATIENCE_S)[0]
    assert serve.returncode == 0
    assert printed.endswith("stopped\n") and "Traceback" not in printed, printed
    site.run()
    assert site.content() == serial
