"""A folder of Level 3 files. New inputs join what a file already holds, unless it is to be overwritten."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scatwind.conventions import level3
from scatwind.conventions.arrays import BoolArray
from scatwind.errors import InputError, OutputError, ScatwindError
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.products.level3 import mean_file_name, open_level3, pass_file_name, updating
from scatwind.pipeline.level3.days import Day, one_step
from scatwind.pipeline.level3.inputs import Input, Provenance, Record, require_one_model
from scatwind.pipeline.level3.interpolation import Samples
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.samples import (
    LATEST_BLANKS,
    MEAN_BLANKS,
    Mean,
    concatenate,
    from_vectors,
    gathered,
    latest,
    take,
)

WAY_OUT = "choose another --out, or replace it with --overwrite"


class Stored(NamedTuple):
    samples: Samples
    provenance: Provenance


def _during(samples: Samples, records: frozenset[Record]) -> BoolArray:
    time = samples["measurement_time"]
    during = np.zeros(time.size, bool)
    for record in records:
        during |= (time >= np.datetime64(record.start)) & (time <= np.datetime64(record.stop))
    return during


def _uncounted(samples: Samples, platform: str, stored: Stored) -> Samples:
    """The samples that a stored mean does not hold yet."""
    records = frozenset(record for record in stored.provenance.records if record.platform == platform)
    return take(samples, ~(_during(samples, records) & np.isin(samples["point"], stored.samples["point"])))


@dataclass(frozen=True)
class Folder:
    """Where files go, and how. With a `mean`, "daily" or "monthly", `write_day` writes the day's mean too."""

    out: Path
    mesh: Mesh
    mean: str | None = None
    mix_models: bool = False
    overwrite: bool = False

    def write_day(self, day: np.datetime64, inputs: list[Input]) -> list[Path | ScatwindError]:
        """Write the files that the inputs feed on this day. A fault takes the place of its file."""
        outcomes: list[Path | ScatwindError] = []
        passes = Day(day, inputs, self.mesh)
        for platform, direction in product(passes.by_platform, level3.PASS_DIRECTIONS):
            own, samples = passes.inputs_of(platform), passes.samples(platform, direction)
            outcomes += _outcome(self._write_passes, day, own, samples, direction)
        if self.mean:
            outcomes += _outcome(self._write_daily_mean, day, inputs, passes.by_platform)
        return outcomes

    def write_month(self, month: np.datetime64) -> Path | None:
        """Average the month's daily means that are in the folder, weighted by their counts."""
        path, mean, provenance = self.out / mean_file_name(month, self.mesh.label), Mean(self.mesh), None
        with self._updating(path):
            for day in np.arange(month, month + 1, dtype="datetime64[D]"):
                if daily := self._read(self.out / mean_file_name(day, self.mesh.label), MEAN_BLANKS):
                    mean.add(daily.samples)
                    provenance = daily.provenance if provenance is None else provenance | daily.provenance
            if provenance is None:
                return None
            self._require_unmixed(path, provenance, "allow it with --mix-models, or grid the month again")
            if self._to_keep(path, MEAN_BLANKS, provenance):
                raise OutputError(f"{path}: holds days whose daily means are no longer beside it; {WAY_OUT}")
            return self._write(path, month, mean.result(), provenance)

    def _write_passes(
        self, day: np.datetime64, inputs: list[Input], new: Samples, direction: str
    ) -> Path | None:
        path = self.out / pass_file_name(day, inputs[0].record.platform, direction, self.mesh.label)
        if not new["point"].size and not path.exists():
            return None
        samples, provenance = from_vectors(new), self._provenance(inputs)
        with self._updating(path):
            if stored := self._to_keep(path, LATEST_BLANKS, provenance):
                redone = _during(stored.samples, stored.provenance.records & provenance.records)
                samples = concatenate([take(stored.samples, ~redone), samples])
                provenance |= stored.provenance
            return self._write(path, day, latest(samples), provenance, direction)

    def _write_daily_mean(
        self, day: np.datetime64, inputs: list[Input], passes: dict[str, Samples]
    ) -> Path | None:
        path = self.out / mean_file_name(day, self.mesh.label)
        if not any(samples["point"].size for samples in passes.values()) and not path.exists():
            return None
        mean, provenance = Mean(self.mesh), self._provenance(inputs)
        with self._updating(path):
            if stored := self._to_keep(path, MEAN_BLANKS, provenance):
                mean.add(stored.samples)
                provenance |= stored.provenance
            for platform, samples in passes.items():
                mean.add(_uncounted(samples, platform, stored) if stored else samples)
            return self._write(path, day, mean.result(), provenance)

    def _provenance(self, inputs: list[Input]) -> Provenance:
        if not self.mix_models:
            require_one_model(inputs)
        return Provenance.of(inputs)

    def _require_unmixed(self, path: Path, provenance: Provenance, way_out: str) -> None:
        if len(provenance.models) > 1 and not self.mix_models:
            versions = " and ".join(sorted(provenance.models))
            raise OutputError(f"{path}: would mix the model versions {versions}; {way_out}")

    def _updating(self, path: Path) -> AbstractContextManager[None]:
        return nullcontext() if self.overwrite else updating(path)

    def _read(self, path: Path, blanks: dict[str, Any]) -> Stored | None:
        if not path.exists():
            return None
        try:
            dataset = open_level3(path)
            if dataset["wind_speed"].shape == (1, *self.mesh.shape):
                return Stored(gathered(dataset, blanks), Provenance.from_attributes(dataset.attrs))
        except InputError as error:
            raise OutputError(f"{error}; {WAY_OUT}") from error
        except (KeyError, TypeError, ValueError):
            pass
        raise OutputError(f"{path}: is not as scatwind wrote it, so nothing can be added to it; {WAY_OUT}")

    def _to_keep(self, path: Path, blanks: dict[str, Any], new: Provenance) -> Stored | None:
        """What the file holds, unless it is to be overwritten or all its inputs are here again."""
        stored = None if self.overwrite else self._read(path, blanks)
        if stored is None:
            return None
        self._require_unmixed(path, stored.provenance | new, f"allow it with --mix-models, {WAY_OUT}")
        return None if stored.provenance.records <= new.records else stored

    def _write(
        self,
        path: Path,
        period: np.datetime64,
        samples: Samples,
        provenance: Provenance,
        direction: str | None = None,
    ) -> Path:
        write_netcdf(one_step(samples, period, self.mesh, provenance, direction), path)
        return path


def _outcome(write: Callable[..., Path | None], *arguments: Any) -> Iterator[Path | ScatwindError]:
    try:
        if path := write(*arguments):
            yield path
    except ScatwindError as error:
        yield error.with_traceback(None)
