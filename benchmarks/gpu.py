"""Compare a GPU with the processor: wall time, and how nearly the winds agree. See docs/results/speed.md.

    python benchmarks/gpu.py ORBIT [DEVICE]

ORBIT is a real 25 km orbit, in any format. DEVICE is "cuda" by default.
"""

import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.pipeline.training import TrainSettings, train

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from markdown_table import print_table

RUNS, FINE_ORBIT_ROWS = 5, 3240
TRAININGS = {
    "500 steps": {"steps": 500},
    "100 steps of 65,536 cells": {"steps": 100, "batch_size": 1 << 16},
}


def wall_s(job, runs=RUNS):
    """Results come back to the processor, so each job waits for the GPU."""
    times = []
    for _ in range(1 + runs):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def timing_rows(swaths, devices):
    for name, swath in swaths.items():
        for step, given in ((scatwind.invert, swath), (scatwind.remove_ambiguity, scatwind.invert(swath))):
            seconds = (wall_s(partial(step, given, device=device)) for device in devices)
            yield f"`{step.__name__}`, {name}", *(f"{each:.3f}" for each in seconds)
    for title, options in TRAININGS.items():
        settings = (TrainSettings(device=device, **options) for device in devices)
        yield f"`train`, {title}", *(f"{wall_s(partial(train, each), 1):.1f}" for each in settings)


def agreement_rows(swaths, devices):
    for name, swath in swaths.items():
        first, second = (scatwind.retrieve(swath, device=device) for device in devices)
        winds = np.isfinite(first.wind_speed.values + second.wind_speed.values)
        turn = abs(turn_deg(first.wind_dir.values, second.wind_dir.values))[winds]
        faster = abs(first.wind_speed.values - second.wind_speed.values)[winds]
        flags = (first.wvc_quality_flag.values != second.wvc_quality_flag.values).sum()
        yield name, f"{winds.sum():,}", (faster > 0.01).sum(), (turn > 1).sum(), (turn > 90).sum(), flags


def main(orbit, device="cuda"):
    swaths = {
        "real orbit": scatwind.open_swath(orbit),
        "simulated 12.5 km orbit": scatwind.simulate(spacing_km=12.5, rows=FINE_ORBIT_ROWS),
    }
    devices = ("cpu", device)
    print_table(
        ["Winds that differ", "Of", "By 0.01 m/s", "By 1°", "By 90°", "In flags"],
        agreement_rows(swaths, devices),
    )
    print_table(["Wall time, s", *devices], timing_rows(swaths, devices))


if __name__ == "__main__":
    main(*sys.argv[1:])
