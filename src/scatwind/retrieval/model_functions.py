"""Geophysical model functions: the σ0 that a wind gives.

Each is called with incidence in degrees, 10 m speed in m/s and φ in degrees (0 when the wind blows
towards the radar). The three broadcast together, and the result is in dB.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.conventions.level2 import MAX_SPEED

# The nodes of `ModelFunction.table_db`. Speeds are even in their square root, since σ0 bends most at low
# wind.
TABLE_INCIDENCE_DEG = np.linspace(16.0, 66.0, 51)
TABLE_SPEED = np.linspace(np.sqrt(0.1), np.sqrt(MAX_SPEED), 96) ** 2
TABLE_PHI_DEG = np.linspace(0.0, 180.0, 73)


class ModelFunction:
    name: str

    def __call__(self, incidence_deg: FloatArray, speed: FloatArray, phi_deg: FloatArray) -> FloatArray:
        raise NotImplementedError

    @cached_property
    def table_db(self) -> FloatArray:
        """The function at the table's nodes, as (incidence, speed, φ)."""
        axes = np.ix_(
            *(axis.astype(np.float32) for axis in (TABLE_INCIDENCE_DEG, TABLE_SPEED, TABLE_PHI_DEG))
        )
        return np.ascontiguousarray(self(*axes), dtype=np.float32)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name}


@dataclass(frozen=True, eq=False)
class Cmod5(ModelFunction):
    """Hersbach's form, σ0 = B0 (1 + B1 cos φ + B2 cos 2φ)^1.6, with its 28 coefficients."""

    name: str
    coefficients: tuple[float, ...]

    def __call__(self, incidence_deg: FloatArray, speed: FloatArray, phi_deg: FloatArray) -> FloatArray:
        c = dict(enumerate(self.coefficients, 1))
        x, v = (incidence_deg - 40) / 25, speed

        s, s0 = (c[7] + c[8] * x) * v, c[12] + c[13] * x
        low = s < s0
        logistic = 1 / (1 + np.exp(-np.maximum(s, s0)))
        # s0 is negative above 57°, where the power law is unused and must not be evaluated.
        ratio = np.where(low, np.maximum(s, 1e-9) / np.where(low, s0, 1), 1)
        log_f = np.log10(logistic) + s0 * (1 - logistic) * np.log10(ratio)
        a0 = c[1] + x * (c[2] + x * (c[3] + x * c[4]))
        log_b0 = a0 + (c[5] + c[6] * x) * v + (c[9] + x * (c[10] + x * c[11])) * log_f

        b1 = c[14] * (1 + x) - c[15] * v * (0.5 + x - np.tanh(4 * (x + c[16] + c[17] * v)))
        b1 = b1 / (1 + np.exp(0.34 * (v - c[18])))

        y = 1 + v / (c[21] + x * (c[22] + x * c[23]))
        a, b = c[19] - (c[19] - 1) / c[20], 1 / (c[20] * (c[19] - 1) ** (c[20] - 1))
        w = np.where(y >= c[19], y, a + b * (y - 1) ** c[20])
        b2 = ((c[27] + c[28] * x) * w - (c[24] + x * (c[25] + x * c[26]))) * np.exp(-w)

        phi = np.radians(phi_deg)
        return 10 * log_b0 + 16 * np.log10(1 + b1 * np.cos(phi) + b2 * np.cos(2 * phi))


# fmt: off
CMOD5N = Cmod5("cmod5n", (
    -0.6878, -0.7957, 0.3380, -0.1728, 0.0, 0.0040, 0.1103, 0.0159, 6.7329, 2.7713,
    -2.2885, 0.4971, -0.7250, 0.0450, 0.0066, 0.3222, 0.0120, 22.7, 2.0813, 3.0,
    8.3659, -3.3428, 1.3236, 6.2437, 2.3893, 0.3249, 4.1590, 1.6930,
))
CMOD5 = Cmod5("cmod5", (
    -0.688, -0.793, 0.338, -0.173, 0.0, 0.004, 0.111, 0.0162, 6.34, 2.57,
    -2.18, 0.40, -0.60, 0.045, 0.007, 0.33, 0.012, 22.0, 1.95, 3.0,
    8.39, -3.44, 1.36, 5.35, 1.99, 0.29, 3.80, 1.53,
))
# fmt: on
NAMED = {function.name: function for function in (CMOD5N, CMOD5)}


@dataclass(frozen=True, eq=False)
class Cmod7(ModelFunction):
    """KNMI's table of linear σ0, interpolated trilinearly. Beyond its edges it keeps the edge's value."""

    linear: FloatArray
    name: str = "cmod7"

    SHAPE = (51, 73, 250)  # incidence 16-66° by 1, φ 0-180° by 2.5, speed 0.2-50 m/s by 0.2

    def __call__(self, incidence_deg: FloatArray, speed: FloatArray, phi_deg: FloatArray) -> FloatArray:
        from scipy.ndimage import map_coordinates

        index = np.broadcast_arrays(incidence_deg - 16, abs(turn_deg(phi_deg, 0)) / 2.5, speed / 0.2 - 1)
        linear = map_coordinates(self.linear, np.reshape(index, (3, -1)), order=1, mode="nearest")
        return 10 * np.log10(np.where(np.isfinite(sum(index)), linear.reshape(index[0].shape), np.nan))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "linear": self.linear}


def model_function_from_dict(values: dict[str, Any]) -> ModelFunction:
    return Cmod7(values["linear"]) if "linear" in values else NAMED[values["name"]]


def incidence_offset_db(instrument: str, function: ModelFunction, incidence_deg: FloatArray) -> FloatArray:
    """How far the instrument reads above the model function. CMOD7 has ASCAT's offset built in."""
    if function.name == Cmod7.name:
        return np.zeros_like(incidence_deg)
    *lower, highest = INSTRUMENTS[instrument].offset_db
    offset = np.full_like(incidence_deg, highest)
    for coefficient in reversed(lower):  # in place, which takes half the time of `polyval`
        offset *= incidence_deg
        offset += coefficient
    return offset
