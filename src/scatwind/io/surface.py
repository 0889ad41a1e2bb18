"""Sea ice from an analysis or a forecast: GHRSST files, or the ice and SST fields in GRIB or NetCDF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.errors import ForecastError
from scatwind.io.forecast.fields import GriddedField, Quantity
from scatwind.io.forecast.index import FieldSource, index_source
from scatwind.io.forecast.timeline import Timeline, frames_of

REACH = np.timedelta64(3, "D").astype("timedelta64[s]")  # daily analyses come a day or two late
ICE_SST_K = 272.16


@dataclass(frozen=True)
class Surface:
    """An index of ice and SST fields, of which at least one is there. It can be pickled."""

    ice: Timeline | None
    sst: Timeline | None

    def ice_fraction_at(self, lat: FloatArray, lon: FloatArray, row_time: TimeArray) -> FloatArray:
        """The share of ice, 0 to 1, at positions (row, cell) and times (row,); NaN where unknown.

        Where the ice field has no value, as over open water in many GHRSST files, a sea colder than
        272.16 K counts as 1 and a warmer one as 0.

        Raises
        ------
        ForecastError
            If a row is over three days from the nearest field.
        """
        fraction = np.full(lat.shape, np.nan, np.float32)
        if self.ice:
            fraction = self.ice.sample(lat, lon, row_time)[0].clip(0, 1)
        unknown = np.isnan(fraction)
        if self.sst and unknown.any():
            [sst_k] = self.sst.sample(np.where(unknown, lat, np.nan), lon, row_time)
            fraction = np.where(np.isfinite(sst_k), sst_k < ICE_SST_K, fraction)
        return fraction

    def files_for(self, start: np.datetime64, end: np.datetime64) -> list[Path]:
        """The files that would serve this span, or none if it is not covered."""
        files = [line.files_for(start, end) for line in (self.ice, self.sst) if line]
        return sorted({path for paths in files for path in paths}) if all(files) else []


def surface_of(fields: Sequence[GriddedField]) -> Surface | None:
    ice, sst = (frames_of(fields, quantity) for quantity in (Quantity.ICE, Quantity.SST))
    if not ice and not sst:
        return None
    return Surface(Timeline.of(ice, REACH) if ice else None, Timeline.of(sst, REACH) if sst else None)


def open_surface(source: FieldSource) -> Surface:
    """Index sea-ice and SST fields, without reading them yet.

    Parameters
    ----------
    source
        A path, several, a folder, or an xarray Dataset, in the formats and on the grids of `open_forecast`.
        Ice is a fraction or in percent, and SST in kelvin or Celsius.

    Returns
    -------
    Surface

    Raises
    ------
    ForecastError
        If a named file cannot be read, or there is neither ice nor SST.

    Examples
    --------
    >>> surface = open_surface("ghrsst/")
    >>> ice = surface.ice_fraction_at(swath.lat.values, swath.lon.values, swath.time.values)  # 0 to 1
    """
    name, fields = index_source(source)
    surface = surface_of(fields)
    if surface is None:
        raise ForecastError(
            f"{name}: no sea-ice or SST field; expected sea_ice_fraction, siconc, ci, analysed_sst or sst"
        )
    return surface
