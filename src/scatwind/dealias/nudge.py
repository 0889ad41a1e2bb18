"""Settling doubtful cells as a classic analysis would, where the forecast is good.

The analysis is the forecast, drawn a few times towards the aliases nearest to it: 2DVAR's idea, at a small
part of its cost. It adds to the log prior, and the more so the better the forecast fits.
"""

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import FloatArray
from scatwind.dealias.scene import Scene
from scatwind.dealias.sides import unit, wind_in, windowed
from scatwind.retrieval.triplets import Frame

ROUNDS = 4
REACH_KM = 175.0  # of the triangle that smooths the increments
ERROR = 1.8  # m/s; the analysis's, in each component
LEAST_COVER = 0.25  # where less of the window has winds, the increment shrinks
POOR_MISFIT, JUDGED_KM = 2.5, 1000.0  # a forecast this many m/s from the aliases over this far has little say
LONGEST, LIGHT_WIND = 1.5, 2.0


def nudge(scene: Scene, frame: Frame) -> FloatArray:
    """Vectors along the analysis, (x or y, row, cell): longer where the forecast fits; zero without one."""
    forecast = wind_in(frame, scene.background_u, scene.background_v)
    known = scene.trusted & np.isfinite(forecast[0])
    if not known.any():
        return np.zeros_like(forecast)
    offsets = scene.alias_speed * unit(frame.to_network(scene.alias_to_deg)) - forecast[:, None]
    has_alias = known & np.isfinite(offsets[0])
    offsets = np.where(has_alias, offsets, float32(0))
    odds = np.where(has_alias, np.sqrt(scene.alias_probability), float32(0))

    reach, cells = round(REACH_KM / scene.spacing_km), np.arange(known.shape[1])
    across = np.maximum(1 - abs(cells - cells[:, None]) / (reach + 1), 0).astype(float32)

    def summed(values: FloatArray) -> FloatArray:
        return windowed(values @ across, reach)

    cover, increment = summed(known.astype(float32)) + LEAST_COVER * (reach + 1) ** 2, np.zeros_like(forecast)
    for _ in range(ROUNDS):
        weights = odds / (1 + ((offsets - increment[:, None]) ** 2).sum(0) / (8 * ERROR**2)) ** 2
        weights *= weights
        pull = (weights * offsets).sum(1) / (weights.sum(0) + float32(1e-20))
        increment = summed(pull) / cover

    misfit, count = windowed(
        np.stack([(pull**2).sum((0, 2)), known.sum(1)])[..., None], round(JUDGED_KM / scene.spacing_km)
    )
    trust = 1 / (1 + (misfit / (count + 1) / POOR_MISFIT**2) ** 3)
    analysis = np.nan_to_num(forecast + increment)
    return (LONGEST * trust * analysis / np.sqrt((analysis**2).sum(0) + LIGHT_WIND**2)).astype(float32)
