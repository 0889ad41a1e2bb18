"""Monthly mean winds, which are all that `auto` knows beforehand when there is no forecast."""

from functools import cache

import numpy as np
import torch
from torch.nn import functional

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.retrieval import stored

YEAR = np.timedelta64(31_556_952, "s")


def sample_globe(grids: FloatArray, lat: FloatArray, lon: FloatArray) -> FloatArray:
    """Interpolate (field, lat, lon) grids that run from 90°S to 90°N and from 0° to 360°, ends included."""
    points = np.nan_to_num(np.stack([compass_deg(lon) / 180 - 1, lat / 90], axis=-1).astype(np.float32))
    images, at = torch.from_numpy(grids)[None], torch.from_numpy(points)[None]
    return functional.grid_sample(images, at, padding_mode="border", align_corners=True)[0].numpy()


@cache
def _monthly_winds() -> FloatArray:
    """(month, component, lat, lon), in m/s."""
    values = stored.shipped("climatology", "climatology")
    return values["winds"] * np.float32(values["scale"])


def usual_wind(lat: FloatArray, lon: FloatArray, time: TimeArray, *, season_trust: float = 1.0) -> FloatArray:
    """The mean (component, row, cell) for the time of year, or for the whole year if no time is known.

    The season's departure from the year's mean is scaled by `season_trust`.
    """
    monthly, known = _monthly_winds(), time[~np.isnat(time)]
    if not known.size:
        return sample_globe(monthly.mean(0), lat, lon)
    month = 12 * ((known[0] - known[0].astype("datetime64[Y]")) / YEAR) - 0.5
    before, share = int(np.floor(month)), np.float32(month % 1)
    seasonal = (1 - share) * monthly[before % 12] + share * monthly[(before + 1) % 12]
    return sample_globe(season_trust * seasonal + (1 - season_trust) * monthly.mean(0), lat, lon)
