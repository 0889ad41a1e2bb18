"""How sure a direction is, and when it is in too much doubt to be used."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.dealias import HALO_KM
from scatwind.dealias.scene import Scene

#: On real σ0 the networks are too sure, and the more so the less of a pass they see. Their log odds are
#: divided by the first of these in a pass as long as the halo, and by the second in a row that comes alone.
TEMPERATURE, LONE_TEMPERATURE = 1.3, 2.2
SHARED_KM = 50.0  # winds go wrong in patches, so a cell has at least the mean doubt of those this near
LEAST_COVER = 0.05
LEAST_CONFIDENCE = 0.82
#: A lighter wind has little direction to lose, and leaving out the calms would raise every mean speed.
LEAST_SPEED = 4.0


def confidence_of(log_odds: FloatArray, counted: BoolArray, side: Scene) -> FloatArray:
    """The probability that each wind blows the right way, in some rows of a side.

    Only the cells that are `counted` pass their doubt on.
    """
    seen = min(len(side.lat) * side.spacing_km / HALO_KM, 1)
    doubt = expit(-log_odds / (LONE_TEMPERATURE + (TEMPERATURE - LONE_TEMPERATURE) * seen**2))
    parts = np.stack([np.where(counted, doubt, np.float32(0)), counted])
    total, cover = gaussian_filter(
        parts, SHARED_KM / side.spacing_km, mode="constant", truncate=2.5, axes=(1, 2)
    )
    return 1 - np.maximum(doubt, total / (cover + LEAST_COVER))


def doubtful(speed: FloatArray, confidence: FloatArray) -> BoolArray:
    return (speed > LEAST_SPEED) & (confidence < LEAST_CONFIDENCE)
