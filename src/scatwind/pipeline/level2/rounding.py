"""Values as a Level 2 file holds them, so that a stored file gives the same flags as its cells did."""

import numpy as np

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray


def as_stored(values: FloatArray, name: str) -> FloatArray:
    scale = np.float32(level2.FIELDS[name].scale or 1)
    return np.rint(values.astype(np.float32, copy=False) / scale) * scale
