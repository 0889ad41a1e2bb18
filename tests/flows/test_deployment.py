"""Deployments in a real Prefect server: those of `serve`, and those of prefect.yaml in a work pool."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.feeds import granule, save
from support.processes import PATIENCE_S, read_until, running, wait_until

from scatwind.archive.tree import Tree
from scatwind.flows.request import Request
from scatwind.flows.server import prefect_session
from scatwind.simulation.swaths import simulate

ROOT = Path(__file__).parents[2]
HOURLY = "[schedule]\ninterval_minutes = 60"


@contextmanager
def serving(config, name):
    env = os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with running("scatwind", "serve", config, "--name", name, output=subprocess.PIPE, env=env) as serve:
        printed = read_until(serve, f"serving the deployment scatwind-batch/{name}")
        yield
        os.killpg(serve.pid, signal.SIGINT)
        printed += serve.communicate(timeout=PATIENCE_S)[0]
    assert serve.returncode == 0 and printed.endswith("stopped\n") and "Traceback" not in printed, printed


def ended(server, run):
    def state():
        now = server.ask("GET", f"flow_runs/{run['id']}")["state"]
        return now["type"] not in ("SCHEDULED", "PENDING", "RUNNING", "CANCELLING") and now

    return wait_until(state)


def trigger(server, deployment, **options):
    return server.ask("POST", f"deployments/{deployment['id']}/create_flow_run", **options)


def test_serve_starts_at_once_and_an_operator_reprocesses_a_day(site, server):
    save(granule(0), site.feed / "first.nc")
    save(granule(0, start="2020-03-03T01:00:00"), site.feed / "third.nc")
    with ExitStack() as tree, serving(site.config(HOURLY), "feed"):
        deployment = server.ask("GET", "deployments/name/scatwind-batch/feed")
        assert [schedule["schedule"]["interval"] for schedule in deployment["schedules"]] == [3600]
        [first] = server("flow_runs", deployments={"id": {"any_": [deployment["id"]]}})
        assert ended(server, first)["message"].startswith("Level 2 files made: 2;")

        day = {"reprocess": True, "first_day": "2020-03-03", "last_day": "2020-03-03"}
        state = ended(server, trigger(server, deployment, parameters=day))
        assert state["type"] == "COMPLETED" and state["message"].startswith("Level 2 files made: 1;")

        tree.enter_context(Tree(site.out).held(print))  # so this run has not ended when Ctrl-C comes
        last = trigger(server, deployment)
        wait_until(
            lambda: server("logs", logs={"flow_run_id": {"any_": [last["id"]]}, "text": {"query": "waiting"}})
        )
    assert ended(server, last)["type"] == "CANCELLED"


def test_an_operators_changes_outlast_a_restart_until_the_file_changes(site, server):
    from prefect.runner import Runner

    from scatwind.flows.deployment import register

    def restarted(schedule):
        config = site.config(f"[schedule]\n{schedule}")
        with prefect_session(quiet=True) as connect:
            connect()
            register(Runner(), config, Request(config).settings(), "kept")
        deployment = server.ask("GET", "deployments/name/scatwind-batch/kept")
        [found] = deployment["schedules"]
        return deployment, found

    deployment, schedule = restarted("cron = '5 * * * *'")
    assert (schedule["schedule"]["cron"], schedule["schedule"]["timezone"]) == ("5 * * * *", "UTC")
    path = f"deployments/{deployment['id']}"
    server.ask("PATCH", f"{path}/schedules/{schedule['id']}", schedule={"cron": "7 * * * *"}, active=False)
    server.ask("POST", f"{path}/pause_deployment")
    asked = trigger(server, deployment)
    trigger(server, deployment, tags=["auto-scheduled"])

    deployment, schedule = restarted("cron = '5 * * * *'")
    assert (deployment["paused"], schedule["active"], schedule["schedule"]["cron"]) == (
        True,
        False,
        "7 * * * *",
    )
    waiting = server("flow_runs", deployments={"id": {"any_": [deployment["id"]]}})
    assert [run["id"] for run in waiting] == [asked["id"]]

    deployment, schedule = restarted("cron = '30 9 * * * *'")
    assert (deployment["paused"], schedule["schedule"]["cron"]) == (True, "9 * * * * 30")


def test_files_of_one_name_get_deployments_of_their_own():
    from scatwind.flows.deployment import default_name

    assert default_name(Path("a/b%t.toml")) != default_name(Path("b/b%t.toml"))
    assert default_name(Path("a/b%t.toml")).startswith("b-t-")


def test_prefect_yaml_runs_both_flows_from_a_process_work_pool(site, server, tmp_path):
    for day in range(1, 4):
        swath = simulate("ers", rows=40, over=(-40, -120), start=f"2020-03-0{day}", seed=day)
        save(swath, site.feed / f"{day}.nc")
    site.config()
    training = "flow = 'training'\ninput = 'feed'\nout = 'models'\n[train]\ninstrument = 'ers'\n"
    (site.root / "training-flow.toml").write_text(f"{training}label_error = 0.0\nsteps = 2\nhidden = [8]\n")
    text = (ROOT / "prefect.yaml").read_text().replace("/etc/scatwind", str(site.root))
    (tmp_path / "prefect.yaml").write_text(text)

    def prefect(*arguments):
        with running("prefect", "--no-prompt", *arguments, output=subprocess.PIPE, cwd=tmp_path) as process:
            printed = process.communicate(timeout=PATIENCE_S)[0]
        assert process.returncode == 0, printed

    server.ask("POST", "work_pools/", name="scatwind", type="process")
    prefect("deploy", "--all")
    names = "scatwind-batch/batch", "scatwind-training/training"
    runs = [trigger(server, server.ask("GET", f"deployments/name/{name}")) for name in names]
    prefect("worker", "start", "--pool", "scatwind", "--run-once")
    states = [ended(server, run) for run in runs]
    assert [state["type"] for state in states] == ["COMPLETED"] * 2, states
    assert len(site.products()) == 3 and len(list(site.root.glob("models/model_*.json"))) == 1
