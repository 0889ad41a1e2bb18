"""What is known of a Level 2 input before its winds are gridded, and how a product records it."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import TimeArray
from scatwind.conventions.instruments import platform_name, platform_slug
from scatwind.conventions.level3 import LIST_SEPARATOR
from scatwind.errors import InputError, UsageError
from scatwind.io.products.winds import as_winds, open_winds

Level2 = xr.Dataset | str | os.PathLike[str]


def load_winds(origin: Level2) -> xr.Dataset:
    return as_winds(origin).compute() if isinstance(origin, xr.Dataset) else open_winds(Path(origin))


def row_seconds(winds: xr.Dataset) -> TimeArray:
    return level2.row_times(winds).astype("datetime64[s]")


def days_of(times: TimeArray) -> TimeArray:
    return np.unique(times[~np.isnat(times)].astype("datetime64[D]"))


def platform_of(winds: xr.Dataset) -> str:
    return platform_name(str(winds.attrs["platform"]))


def _model_version(attrs: Mapping[str, Any]) -> str:
    if "model_hash" in attrs:
        return str(attrs["model_hash"])
    if "software_identification_wind" in attrs:
        return f"OSI SAF {attrs['software_identification_wind']}"
    return "unknown"


class Record(NamedTuple):
    """An entry of the `inputs` attribute. The checksum of its latitudes tells subsets of one orbit apart."""

    platform: str  # as in file names
    start: str
    stop: str
    name: str
    checksum: str


@dataclass(frozen=True)
class Input:
    """`labels` holds the text that the product's attributes of the same names list."""

    origin: xr.Dataset | Path = field(repr=False, compare=False)
    name: str
    record: Record
    days: tuple[np.datetime64, ...] = field(repr=False)
    labels: Mapping[str, str] = field(repr=False, compare=False)


def survey(origin: Level2, *, hold: bool = False) -> Input:
    """Check one input and describe it. Of a Dask-backed Dataset, only times and latitudes are computed.

    With `hold`, a file's winds stay in memory, and are not read again.
    """
    if isinstance(origin, xr.Dataset):
        name = str(origin.encoding.get("source", "the Dataset"))
        winds = origin = as_winds(origin, name)
    elif isinstance(origin, str | os.PathLike):
        name, winds = str(origin), open_winds(Path(origin))
        origin = winds if hold else Path(origin).absolute()
    else:
        raise UsageError(f"expected Level 2 Datasets or paths, not {type(origin).__name__}")
    places = xr.Dataset({key: winds.variables[key] for key in ("time", "lat")}).compute()
    times = row_seconds(places) if places["time"].size else np.array([], "datetime64[s]")
    if np.isnat(times).all():
        raise InputError(f"{name}: no row has a time, so its winds belong to no day")
    checksum = f"{zlib.crc32(np.nan_to_num(places['lat'].values).astype(np.float32).tobytes()):08x}"
    platform = platform_of(winds)
    labels = {
        "platform": platform,
        "instrument": str(winds.attrs["instrument"]),
        "source": str(winds.attrs.get("source", platform)),
        "model_version": _model_version(winds.attrs),
        "input_institution": str(winds.attrs.get("institution", "unknown")),
    }
    record = Record(
        platform_slug(platform), str(np.nanmin(times)), str(np.nanmax(times)), Path(name).name, checksum
    )
    return Input(origin, name, record, tuple(days_of(times)), labels)


def by_day(inputs: Iterable[Input]) -> dict[np.datetime64, list[Input]]:
    """The inputs that reach into each day, earliest day first."""
    days: dict[np.datetime64, list[Input]] = {}
    for item in inputs:
        for day in item.days:
            days.setdefault(day, []).append(item)
    return dict(sorted(days.items()))


@dataclass(frozen=True)
class Provenance:
    """What a product was made from."""

    records: frozenset[Record]
    labels: Mapping[str, frozenset[str]]

    LABELS = ("platform", "instrument", "source", "model_version", "input_institution")

    @classmethod
    def of(cls, inputs: list[Input]) -> "Provenance":
        labels = {key: frozenset(item.labels[key] for item in inputs) for key in cls.LABELS}
        return cls(frozenset(item.record for item in inputs), labels)

    @classmethod
    def from_attributes(cls, attrs: Mapping[str, Any]) -> "Provenance":
        labels = {key: frozenset(attrs[key].split(LIST_SEPARATOR)) for key in cls.LABELS}
        return cls(frozenset(Record(*entry) for entry in json.loads(attrs["inputs"])), labels)

    def to_attributes(self) -> dict[str, str]:
        listed = {key: LIST_SEPARATOR.join(sorted(values)) for key, values in self.labels.items()}
        return listed | {"inputs": json.dumps(sorted(self.records))}

    def __or__(self, other: "Provenance") -> "Provenance":
        labels = {key: self.labels[key] | other.labels[key] for key in self.LABELS}
        return Provenance(self.records | other.records, labels)

    @property
    def models(self) -> frozenset[str]:
        return self.labels["model_version"]


def model_clash(inputs: Iterable[Input]) -> str | None:
    """Name an input of each model version, if there are several."""
    examples = {item.labels["model_version"]: item.name for item in inputs}
    if len(examples) < 2:
        return None
    named = "; ".join(f"{name} is from {version}" for version, name in sorted(examples.items()))
    return f"the inputs come from different model versions ({named})"


def require_one_model(inputs: Iterable[Input]) -> None:
    if clash := model_clash(inputs):
        raise InputError(f"{clash}; grid them apart, or allow it with --mix-models (mix_models=True)")
