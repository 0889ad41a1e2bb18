"""Rebuild the shipped rain network from real ASCAT swaths, with simulated showers over them.

    python scripts/build_rain_network.py METOP_A_ORBIT.bfr GRANULE_OF_12.5_KM...

The shipped one comes from EUMETSAT's Metop-A orbit of 2017-02-20 04:15 UTC and H SAF's eight granules of one
Pacific pass. Run this again whenever the shipped models, calibration or quality tables change.
"""

import sys
from itertools import chain
from pathlib import Path

import numpy as np
from shipped_json import save

import scatwind
from scatwind.pipeline.training.rain import fit_rain, seen_by_ers, stormy_passes

ORBIT_COPIES, PASS_COPIES, ERS_COPIES, STORMS = 14, 8, 14, 30  # each copy is under other showers


def main(orbit: Path, *granules: Path) -> None:
    rng, coarse, fine = np.random.default_rng(0), scatwind.open_swath(orbit), scatwind.open_swath(granules)
    swaths = chain(
        [coarse] * ORBIT_COPIES,
        [fine] * PASS_COPIES,
        (seen_by_ers(coarse, rng) for _ in range(ERS_COPIES)),
        stormy_passes(STORMS, rng),
    )
    save(fit_rain(swaths, rng).to_dict(), "rain_network")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
