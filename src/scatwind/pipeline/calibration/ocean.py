"""Ocean calibration: an offset for each beam and cell, from a forecast.

offset = 16 log10(mean z simulated / mean z measured) dB, with z = σ0^0.625. The means are weighted to a
uniform spread of directions, so that the forecast's errors in direction cancel.
"""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from scatwind.conventions.angles import compass_deg, relative_direction_deg, speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.errors import CalibrationError
from scatwind.io.forecast import Forecast
from scatwind.pipeline.calibration.plausible import require_plausible
from scatwind.pipeline.calibration.sensitivity import MOST_LATITUDE
from scatwind.pipeline.forecast_labels import forecast_labels
from scatwind.pipeline.level2.choices import Processor
from scatwind.retrieval.inversion import whole_triplets

SPEED_EDGES = np.array([3.0, 6.0, 9.0, 13.0, 25.0])  # lighter winds are noise, and stronger ones are rare
DIRECTION_BINS = 12
MOST_WEIGHT = 4.0  # of a cell whose direction is rare, so that a handful cannot set the mean
LEAST_WINDS = 100  # in each column of cells
DB_PER_DECADE_OF_Z = 16.0


def _sums(swath: xr.Dataset, processor: Processor, forecast: Forecast | None) -> FloatArray:
    """The count, the three simulated z and the three measured z, by cell, speed and direction."""
    speed, to_deg = speed_and_direction(*forecast_labels(swath, forecast))
    triplets = processor.triplets(swath)
    keep = whole_triplets(triplets, swath["usable"].values) & (swath["land_fraction"].values == 0)
    keep &= (abs(swath["lat"].values) < MOST_LATITUDE) & (speed >= SPEED_EDGES[0]) & (speed < SPEED_EDGES[-1])
    phi = relative_direction_deg(to_deg[keep, None], triplets.look_azimuth_deg[keep])
    incidence, felt = triplets.incidence_deg[keep], speed[keep]
    if processor.tilt:  # it is taken out of the speeds, so the offsets must leave it in σ0
        felt = felt + processor.tilt.excess(felt, incidence[:, 1])
    simulated = processor.inverter.function(incidence, felt[:, None], phi)
    z = 10 ** (
        np.hstack([np.zeros_like(phi[:, :1]), simulated, triplets.sigma0_db[keep]]) / DB_PER_DECADE_OF_Z
    )
    direction_bin = (compass_deg(phi[:, 1]) * DIRECTION_BINS / 360).astype(int) % DIRECTION_BINS
    sums = np.zeros((keep.shape[1], len(SPEED_EDGES) - 1, DIRECTION_BINS, z.shape[1]))
    np.add.at(sums, (np.nonzero(keep)[1], np.digitize(speed[keep], SPEED_EDGES) - 1, direction_bin), z)
    return sums


def ocean_offsets_db(
    swaths: Iterable[xr.Dataset], processor: Processor, forecast: Forecast | None
) -> FloatArray:
    """What to add to σ0, as (cell, beam), on top of the processor's calibration."""
    sums = np.asarray(sum(_sums(swath, processor, forecast) for swath in swaths))
    counts = sums[..., :1]
    if (fewest := counts.sum((1, 2, 3)).min()) < LEAST_WINDS:
        raise CalibrationError(
            f"one column of cells has only {fewest:.0f} forecast winds over open sea within"
            f" {MOST_LATITUDE:g}° of the equator, and its offsets need {LEAST_WINDS}; give more swaths"
        )
    weights = np.minimum(counts.mean(2, keepdims=True) / np.maximum(counts, 1), MOST_WEIGHT)
    means = (weights * sums).sum((1, 2))
    offsets_db = DB_PER_DECADE_OF_Z * np.log10(means[:, 1:4] / means[:, 4:])
    require_plausible(offsets_db, "that the forecast is the 10 m wind in m/s, and not in knots")
    return offsets_db
