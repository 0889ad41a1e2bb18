"""The ways in which a forecast's conventions get confused, and telling a user which one spoilt theirs."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.flags import Flag, flagged


class Confusion(NamedTuple):
    swapped: bool
    sign: int
    symptom: str

    def undone(self, u: FloatArray, v: FloatArray) -> tuple[FloatArray, FloatArray]:
        return (self.sign * v, self.sign * u) if self.swapped else (self.sign * u, self.sign * v)


CONFUSIONS = (
    Confusion(False, -1, 'when reversed, as if "from" and "towards" were confused'),
    Confusion(True, 1, "with u and v swapped"),
    Confusion(True, -1, "when reversed and with u and v swapped"),
)
_NO_CONFUSION = Confusion(False, 1, "")


def misfits(wind: FloatArray, forecast: FloatArray, among: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Each row's summed squared distance from the wind to the forecast: as it is, and under each confusion.

    Winds are (u or v, row, cell). Cells that lack either do not count.
    """
    among = among & np.isfinite(wind[0] + forecast[0])
    wind, forecast = np.where(among, [wind, forecast], 0)
    as_given, *confused = (
        ((wind - each.undone(*forecast)) ** 2).sum((0, 2)) for each in (_NO_CONFUSION, *CONFUSIONS)
    )
    return as_given, np.stack(confused)


def forecast_fault(l2: xr.Dataset) -> str | None:
    """Say why a forecast was set aside, if it was.

    Parameters
    ----------
    l2
        Level 2, from `retrieve` or from its file.

    Examples
    --------
    >>> print(forecast_fault(l2) or "The forecast was used.")
    """
    if l2.attrs.get("dealias") != "auto" or l2.attrs.get("background") == "none":
        return None
    had = np.isfinite(l2["model_speed"].values + l2["wind_speed"].values)
    set_aside = had & flagged(l2["wvc_quality_flag"].values, Flag.NO_BACKGROUND)
    if not set_aside.any():
        return None
    wind, forecast = (
        np.stack(components(l2[f"{kind}_speed"].values, l2[f"{kind}_dir"].values))
        for kind in ("wind", "model")
    )
    _, confused = misfits(wind, forecast, set_aside)
    return (
        f"the forecast was set aside for {set_aside.sum() / had.sum():.0%} of the winds, because it"
        f" fits σ0 only {CONFUSIONS[confused.sum(1).argmin()].symptom}; check how it was made"
    )
