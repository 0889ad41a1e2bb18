"""What is known of a Level 2 input before its winds are gridded."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import TimeArray
from scatwind.conventions.chunks import computed
from scatwind.conventions.instruments import platform_name, platform_slug
from scatwind.conventions.level3 import LIST_SEPARATOR
from scatwind.conventions.passes import passes_of
from scatwind.errors import InputError, UsageError
from scatwind.io.products.selection import files_of
from scatwind.io.products.winds import as_winds, open_winds

Level2 = xr.Dataset | str | os.PathLike[str]
#: The attributes in which a product lists its inputs' own.
LABELS = ("platform", "instrument", "source", "model_version", "calibration", "input_institution")


def load_winds(origin: Level2) -> xr.Dataset:
    return computed(as_winds(origin)) if isinstance(origin, xr.Dataset) else open_winds(Path(origin))


def row_seconds(winds: xr.Dataset) -> TimeArray:
    return level2.row_times(winds).astype("datetime64[s]")


def days_of(times: TimeArray) -> TimeArray:
    return np.unique(times[~np.isnat(times)].astype("datetime64[D]"))


def platform_of(winds: xr.Dataset) -> str:
    return platform_name(str(winds.attrs["platform"]))


def _model_version(attrs: Mapping[str, Any]) -> str:
    """The model's hash, and after it one for all else that was fitted, such as the de-aliaser and tables."""
    if "model_hash" in attrs:
        rest = sorted((k, str(v)) for k, v in attrs.items() if k.endswith("_hash") and k != "model_hash")
        return str(attrs["model_hash"]) + (f"+{zlib.crc32(json.dumps(rest).encode()):08x}" if rest else "")
    if "software_identification_wind" in attrs:
        return f"OSI SAF {attrs['software_identification_wind']}"
    if "product_version" in attrs:
        return f"{attrs.get('institution', 'unknown')} {attrs['product_version']}"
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


def origins(given: object) -> Iterator[Level2]:
    """One for each pass, whether they come as Datasets, in one from `open_level2`, as files or in folders."""
    if isinstance(given, xr.Dataset):
        yield from passes_of(given)
    elif isinstance(given, str | os.PathLike):
        yield from files_of(given)
    elif isinstance(given, Iterable) and not isinstance(given, xr.DataArray):
        yield from (origin for each in given for origin in origins(each))
    else:
        raise UsageError(f"expected Level 2 Datasets or paths, not {type(given).__name__}")


def survey(origin: Level2, *, hold: bool = False) -> Input:
    """Check one input and describe it. Of a Dask-backed Dataset, only times and latitudes are computed.

    With `hold`, a file's winds stay in memory, and are not read again.
    """
    if isinstance(origin, xr.Dataset):
        name = str(origin.encoding.get("source", "the Dataset"))
        winds = origin = as_winds(origin, name)
    else:
        name, winds = str(origin), open_winds(Path(origin))
        origin = winds if hold else Path(origin).absolute()
    places = computed(xr.Dataset({key: winds.variables[key] for key in ("time", "lat")}))
    times = row_seconds(places) if places["time"].size else np.array([], "datetime64[s]")
    if np.isnat(times).all():
        raise InputError(f"{name}: no row has a time, so its winds belong to no day")
    checksum = f"{zlib.crc32(np.nan_to_num(places['lat'].values).astype(np.float32).tobytes()):08x}"
    platform, calibration = platform_of(winds), winds.attrs.get("calibration")
    labels = {
        "platform": platform,
        "instrument": str(winds.attrs["instrument"]),
        "source": str(winds.attrs.get("source", platform)),
        "model_version": _model_version(winds.attrs),
        "calibration": f"{platform_slug(platform)}:{calibration}" if calibration else "",
        "input_institution": str(winds.attrs.get("institution", "unknown")),
    }
    labels = {key: text.replace(LIST_SEPARATOR, "; ") for key, text in labels.items()}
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
