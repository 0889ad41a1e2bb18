"""A folder that a feed fills with granules of a simulated ERS pass, and the batch run without Prefect."""

import json
import os
import time
from contextlib import suppress
from functools import cache

import xarray as xr

from scatwind.archive.faults import Unfinished
from scatwind.archive.journal import Journal
from scatwind.archive.run import open_run
from scatwind.archive.settings import FlowSettings
from scatwind.config import validated
from scatwind.conventions.level2 import NAMES
from scatwind.simulation.swaths import simulate

ROWS = 72  # so a halo is two granules
START = "2020-03-01T01:00:00"
NOT_TIME = NAMES - {"time"}
HOUR_AGO = time.time() - 3600


@cache
def whole_pass(start=START, seed=0, over=(-10, -125), ascending=True, granules=6):
    swath = simulate("ers", rows=granules * ROWS, over=over, start=start, seed=seed, ascending=ascending)
    return swath.drop_vars(["reference_u", "reference_v"])


def granule(number, **options):
    return whole_pass(**options).isel(row=slice(number * ROWS, (number + 1) * ROWS))


def piece(number, **options):
    """One of six shorter granules, for tests in which the length of the halo plays no part."""
    return whole_pass(granules=2, **options).isel(row=slice(number * ROWS // 3, (number + 1) * ROWS // 3))


def settle(path, modified=HOUR_AGO):
    os.utime(path, (modified, modified))
    return path


def save(swath, path, modified=HOUR_AGO):
    path.parent.mkdir(parents=True, exist_ok=True)
    swath.to_netcdf(plain := path.with_name(".writing"))
    return settle(plain.replace(path), modified)


class Site:
    """An input folder and its output tree."""

    def __init__(self, root, **settings):
        self.root, self.feed, self.out = root, root / "feed", root / "tree"
        self.ledger = self.out / ".scatwind" / "ledger.sqlite"
        self.feed.mkdir(parents=True)
        grid = {"resolution": 2, "maps": False}
        self.values = {"input": self.feed, "out": self.out, "workers": 1, "retry_seconds": 0, "grid": grid}
        self.values |= settings

    def settings(self, **changes):
        return validated(FlowSettings, self.values | changes)

    def config(self, extra="", *, workers=1):
        """The same as a file, for the command line."""
        text = f"input = 'feed'\nout = 'tree'\nretry_seconds = 0\nworkers = {workers}\n{extra}"
        (path := self.root / "batch.toml").write_text(f"{text}\n[grid]\nresolution = 2\nmaps = false\n")
        return path

    def deliver(self, *numbers, **options):
        return [save(granule(number, **options), self.feed / f"g{number}.nc") for number in numbers]

    def run(self, *, reprocess=False, days=(None, None), heard=lambda line: None, **changes):
        """The stages in the flow's order, with no retries. The journal gains the `lines` that were said."""
        lines = []
        journal = Journal(lambda level, line: (lines.append(line), heard(line)))
        with open_run(
            self.settings(**changes), journal, reprocess=reprocess, first_day=days[0], last_day=days[1]
        ) as run:
            with suppress(Unfinished):
                run.take_in()
            for _, stage in run.stages():
                with suppress(Unfinished):
                    stage()
            run.finish()
        journal.lines = lines
        return journal

    @property
    def status(self):
        return json.loads((self.out / "status.json").read_text())

    def files(self, pattern="level*/**/*.nc"):
        return sorted(path for path in self.out.glob(pattern) if path.is_file())

    def content(self):
        return {str(path.relative_to(self.out)): path.read_bytes() for path in self.files()}

    def stamps(self):
        """Each file that is written gets a new inode, so this changes if any is."""
        shown = (path for path in self.files("**/*") if ".scatwind" not in path.parts)
        return {
            path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in shown if path.suffix != ".json"
        }

    def written_since(self, stamps):
        return [path for path, stamp in self.stamps().items() if stamps.get(path) != stamp]

    def row_times(self):
        """Of all its Level 2."""
        loaded = (xr.load_dataset(path, drop_variables=NOT_TIME) for path in self.files("level2/**/*.nc"))
        return sorted(time for l2 in loaded for time in l2.time.values[:, 0].tolist())

    def products(self):
        """By the name of their input."""
        loaded = [xr.load_dataset(path) for path in self.files("level2/**/*.nc")]
        assert len({l2.source_files for l2 in loaded}) == len(loaded)
        return {l2.source_files: l2 for l2 in loaded}


def inputs_of(paths):
    return sorted(xr.load_dataset(path).source_files for path in paths if path.name.endswith(".l2.nc"))
