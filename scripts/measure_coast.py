"""Print the tables of docs/results/coast-and-errors.md, from the real orbits.

python scripts/measure_coast.py DATA
"""

import sys
import tempfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import xarray as xr
from markdown_table import print_table
from scipy.spatial import KDTree

import scatwind
from scatwind.conventions.angles import components
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.conventions.sphere import EARTH_RADIUS_KM, unit_vectors
from scatwind.pipeline.calibration.fit import calibrate
from scatwind.pipeline.calibration.sensitivity import MOST_LATITUDE
from scatwind.retrieval.calibration import shipped_calibration

LAND_EDGES = (0.005, 0.02, 0.1, 0.3, 0.4)
OPEN_SEA_KM, OPEN_SEA_CELLS, PAIR_KM = 90.0, 6, 18.0
GREATEST_CHANGE = 2.5  # m/s; a greater difference of speed is taken for weather
Z_90 = 1.645


def cells(l2: xr.Dataset, **others: np.ndarray) -> dict[str, np.ndarray]:
    """The variables of the ice-free cells outside the polar seas, each flattened."""
    flags, rank = l2["wvc_quality_flag"].values, l2["selected_alias"].fillna(0).astype(int)
    values = {name: each.values for name, each in l2.variables.items() if each.ndim == 2} | others
    values["u"], values["v"] = components(values["wind_speed"], values["wind_dir"])
    values["own_speed"] = l2["alias_speed"].isel(alias=rank).values
    values["place"] = EARTH_RADIUS_KM * unit_vectors(values["lat"], values["lon"])
    values["good"] = trusted(flags) & np.isfinite(values["wind_speed"])
    kept = (abs(values["lat"]) < MOST_LATITUDE) & ~flagged(flags, Flag.ICE)
    return {name: each[kept] for name, each in values.items()}


def shore(swath: xr.Dataset, seen: xr.Dataset) -> np.ndarray:
    """Each coastal cell's land, trust, and own speed less the open sea's, when retrieved from `seen`."""
    found = cells(scatwind.retrieve(seen), land=swath["land_fraction"].values)
    sea, coast = found["good"] & (found["land"] == 0), found["land"] > 0
    km, nearest = KDTree(found["place"][sea]).query(found["place"][coast], OPEN_SEA_CELLS)
    offshore = np.ma.median(np.ma.array(found["wind_speed"][sea][nearest], mask=km > OPEN_SEA_KM), 1)
    excess = found["own_speed"][coast] - offshore.data
    return np.stack([found["land"][coast], found["good"][coast], excess])[:, km[:, 0] <= OPEN_SEA_KM]


def coast_row(name: str, swaths: list[xr.Dataset], *, by_mask: bool = False) -> list[str]:
    dropped = ["land_fraction", "beam_land_fraction"] * by_mask
    land, good, excess = np.hstack([shore(swath, swath.drop_vars(dropped)) for swath in swaths])
    row = [name]
    for band in (np.digitize(land, LAND_EDGES, right=True) == n for n in range(1, len(LAND_EDGES))):
        kept = excess[band & (good > 0)]
        row.append(f"{kept.size / band.sum():.0%}, {kept.mean():+.2f} ± {kept.std():.2f}")
    return row


def paired(swaths: list[xr.Dataset], **options: object) -> list[dict[str, np.ndarray]]:
    first, second = (cells(scatwind.retrieve(swath, **options)) for swath in swaths)
    km, nearest = KDTree(second["place"]).query(first["place"])
    kept = (km < PAIR_KM) & first["good"] & second["good"][nearest]
    return [
        {name: each[at] for name, each in found.items()}
        for found, at in ((first, kept), (second, nearest[kept]))
    ]


def evenness_row(name: str, swaths: list[xr.Dataset], calibration: object) -> list[str]:
    first, second = paired(swaths, calibration=calibration)
    faster, further = (first[key] - second[key] for key in ("wind_speed", "mid_incidence"))
    steady = abs(faster) < GREATEST_CHANGE
    return [name, f"{20 * np.polyfit(further[steady], faster[steady], 1)[0]:+.2f}", f"{faster.mean():+.2f}"]


def evenness_rows(b: xr.Dataset, a: xr.Dataset) -> list[list[str]]:
    flat = replace(shipped_calibration("metop-a"), tilt=None)
    rows = [evenness_row("Without the tilt", [b, a], flat), evenness_row("Shipped", [b, a], "auto")]
    half = b.sizes["row"] // 2
    halves = {"first": b.isel(row=slice(half)), "second": b.isel(row=slice(half, None))}
    for fitted, checked in (("first", "second"), ("second", "first")):
        with tempfile.TemporaryDirectory() as folder:
            for swath in (halves[fitted], a):
                swath.to_netcdf(Path(folder) / f"{swath.attrs['platform']}.nc")
            calibration = calibrate(folder, method="crossover", start=flat)
        name = f"Crossover on the {fitted} half, checked on the {checked}"
        rows.append(evenness_row(name, [halves[checked], a], calibration))
    return rows


def error_row(swaths: list[xr.Dataset], dealias: str) -> list[str]:
    first, second = paired(swaths, dealias=dealias)
    same_way = first["u"] * second["u"] + first["v"] * second["v"] > 0
    apart = abs(np.array([first[part] - second[part] for part in "uv"]))[:, same_way]
    sd = np.array([np.hypot(first[key], second[key]) for key in ("wind_u_error", "wind_v_error")])[
        :, same_way
    ]
    best, worst = np.quantile(sd, [0.2, 0.8])
    ratio = apart[sd >= worst].mean() / apart[sd <= best].mean()
    return [
        f"`{dealias}`",
        f"{np.median(first['wind_u_error']):.2f}",
        f"{np.mean(apart < Z_90 * sd):.0%}",
        f"{ratio:.1f}",
    ]


def main(data: Path) -> None:
    orbits = [scatwind.open_swath(path) for path in sorted(data.glob("ascat/*.bfr"))]
    coarse, fine = (scatwind.open_swath(data.glob(f"ascat/granules/{name}_*")) for name in ("h101", "h102"))
    bands = [f"{low:g} to {high:g}" for low, high in pairwise(LAND_EDGES)]
    rows = [
        coast_row("Two orbits", orbits),
        coast_row("The same, by the land mask", orbits, by_mask=True),
        coast_row("A Pacific pass", [coarse]),
        coast_row("The same at 12.5 km", [fine]),
    ]
    print_table(["Land fraction", *bands], rows)
    print_table(["Calibration", "Tilt, m/s per 20°", "Metop-B less Metop-A, m/s"], evenness_rows(*orbits))
    header = ["De-aliasing", "Median `wind_u_error`, m/s", "Inside the 90% interval", "Worst fifth over best"]
    print_table(header, [error_row(orbits, dealias) for dealias in ("auto", "2dvar", "median")])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
