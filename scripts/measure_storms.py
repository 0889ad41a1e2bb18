"""Print the figures of docs/results/storms.md: how well simulated cyclones, and those of GFS, are fixed.

python scripts/measure_storms.py DATA
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from markdown_table import print_table

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.nautical import KM_PER_NAUTICAL_MILE, KNOTS_PER_M_S, QUADRANTS
from scatwind.conventions.sphere import bearing_deg, destination, distance_km
from scatwind.io.forecast import open_forecast
from scatwind.simulation.weather import Cyclone, Front, combined, prevailing

STORMS, ROWS_KM, FOUND_KM = 30, 3000, 200
#: How far the centre lies to the right of the middle of the right-hand swath, in km, and what else differs.
CASES = {
    "ASCAT, 25 km": ((-200, 200), {}),
    "ASCAT, 12.5 km": ((-200, 200), {"spacing_km": 12.5}),
    "ERS": ((-180, 180), {"instrument": "ers"}),
    "Rain bands": ((-200, 200), {"rain": True}),
    "Up to 150 km off the swath": ((270, 400), {}),
    "In the nadir gap": ((-800, -350), {}),
}


def weather(centre, rng):
    """A cyclone of any size, made lopsided by a weaker one beside it, in the prevailing winds."""
    peak_km = rng.uniform(35, 130)
    beside = destination(*np.array([*centre, rng.uniform(0, 360), 4 * peak_km]))
    cyclone = Cyclone(centre, rng.uniform(19, 38), peak_km, rng.uniform(500, 1100), rng.uniform(0.4, 0.9))
    return combined(prevailing, cyclone, Cyclone(beside, rng.uniform(0, 4), 3 * peak_km))


def rain_bands(swath, centre, rng):
    km = distance_km(swath.lat.values, swath.lon.values, *np.array(centre))
    angle = np.radians(bearing_deg(*np.array(centre), swath.lat.values, swath.lon.values))
    return 25 * np.exp(-km / 250) * np.cos(angle + km / 60 + rng.uniform(0, 7)).clip(0) ** 2


def trial(across_km, options, rng):
    """The centre's miss and stated error, and the errors of the peak and of the whole gale radii."""
    options = dict(options, over=(rng.choice([-1, 1]) * rng.uniform(12, 22), rng.uniform(-135, -120)))
    options |= {"rows": round(ROWS_KM / options.get("spacing_km", 25)), "seed": rng.integers(1 << 30)}
    raining = options.pop("rain", False)
    centre = tuple(map(float, destination(*np.array([*options["over"], 80, rng.uniform(*across_km)]))))
    wind = weather(centre, rng)
    swath = scatwind.simulate(wind=wind, **options)
    if raining:
        swath = scatwind.simulate(wind=wind, rain_mm_h=rain_bands(swath, centre, rng), **options)
    fixes = scatwind.storms.find_storms(scatwind.retrieve(swath))
    misses = distance_km(fixes.lat.to_numpy(), fixes.lon.to_numpy(), *np.array(centre))
    if (misses < FOUND_KM).sum() != 1:
        return None, (misses >= FOUND_KM).sum()
    fix = fixes.iloc[misses.argmin()]
    km = distance_km(swath.lat.values, swath.lon.values, *np.array(centre))
    knots = np.hypot(swath.reference_u, swath.reference_v).values * KNOTS_PER_M_S
    quadrant = bearing_deg(*np.array(centre), swath.lat.values, swath.lon.values) // 90
    radii = [
        abs(fix[f"r34_{name}_nmi"] * KM_PER_NAUTICAL_MILE / km[gale].max() - 1)
        for number, name in enumerate(QUADRANTS)
        if (gale := (knots >= 34) & (quadrant == number)).any() and not fix[f"r34_{name}_cut"]
    ]
    return (misses.min(), fix.centre_error_km, fix.max_wind_kt - knots.max(), radii), len(fixes) - 1


def case_row(title, across_km, options, rng):
    results, others = zip(*(trial(across_km, options, rng) for _ in range(STORMS)), strict=True)
    found = [result for result in results if result]
    misses, stated, peaks, radii = zip(*found, strict=True)
    radii = [share for each in radii for share in each if np.isfinite(share)]
    return (
        title,
        f"{len(found)} of {STORMS}",
        f"{np.median(misses):.0f} / {max(misses):.0f}",
        f"{np.mean(np.array(misses) < 2 * np.array(stated)):.0%}",
        f"{np.median(peaks):+.1f}",
        f"{np.median(radii):.1%}" if len(radii) > 5 else "",
        sum(others),
    )


def fronts(rng):
    """How many fixes passes over strong fronts give."""
    count = 0
    for _ in range(STORMS):
        over = (rng.choice([-1, 1]) * rng.uniform(30, 45), -140)
        front = Front(
            over, rng.uniform(0, 180), rng.uniform(15, 36), rng.uniform(10, 60), rng.uniform(700, 3000)
        )
        swath = scatwind.simulate(
            wind=combined(prevailing, front), over=over, rows=120, seed=rng.integers(1 << 30)
        )
        count += len(scatwind.storms.find_storms(scatwind.retrieve(swath)))
    return count


def calm_eye_km(wind, fix):
    """From a fix to the nearest point about which the true wind turns a whole circle."""
    east, north = np.meshgrid(*[np.arange(-400.0, 401, 20)] * 2)
    u, v = wind(
        *destination(
            *np.array([fix.lat, fix.lon]), np.degrees(np.arctan2(east, north)), np.hypot(east, north)
        )
    )
    to_deg = np.degrees(np.arctan2(v, u))
    ring = [to_deg[:-1, :-1], to_deg[:-1, 1:], to_deg[1:, 1:], to_deg[1:, :-1], to_deg[:-1, :-1]]
    turned = sum(turn_deg(after, before) for before, after in pairwise(ring))
    return np.hypot(east + 10, north + 10)[:-1, :-1][turned > 180].min(initial=np.inf)


def analysis_rows(data, rng):
    misses = {"seen": [], "estimated": []}
    for path in sorted(data.glob("nwp/gfs_0p25*")):
        start, wind = open_forecast(path).snapshot()
        for lon in rng.uniform(0, 10) + np.arange(0, 360, 10):
            swath = scatwind.simulate(wind=wind, over=(0, lon), rows=640, start=start, ascending=False)
            for fix in scatwind.storms.find_storms(scatwind.retrieve(swath)).itertuples():
                misses[fix.centre].append(calm_eye_km(wind, fix))
    for kind, km in misses.items():
        near = [each for each in km if each < 250]
        yield kind, len(km), len(near), f"{np.median(near):.0f}"


def main(data):
    rng = np.random.default_rng(1)
    headings = [
        "Found",
        "Miss, km: median / worst",
        "Within twice the stated error",
        "Peak, knots",
        "Gale radii",
        "Stray",
    ]
    print_table(["Case", *headings], (case_row(title, *case, rng) for title, case in CASES.items()))
    print(f"{STORMS} passes over fronts gave {fronts(rng)} fixes.\n")
    print_table(
        ["Centre", "Fixes", "With a closed circulation within 250 km", "Median distance, km"],
        analysis_rows(data, rng),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
