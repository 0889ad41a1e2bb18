"""Compare the de-aliasing methods, and print the tables of docs/results/dealiasing.md.

    python scripts/compare_dealiasing.py DATA [--cross-fit]

DATA is the folder of real files that docs/contributing.md describes. With --cross-fit, it also fits a
calibration on each real orbit alone, which takes minutes, and prints the table of docs/how-to/calibrate.md.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import dealiasing_checks as checks
import numpy as np
from markdown_table import print_table

import scatwind
from scatwind.dealias import METHODS
from scatwind.pipeline.calibration.fit import calibrate
from scatwind.pipeline.validation import validate_pairs
from scatwind.retrieval.calibration import METOP

SEEDS = range(5)


def real_swaths(data: Path) -> dict:
    paths = {"Metop-A": "ascat/M02*.bfr", "Metop-B": "ascat/M01*.bfr"}
    paths |= {"25 km granules": "ascat/granules/h101*", "12.5 km granules": "ascat/granules/h102*"}
    return {name: sorted(data.glob(pattern)) for name, pattern in paths.items()}


def real_figures(cells: dict, method: str) -> dict[str, str]:
    l2 = {name: scatwind.remove_ambiguity(each, dealias=method) for name, each in cells.items()}
    pair = checks.agreement(l2["Metop-B"], l2["Metop-A"])
    resolutions = checks.agreement(l2["25 km granules"], l2["12.5 km granules"], within_km=9)
    reversals = max(checks.reversed_neighbours(l2[name]) for name in ("Metop-A", "Metop-B"))
    return {
        "Two satellites: same way": f"{pair.same_way:.1%}",
        "Two satellites: vector RMS, m/s": f"{pair.vector_rms:.2f}",
        "Reversed neighbours, worse orbit": f"{reversals:.2%}",
        "One pass at 25 and 12.5 km: same way": f"{resolutions.same_way:.1%}",
    }


def doubt_rows(swaths: dict) -> list[list[str]]:
    l2 = {name: scatwind.retrieve(swath) for name, swath in swaths.items()}
    orbits = [swaths["Metop-A"], swaths["Metop-B"]]
    trials = {
        "One satellite against the other": checks.agreement(l2["Metop-B"], l2["Metop-A"]).trust,
        "25 against 12.5 km": checks.agreement(
            l2["25 km granules"], l2["12.5 km granules"], within_km=9
        ).trust,
        "48 rows alone against the whole orbit": checks.trust_when_deprived(orbits, rows=48),
        "8 rows alone": checks.trust_when_deprived(orbits, rows=8),
        "Dated half a year later": checks.trust_when_deprived(orbits, days=182),
    }
    return [[name, f"{t.wrong:.2%}", f"{t.wrong_if_kept:.2%}", f"{t.kept:.1%}"] for name, t in trials.items()]


def labelled_figures(cases: dict, method: str) -> dict[str, str]:
    figures = {}
    for case, inverted in cases.items():
        pairs = [(scatwind.remove_ambiguity(cells, dealias=method), swath) for cells, swath in inverted]
        found = validate_pairs(pairs, include_flagged=True)
        figures[f"Wrong: {case}"] = f"{found['wrong_share']:.2%}"
        if case == checks.CASES[0]:
            for instrument in ("ascat", "ers"):
                own = [pair for pair in pairs if pair[1].instrument == instrument]
                rms = validate_pairs(own, include_flagged=True)["vector_rms"]
                figures[f"Vector RMS, m/s: {case}, {instrument.upper()}"] = f"{rms:.2f}"
                figures[f"Power at 200 km over the truth's, {instrument.upper()}"] = (
                    f"{checks.spectrum_ratio(own):.2f}"
                )
    return dict(sorted(figures.items(), key=lambda item: not item[0].startswith("Wrong")))


def confidence_rows(cases: dict) -> list[list[str]]:
    rows = []
    for case, inverted in cases.items():
        stated, wrong = [], []
        for cells, swath in inverted:
            l2, truth = scatwind.remove_ambiguity(cells), checks.label_of(swath)
            scored = (abs(truth) > checks.LEAST_SPEED) & np.isfinite(l2.wind_speed.values)
            stated.append(l2.wind_dir_confidence.values[scored])
            wrong.append(checks.opposed(checks.wind_of(l2), truth)[scored])
        stated, wrong = np.concatenate(stated), np.concatenate(wrong)
        doubted = stated < np.quantile(stated, 0.1)
        shares = 1 - stated.mean(), wrong.mean(), wrong[stated > 0.99].mean()
        rows.append(
            [case.capitalize(), *(f"{share:.2%}" for share in shares), f"{doubted[wrong].mean():.0%}"]
        )
    return rows


def feature_figures(method: str) -> dict[str, str]:
    figures = {}
    for title, forecast_km in (("150 km off", 150), ("missing", None)):
        storms = [
            checks.typhoon(method, instrument=instrument, lat=lat, forecast_km=forecast_km, seed=seed)
            for instrument, lat, seed in product(("ascat", "ers"), (19, -17), SEEDS)
        ]
        kept = sum(storm.eye_error_km <= 25 and storm.turns_the_right_way for storm in storms)
        _, moved_km, _, wrong = np.transpose(storms)
        moved = f"{np.median(moved_km):.0f}, {moved_km.max():.0f}"
        figures |= {
            f"Storm {title}: eye and sense kept": f"{kept} of {len(storms)}",
            f"Storm {title}: circulation moved, km (median, most)": moved,
            f"Storm {title}: wrong within 300 km": f"{wrong.mean():.1%}",
        }
    fronts = [
        checks.front_sharpness(method, instrument=i, seed=s) for i, s in product(("ascat", "ers"), SEEDS)
    ]
    return figures | {"Share of a front's step that is kept": f"{np.mean(fronts):.2f}"}


def print_methods(title: str, figures_of) -> None:
    columns = [figures_of(method) for method in METHODS]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table([title, *(f"`{method}`" for method in METHODS)], rows)


def print_cross_fit(paths: dict, swaths: dict) -> None:
    fits = {f"Fitted on {name}": calibrate(paths[name], method="self") for name in ("Metop-A", "Metop-B")}
    rows = []
    for title, fit in ({"None": None} | fits | {"Shipped: fitted on both": "auto"}).items():
        if fit not in (None, "auto"):
            fit = replace(fit, platforms=METOP)
        l2 = {name: scatwind.retrieve(swath, calibration=fit or "none") for name, swath in swaths.items()}
        pair = checks.agreement(l2["Metop-B"], l2["Metop-A"])
        shares = (f"{checks.best_fit_chosen(each):.1%}" for each in l2.values())
        rows.append([title, *shares, f"{pair.same_way:.1%}", f"{pair.vector_rms:.2f}"])
    print_table(["Calibration", *swaths, "Two satellites: same way", "Vector RMS, m/s"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cross-fit", action="store_true")
    options, rng = parser.parse_args(), np.random.default_rng(0)

    paths = real_swaths(options.data)
    swaths = {name: scatwind.open_swath(files) for name, files in paths.items()}
    cells = {name: scatwind.invert(swath) for name, swath in swaths.items()}
    print_methods("Real σ0", lambda method: real_figures(cells, method))
    print_table(["Real σ0", "Reversed, of all", "Reversed, of the trusted", "Trusted"], doubt_rows(swaths))

    labelled = [scatwind.open_swath(path) for path in sorted(options.data.glob("twins/*.nc"))]
    cases = {
        case: [(scatwind.invert(checks.as_case(swath, case, rng)), swath) for swath in labelled]
        for case in checks.CASES
    }
    print_methods("Simulated σ0", lambda method: labelled_figures(cases, method))
    header = [
        "Case",
        "Stated wrong",
        "Wrong",
        "Wrong above 0.99",
        "Share of the wrong in the least confident tenth",
    ]
    print_table(header, confidence_rows(cases))
    print_methods("Simulated σ0 and winds", feature_figures)
    if options.cross_fit:
        print_cross_fit(paths, swaths)


if __name__ == "__main__":
    main()
