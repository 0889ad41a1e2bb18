"""Buoy winds, adjusted to 10 m. Units, height and the sense of directions are never guessed."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions.arrays import IntArray
from scatwind.conventions.neutral import profile_gain
from scatwind.errors import InputError, ScatwindWarning, UsageError
from scatwind.io.buoys import ndbc, netcdf, table
from scatwind.io.buoys.reports import BuoyDefaults, station_name
from scatwind.io.buoys.stations import read_stations, station_in_name
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.listing import expanded

__all__ = ["REPORT", "BuoyDefaults", "holds_buoys", "read_buoys"]

PathLike = str | os.PathLike[str]

REPORT = "report"
_WAYS_OUT = {
    "lat": ("position", "list the station in a table for --buoy-stations, or add the columns lat and lon"),
    "height": (
        "anemometer height",
        "give it in a column 'height (m)', with --buoy-stations, or with --buoy-height"
        " (10 if the winds are adjusted already)",
    ),
}


class BuoyReader(Protocol):
    """A module that reads one layout from a file's unpacked content, as `reports.reports` describes."""

    def recognises(self, data: bytes) -> bool: ...
    def read(self, data: bytes, defaults: BuoyDefaults) -> pd.DataFrame: ...


READERS: tuple[BuoyReader, ...] = (netcdf, ndbc, table)


def holds_buoys(data: bytes) -> bool:
    """Whether a file's unpacked content is text, or a mooring's NetCDF."""
    return any(reader.recognises(data) for reader in READERS)


def _placed(
    reports: pd.DataFrame, path: Path, stations: pd.DataFrame, height_m: float | None
) -> pd.DataFrame:
    """Fill in what the file does not say. Of many stations, those that a table leaves out are passed over."""
    codes, names = pd.factorize(reports["station"])
    names = np.array([station_name(name) or station_in_name(path, stations) for name in names])
    reports = reports.assign(station=names[codes])
    for name in stations.columns:
        reports[name] = reports[name].fillna(reports["station"].map(stations[name]))
    reports["height"] = reports["height"].fillna(height_m or np.nan)
    has_wind = np.isfinite(reports["u"] + reports["v"])
    for name, (what, way_out) in _WAYS_OUT.items():
        unknown = has_wind & reports[name].isna()
        if not unknown.any() or (name == "lat" and reports[name].notna().any()):  # a blank skips its report
            continue
        first = reports[unknown].iloc[0]
        if stations.empty or unknown.equals(has_wind):
            where = f"line {first['line']}" if first["line"] else "it"
            whose = f" (station {first['station']})" if first["station"] else ""
            hint = "" if whose or stations.empty else ", and the file's name starts with no listed station"
            raise InputError(f"{where}{whose} has no {what}{hint}; {way_out}")
        count = reports["station"][unknown].nunique()
        message = (
            f"{path}: {count} of its stations, such as {first['station']}, have no {what} and are left out"
        )
        warnings.warn(message, ScatwindWarning, stacklevel=2)
    return reports


def _read_file(path: Path, defaults: BuoyDefaults, stations: pd.DataFrame) -> pd.DataFrame:
    with naming(path):
        data = read_content(path).whole()
        if not (reader := next((reader for reader in READERS if reader.recognises(data)), None)):
            raise InputError("not buoy reports: it is neither UTF-8 text nor a mooring's NetCDF")
        return _placed(reader.read(data, defaults), path, stations, defaults.height_m)


def _station_numbers(reports: pd.DataFrame) -> IntArray:
    """One number for a buoy in every file: from its name and area, or else from its place."""
    step_deg = np.where(reports["station"] == "", 0.1, 1)
    key = reports[["station"]].assign(lat=reports["lat"] // step_deg, lon=reports["lon"] % 360 // step_deg)
    return pd.util.hash_pandas_object(key, index=False).to_numpy().view(np.int64)


def read_buoys(
    paths: PathLike | Iterable[PathLike],
    defaults: BuoyDefaults | None = None,
    *,
    stations: PathLike | None = None,
) -> xr.Dataset:
    """Read buoy reports, and adjust their winds to 10 m along a neutral logarithmic profile.

    Parameters
    ----------
    paths
        A file, several, or a folder: NDBC's text, ERDDAP's or your own CSV, or a mooring's NetCDF, plain or
        compressed.
    defaults
        The units of speed, the sense of directions and the height in m, where nothing else gives them.
    stations
        A CSV table with the columns `station`, `lat`, `lon` and `height` (m), for files that lack those.
        A file that names no station must have one at the start of its own name, as NDBC's do.

    Returns
    -------
    xarray.Dataset
        Along `report`: `time` (UTC), `lat` and `lon` (degrees), `station` (a number that stands for one buoy
        in every file), `name` (the station's, or empty), and `u` and `v` (m/s at 10 m, NaN where missing).

    Raises
    ------
    InputError
        If a file cannot be read, or its units, sense, height or position is unknown.

    Examples
    --------
    >>> buoys = read_buoys("ndbc/", stations="stations.csv")
    >>> buoys = read_buoys("mooring.csv", BuoyDefaults(units="knots", directions="from", height_m=4))
    """
    listed = pd.DataFrame() if stations is None else read_stations(Path(stations))
    parts = []
    for path in expanded(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths)):
        if isinstance(path, InputError):
            raise path
        if stations is None or path.resolve() != Path(stations).resolve():
            parts.append(_read_file(path, defaults or BuoyDefaults(), listed))
    if not parts:
        raise UsageError("read_buoys needs at least one file of reports")
    reports = pd.concat(parts, ignore_index=True)
    u, v, height, lat, lon = (reports[name].to_numpy(float) for name in ("u", "v", "height", "lat", "lon"))
    gain = profile_gain(np.hypot(u, v), height)
    columns = {"time": reports["time"].to_numpy("datetime64[ns]"), "lat": lat, "lon": lon}
    columns |= {"station": _station_numbers(reports), "u": u * gain, "v": v * gain}
    columns["name"] = reports["station"].to_numpy(object)
    return xr.Dataset({name: (REPORT, values) for name, values in columns.items()})
