"""A folder of Level 3 files. A run makes each day afresh, from its own inputs and those of earlier runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.conventions import level3
from scatwind.conventions.periods import following
from scatwind.errors import InputError, OutputError, ScatwindError
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.products.level3 import (
    load_level3,
    mean_file_name,
    opened_level3,
    parse_name,
    pass_file_name,
    updating,
)
from scatwind.pipeline.level3.days import Day, Remnant, has_wind, mean_of_month
from scatwind.pipeline.level3.inputs import Input, Record
from scatwind.pipeline.level3.kept import KeptWinds
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.provenance import Provenance, plural, require_one_processing

WAY_OUT = "choose another --out, or replace it with --overwrite"
MAX_NAMED = 3


def _replaces(new: Record, old: Record) -> bool:
    """Whether `new` is the same pass again: it has the old one's rows, and its positions or its name."""
    covers = new.platform == old.platform and new.start <= old.start and old.stop <= new.stop
    return covers and (new.checksum == old.checksum or new.name == old.name)


def _named(records: set[Record]) -> str:
    names = sorted({record.name for record in records})
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED))


@dataclass(frozen=True)
class Folder:
    """Where files go, and how. `mean` is "daily" or "monthly"; a mean that exists is kept true without it."""

    out: Path
    mesh: Mesh
    mean: str | None = None
    mix_models: bool = False
    overwrite: bool = False

    def mean_path(self, period: np.datetime64) -> Path:
        return self.out / mean_file_name(period, self.mesh.label)

    def wants_month(self, month: np.datetime64) -> bool:
        return self.mean == "monthly" or self.mean_path(month).exists()

    def pass_files(self, period: np.datetime64) -> dict[Path, np.datetime64]:
        """Those of a day or a month, with their days."""
        paths = self.out.glob(f"*_{self.mesh.label}_{str(period).replace('-', '')}*.nc")
        names = {path: parse_name(path.name) for path in sorted(paths)}
        return {path: name.period for path, name in names.items() if name and name.platform and not name.tag}

    def days_without_mean(self, month: np.datetime64) -> set[np.datetime64]:
        return {day for day in self.pass_files(month).values() if not self.mean_path(day).exists()}

    def write_day(self, date: np.datetime64, new: list[Input]) -> list[Path | ScatwindError]:
        """Write the files that the inputs feed on this day. A refusal leaves all of them as they were."""
        with updating(self.mean_path(date)):
            outcomes: list[Path | ScatwindError] = []
            for path, make in self._plan(date, new).items():
                try:
                    if has_wind(grid := make()) or path.exists():
                        write_netcdf(grid, path)
                        outcomes.append(path)
                except ScatwindError as error:
                    outcomes.append(error.with_traceback(None))
            return outcomes

    def _plan(self, date: np.datetime64, new: list[Input]) -> dict[Path, Callable[[], xr.Dataset]]:
        """Check that the day can be made, keep the new winds, and say how to make each file."""
        daily, kept = self.mean_path(date), KeptWinds(self.out, date, self.mesh)
        averaged = bool(self.mean) or daily.exists() or self.wants_month(date.astype("datetime64[M]"))
        passes = {
            self.out / pass_file_name(date, platform, direction, self.mesh.label): (platform, direction)
            for platform, direction in product(
                sorted({item.record.platform for item in new}), level3.PASS_DIRECTIONS
            )
        }
        listed = self._listed(date, list(passes), averaged=averaged)
        renewed = {item.record.platform for item in new if self.overwrite}
        earlier = {old for made in listed.values() for old in made.records if old.platform not in renewed}
        replaced = self._replaced(earlier, new, daily)
        found = {record: kept.find(record) for record in sorted(earlier - replaced)}
        inputs = [*new, *filter(None, found.values())]
        # A run that was cut short can leave a replaced input listed in some of the files.
        gone = {
            old for old, item in found.items() if not (item or any(_replaces(i.record, old) for i in inputs))
        }
        if averaged and gone:
            raise OutputError(
                f"{daily}: needs the winds of {_named(gone)}, which this folder has gridded but not kept; "
                f"give those inputs again, {WAY_OUT}"
            )

        remnants = {
            path: Remnant.of(load_level3(path), lost)
            for path in passes.keys() & listed.keys()
            if (lost := listed[path].records & gone)
        }
        for path, platform in {**{p: key[0] for p, key in passes.items()}, daily: None}.items():
            if platform or averaged:
                self._require_unmixed(path, new, inputs, platform, remnants.get(path))

        kept.drop(replaced)
        for platform in renewed:
            kept.drop_all_of(platform)
        day = Day(date, [*map(kept.keep, new), *inputs[len(new) :]], self.mesh)
        plan: dict[Path, Callable[[], xr.Dataset]] = {
            path: partial(day.passes, *key, remnants.get(path)) for path, key in passes.items()
        }
        return plan | ({daily: day.mean} if averaged else {})

    def _listed(self, date: np.datetime64, passes: list[Path], *, averaged: bool) -> dict[Path, Provenance]:
        """What the files that bear on this run were made from."""
        paths = {*passes, *self.pass_files(date), self.mean_path(date)} if averaged else set(passes)
        if self.overwrite:
            paths = set() if self.mean else paths - set(passes)
        return {path: self._header(path)[0] for path in sorted(paths) if path.exists()}

    def _replaced(self, earlier: set[Record], new: list[Input], path: Path) -> set[Record]:
        replaced = {old for old in earlier if any(_replaces(item.record, old) for item in new)}
        for old, item in product(earlier - replaced, new):
            if old.name == item.record.name and _replaces(old, item.record):
                raise OutputError(
                    f"{item.name}: is a shorter copy of an input that {path.parent} holds ({old.start} to "
                    f"{old.stop}), and would take winds away; give the whole pass, or use --overwrite"
                )
        return replaced

    def _require_unmixed(
        self, path: Path, new: list[Input], inputs: list[Input], platform: str | None, remnant: Remnant | None
    ) -> None:
        if not self.mix_models:
            require_one_processing(item for item in new if platform in (None, item.record.platform))
            provenance = Provenance.of([item for item in inputs if platform in (None, item.record.platform)])
            self._require_alike(path, provenance | remnant.provenance if remnant else provenance, WAY_OUT)

    def _require_alike(self, path: Path, provenance: Provenance, way_out: str) -> None:
        if not self.mix_models and (clash := provenance.clash()):
            mixed = f"{plural(clash[0])} {' and '.join(clash[1])}"
            raise OutputError(f"{path}: would mix the {mixed}; allow it with --mix-models, {way_out}")

    def _header(self, path: Path) -> tuple[Provenance, set[str]]:
        """What a stored file was made from: its inputs and, for a month, its days."""
        try:
            with opened_level3(path) as stored:
                if self.mesh.is_that_of(stored) and "inputs" in stored.attrs:
                    days = set(stored.attrs.get("days", "").split(level3.LIST_SEPARATOR)) - {""}
                    return Provenance.from_attributes(stored.attrs), days
        except InputError as error:
            raise OutputError(f"{error}; {WAY_OUT}") from error
        raise OutputError(f"{path}: is not as scatwind wrote it, so nothing can be added to it; {WAY_OUT}")

    def write_month(self, month: np.datetime64) -> Path | None:
        """Average the month's daily means that are in the folder, weighted by their counts."""
        path = self.mean_path(month)
        with updating(path):
            if lacking := self.days_without_mean(month):
                raise OutputError(f"{path}: is not made, since {min(lacking)} has passes but no daily mean")
            if not (monthly := mean_of_month(self._dailies(month), month, self.mesh)):
                return None
            provenance = Provenance.from_attributes(monthly.attrs)
            self._require_alike(path, provenance, "or grid the month again")
            if path.exists() and not self.overwrite:
                before, days = self._header(path)
                now, dropped = provenance.records, before.records - provenance.records
                whole = all(any(_replaces(record, old) for record in now) for old in dropped)
                if not whole or any(day not in monthly.attrs["days"] for day in days):
                    raise OutputError(
                        f"{path}: lacks this run's winds: it holds days whose daily means are no longer "
                        f"beside it; grid those days again, {WAY_OUT}"
                    )
            write_netcdf(monthly, path)
            return path

    def _dailies(self, month: np.datetime64) -> Iterator[xr.Dataset]:
        for path in map(self.mean_path, np.arange(month, following(month), dtype="datetime64[D]")):
            if path.exists():
                self._header(path)
                yield load_level3(path)
