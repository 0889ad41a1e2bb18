"""How alike the errors of different winds are, which limits what averaging them gains."""

import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray

#: Errors of one pass d km apart correlate as shared + (1 − shared) exp(−d / length). This is a fit to the
#: differences between Metop-A and Metop-B over one day's overlap, which also hold 50 minutes' weather.
SHARED_ERROR, ERROR_LENGTH_KM = 0.15, 70.0
MEAN_OVER_RMS_DISTANCE = 0.9  # between two points of a square
#: Errors of different passes share a calibration and a model function. This is assumed, not fitted: an offset
#: of 0.13 m/s, as between Metop-A and Metop-B, against an error of 0.6 m/s.
BETWEEN_PASSES = 0.05


def error_correlation(rms_distance_km: FloatArray) -> FloatArray:
    """The mean correlation between the errors of a patch of one pass's cells, which lie this far apart."""
    near = np.exp(-MEAN_OVER_RMS_DISTANCE * rms_distance_km / ERROR_LENGTH_KM)
    return SHARED_ERROR + (1 - SHARED_ERROR) * near


def variance_left(count: IntArray | FloatArray, correlation: FloatArray | float) -> FloatArray:
    """The error variance of the mean of `count` winds, as a share of that of one."""
    return correlation + (1 - correlation) / np.maximum(count, 1)
