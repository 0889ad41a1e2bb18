"""A tilt of the retrieved speed across the swath.

It lies along the model function's cone, so no residual shows it and self-calibration cannot find it. Taking
it out of the speeds changes nothing else: not a direction, a probability or a flag.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import FloatArray
from scatwind.retrieval.compiled import compiled, inlined

PER_DEGREES = 20.0
LIGHT_WIND = 3.0  # m/s; CMOD7 departs most from CMOD5.N around this speed


@inlined
def _shape(speed: float32, strong: float32, light: float32) -> float32:
    """A term that levels off at `strong`, and one that peaks near `light` in light winds. Both start at 0."""
    x = speed * float32(1 / LIGHT_WIND)
    fading = float32(1) / (float32(1) + x * x)
    return x * fading * (strong * x + float32(3) * light * fading)


@compiled
def _excess(speed: FloatArray, across: FloatArray, strong: float32, light: float32, out: FloatArray) -> None:
    for k in range(len(speed)):
        for i in range(len(across)):
            out[k, i] = across[i] * _shape(speed[k, i], strong, light)


class Tilt(NamedTuple):
    """How much too fast a wind is retrieved, in m/s for each 20° of mid incidence beyond `pivot_deg`."""

    pivot_deg: float
    strong: float
    light: float

    def excess(self, speed: FloatArray, mid_incidence_deg: FloatArray) -> FloatArray:
        """In m/s, for speeds (..., cell) and incidences (cell,)."""
        speeds = np.ascontiguousarray(np.atleast_2d(speed), float32)
        across, out = (mid_incidence_deg - self.pivot_deg) / PER_DEGREES, np.empty_like(speeds)
        _excess(speeds, across.astype(float32), float32(self.strong), float32(self.light), out)
        return out.reshape(speed.shape)

    def __str__(self) -> str:
        light, strong = self.excess(np.array([3.0, 10.0]), np.full(2, self.pivot_deg + PER_DEGREES))
        return f"tilt of {light:+.2f} m/s per {PER_DEGREES:g}° at 3 m/s, and {strong:+.2f} at 10"
