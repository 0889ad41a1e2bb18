"""Print the tables of docs/results/quality-and-ice.md.

    python scripts/measure_quality.py FOLDER

FOLDER is the one that the tests know as SCATWIND_DATA: real ASCAT files in ascat/, and GFS fields in nwp/.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from markdown_table import print_table

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.flags import Flag, flagged
from scatwind.io.forecast import open_forecast
from scatwind.pipeline.training.rain import stormy_passes, with_showers
from scatwind.retrieval.ice_prior import near_shelf
from scatwind.retrieval.rain import SPOILT_FROM
from scatwind.simulation.swaths import simulate

SPEED_EDGES = (0, 4, 7, 10, 15, 25, 50)
SWATH_PARTS = ("Inner", "Middle", "Outer")
FEWEST_CELLS = 500
PRODUCTS = {f"{name.upper()} {km:g} km": (name, km) for name in ("ascat", "ers") for km in (25.0, 12.5)}
REAL = {
    "Metop-A orbit (fitted)": "M02*",
    "Metop-B orbit": "M01*",
    "Pacific pass, 25 km": "granules/h101*",
    "The same, 12.5 km": "granules/h102*",
}
#: South, north, west and east, in degrees. What they hold in February is beyond doubt.
REGIONS = {
    "North of 84°N (ice)": (84, 90, -180, 180),
    "Chukchi Sea (ice)": (71, 80, -180, -150),
    "Western Weddell Sea (ice)": (-76, -73, -58, -45),
    "Southern Barents Sea (water)": (70.5, 74, 34, 46),
    "Southern Ocean, 50–65°S (water)": (-65, -50, -180, 180),
}
TROPICS_DEG, SHOWER_MM_H, SHOWER_DRAWS, GALE = 35.0, 3.0, 8, 17.2
#: Added to the fore, mid and aft beams, in dB.
FAULTS = {
    "None": (0, 0, 0),
    "Fore +0.5 dB": (0.5, 0, 0),
    "Fore +1 dB": (1, 0, 0),
    "Aft +1 dB": (0, 0, 1),
    "Mid +1 dB": (0, 1, 0),
    "Mid −1 dB": (0, -1, 0),
    "Aft −3 dB": (0, 0, -3),
    "All +1 dB": (1, 1, 1),
}
LONGITUDES = range(0, 360, 30)


def sea_cells(swaths: Iterable[xr.Dataset]) -> pd.DataFrame:
    frames = []
    for swath in swaths:
        l2 = scatwind.retrieve(swath, dealias="median")
        flags, speed = l2.wvc_quality_flag.values, l2.alias_speed.values[..., 0]
        columns = {
            "lat": l2.lat.values,
            "lon": turn_deg(l2.lon.values, 0),
            "speed": speed,
            "incidence": l2.mid_incidence.values,
            "far": flagged(flags, Flag.FAR_FROM_MODEL),
            "ice": flagged(flags, Flag.ICE),
            "rain": flagged(flags, Flag.RAIN),
            "rejected": flagged(flags, Flag.REJECTED),
            "event": flagged(flags, Flag.MONITORING_EVENT),
            "wind": l2.wind_speed.values,
        }
        sea = np.isfinite(speed) & ~near_shelf(l2.lat.values, l2.lon.values) & ~flagged(flags, Flag.LAND)
        frames.append(
            pd.DataFrame({name: values[sea] for name, values in columns.items()}, np.flatnonzero(sea))
        )
    return pd.concat(frames)


def percent(found: pd.Series, digits: int = 1) -> str:
    return f"{100 * found.mean():.{digits}f}" if len(found) >= FEWEST_CELLS else ""


def rejection_row(name: str, cells: pd.DataFrame) -> list[str]:
    water = cells[~cells.ice]
    bins = pd.cut(water.speed, SPEED_EDGES), pd.qcut(water.incidence, len(SWATH_PARTS))
    rates = [rate for by in bins for rate in water.far.groupby(by, observed=False).agg(percent)]
    return [name, percent(water.far), *rates]


def rain_row(name: str, swath: xr.Dataset) -> list[str]:
    """Each draw of showers has its own law of rain."""
    dry, rng, draws = sea_cells([swath]).query("~ice"), np.random.default_rng(1), []
    for _ in range(SHOWER_DRAWS):
        showery, rate = with_showers(swath, rng)
        wet = sea_cells([showery]).join(dry.wind.rename("dry_wind"), how="inner")
        draws.append(wet[(rate.ravel()[wet.index] > SHOWER_MM_H) & (abs(wet.lat) < TROPICS_DEG)])
    wet, tropical = pd.concat(draws), abs(dry.lat) < TROPICS_DEG
    spoilt = wet.wind - wet.dry_wind > SPOILT_FROM
    shares = spoilt, spoilt & ~wet.far, spoilt & ~wet.rejected, dry.rain[tropical], dry.rain[~tropical]
    return [name, *map(percent, shares)]


def fault_row(name: str, swath: xr.Dataset) -> list[str]:
    faulty = (
        swath.assign(sigma0=swath.sigma0.copy(data=swath.sigma0.values + np.float32(db)))
        for db in FAULTS.values()
    )
    return [name, *(percent(sea_cells([each]).query("~ice").event, 0) for each in faulty)]


def region_rows(cells: pd.DataFrame) -> Iterator[list[str]]:
    for name, (south, north, west, east) in REGIONS.items():
        ice = cells.ice[cells.lat.between(south, north) & cells.lon.between(west, east)]
        yield [name, f"{len(ice):,}", f"{100 * ice.mean():.1f}"]


def passes(instrument: str, spacing_km: float, lat: float, **options: Any) -> pd.DataFrame:
    return sea_cells(
        simulate(instrument, spacing_km=spacing_km, over=(lat, lon), seed=lon, start="2020-06-15", **options)
        for lon in LONGITUDES
    )


def main(folder: Path) -> None:
    swaths = {name: scatwind.open_swath(sorted((folder / "ascat").glob(glob))) for name, glob in REAL.items()}
    real = {name: sea_cells([swath]) for name, swath in swaths.items()}
    _, gfs = open_forecast(folder / "nwp/gfs_0p25_2020061500.grib2").snapshot()
    weather = {name: passes(*product, -60, wind=gfs) for name, product in PRODUCTS.items()}
    storms = {name: passes(sensor, km, -60, rows=round(1200 / km)) for name, (sensor, km) in PRODUCTS.items()}
    simulated = {f"Simulated {name}": pd.concat([weather[name], storms[name]]) for name in PRODUCTS}

    speeds = [f"{low}–{high} m/s" for low, high in pairwise(SPEED_EDGES)]
    print_table(
        ["Swaths", "All", *speeds, *SWATH_PARTS],
        (rejection_row(*item) for item in (real | simulated).items()),
    )
    ers = simulate("ers", wind=gfs, over=(0, 200), rows=1600)
    judged = {name: swaths[name] for name in list(REAL)[1:]} | {"Simulated ERS": ers}
    print_table(
        ["Swath", "Spoilt", "and without bit 6", "and not rejected", "No showers: tropics", "elsewhere"],
        (rain_row(*item) for item in judged.items()),
    )
    gales = sea_cells(stormy_passes(6, np.random.default_rng(1))).query(f"wind > {GALE}")
    print(f"Gale-force cells of simulated cyclones with bit 9: {percent(gales.rain, 2)}%\n")
    print_table(["Swath", *FAULTS], (fault_row(*item) for item in judged.items()))
    print_table(["Region", "Cells", "Flagged as ice, %"], region_rows(real["Metop-B orbit"]))
    print_table(
        ["Simulated water", "GFS winds", "Cyclone", "Cyclone, above 25 m/s"],
        (
            [name, *(percent(cells.ice, 2) for cells in (weather[name], storm, storm[storm.speed > 25]))]
            for name, storm in storms.items()
        ),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
