"""Running a flow again and again. Each run is a process of its own, so nothing builds up over months."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from scatwind.archive.settings import FlowSettings, Schedule
from scatwind.flows.server import ServerError, prefect_session

Tell = Callable[[str], None]

NAP_S = 30.0  # the clock is read this often, as it may be set, or the machine suspended
STARTING_S = 1.0  # Python prints a traceback if it is interrupted as it starts


def _now() -> datetime:
    return datetime.now(UTC)


def ticks(
    schedule: Schedule,
    announce: Callable[[datetime], None],
    *,
    now: Callable[[], datetime] = _now,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[datetime]:
    """Yield when a run is due. An interval starts at once. Times missed during a long run count as one."""
    due = now() if schedule.cron is None else schedule.next_after(now())
    while True:
        if due > now():
            announce(due)
        while (left_s := (due - now()).total_seconds()) > 0:
            sleep(min(left_s, NAP_S))
        yield (started := now())
        due = schedule.next_after(started)


def run_apart(config: Path) -> int:
    """`scatwind run`, and its exit status. An interruption is passed on, and the run left to tidy up."""
    command = [sys.executable, "-P", "-m", "scatwind", "run", str(config.absolute())]
    ready = time.monotonic() + STARTING_S
    run = subprocess.Popen(command, start_new_session=True)
    try:
        return run.wait()
    except KeyboardInterrupt:
        time.sleep(max(ready - time.monotonic(), 0))
        run.send_signal(signal.SIGINT if sys.platform != "win32" else signal.SIGTERM)
        run.wait()
        raise


def serve_alone(config: Path, schedule: Schedule, *, say: Tell, complain: Tell) -> None:
    """Keep the schedule here, until interrupted."""
    for started in ticks(schedule, lambda due: say(f"next run at {due:%Y-%m-%d %H:%M:%S} UTC")):
        if status := run_apart(config):
            complain(f"the run of {started:%Y-%m-%d %H:%M:%S} UTC ended with status {status}")


def serve_in_prefect(
    config: Path, settings: FlowSettings, name: str | None, *, say: Tell, complain: Tell
) -> None:
    """Leave the schedule to the user's server, until interrupted. A server that is down is waited for."""
    while True:
        try:
            with prefect_session(quiet=False) as connect:
                connect()
                from scatwind.flows.deployment import serve_deployment

                serve_deployment(config, settings, name, say)
        except ServerError as error:
            complain(f"{error}; trying again in {NAP_S:g} s")
            time.sleep(NAP_S)
