"""The covariance of a chosen wind's whole error, given that it is not reversed.

The density's spread holds the instrument's noise. To that come the model function, land and rain, which lie
along and across the wind, and the wind's variability within the cell, which the cells around it show.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import FloatArray

#: The model function's error in each component: m/s, and a share of the speed.
MODEL_SD, MODEL_SHARE = 0.08, 0.015
#: Above this speed σ0 nears saturation and has few labels. The speed's SD gains this share of the excess.
GALE, GALE_SHARE = 20.0, 0.2
RAIN_SD = (2.5, 1.5)  # m/s along and across the wind, where rain has spoilt it
#: The variance within a cell, over that of the wind's waves of about 4 to 10 cells; and its isotropic part.
VARIABILITY, ISOTROPIC = 8.0, 0.3
MOST_WAVE = 1.5  # m/s; a greater one is a reversed neighbour as often as it is weather
MOST_CORRELATION = 0.99


class Covariance(NamedTuple):
    """Of the eastward and northward errors, in (m/s)²."""

    uu: FloatArray
    vv: FloatArray
    uv: FloatArray

    def described(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The two SDs, and the correlation."""
        u_sd, v_sd = np.sqrt(self.uu), np.sqrt(self.vv)
        return u_sd, v_sd, (self.uv / (u_sd * v_sd)).clip(-MOST_CORRELATION, MOST_CORRELATION)


def cell_covariance(
    speed: FloatArray,
    heading: FloatArray,
    *,
    speed_variance: FloatArray,
    direction_sd_deg: FloatArray,
    rain_probability: FloatArray,
) -> Covariance:
    """All but the variability. `heading` is the wind's unit vector, with east and north on the first axis."""
    model = MODEL_SD**2 + (MODEL_SHARE * speed) ** 2
    gale = (GALE_SHARE * np.maximum(speed - GALE, 0)) ** 2
    along = speed_variance + model + gale + RAIN_SD[0] ** 2 * rain_probability
    turn = direction_sd_deg * float32(np.pi / 180)
    across = (speed * speed + speed_variance) * turn * turn / (1 + turn * turn)  # a circle bounds any turn
    across += model + RAIN_SD[1] ** 2 * rain_probability
    (east, north), excess = heading, along - across
    return Covariance(across + excess * east * east, across + excess * north * north, excess * east * north)


def _blurred(values: FloatArray, times: int = 1) -> FloatArray:
    """Sums under [1 2 1] along both of the last two axes, with nothing beyond the edges."""
    for _ in range(times):
        for axis in (-1, -2):
            line = np.moveaxis(values, axis, 0)
            total = line + line
            total[1:] += line[:-1]
            total[:-1] += line[1:]
            values = np.moveaxis(total, 0, axis)
    return values


def variability(wind: FloatArray, say: FloatArray) -> Covariance:
    """Within each cell of an unbroken patch, from its winds (u and v, ·, ·) and their weights (·, ·).

    The shortest waves are left out, as they hold noise that some methods remove and others keep.
    """
    weighted = np.concatenate([np.where(say > 0, wind * say, float32(0)), say[None]])
    near = _blurred(weighted)
    far = _blurred(near, 2)
    tiny = float32(1e-9)
    u, v = near[:2] / (near[2] + tiny) - far[:2] / (far[2] + tiny)
    uu, vv = u * u, v * v
    scale = say / (1 + (uu + vv) / MOST_WAVE**2)
    sums = _blurred(np.stack([uu * scale, vv * scale, u * v * scale, say]), 2)
    uu, vv, uv = sums[:3] * (VARIABILITY / (sums[3] + tiny))
    even = ISOTROPIC / 2 * (uu + vv)
    return Covariance(even + (1 - ISOTROPIC) * uu, even + (1 - ISOTROPIC) * vv, (1 - ISOTROPIC) * uv)
