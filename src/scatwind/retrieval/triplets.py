"""The three looks at each cell, and the network's view of them.

A cell's density is unchanged by turning the satellite, and mirrored by swapping the side beams. So the
network works in a frame tied to the mid beam, mirrored so that the brighter side beam lies 45° clockwise of
it. That serves both swaths and both pass directions, and halves what there is to learn.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.angles import compass_deg, turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.retrieval.compiled import compiled, inlined

#: The network's inputs. σ0 is in dB above that of a moderate wind, and angles are in degrees.
INPUTS = (
    "mean_sigma0",
    "side_difference",
    "mid_excess",
    "mid_incidence",
    "side_incidence_excess",
    "side_incidence_difference",
    "azimuth_spread",
    "azimuth_skew",
    "log_kp",
    "cone_radius",
    "cone_cos",
    "cone_sin",
)
SIGMA0_FLOOR_DB = -45.0  # below this the sea is calm, and the value is only noise
KP_LIMITS = (0.012, 0.25)


class Triplets(NamedTuple):
    """Complete measurements, each float32 (cell, beam), with σ0 calibrated to the model function."""

    sigma0_db: FloatArray
    incidence_deg: FloatArray
    look_azimuth_deg: FloatArray
    kp: FloatArray


class Frame(NamedTuple):
    """Each cell's frame: the mid beam's azimuth, and a sense that is -1 where the frame is mirrored."""

    azimuth_deg: FloatArray
    sense: FloatArray

    def to_network(self, wind_to_deg: FloatArray) -> FloatArray:
        """A compass direction, as radians in the frame."""
        return np.radians(self.sense * turn_deg(wind_to_deg, self.azimuth_deg))

    def to_compass(self, radians: FloatArray) -> FloatArray:
        return compass_deg(self.azimuth_deg + radians * (self.sense * float32(180 / np.pi)))


def moderate_db(incidence_deg: FloatArray) -> FloatArray:
    """A parabola through CMOD5.N at 8 m/s."""
    offset = incidence_deg - float32(40)
    return float32(-16.7) + offset * (float32(-0.475) + float32(0.0087) * offset)


_moderate_db = inlined(moderate_db)


@inlined
def _above_moderate_db(sigma0_db: float32, incidence_deg: float32) -> float32:
    return max(sigma0_db, float32(SIGMA0_FLOOR_DB)) - _moderate_db(incidence_deg)


@inlined
def _turn_deg(a_deg: float32, b_deg: float32) -> float32:
    return a_deg - b_deg - float32(360) * np.rint((a_deg - b_deg) / float32(360))


@compiled
def _describe(
    sigma0: FloatArray, incidence: FloatArray, azimuth: FloatArray, kp: FloatArray, out: FloatArray
) -> None:
    for i in range(len(sigma0)):
        fore = _above_moderate_db(sigma0[i, 0], incidence[i, 0])
        mid = _above_moderate_db(sigma0[i, 1], incidence[i, 1])
        aft = _above_moderate_db(sigma0[i, 2], incidence[i, 2])
        fore_turn, aft_turn = _turn_deg(azimuth[i, 0], azimuth[i, 1]), _turn_deg(azimuth[i, 2], azimuth[i, 1])
        brighter = float32(1) if fore >= aft else float32(-1)
        sense = brighter if fore_turn >= aft_turn else -brighter
        difference, excess = abs(fore - aft) / float32(2), mid - (fore + aft) / float32(2)
        radius = np.sqrt(difference * difference + excess * excess + float32(0.01))
        out[0, i] = (fore + mid + aft) / float32(3)
        out[1, i] = difference
        out[2, i] = excess
        out[3, i] = incidence[i, 1]
        out[4, i] = (incidence[i, 0] + incidence[i, 2]) / float32(2) - incidence[i, 1]
        out[5, i] = brighter * (incidence[i, 0] - incidence[i, 2])
        out[6, i] = abs(fore_turn - aft_turn) / float32(2)
        out[7, i] = sense * (fore_turn + aft_turn)
        mean_kp = (kp[i, 0] + kp[i, 1] + kp[i, 2]) / float32(3)
        out[8, i] = min(max(mean_kp, float32(KP_LIMITS[0])), float32(KP_LIMITS[1]))
        out[9, i] = radius
        out[10, i] = excess / radius
        out[11, i] = difference / radius
        out[12, i] = sense


def network_inputs(triplets: Triplets) -> tuple[FloatArray, Frame]:
    """The `INPUTS` as (input, cell), and the frame that they are in."""
    out = np.empty((len(INPUTS) + 1, len(triplets.kp)), float32)
    _describe(*(np.ascontiguousarray(values, float32) for values in triplets), out)
    kp = out[INPUTS.index("log_kp")]
    np.log(kp, out=kp)
    return out[:-1], Frame(np.ascontiguousarray(triplets.look_azimuth_deg[:, 1], float32), out[-1])
