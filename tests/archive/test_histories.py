"""Whatever happens to a feed and a ledger, the tree ends with the products of a tidy run."""

import os
import random
import time

import numpy as np
import pytest
import xarray as xr
from support.feeds import Site, piece, save

import scatwind

GRANULES, STEPS = 3, 7
SEEDS = range(int(os.environ.get("SCATWIND_HISTORIES", 3)))  # set it to play more
SETTINGS = {"settle_seconds": 0, "retrieval": {"dealias": "median"}, "outputs": {"means": "daily"}}


class History:
    """Corrections come either from a later Level 1 processor, or under the name of the file they correct."""

    def __init__(self, site, seed):
        self.site, self.rng, self.by_software = site, random.Random(seed), seed % 2
        self.best, self.backups, self.count = {}, [], 0

    def swath(self, number, version):
        swath = piece(number, seed=version)
        return swath.assign_attrs(level1_software=1000 + version) if self.by_software else swath

    def send(self, number, swath, *, own_name):
        self.count += 1
        name = f"g{number}.nc" if own_name else f"copy {self.count}.nc"
        save(swath, self.site.feed / name, time.time() - 0.001)

    def late_or_repeated(self, number):
        version = self.best.setdefault(number, 0)
        stale = self.by_software and version and self.rng.random() < 0.5
        self.send(number, self.swath(number, version - bool(stale)), own_name=self.rng.random() < 0.5)

    def corrected(self, number):
        self.best[number] = self.best.get(number, 0) + 1
        own_name = not self.by_software or self.rng.random() < 0.5
        self.send(number, self.swath(number, self.best[number]), own_name=own_name)

    def short(self, number):
        swath = self.swath(number, self.best.get(number, 0))
        rows = np.arange(swath.sizes["row"])
        kept = self.rng.choice([rows[:5], rows[:-1], rows[9:], np.delete(rows, slice(8, 12))])
        self.send(number, swath.isel(row=kept), own_name=self.rng.random() < 0.5)

    def prune(self):
        for path in sorted(self.site.feed.iterdir()):
            if self.rng.random() < 0.7:
                path.unlink()

    def lose_ledger(self):
        self.site.ledger.write_bytes(self.rng.choice([b"", *self.backups]))

    def step(self):
        for mishap in (self.prune, self.lose_ledger):
            if self.backups and self.rng.random() < 0.35:
                mishap()
        for number in self.rng.sample(range(GRANULES), self.rng.choice([1, 1, 2])):
            self.rng.choice([self.late_or_repeated, self.corrected, self.short])(number)
        self.run()

    def run(self):
        before = self.site.row_times()
        assert self.site.run().faults == []
        after = self.site.row_times()
        assert set(after) >= set(before), "rows were taken away"
        assert len(set(after)) == len(after), "rows were doubled"
        self.backups.append(self.site.ledger.read_bytes())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_history_ends_with_the_products_of_a_tidy_run(tmp_path, seed):
    history, tidy = History(Site(tmp_path / "played", **SETTINGS), seed), Site(tmp_path / "tidy", **SETTINGS)
    for _ in range(STEPS):
        history.step()
    for number in set(range(GRANULES)) - history.best.keys():
        history.late_or_repeated(number)
    history.run()
    for number, version in history.best.items():
        save(history.swath(number, version), tidy.feed / f"g{number}.nc")
    tidy.run()

    assert history.site.content().keys() == tidy.content().keys()
    products = [site.files("level2/**/*.nc") for site in (history.site, tidy)]
    for found, expected in zip(*(map(xr.load_dataset, paths) for paths in products), strict=True):
        assert (found.source_sha256, found.batch_sources) == (expected.source_sha256, expected.batch_sources)
        assert len(found.halo_files.splitlines()) == GRANULES - 1
        # A product that stands in for its input holds the aliases rounded, which can tip a close choice.
        assert np.isclose(found.wind_speed, expected.wind_speed, atol=0.03).mean() >= 0.99
    for pattern, options in (("*_asc_*", {}), ("*_daily_*", {"mean": "daily"})):
        [grid] = map(xr.load_dataset, history.site.files(f"level3/**/{pattern}"))
        expected = scatwind.grid(products[0], 2, **options)
        np.testing.assert_allclose(grid.wind_speed, expected.wind_speed, atol=0.006)  # the file's packing
