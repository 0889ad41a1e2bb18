"""Checking the files of a tree that its ledger does not know as they are, and entering them.

So a ledger that is lost, empty or an old backup is rebuilt, a killed run's last product is kept, and a file
that has been cut short is noticed.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scatwind.archive import products
from scatwind.archive.contents import Contents
from scatwind.archive.copies import named_time
from scatwind.archive.faults import Fault, as_text, guarded, received
from scatwind.archive.folders import Listing
from scatwind.archive.grid_files import Header, files_of, read_header
from scatwind.archive.intake import mark_around
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import Entry, GridRecord, Ledger, Seen
from scatwind.archive.pinning import Pinned
from scatwind.archive.sources import FilesByName, Sources
from scatwind.archive.tree import LEVEL2, LEVEL3
from scatwind.errors import InputError
from scatwind.pipeline.level2.granules import WINDS, Granule, survey
from scatwind.runtime.executor import Executor

FILES_PER_COMMIT = 100


class Found(NamedTuple):
    """A product, described as the input that it was made from."""

    granule: Granule
    attrs: dict[str, Any]
    description: products.Description


def _read(path: Path) -> Found | Header:
    if not path.name.endswith(WINDS):
        return read_header(path)
    granule = survey(path, hold=True)
    l2 = granule.load()
    if "source_sha256" not in l2.attrs:
        raise InputError(f"{path}: does not name its input")
    digest, damage = str(l2.attrs["source_sha256"]), l2.attrs.get("damage")
    source = replace(granule, digest=digest, damage=damage, inverted=False, decoded=None)
    return Found(source, l2.attrs, products.describe(l2))


def _is_netcdf_product(name: str) -> bool:
    top, file = name.partition("/")[0], name.rpartition("/")[2]
    is_grid = top == LEVEL3 and file.startswith("wind_l3_") and file.endswith(".nc")
    return is_grid or (top == LEVEL2 and file.endswith(WINDS))


class Recovery:
    def __init__(
        self, ledger: Ledger, contents: Contents, fields: Mapping[str, Listing], pinned: Pinned
    ) -> None:
        self._ledger, self._contents, self._pinned = ledger, contents, pinned
        self._fields = FilesByName(fields)

    def run(self, pool: Executor, journal: Journal) -> None:
        """NetCDF is read. Any other file is judged by its size, unless the ledger proves to be behind."""
        contents, unchecked = self._contents, dict(sorted(self._contents.unchecked.items()))
        to_read = {contents.path(name): name for name in unchecked if _is_netcdf_product(name)}
        if to_read:
            self._read_all(to_read, pool, journal)
        is_behind = any(map(contents.has, to_read.values()))
        for name, (seen, before) in unchecked.items():
            if _is_netcdf_product(name):
                continue
            fault = before and before.fault
            if before and seen.size != before.size:
                cut = f"{contents.path(name)}: has {seen.size} bytes, and was written with {before.size}"
                fault = None if is_behind or before.fault else as_text(cut)
            contents.accept(seen._replace(fault=fault))

    def _read_all(self, to_read: Mapping[Path, str], pool: Executor, journal: Journal) -> None:
        contents = self._contents
        were_due = {grid.key for grid in self._ledger.grids() if grid.due}
        for done, (path, result) in enumerate(pool.map(partial(guarded, _read), to_read), 1):
            journal.progress("Products entered in the ledger", done, len(to_read))
            name, outcome = to_read[path], received(result)
            seen, before = contents.unchecked[name]
            if isinstance(outcome, Fault) and outcome.passing:
                journal.fault(outcome, key=name)
                continue
            journal.settle(name)
            contents.accept(seen._replace(fault=outcome.message if isinstance(outcome, Fault) else None))
            if isinstance(outcome, Found):
                self._enter_product(name, outcome, seen, is_same=bool(before and before.size == seen.size))
            elif isinstance(outcome, Header) and outcome.grid:
                self._enter_grid(name, outcome.grid)
            if done % FILES_PER_COMMIT == 0:
                self._ledger.commit()
        for grid in self._ledger.grids():
            if grid.due and grid.key not in were_due and self._is_up_to_date(grid):
                self._ledger.put(grid._replace(due=False))

    def _enter_product(self, name: str, found: Found, seen: Seen, *, is_same: bool) -> None:
        granule, entry = found.granule, self._ledger.entry(found.granule.digest)
        if entry is None:  # until its input is seen, the product's date stands in for that one's
            source = os.fsencode(str(found.attrs.get("source_files", "")))
            processed = named_time(source, granule) or seen.modified_ns / 1e9
            entry = Entry(**vars(granule), name=source, processed=processed, modified_ns=0)
        elif entry.product != name and (
            self._contents.has(entry.product) or entry.product in self._contents.unchecked
        ):
            return  # someone's copy
        elif entry.rows == granule.rows:
            entry = replace(entry, **vars(replace(granule, inverted=entry.inverted)))
        if not (is_same and entry.made and entry.product == name):
            sources = Sources.from_attributes(
                found.attrs, self._fields, made_ns=seen.modified_ns, stop=granule.stop
            )
            entry = replace(entry, made=sources.to_json())
        products.enter(self._ledger, replace(entry, product=name, due=True), found.description)
        mark_around(self._ledger, entry, self._pinned.reach_s)

    def _enter_grid(self, name: str, found: GridRecord) -> None:
        own = found._replace(due=False)
        for grid in self._ledger.versions(found):
            if grid.key == found.key:
                own = grid
            elif name in grid.files.splitlines():
                self._ledger.put(grid._replace(files="", due=True))
        listed = own.files.partition("\n")[0]
        if not (self._contents.has(listed) or listed in self._contents.unchecked):
            self._ledger.put(own._replace(files="\n".join(files_of(name, maps=self._pinned.grid.maps))))
            self._ledger.mark_changed(found.day)

    def _is_up_to_date(self, grid: GridRecord) -> bool:
        """Whether it was written after all its Level 2, as it was unless a run died between them."""
        contents, name = self._contents, grid.files.partition("\n")[0]
        feeders = [str(entry.product) for entry in self._ledger.feeders(grid) if contents.has(entry.product)]
        written_ns = [contents.stamp(feeder)[1] for feeder in feeders]
        return bool(feeders) and contents.has(name) and contents.stamp(name)[1] >= max(written_ns)
