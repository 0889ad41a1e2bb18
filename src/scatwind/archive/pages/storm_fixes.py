"""A tree's storm fixes, read without pandas, and linked from pass to pass into storms."""

import csv
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scatwind.conventions.nautical import QUADRANTS, THRESHOLDS_KT
from scatwind.conventions.sphere import distance_km

#: A satellite can miss a storm on two passes in a row.
LONGEST_GAP_S = 36 * 3600
#: Two fixes of one centre lie this far apart at most, plus the way that the storm can have come.
SLACK_KM, FARTHEST_KM = 150.0, 1200.0
TROPICS_DEG, TROPICAL_KM_H, EXTRATROPICAL_KM_H = 30.0, 35.0, 80.0


class Radius(NamedTuple):
    """`nmi` is None in a quadrant that was not seen. A radius that was `cut` off is a lower bound."""

    nmi: float | None
    cut: bool


class Fix(NamedTuple):
    """`table` and `picture` are names in the tree. `radii` has the quadrants of each threshold in knots."""

    time: float
    lat: float
    lon: float
    platform: str
    storm_id: str
    name: str
    centre: str
    peak_kt: float | None
    radii: dict[int, list[Radius]]
    table: str
    picture: str


def _number(text: str) -> float | None:
    return float(text) if text else None


def read_fixes(root: Path, table: str) -> list[Fix]:
    with (root / table).open(encoding="utf-8-sig", newline="") as stream:
        return [
            Fix(
                datetime.fromisoformat(row["time"]).timestamp(),
                float(row["lat"]),
                float(row["lon"]),
                row["platform"],
                row["storm_id"],
                row["name"],
                row["centre"],
                (peak := _number(row["max_wind_kt"])) and peak // 1,  # 63.6 knots is not hurricane force
                {
                    kt: [
                        Radius(_number(row[f"r{kt}_{q}_nmi"]), bool(row[f"r{kt}_{q}_cut"])) for q in QUADRANTS
                    ]
                    for kt in THRESHOLDS_KT
                },
                table,
                f"{table.removesuffix('.csv')}_{number}.png",
            )
            for number, row in enumerate(csv.DictReader(stream, restval=""))
        ]


def _nearest(storms: list[list[Fix]], fix: Fix) -> list[Fix] | None:
    """Of the storms that could have reached this place since their last fix."""
    if not storms:
        return None
    time, lat, lon = np.array([storm[-1][:3] for storm in storms]).T
    speed_km_h = np.where(np.maximum(abs(lat), abs(fix.lat)) < TROPICS_DEG, TROPICAL_KM_H, EXTRATROPICAL_KM_H)
    reach_km = np.minimum(SLACK_KM + speed_km_h * (fix.time - time) / 3600, FARTHEST_KM)
    apart_km = distance_km(lat, lon, np.array(fix.lat), np.array(fix.lon))
    apart_km[(apart_km > reach_km) | (lat * fix.lat < 0)] = np.inf
    return storms[apart_km.argmin()] if np.isfinite(apart_km).any() else None


def link(fixes: Iterable[Fix]) -> list[list[Fix]]:
    """Each storm's fixes in order of time. A track's identifier decides; without one, nearness does."""
    storms: list[list[Fix]] = []
    alive: list[list[Fix]] = []
    identified: dict[str, list[Fix]] = {}
    for fix in sorted(fixes, key=lambda fix: (fix.time, fix.picture)):
        alive = [storm for storm in alive if fix.time - storm[-1].time <= LONGEST_GAP_S]
        free = [storm for storm in alive if not (fix.storm_id and any(seen.storm_id for seen in storm))]
        if (storm := identified.get(fix.storm_id) or _nearest(free, fix)) is None:
            storms.append(storm := [])
        storm.append(fix)
        alive = [*(other for other in alive if other is not storm), storm]
        if fix.storm_id:
            identified[fix.storm_id] = storm
    return storms
