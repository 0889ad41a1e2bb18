"""The benchmarks of the batch flow, and the size of the ERS and ASCAT archives that follows from them.

    python benchmarks/batch.py DATA

DATA holds real 25 km ASCAT orbits as ascat/*.bfr. Copies of the first, shifted in time and longitude, make
the days. Each figure is that of a whole `scatwind run`, Prefect's server included. Use a quiet machine.
The exit status is 1 if a target is missed; they are set for the default options.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import eccodes
import numpy as np
import psutil
from costs import unit_s, unpacked_messages

from scatwind.archive.ledger import Seen, open_ledger
from scatwind.archive.tree import Tree
from scatwind.conventions.instruments import ASCAT, ERS

FIRST_DAY = datetime(2017, 2, 20)
ORBITS_A_DAY = 14
DAY_UNITS, SPEED_UP, TEN_DAYS_TIME, TEN_DAYS_MEMORY, CHECK_S = 300, 1.4, 11, 1.3, 30
IDLE_UNITS = 30
GRANULE_S, ORBIT_FILE_S = 180, 6120
TIME_KEYS = ("year", "month", "day", "hour", "minute", "second")
#: Years of data, to the end of 2026. ERS-2 covered only parts of the globe after mid-2003.
MISSIONS = {
    "ERS-1": (ERS, 5),
    "ERS-2": (ERS, 16),
    "Metop-A": (ASCAT, 15),
    "Metop-B": (ASCAT, 14),
    "Metop-C": (ASCAT, 8),
}


class Cost(NamedTuple):
    wall_s: float
    memory_mb: float


def write_shifted(orbit, start, path):
    """The orbit as if it began at `start`, with the Earth turned under it to match."""
    shift = None
    with path.open("wb") as stream:
        for message in unpacked_messages(orbit):
            parts = np.broadcast_arrays(*(eccodes.codes_get_array(message, f"#1#{key}") for key in TIME_KEYS))
            rows, row_of = np.unique(np.column_stack(parts), axis=0, return_inverse=True)
            times = [datetime(*map(int, row)) for row in rows]
            shift = start - times[0] if shift is None else shift
            for key in TIME_KEYS:
                values = np.array([getattr(moment + shift, key) for moment in times])
                eccodes.codes_set_array(message, f"#1#{key}", values[row_of.ravel()])
            lon = eccodes.codes_get_array(message, "#1#longitude") - 360 * (shift / timedelta(days=1))
            eccodes.codes_set_array(message, "#1#longitude", (lon + 180) % 360 - 180)
            eccodes.codes_set(message, "pack", 1)
            stream.write(eccodes.codes_get_message(message))


def make_feed(orbit, folder, *, days, orbits):
    folder.mkdir(parents=True)
    for day in range(days):
        for number in range(orbits):
            start = FIRST_DAY + timedelta(days=day, seconds=number * ORBIT_FILE_S)
            write_shifted(orbit, start, folder / f"{start:%Y%m%d}_{number:02d}.bfr")
    return folder


def memory_mb(process):
    """Of a process and all that it started. Pages that they share count once."""
    total = 0
    for member in (process, *process.children(recursive=True)):
        try:
            memory = member.memory_full_info()
        except psutil.Error:
            continue
        total += getattr(memory, "pss", memory.uss)
    return total / 1e6


def run(feed, out, *, workers, products):
    config = out.with_suffix(".toml")
    config.write_text(f"input = {json.dumps(str(feed))}\nout = {json.dumps(str(out))}\nsettle_seconds = 0\n")
    env = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    command = [sys.executable, "-m", "scatwind", "run", str(config), "--workers", str(workers)]
    began, peak = time.perf_counter(), 0.0
    # One worker means one core, so the libraries' own threads are off.
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=env | {"OMP_NUM_THREADS": "1"})
    while True:
        try:
            status = process.wait(timeout=1)
            break
        except psutil.TimeoutExpired:
            peak = max(peak, memory_mb(process))
    wall_s = time.perf_counter() - began
    made = json.loads((out / "status.json").read_text())["products_made"]
    if status or made != products:
        sys.exit(f"the run on {feed} ended with status {status}, and made {made} of {products} products")
    return Cost(wall_s, peak)


def forge_finished(feed, out, count):
    """Add `count` finished 3-minute granules to a tree. Their files are empty, as no check opens them."""
    with open_ledger(Tree(out).ledger) as ledger:
        [real] = ledger.newest(1)
        for number in range(count):
            start, day = real.start - 86400 - (number + 1) * GRANULE_S, number * GRANULE_S // 86400
            name, product, digest = f"{day}/{number}.bfr", f"level2/{day}/{number}.nc", f"{number:064x}"
            for path in (out / product, feed / name):
                path.parent.mkdir(exist_ok=True)
                path.touch()
            status = (feed / name).stat()
            ledger.put(Seen("input", name.encode(), status.st_size, status.st_mtime_ns, digest))
            status = (out / product).stat()
            ledger.put(Seen("tree", product.encode(), status.st_size, status.st_mtime_ns))
            stop = start + GRANULE_S - 4
            ledger.put(
                replace(real, digest=digest, name=name.encode(), start=start, stop=stop, product=product)
            )
        ledger.commit()


def report(title, value, unit, limit, *, at_least=False, seconds=None):
    holds = value >= limit if at_least else value <= limit
    bound = "at least" if at_least else "at most"
    figure, aim = f"{value:,.{0 if value > 100 else 2}f} {unit}", f"{bound} {limit:,}"
    figure += f" ({seconds:.1f} s)" if seconds else ""
    print(f"| {title} | {figure} | {aim}{'' if holds else ': missed'} |", flush=True)
    return holds


def print_sizing(day_s, day_gb):
    """From one satellite's day of ASCAT at 25 km. An ERS row has fewer cells, and costs in proportion."""
    print(f"\nA further day takes {day_s:.1f} s on two cores, and {day_gb:.3f} GB. At 25 km:\n")
    print("| Satellite | Years | Hours on two cores | GB |\n|---|---|---|---|")
    shares = {name: kind.cells[25.0] / ASCAT.cells[25.0] * years for name, (kind, years) in MISSIONS.items()}
    years = {name: count for name, (_, count) in MISSIONS.items()}
    for name, share in (shares | {"All": sum(shares.values())}).items():
        days = 365.25 * share
        count = years.get(name, sum(years.values()))
        print(f"| {name} | {count} | {days * day_s / 3600:.0f} | {days * day_gb:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--orbits", type=int, default=ORBITS_A_DAY, help="in a day")
    parser.add_argument("--days", type=int, default=10, help="in the long run; 0 leaves it out")
    parser.add_argument("--finished", type=int, default=100_000, help="inputs to check; 0 leaves that out")
    options = parser.parse_args()
    orbit = max(options.data.glob("ascat/*.bfr"))
    unit, orbits, days = unit_s(orbit), options.orbits, options.days
    print(f"A unit is {unit:.4f} s. A day has {orbits} orbits.")
    with tempfile.TemporaryDirectory(prefix="scatwind-") as name:
        scratch = Path(name)
        day = make_feed(orbit, scratch / "day", days=1, orbits=orbits)
        single = make_feed(orbit, scratch / "single", days=1, orbits=1)
        run(single, scratch / "warm", workers=1, products=1)  # fills the disk's and Numba's caches
        start = run(single, scratch / "warm", workers=1, products=0)
        two = run(day, scratch / "two", workers=2, products=orbits)
        one = run(day, scratch / "serial", workers=1, products=orbits)
        print(
            f"A day: {two.wall_s:.1f} s and {two.memory_mb:.0f} MB on two workers, {one.wall_s:.1f} s on one"
        )
        print("\n| Batch | Measured | Aim |\n|---|---|---|")
        held = [
            report(
                "A run that finds nothing new", start.wall_s / unit, "units", IDLE_UNITS, seconds=start.wall_s
            ),
            report(
                "A day, from BUFR to grids and maps",
                two.wall_s / unit,
                "units",
                DAY_UNITS,
                seconds=two.wall_s,
            ),
            report("Two workers against one", one.wall_s / two.wall_s, "times", SPEED_UP, at_least=True),
        ]
        if options.finished:
            forge_finished(day, scratch / "serial", options.finished)
            idle = run(day, scratch / "serial", workers=2, products=0)
            held.append(report(f"A run over {options.finished:,} finished inputs", idle.wall_s, "s", CHECK_S))
            shutil.rmtree(day)
        if days > 1:
            feed = make_feed(orbit, scratch / "days", days=days, orbits=orbits)
            long = run(feed, scratch / "long", workers=2, products=days * orbits)
            held += [
                report(f"Time of {days} days against one", long.wall_s / two.wall_s, "times", TEN_DAYS_TIME),
                report(
                    f"Memory of {days} days against one",
                    long.memory_mb / two.memory_mb,
                    "times",
                    TEN_DAYS_MEMORY,
                ),
            ]
            size = sum(path.stat().st_size for path in (scratch / "long").rglob("*") if path.is_file())
            whole_day = ORBITS_A_DAY / orbits
            print_sizing(whole_day * (long.wall_s - two.wall_s) / (days - 1), whole_day * size / days / 1e9)
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
