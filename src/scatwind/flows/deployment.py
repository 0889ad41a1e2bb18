"""Serving a flow as a deployment, which an operator can trigger, pause and reschedule in Prefect."""

import asyncio
import hashlib
import re
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas import filters
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from scatwind.archive.settings import FlowSettings, Schedule
from scatwind.conventions.version import __version__
from scatwind.flows.launch import named_flow
from scatwind.flows.server import server_error

#: One at work, one waiting for the tree, and one that finds this so and leaves at once.
MOST_RUNS = 3
SCHEDULED = "auto-scheduled"  # the server's tag on the runs that a schedule makes
CRON_FIELDS = 5


def default_name(config: Path) -> str:
    """Two files of one name, here or on other machines, must not take each other's runs."""
    place = hashlib.sha256(bytes(config.absolute()) + socket.gethostname().encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_-]', '-', config.stem)}-{place[:6]}"


def _timing(schedule: Schedule) -> tuple[CronSchedule | IntervalSchedule, str]:
    """For Prefect, and in words."""
    if schedule.cron is None:
        minutes = schedule.interval_minutes or 0
        return IntervalSchedule(interval=timedelta(minutes=minutes)), f"every {minutes:g} minutes"
    fields = schedule.cron.split()  # we take seconds first, and Prefect last
    cron = " ".join(fields[-CRON_FIELDS:] + fields[:-CRON_FIELDS])
    return CronSchedule(cron=cron, timezone="UTC"), f"`{cron}`, in UTC"


def _drop_missed_runs(client: SyncPrefectClient, deployment: UUID) -> None:
    """The server went on scheduling while nobody served. Runs that people asked for stay."""
    now: Any = datetime.now(UTC)  # Prefect's own type for it differs between versions of Python
    missed = filters.FlowRunFilter(
        deployment_id=filters.FlowRunFilterDeploymentId(any_=[deployment]),
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=[StateType.SCHEDULED])),
        expected_start_time=filters.FlowRunFilterExpectedStartTime(before_=now),
        tags=filters.FlowRunFilterTags(all_=[SCHEDULED]),
    )
    while runs := client.read_flow_runs(flow_run_filter=missed):
        for run in runs:
            client.delete_flow_run(run.id)


def register(runner: Runner, config: Path, settings: FlowSettings, name: str) -> None:
    """What an operator has changed in the server stands, until the file's [schedule] changes."""
    assert settings.schedule is not None
    flow, (timing, words) = named_flow(settings), _timing(settings.schedule)
    description = f"Run by `scatwind serve`. The schedule in its configuration file is {words}."
    schedules, paused, parameters = [DeploymentScheduleCreate(schedule=timing)], False, {}
    with get_client(sync_client=True) as client:
        with suppress(ObjectNotFound):
            known = client.read_deployment_by_name(f"{flow.name}/{name}")
            _drop_missed_runs(client, known.id)
            paused, parameters = known.paused, known.parameters
            if known.description == description:
                kept = {"schedule", "active", "parameters", "slug"}
                schedules = [DeploymentScheduleCreate(**s.model_dump(include=kept)) for s in known.schedules]
        deployment: Any = runner.add_flow(
            flow,
            name=name,
            schedules=schedules,
            paused=paused,
            parameters=parameters | {"config": str(config.absolute())},
            description=description,
            version=__version__,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        if not paused and any(s.active and isinstance(s.schedule, IntervalSchedule) for s in schedules):
            client.create_flow_run_from_deployment(deployment, tags=[SCHEDULED])  # an interval starts at once


def _private_runner(scratch: str) -> Runner:
    """A runner would work in a temporary folder that all the machine's users share, and the first owns."""
    usual, tempfile.tempdir = tempfile.tempdir, scratch
    try:
        return Runner(limit=MOST_RUNS, pause_on_shutdown=False)
    finally:
        tempfile.tempdir = usual


def _poll(runner: Runner) -> None:
    """Runs inherit this thread's deafness to Ctrl-C, so that the runner alone ends them, as cancelled."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # which would undo the next line
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    asyncio.run(runner.start())


def serve_deployment(
    config: Path, settings: FlowSettings, name: str | None, say: Callable[[str], None]
) -> None:
    """Register the deployment, and carry out its runs until interrupted or the server is lost."""
    name = name or default_name(config)
    with tempfile.TemporaryDirectory(prefix="scatwind-") as scratch, ThreadPoolExecutor(1) as thread:
        register(runner := _private_runner(scratch), config, settings, name)
        polling = thread.submit(copy_context().run, _poll, runner)
        try:
            say(f"serving the deployment {named_flow(settings).name}/{name}")
            polling.result()
        except Exception as error:
            raise server_error(error) from error
        finally:
            while not (runner.started or polling.done()):
                wait([polling], timeout=0.1)
            if not polling.done():
                runner.execute_in_background(runner.astop)
