"""What a file holds, in words."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.conventions.layout import find_layout, spacing_of
from scatwind.conventions.swath import TABLE
from scatwind.io.bufr import reader as bufr
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.products.level2 import REQUIRED, NotLevel2, level2_in
from scatwind.io.products.summary import SwathSummary, load_product, summarise

Facts = dict[str, str]
KINDS = {"swath": "backscatter", "level2": "Level 2 winds", "level3": "Level 3 winds"}
#: Attributes that are shown as they stand, where a file has them.
ATTRIBUTES = (
    "orbit_number",
    "institution",
    "band",
    "scatwind_version",
    "time_period",
    "pass_direction",
    "method",
)


class Description(NamedTuple):
    facts: Facts
    damage: str | None


def _share(where: BoolArray) -> str:
    return f"{np.count_nonzero(where):,} of {where.size:,} cells ({100 * where.mean():.0f}%)"


def _span(values: FloatArray, units: str) -> str:
    known = values[np.isfinite(values)]
    return f"{known.min():.1f} to {known.max():.1f}{units}" if known.size else "none"


def _longitudes(lon: FloatArray) -> str:
    """West to east the short way, so that a pass across 180° reads 170 to -170."""
    known = np.unique(np.round(lon[np.isfinite(lon)].astype(float) % 360, 1))
    if not known.size:
        return "none"
    gaps = np.diff(known, append=known[0] + 360)
    if known.size > 1 and gaps.max() < max(2 * np.median(gaps), 5):
        return "all round"
    west, east = (
        180 - (180 - known[index % known.size]) % 360 for index in (gaps.argmax() + 1, gaps.argmax())
    )
    return f"{west:.1f} to {east:.1f}°"


def _time(summary: SwathSummary) -> str:
    if np.isnat(summary.first_time):
        return "none"
    times = dict.fromkeys(np.datetime_as_string([summary.first_time, summary.last_time], "s"))
    return " to ".join(times).replace("T", " ") + " UTC"


def _size(summary: SwathSummary, dataset: xr.Dataset) -> str:
    if dataset.attrs.get("layout") == TABLE:
        return f"{summary.rows:,} triplets"
    if summary.kind == "level3":
        return f"{summary.rows:,} latitudes × {summary.cells:,} longitudes"
    return f"{summary.rows:,} rows × {summary.cells} cells, {spacing_of(dataset):g} km apart"


def _backscatter(swath: xr.Dataset) -> Facts:
    values = {name: variable.values for name, variable in swath.variables.items()}
    whole = np.asarray(values["usable"].all(axis=-1))
    facts = {
        "sigma0": _span(values["sigma0"], " dB"),
        "whole triplets": _share(whole),
        "free of land": _share(whole & ~(values["land_fraction"] > 0)),
        "forecast": _share(np.isfinite(values["background_u"])) if "background_u" in values else "none",
    }
    if "reference_u" in values:
        facts["reference winds"] = _share(np.isfinite(values["reference_u"]))
    if swath.attrs.get("layout") != TABLE:
        gaps = len(find_layout(values["lat"], values["lon"], values["time"]).runs) - 1
        facts["gaps"] = str(gaps or "none")
    return facts


def _winds(dataset: xr.Dataset) -> Facts:
    speed = dataset["wind_speed"].values
    return {"winds": _share(np.isfinite(speed)), "wind speed": _span(speed, " m/s")}


def _level2(l2: xr.Dataset) -> Facts:
    facts = _winds(l2)
    if "alias_speed" in l2:
        facts["aliases"] = _share(l2["alias_speed"].notnull().any("alias").values)
    if "wvc_quality_flag" in l2:
        flags = l2["wvc_quality_flag"].values
        facts["trusted winds"] = _share(np.isfinite(l2["wind_speed"].values) & trusted(flags))
        facts |= {"land": _share(flagged(flags, Flag.LAND)), "ice": _share(flagged(flags, Flag.ICE))}
    if missing := [name for name in REQUIRED if name not in l2.variables]:
        facts["lacks"] = ", ".join(missing)
    return facts | {
        "forecast": _share(np.isfinite(l2["model_speed"].values)) if "model_speed" in l2 else "none"
    }


def _winds_in_bufr(path: Path) -> xr.Dataset | None:
    with suppress(NotLevel2), naming(path):
        return level2_in(read_content(path))
    return None


def describe(path: Path) -> Description:
    """The facts of a swath, Level 2 or Level 3 file."""
    kind, format_name, dataset = load_product(path)
    winds = _winds_in_bufr(path) if format_name == bufr.NAME else None
    attrs = dataset.attrs if winds is None else dataset.attrs | winds.attrs
    with naming(path):
        summary = summarise(dataset, kind)
    facts = {
        "holds": f"{KINDS[kind]}{'' if winds is None else ' and ' + KINDS['level2']} ({format_name})",
        "instrument": summary.instrument,
        "platform": summary.platform,
        **{key.replace("_", " "): str(attrs[key]) for key in ATTRIBUTES if key in attrs},
        "level 1 software": str(summary.level1_software or ""),
        "time": _time(summary),
        "size": _size(summary, dataset),
        "latitude": _span(dataset.variables["lat"].values, "°"),
        "longitude": _longitudes(dataset.variables["lon"].values),
    }
    facts |= {"swath": _backscatter, "level2": _level2, "level3": _winds}[kind](dataset)
    facts |= {} if winds is None else _level2(winds)
    return Description(
        {key: value for key, value in facts.items() if value not in ("", "unknown")}, summary.damage
    )
