"""Measuring a job, in units of the time that ecCodes needs just to unpack a 25 km ASCAT orbit.

Ratios to a unit from the same run carry from one machine to another, as seconds do not.
"""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

ENOUGH_S, MOST_RUNS = 1.5, 7
MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float

    def text(self, unit):
        units = self.cpu_s / unit
        seconds = f"{float(f'{self.cpu_s:.2g}'):g} s"
        return f"{units:,.{2 if units < 2 else 1 if units < 20 else 0}f} ({seconds}, {self.peak_mb:,.0f} MB)"


def unpacked_messages(path):
    import eccodes

    with path.open("rb") as stream:
        while (message := eccodes.codes_bufr_new_from_file(stream)) is not None:
            eccodes.codes_set(message, "skipExtraKeyAttributes", 1)
            eccodes.codes_set(message, "unpack", 1)
            yield message
            eccodes.codes_release(message)


def _median_cpu_s(run):
    """`run` returns its own time. A short one is repeated, and its first, cold, run is dropped."""
    times = [run()]
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_S * (4 if len(times) == 1 else 1):
        times.append(run())
    return statistics.median(times[1:] or times)


def cpu_s(job):
    """Warm CPU time, over all threads."""

    def run():
        began = time.process_time()
        job()
        return time.process_time() - began

    return _median_cpu_s(run)


def unit_s(orbit):
    return cpu_s(lambda: sum(1 for _ in unpacked_messages(orbit)))


def _measured(prepare, arguments):
    return Cost(
        cpu_s(prepare(*arguments)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MB
    )


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def of_call(prepare, *arguments):
    """The cost of the job that `prepare(*arguments)` returns, in a process of its own."""
    return in_new_process(_measured, prepare, arguments)


def of_command(make_arguments):
    """The cost of Python with the arguments that `make_arguments()` gives, its child processes included."""
    peaks = []

    def run():
        command = [sys.executable, *map(str, make_arguments())]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{complaint}")
        peaks.append(usage.ru_maxrss / MAXRSS_PER_MB)
        return usage.ru_utime + usage.ru_stime

    return Cost(_median_cpu_s(run), max(peaks))
