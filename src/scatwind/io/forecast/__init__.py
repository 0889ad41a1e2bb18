"""Forecast 10 m winds from GRIB, NetCDF or a Dataset, interpolated onto a swath."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.errors import ForecastError
from scatwind.io.forecast.fields import Quantity
from scatwind.io.forecast.index import FieldSource, index_source
from scatwind.io.forecast.timeline import Frame, Timeline, frames_of, sample_stack

if TYPE_CHECKING:
    from scatwind.io.surface import Surface

REACH = np.timedelta64(6, "h").astype("timedelta64[s]")  # one cycle of the global models

Wind = tuple[FloatArray, FloatArray]
Time = np.datetime64 | str


@dataclass(frozen=True)
class Forecast:
    """An index of wind fields. It holds no data from files, and can be pickled and shared among threads.

    Attributes
    ----------
    neutral
        Whether the winds are equivalent-neutral rather than real.
    surface
        The sea-ice and SST fields that came with the winds, if any did.
    """

    timeline: Timeline
    neutral: bool
    surface: Surface | None

    @property
    def times(self) -> TimeArray:
        """The times for which there is a field, rising."""
        return self.timeline.times

    def winds_at(self, lat: FloatArray, lon: FloatArray, row_time: TimeArray) -> Wind:
        """Eastward and northward wind, in m/s, at positions (row, cell) and times (row,).

        They are NaN outside a regional grid, and where the position or time is unknown.

        Raises
        ------
        ForecastError
            If a row is over six hours from the nearest field.
        """
        u, v = self.timeline.sample(lat, lon, row_time)
        return u, v

    def files_for(self, start: Time, end: Time) -> list[Path]:
        """The files that would serve this span, or none if it is not covered."""
        return self.timeline.files_for(np.datetime64(start), np.datetime64(end))

    def snapshot(
        self, time: Time | None = None
    ) -> tuple[np.datetime64, Callable[[FloatArray, FloatArray], Wind]]:
        """One field, the first or the nearest to `time`: its time, and `sample(lat, lon) -> (u, v)`."""
        index = 0 if time is None else abs(self.times - np.datetime64(time)).argmin()
        return self.times[index], partial(_sample, self.timeline.stacks[index])


def _sample(stack: list[Frame], lat: FloatArray, lon: FloatArray) -> Wind:
    u, v = sample_stack(stack, lat, lon)
    return u, v


def open_forecast(source: FieldSource | Forecast) -> Forecast:
    """Index forecast 10 m winds, without reading them yet.

    Where several runs cover a time, the latest serves. Neutral winds are used if every time has them.

    Parameters
    ----------
    source
        A path, several, a folder, or an xarray Dataset. Files are GRIB or NetCDF, plain or compressed, on a
        latitude-longitude, Gaussian, rotated or projected grid, in m/s, knots or km/h.

    Returns
    -------
    Forecast
        Its winds are in m/s, towards true east and north.

    Raises
    ------
    ForecastError
        If a named file cannot be read, or there is no time with both components.

    Examples
    --------
    >>> forecast = open_forecast("forecasts/")
    >>> u, v = forecast.winds_at(swath.lat.values, swath.lon.values, swath.time.values)
    """
    from scatwind.io.surface import surface_of  # it is built on this package

    if isinstance(source, Forecast):
        return source
    name, fields = index_source(source)
    real = frames_of(fields, Quantity.U, Quantity.V)
    neutral = frames_of(fields, Quantity.NEUTRAL_U, Quantity.NEUTRAL_V)
    if not real and not neutral:
        found = ", ".join(sorted({field.quantity.value for field in fields}))
        raise ForecastError(
            f"{name}: no 10 m wind{f' (only {found})' if found else ''};"
            " expected both components for one time, such as u10 and v10, or u10n and v10n"
        )
    with_real, with_neutral = ({(u.time, u.run) for u, _ in frames} for frames in (real, neutral))
    all_neutral = with_real <= with_neutral
    if not all_neutral and not with_neutral <= with_real:
        raise ForecastError(
            f"{name}: some times have only real winds and others only neutral ones; give one kind throughout"
        )
    return Forecast(Timeline.of(neutral if all_neutral else real, REACH), all_neutral, surface_of(fields))
