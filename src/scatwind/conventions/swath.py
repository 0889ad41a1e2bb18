"""The swath schema: what every reader produces, and what the retrieval takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex

from scatwind.conventions.instruments import BEAMS

FORMAT_VERSION = 1
ROW, CELL, BEAM = "row", "cell", "beam"
GRID = (ROW, CELL)
TRIPLETS = (ROW, CELL, BEAM)
COORDINATES = ("lat", "lon", "time")
REQUIRED = ("sigma0", "incidence", "look_azimuth", *COORDINATES)
#: A file may lack these, but a swath that has been read always has them.
FILLED_IN = ("kp", "usable", "land_fraction")
#: Value of the `layout` attribute when the rows are unrelated triplets, with no neighbours.
TABLE = "table"
COMPRESSION = {"zlib": True, "complevel": 1, "shuffle": True}


@dataclass(frozen=True)
class SwathField:
    """How one variable is laid out and described."""

    dims: tuple[str, ...]
    long_name: str
    units: str | None
    dtype: str = "float32"

    def variable(self, values: Any) -> xr.Variable:
        """Wrap a NumPy or Dask array."""
        if hasattr(values, "dask"):
            values = values.astype(self.dtype)
        else:
            values = np.ascontiguousarray(values, self.dtype)
        attrs = {"long_name": self.long_name} | ({"units": self.units} if self.units else {})
        # Without the fast path, xarray imports Dask and SciPy to look at a NumPy array.
        return xr.Variable(self.dims, values, attrs, dict(COMPRESSION), fastpath=True)


FIELDS = {
    "sigma0": SwathField(TRIPLETS, "normalised radar cross section", "dB"),
    "incidence": SwathField(TRIPLETS, "incidence angle", "degree"),
    "look_azimuth": SwathField(
        TRIPLETS, "azimuth from the radar to the cell, clockwise from north", "degree"
    ),
    "kp": SwathField(TRIPLETS, "standard deviation of the noise, as a fraction of sigma0", "1"),
    "usable": SwathField(TRIPLETS, "false where the beam is rejected", None, "bool"),
    "land_fraction": SwathField(GRID, "largest land fraction of the three beams", "1"),
    "beam_land_fraction": SwathField(TRIPLETS, "land fraction of each beam", "1"),
    "background_u": SwathField(GRID, "eastward forecast wind at 10 m", "m s-1"),
    "background_v": SwathField(GRID, "northward forecast wind at 10 m", "m s-1"),
    "reference_u": SwathField(GRID, "eastward reference wind at 10 m", "m s-1"),
    "reference_v": SwathField(GRID, "northward reference wind at 10 m", "m s-1"),
    "lat": SwathField(GRID, "latitude", "degrees_north"),
    "lon": SwathField(GRID, "longitude", "degrees_east"),
    "time": SwathField((ROW,), "time", None, "datetime64[ns]"),
}


def swath_dataset(
    *,
    sigma0: Any,
    incidence: Any,
    look_azimuth: Any,
    lat: Any,
    lon: Any,
    time: Any,
    instrument: str,
    platform: str,
    **optional_arrays: Any,
) -> xr.Dataset:
    """Build a swath from arrays that already have the shapes and units of `FIELDS`.

    An optional array that is None is left out. Compression travels with the Dataset.
    """
    arrays = {"sigma0": sigma0, "incidence": incidence, "look_azimuth": look_azimuth}
    arrays |= optional_arrays | {"lat": lat, "lon": lon, "time": time}
    data = {name: FIELDS[name].variable(values) for name, values in arrays.items() if values is not None}
    beams = PandasIndex(pd.Index(BEAMS, dtype=object), BEAM, coord_dtype=np.array(BEAMS).dtype)
    positions = {name: data.pop(name) for name in COORDINATES}
    coords = xr.Coordinates(positions | beams.create_variables(), {BEAM: beams})  # also spares importing Dask
    attrs = {"instrument": instrument, "platform": platform, "format_version": np.int32(FORMAT_VERSION)}
    return xr.Dataset(data, coords, attrs)
