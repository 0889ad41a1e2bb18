"""Validating files: from paths to the JSON and the page."""

import hashlib
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from scatwind.errors import InputError, UsageError
from scatwind.io.buoys import BuoyDefaults, holds_buoys, read_buoys
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.listing import expanded
from scatwind.io.files.netcdf_structure import is_netcdf
from scatwind.io.forecast import open_forecast
from scatwind.io.products.level2 import NotLevel2, read_level2
from scatwind.io.products.report import write_report
from scatwind.io.swaths.opening import open_swath
from scatwind.pipeline.validation.compare import Tally
from scatwind.pipeline.validation.differences import SCATTER_EDGES
from scatwind.pipeline.validation.references import (
    Limits,
    Member,
    OtherForecast,
    OwnForecast,
    Reference,
    reference_of,
)
from scatwind.plot import validation as plots

PICTURE_DPI = 160
DIGEST_LETTERS = 8


class Report(NamedTuple):
    """`statistics` is what the JSON holds, and `paths` is empty if nothing could be compared."""

    statistics: dict[str, Any]
    paths: tuple[Path, ...]
    faults: list[str]


def _files(paths: Iterable[Path], out: Path, faults: list[str]) -> list[Path]:
    """Each file once."""
    found = list(expanded(paths, out=out))
    faults += [str(entry) for entry in found if isinstance(entry, InputError)]
    return list({entry.resolve(): entry for entry in found if isinstance(entry, Path)}.values())


def _load_reference(path: Path, read_reports: Callable[[Path], xr.Dataset]) -> xr.Dataset:
    with suppress(NotLevel2):
        return read_level2(path)
    with naming(path):
        content = read_content(path).whole()
        are_buoys = holds_buoys(content)
        if not are_buoys and not is_netcdf(content):
            raise InputError("is not NetCDF or a UTF-8 table; if it is a forecast, give it with --background")
    return read_reports(path) if are_buoys else open_swath(path)


def _members(
    paths: Sequence[Path], limits: Limits, read_reports: Callable[[Path], xr.Dataset], faults: list[str]
) -> list[Member]:
    members = []
    for path in paths:
        try:
            members.append(Member.of(str(path), partial(_load_reference, path, read_reports), limits))
        except InputError as error:
            faults.append(str(error))
    return members


def _pictures(statistics: dict[str, Any], tally: Tally) -> dict[str, bytes]:
    figures = {
        "scatter": plots.plot_scatter(tally.differences.scatter, SCATTER_EDGES),
        "by_speed": plots.plot_by_speed(statistics["by_speed"]),
        **{f"by_cell {product}": plots.plot_by_cell(rows) for product, rows in statistics["by_cell"].items()},
    }
    if any(statistics["reliability"].values()):
        figures["reliability"] = plots.plot_reliability(statistics["reliability"])
    pictures = {}
    for name, figure in figures.items():
        figure.savefig(stream := io.BytesIO(), format="png", dpi=PICTURE_DPI, metadata={"Software": None})
        pictures[name] = stream.getvalue()
    return pictures


def _stem(kind: str, groups: Iterable[Sequence[Path]], *settings: object) -> str:
    """A name that only the same comparison shares, so that no report replaces another's."""
    call = ascii([[[str(path.resolve()) for path in paths] for paths in groups], *settings])
    return f"validation_{kind}_{hashlib.sha256(call.encode()).hexdigest()[:DIGEST_LETTERS]}"


def validate_files(
    paths: Iterable[Path],
    *,
    out: Path,
    against: Sequence[Path] = (),
    background: Sequence[Path] = (),
    limits: Limits | None = None,
    buoys: BuoyDefaults | None = None,
    buoy_stations: Path | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Compare Level 2 files with a reference, and write the JSON and the page.

    A bad file spoils only itself.
    """
    if against and background:
        raise UsageError("give --against or --background, not both")
    limits, buoys = limits or Limits(), buoys or BuoyDefaults()
    tally, faults = Tally(limits), list[str]()
    products, others = _files(paths, out, faults), _files(against, out, faults)
    stations = [buoy_stations.resolve()] if buoy_stations else []
    others = [path for path in others if path.resolve() not in stations]
    if against and not others:
        raise UsageError("--against names only the table of stations; name the buoys' files")
    read_reports = partial(read_buoys, defaults=buoys, stations=buoy_stations)
    reference: Reference = OtherForecast(open_forecast(background)) if background else OwnForecast()
    if against:
        if not (members := _members(others, limits, read_reports, faults)):
            return Report({}, (), faults)
        reference = reference_of(members, limits)
    for done, path in enumerate(products, 1):
        try:
            tally.add(read_level2(path), reference, str(path))
        except InputError as error:
            faults.append(str(error))
        report(done, len(products))
    described = reference.describe() | {"files": [str(path) for path in (*others, *background)]}
    statistics = tally.statistics(described) | {"faults": faults}
    if not statistics["count"]:
        return Report(statistics, (), [*faults, _no_pairs(statistics)] if statistics["products"] else faults)
    stem = _stem(reference.describe()["kind"], (products, [*others, *stations], background), limits, buoys)
    return Report(statistics, write_report(statistics, _pictures(statistics, tally), out / stem), faults)


def _no_pairs(statistics: dict[str, Any]) -> str:
    first, *rest = statistics["products"]
    hint = ", or widen --max-km or --max-minutes" if "max_km" in statistics["reference"] else ""
    return (
        f"{first['name']}{f' and {len(rest)} more' if rest else ''}: no wind has a reference"
        f" at its place and time, so there is no report; check the dates{hint}"
    )
