"""Print the tables of docs/results/validation.md.

    python scripts/measure_validation.py FOLDER

FOLDER is the one that the tests know as SCATWIND_DATA: two real orbits in ascat/, KNMI's winds in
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

#: NDBC's files do not give these. The places are approximate, and so is the height.
STATIONS = """station,lat,lon,height
46001,56.30,-148.02,4
46026,37.75,-122.84,4
46076,59.50,-147.99,4
"""
#: The SD in m/s, of each component, that is added to the truth to make a reference and a forecast.
ADDED_ERRORS = ((1.0, 1.5), (0.5, 2.0))
SIMULATED_ROWS, DRAWS = 800, 10
GRID_STEPS_DEG = (0.25, 1.0)


def differences(product: xr.Dataset, against: xr.Dataset | None = None, **options: Any) -> list[str]:
    found, pairs = validate(product, against, **options), collocate(product, against, **options)
    median = np.median(
        np.hypot(pairs["wind_u"] - pairs["reference_u"], pairs["wind_v"] - pairs["reference_v"])
    )
    speed, direction = found["speed"], found["direction"]
    return [
        f"{found['count']:,}",
        f"{speed['bias']:+z.2f} ± {speed['sd']:.2f}".replace("-", "−"),
        f"{direction['bias']:+z.1f} ± {direction['sd']:.1f}".replace("-", "−"),
        f"{median:.2f} / {found['vector_rms']:.2f}",
        f"{found['wrong_share']:.2%}",
    ]


def operational(folder: Path) -> None:
    [path] = folder.glob("operational/*")
    theirs, swath = read_level2(path), scatwind.open_swath(path)
    alone = swath.drop_vars([name for name in swath.data_vars if str(name).startswith("background")])
    ours, unaided = scatwind.retrieve(swath), scatwind.retrieve(alone)
    cases = {
        "Ours − KNMI's": differences(ours, theirs),
        "Ours with no forecast − KNMI's": differences(unaided, theirs),
        "The same, untrusted winds too": differences(unaided, theirs, include_flagged=True),
        "Ours − forecast": differences(ours),
        "KNMI's − forecast": differences(theirs),
    }
    print_table(
        ["", "Pairs", "Speed, m/s", "Direction, °", "Vector: median / RMS, m/s", "Over 90° off"],
        ([name, *row] for name, row in cases.items()),
    )


def buoys(folder: Path, orbits: Sequence[xr.Dataset]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (stations := Path(scratch, "stations.csv")).write_text(STATIONS)
        reports = read_buoys(sorted(folder.glob("buoys/*2017*")), stations=stations)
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
                pair.reference,
                pair.platform.title(),
                f"{pair.time:%H:%M}",
                f"{pair.distance_km:.0f} km, {abs(pair.time - pair.reference_time).seconds / 60:.0f} min",
                f"{pair.reference_speed:.1f}, {(pair.reference_to_deg + 180) % 360:.0f}°",
                f"{pair.wind_speed:.1f}, {(pair.wind_to_deg + 180) % 360:.0f}°",
                f"{np.hypot(pair.wind_u - pair.reference_u, pair.wind_v - pair.reference_v):.1f}",
                f"{np.hypot(pair.wind_u_error, pair.wind_v_error):.1f}",
            ]
            for pair in collocate(orbits, reports).sort_values(["reference", "time"]).itertuples()
        ),
    )


def total_error(orbits: Sequence[xr.Dataset]) -> None:
    def rows() -> Iterator[list[str]]:
        grids = {f"Passes at {step:g}°": scatwind.grid(orbits[0], step) for step in GRID_STEPS_DEG}
        products = {"Level 2": orbits[0]} | grids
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
    truth, dims = np.stack([swath["reference_u"].values, swath["reference_v"].values]), l2["wind_speed"].dims
    days = [l2.assign(time=l2["time"] + np.timedelta64(day, "D")) for day in range(DRAWS)]
    own = collocate(l2, swath)

    def with_noise(day: xr.Dataset, names: tuple[str, str], sd: float) -> xr.Dataset:
        drawn = speed_and_direction(*rng.normal(truth, sd))
        return day.assign({name: (dims, values) for name, values in zip(names, drawn, strict=True)})

    def rows() -> Iterator[list[str]]:
        for added in ADDED_ERRORS:
            references = [with_noise(day, ("wind_speed", "wind_dir"), added[0]) for day in days]
            products = (with_noise(day, ("model_speed", "model_dir"), added[1]) for day in days)
            found = validate(products, references)["triple_collocation"]
            for name in "uv":
                ours, true = own[f"wind_{name}"], own[f"reference_{name}"]
                known = added[0], (ours / np.polyfit(true, ours, 1)[0] - true).std(), added[1]
                errors = (found[name][system]["error_sd"] for system in SYSTEMS)
                yield [
                    name,
                    f"{found['count']:,}",
                    *(f"{a:.3f} ({b:.3f})" for a, b in zip(errors, known, strict=True)),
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
