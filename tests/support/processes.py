"""Programs that a test starts, and stops again whatever happens."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

PATIENCE_S = 300  # only a fault takes this long


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


@contextmanager
def running(module, *arguments, output=subprocess.DEVNULL, **options):
    """`python -m module`, in a process group of its own."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=output, stderr=subprocess.STDOUT, text=True, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_until(process, words):
    lines = []
    while words not in "".join(lines):
        lines.append(process.stdout.readline())
        assert lines[-1], lines
    return "".join(lines)
