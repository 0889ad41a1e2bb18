"""Rebuild the shipped quality and ice tables from one real ASCAT orbit of the northern winter.

    python scripts/build_tables.py METOP_A_ORBIT.bfr

The shipped ones come from EUMETSAT's Metop-A orbit of 2017-02-20 04:15 UTC. Run this again whenever the
shipped models or calibration change. No ice chart is used: EM starts from the climatology's sure ice and sure
water, so the classes are model-labelled.

That gives the tables of a calibrated ASCAT. Those of ERS, and of an ASCAT with no calibration, have the same
ice, and simulated water.
"""

import sys
from pathlib import Path

import numpy as np
from shipped_json import save

import scatwind
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.pipeline.level2.choices import processor_for
from scatwind.pipeline.training.tables import (
    fit_tables,
    fit_water,
    ice_labels,
    pass_of,
    refine,
    simulated_water,
)
from scatwind.retrieval.ice_prior import coldest_sst_c
from scatwind.retrieval.model import shipped_model
from scatwind.retrieval.quality import Scale
from scatwind.retrieval.tables import Tables

SURE_ICE_C, SURE_ICE_NORTH_OF_DEG, SURE_WATER_C = -1.5, 75.0, 4.0
#: From 25 to 12.5 km the tail of real residuals grows little, and that of simulated ones in step with Kp.
REAL_SCALE, SIMULATED_SCALE = Scale(0.4, 0.15), Scale(1.0, 0.08)
SIMULATED_CELLS = 200_000


def main(orbit: Path) -> None:
    rng, swath = np.random.default_rng(0), scatwind.open_swath(orbit)
    processor = processor_for(swath)
    sample = pass_of(swath, processor, REAL_SCALE)
    simulated = simulated_water(processor.inverter, REAL_SCALE, rng)

    sst = coldest_sst_c(swath.lat.values, swath.lon.values, swath.time.values[:, None])[sample.sea]
    sure_ice = (sst <= SURE_ICE_C) & (swath.lat.values[sample.sea] > SURE_ICE_NORTH_OF_DEG)
    labels = np.select([sure_ice, sst >= SURE_WATER_C], [1.0, 0.0], np.nan)
    start = fit_tables([sample], [labels], simulated, scale=REAL_SCALE, rng=rng)
    metop = refine(start, [sample], simulated, rng=rng)
    save(metop.to_dict(), "metop_tables")
    print(f"{labels.size} sea cells: {sure_ice.sum()} are sure ice and {(labels == 0).sum()} sure water")
    print(f"{ice_labels(metop, sample).sum():.0f} are ice after EM")

    for instrument in INSTRUMENTS:
        simulated = simulated_water(shipped_model(instrument), SIMULATED_SCALE, rng, SIMULATED_CELLS)
        save(Tables(fit_water([], simulated, SIMULATED_SCALE), metop.ice).to_dict(), f"{instrument}_tables")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
