"""Print the tables of docs/results/validation.md.

    python scripts/measure_validation.py FOLDER

FOLDER is the one that the tests know as SCATWIND_DATA: two real orbits in ascat/, a message of KNMI's winds in
operational/, and NDBC's files of 2017 in buoys/.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from markdown_table import print_table

import scatwind
from scatwind.conventions.angles import speed_and_direction
from scatwind.io.buoys import read_buoys
from scatwind.io.products.level2 import read_level2
from scatwind.pipeline.validation import collocate, validate
from scatwind.pipeline.validation.triple import SYSTEMS

#: NDBC's files do not give these. The places are approximate, and the height is that of a 3 m discus buoy.
STATIONS = """station,lat,lon,height
46001,56.30,-148.02,4
46026,37.75,-122.84,4
46076,59.50,-147.99,4
"""
#: The SD in m/s, of each component, that is added to the truth to make a reference and a forecast.
ADDED_ERRORS = ((1.0, 1.5), (0.5, 2.0))
SIMULATED_ROWS = 800
MEAN_STEP_DEG = 1.0


def differences(found: dict[str, Any]) -> list[str]:
    speed, direction = found["speed"], found["direction"]
    return [
        f"{found['count']:,}",
        f"{speed['bias']:+z.2f} ± {speed['sd']:.2f}",
        f"{direction['bias']:+z.1f} ± {direction['sd']:.1f}",
        f"{found['vector_rms']:.2f}",
        f"{found['wrong_share']:.2%}",
    ]


def operational(folder: Path) -> None:
    [path] = folder.glob("operational/*")
    theirs, swath = read_level2(path), scatwind.open_swath(path)
    alone = swath.drop_vars([name for name in swath.data_vars if str(name).startswith("background")])
    ours, unaided = scatwind.retrieve(swath), scatwind.retrieve(alone)
    cases = {
        "Ours − KNMI's": validate(ours, theirs),
        "Ours with no forecast − KNMI's": validate(unaided, theirs),
        "The same, untrusted winds too": validate(unaided, theirs, include_flagged=True),
        "Ours − forecast": validate(ours),
        "KNMI's − forecast": validate(theirs),
    }
    print_table(
        ["", "Pairs", "Speed, m/s", "Direction, °", "Vector RMS, m/s", "Over 90° off"],
        ([name, *differences(found)] for name, found in cases.items()),
    )


def buoys(folder: Path, orbits: Sequence[xr.Dataset]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (stations := Path(scratch, "stations.csv")).write_text(STATIONS)
        reports = {
            path.name[:5]: read_buoys(path, stations=stations) for path in sorted(folder.glob("buoys/*2017*"))
        }
    print_table(
        [
            "Buoy",
            "Satellite",
            "UTC",
            "Apart",
            "Buoy: m/s, from",
            "Ours: m/s, from",
            "Difference, m/s",
            "Stated, m/s",
        ],
        (
            [
                station,
                pair.platform.title(),
                f"{pair.time:%H:%M}",
                f"{pair.distance_km:.0f} km, {abs((pair.time - pair.reference_time).total_seconds()) / 60:.0f} min",
                f"{pair.reference_speed:.1f}, {(pair.reference_to_deg + 180) % 360:.0f}°",
                f"{pair.wind_speed:.1f}, {(pair.wind_to_deg + 180) % 360:.0f}°",
                f"{np.hypot(pair.wind_u - pair.reference_u, pair.wind_v - pair.reference_v):.1f}",
                f"{np.hypot(pair.wind_u_error, pair.wind_v_error):.1f}",
            ]
            for station, own in reports.items()
            for pair in collocate(orbits, own).itertuples()
        ),
    )


def total_error(orbits: Sequence[xr.Dataset]) -> None:
    def rows() -> Iterator[list[str]]:
        grids = {
            "Passes at 0.25°": {},
            f"Passes at {MEAN_STEP_DEG:g}°": {"resolution": MEAN_STEP_DEG},
            "Daily mean at 0.25°": {"mean": "daily"},
        }
        products = {"Level 2": orbits[0]} | {
            name: scatwind.grid(orbits[0], **how) for name, how in grids.items()
        }
        for name, product in products.items():
            check = validate(product, orbits[1])["total_error"]
            inside = [
                row["observed"] for rows in check["coverage"].values() for row in rows if row["stated"] == 0.9
            ]
            yield [
                name,
                f"{check['count']:,}",
                f"{check['stated_rms']:.2f}",
                f"{check['observed_rms']:.2f}",
                " / ".join(f"{share:.0%}" for share in inside),
                f"{check['rank_correlation']:.2f}",
            ]

    header = [
        "",
        "Pairs",
        "Stated RMS, m/s",
        "Observed RMS, m/s",
        "Inside 90%: u / v / ellipse",
        "Rank correlation",
    ]
    print_table(header, rows())


def triple_collocation() -> None:
    swath = scatwind.simulate(over=(-20, 250), rows=SIMULATED_ROWS, forecast_shift_km=0)
    l2, rng = scatwind.retrieve(swath), np.random.default_rng(0)
    truth = np.stack([swath["reference_u"].values, swath["reference_v"].values])
    own = validate(l2, swath)

    def rows() -> Iterator[list[str]]:
        for added in ADDED_ERRORS:
            reference, forecast = (speed_and_direction(*rng.normal(truth, sd)) for sd in added)
            dims = l2["wind_speed"].dims
            product = l2.assign(model_speed=(dims, forecast[0]), model_dir=(dims, forecast[1]))
            other = l2.assign(wind_speed=(dims, reference[0]), wind_dir=(dims, reference[1]))
            found = validate(product, other)["triple_collocation"]
            for name in "uv":
                known = added[0], own[name]["sd"], added[1]
                errors = (found[name][system]["error_sd"] for system in SYSTEMS)
                yield [
                    name,
                    f"{found['count']:,}",
                    *(f"{a:.2f} ({b:.2f})" for a, b in zip(errors, known, strict=True)),
                ]

    print_table(["Component", "Triples", *map(str.title, SYSTEMS)], rows())


def main(folder: Path) -> None:
    operational(folder)
    orbits = [
        scatwind.retrieve(scatwind.open_swath(next(folder.glob(f"ascat/{name}*")))) for name in ("M01", "M02")
    ]
    buoys(folder, orbits)
    total_error(orbits)
    triple_collocation()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
