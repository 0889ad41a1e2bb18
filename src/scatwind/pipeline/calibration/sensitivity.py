"""What the confident cells of a swath say about the departure's coefficients and the beams' biases."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.angles import relative_direction_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.flags import Flag, flagged
from scatwind.pipeline.level2.choices import processor_for
from scatwind.pipeline.level2.retrieve import retrieve
from scatwind.retrieval import departure
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model import Model
from scatwind.retrieval.residuals import cone_residuals
from scatwind.retrieval.triplets import Triplets

MOST_LATITUDE = 55.0  # clear of ice
LEAST_CONFIDENCE, LEAST_SPEED = 0.9, 2.0
SPEED_STEP, TURN_STEP_DEG = 0.1, 1.0  # for differences
SATURATED_DB = 0.03  # per m/s; where σ0 rises more slowly than this, it says little of the speed


class Sensitivity(NamedTuple):
    """The last axis of a matrix runs over the departure's coefficients, and then the three beams."""

    residual_db: FloatArray  # each cell's distance from the calibrated cone
    design: FloatArray  # how each unknown moves the cone there, in dB
    slowing: FloatArray  # how it lowers the retrieved speed, summed over the cells near each speed knot
    counts: FloatArray  # of those cells


def sensitivity_of(swath: xr.Dataset, model: Model, calibration: Calibration) -> Sensitivity:
    l2 = retrieve(swath, model=model, calibration=calibration)
    keep = (l2["wind_dir_confidence"].values > LEAST_CONFIDENCE) & (l2["wind_speed"].values > LEAST_SPEED)
    keep &= abs(l2["lat"].values) < MOST_LATITUDE
    # Poor fits stay in: before calibration, they are just the cells that show the departure.
    keep &= ~flagged(l2["wvc_quality_flag"].values, Flag.LAND | Flag.INVERSION_FAILED)
    chosen = l2["selected_alias"].values[keep].astype(int)[:, None]
    speed, to_deg = (
        np.take_along_axis(l2[name].values[keep], chosen, 1) for name in ("alias_speed", "alias_dir")
    )

    processor = processor_for(swath, model, calibration)
    triplets = Triplets(*(values[keep] for values in processor.triplets(swath)))
    residual, normal = cone_residuals(processor.inverter.function, triplets, speed[:, 0], to_deg[:, 0])
    incidence, phi = triplets.incidence_deg, relative_direction_deg(to_deg, triplets.look_azimuth_deg)
    harmonics, by_incidence, by_speed = departure.factors(incidence, speed[:, 0], phi)

    def seen_along(direction: FloatArray) -> FloatArray:
        """Each unknown's effect on the three σ0, projected on a (cell, beam) direction."""
        by_beams = (direction[..., None] * harmonics).transpose(0, 2, 1) @ by_incidence
        coefficients = by_beams[..., None] * by_speed[:, None, None]
        return np.hstack([coefficients.reshape(len(residual), np.prod(departure.SHAPE)), direction])

    # A change in σ0 changes the speed by its part along the cone that no turn of the wind can take up.
    on_cone = model.function(incidence, speed, phi)
    faster = (model.function(incidence, speed + SPEED_STEP, phi) - on_cone) / SPEED_STEP
    unturned = np.cross(model.function(incidence, speed, phi + TURN_STEP_DEG) - on_cone, normal.T)
    unturned /= np.linalg.norm(unturned, axis=1, keepdims=True) + 1e-9
    gain = (unturned * faster).sum(1, keepdims=True)
    per_db = unturned * gain / (gain**2 + SATURATED_DB**2)
    return Sensitivity(residual, seen_along(normal.T), by_speed.T @ seen_along(per_db), by_speed.sum(0))
