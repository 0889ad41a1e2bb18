"""From the chosen winds to their total error. It needs Level 2's variables alone."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.conventions.layout import Layout
from scatwind.pipeline.level2.lazy import Fields
from scatwind.retrieval.total_error import Covariance, cell_covariance, variability

ERROR_FIELDS = ("wind_u_error", "wind_v_error", "wind_error_correlation")
UNTRUSTED_SAY = 0.05  # in the variability; it counts where no trusted wind is near
#: Neighbours share this much of the land correction's variance, so refining the wind cannot average it away.
SHARED_ON_LAND = 0.5


def _speed_variance(cells: xr.Dataset, speed_sd: FloatArray, flags: IntArray) -> FloatArray:
    variance, (row, cell) = speed_sd * speed_sd, np.nonzero(flagged(flags, Flag.LAND) & np.isfinite(speed_sd))
    weight, sd = (cells.variables[name].values[:, row, cell] for name in ("kernel_weight", "kernel_speed_sd"))
    variance[row, cell] = np.fmax(variance[row, cell], SHARED_ON_LAND * (weight * sd * sd).sum(0))
    return variance


def error_fields(cells: xr.Dataset, chosen: Mapping[str, np.ndarray], layout: Layout) -> Fields:
    """The `ERROR_FIELDS`, from the cells' densities and the fields of the wind, its flags and any rain."""
    speed, flags = chosen["wind_speed"], chosen["wvc_quality_flag"]
    heading = np.stack(components(np.ones(1, np.float32), chosen["wind_dir"]))
    total = np.stack(
        cell_covariance(
            speed,
            heading,
            speed_variance=_speed_variance(cells, chosen["wind_speed_uncertainty"], flags),
            direction_sd_deg=chosen["wind_dir_uncertainty"],
            rain_probability=np.fmax(chosen.get("rain_probability", np.zeros(1, np.float32)), 0),
        )
    )
    say = np.isfinite(speed) * np.where(trusted(flags), np.float32(1), np.float32(UNTRUSTED_SAY))
    by_cell = np.stack([*(speed * heading), say]).swapaxes(1, 2).copy()  # so that the inner loops are long
    for rows, side in layout.patches:
        patch = by_cell[:, side, rows]
        total[:, rows, side] += np.swapaxes(variability(patch[:2], patch[2]), 1, 2)
    return dict(zip(ERROR_FIELDS, Covariance(*total).described(), strict=True))
