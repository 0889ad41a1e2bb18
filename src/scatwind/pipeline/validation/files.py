"""Validating files: from paths to the JSON, the page and the table of pairs."""

import hashlib
import io
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from scatwind.errors import UsageError
from scatwind.io.buoys import BuoyDefaults, read_buoys
from scatwind.io.forecast import open_forecast
from scatwind.io.products.report import write_report
from scatwind.io.tables.writing import write_table
from scatwind.pipeline.validation.differences import SCATTER_EDGES
from scatwind.pipeline.validation.inputs import PAIRS_SUFFIX, Inputs
from scatwind.pipeline.validation.pairs import Matcher, Pairs
from scatwind.pipeline.validation.references import ForecastWinds, Limits, reference_of
from scatwind.pipeline.validation.tally import Tally
from scatwind.plot import validation as plots

PICTURE_DPI = 160
DIGEST_LETTERS = 8


class Report(NamedTuple):
    """Of one level of product. `statistics` is what the JSON holds."""

    statistics: dict[str, Any]
    paths: tuple[Path, ...]


class Outcome(NamedTuple):
    """There is no report and no table if nothing could be compared."""

    reports: list[Report]
    table: Path | None
    faults: list[str]


def _pictures(statistics: dict[str, Any], tally: Tally) -> dict[str, bytes]:
    figures = {
        "scatter": plots.plot_scatter(tally.differences.scatter, SCATTER_EDGES),
        "by_speed": plots.plot_by_speed(statistics["by_speed"]),
        **{f"by_cell {product}": plots.plot_by_cell(rows) for product, rows in statistics["by_cell"].items()},
    }
    if any(statistics["reliability"].values()):
        figures["reliability"] = plots.plot_reliability(statistics["reliability"])
    if statistics["total_error"]:
        figures["total_error"] = plots.plot_total_error(statistics["total_error"])
    pictures = {}
    for name, figure in figures.items():
        figure.savefig(stream := io.BytesIO(), format="png", dpi=PICTURE_DPI, metadata={"Software": None})
        pictures[name] = stream.getvalue()
    return pictures


def _code(groups: Iterable[Sequence[Path]], *settings: object) -> str:
    """Letters that only the same comparison shares, so that no report replaces another's."""
    call = ascii([[[str(path.resolve()) for path in paths] for paths in groups], *settings])
    return hashlib.sha256(call.encode()).hexdigest()[:DIGEST_LETTERS]


def _counted(
    products: Inputs, matcher: Matcher, tallies: dict[str, Tally], report: Callable[[int, int], None]
) -> Iterator[Pairs]:
    """Add each product to the tally of its level, and pass on its pairs."""
    for done, path in enumerate(products.files, 1):
        with products.using(path):
            for product in products.products(path):
                pairs = matcher.pairs(product)
                tallies[product.level].add(pairs)
                if pairs.found.label.size:
                    yield pairs
        report(done, len(products.files))


def _no_pairs(statistics: dict[str, Any]) -> str:
    first, *rest = statistics["products"]
    hint = ", or widen --max-km or --max-minutes" if "max_km" in statistics["reference"] else ""
    if statistics["reference"]["kind"] == "satellite":
        hint += " (winds are never paired with themselves)"
    return (
        f"{first['name']}{f' and {len(rest)} more' if rest else ''}: no wind has a reference"
        f" at its place and time, so there is no report; check the dates{hint}"
    )


def validate_files(
    paths: Iterable[Path],
    *,
    out: Path,
    against: Sequence[Path] = (),
    background: Sequence[Path] = (),
    limits: Limits | None = None,
    buoys: BuoyDefaults | None = None,
    buoy_stations: Path | None = None,
    reference_error: float | None = None,
    table_format: str | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """Compare files of winds with a reference, and write the JSON and the page of each level among them.

    With both `against` and `background`, the forecast is the third wind of the triple collocation.
    `table_format`, such as "csv", asks for a table of all the pairs too. A bad file spoils only itself.
    """
    limits, buoys, faults = limits or Limits(), buoys or BuoyDefaults(), list[str]()
    products, others = (
        Inputs.listed(named, faults, out=out, but=buoy_stations) for named in (paths, against)
    )
    if against and not others.files and not faults:
        raise UsageError("--against names only the table of stations; name the buoys' files")
    forecast = ForecastWinds(open_forecast(background) if background else None)
    members = others.members(limits, partial(read_buoys, defaults=buoys, stations=buoy_stations))
    if against and not members:
        return Outcome(
            [],
            None,
            faults or [f"{against[0]}: holds no winds, labels or buoys; give a forecast with --background"],
        )
    matcher = Matcher(
        reference_of(members, limits) if members else forecast, limits, forecast, reference_error
    )
    stem = f"validation_{matcher.reference.describe()['kind']}"
    tables = [buoy_stations] if buoy_stations else []
    code = _code(
        (products.files, [*others.files, *tables], background),
        limits,
        buoys,
        *filter(None, [reference_error]),
    )

    tallies: dict[str, Tally] = defaultdict(Tally)
    counted, table = _counted(products, matcher, tallies, report), None
    if table_format and (first := next(counted, None)):
        table = out / f"{stem}_{code}{PAIRS_SUFFIX}.{table_format}"
        write_table((pairs.table() for pairs in chain([first], counted)), table)
    deque(counted, maxlen=0)
    if not tallies and not faults:
        faults.append(f"{products.named[0]}: holds no Level 2 or Level 3 winds")

    found: dict[str, dict[str, Any]] = {
        level: tally.statistics(matcher) | {"faults": faults} for level, tally in tallies.items()
    }
    faults += [_no_pairs(statistics) for statistics in found.values() if not statistics["count"]]
    reports = []
    for level, statistics in found.items():
        if statistics["count"]:
            statistics["reference"]["files"] = [str(path) for path in (*others.files, *background)]
            name = "_".join([stem, *([] if level == "level2" else [level]), code])
            pictures = _pictures(statistics, tallies[level])
            reports.append(Report(statistics, write_report(statistics, pictures, out / name)))
    return Outcome(reports, table, faults)
