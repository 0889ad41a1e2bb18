"""The second step: from the cells' densities to one wind field."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.swath import TABLE
from scatwind.dealias import HALO_KM, method_named
from scatwind.dealias.scene import Method
from scatwind.errors import InputError
from scatwind.io.forecast import Forecast, open_forecast
from scatwind.io.products.level2 import as_level2, read_level2
from scatwind.io.surface import Surface, open_surface
from scatwind.pipeline.level2.choosing import chosen_winds
from scatwind.pipeline.level2.errors import ERROR_FIELDS, error_fields
from scatwind.pipeline.level2.inversion import CHOICE_FIELDS, forecast_fields
from scatwind.pipeline.level2.lazy import Fields, map_rows
from scatwind.pipeline.level2.monitoring import monitored
from scatwind.pipeline.level2.provenance import OF_CHOICE, installed
from scatwind.pipeline.level2.rain import rain_fields, without_rain
from scatwind.pipeline.level2.sea_ice import ice_attributes, ice_fields
from scatwind.retrieval.density import kernels_of
from scatwind.retrieval.network import torch_device

PathLike = str | os.PathLike[str]
#: One or more GRIB or NetCDF files, a Dataset, or an opened forecast.
Background = PathLike | Iterable[PathLike] | xr.Dataset | Forecast | None
#: One or more GHRSST, GRIB or NetCDF files with sea ice or SST, a Dataset, or an opened surface.
SurfaceChoice = PathLike | Iterable[PathLike] | xr.Dataset | Surface | None


def halo_rows(cells: xr.Dataset) -> int:
    """How many of its neighbours' rows a granule or chunk needs on each side."""
    return round(HALO_KM / spacing_of(cells))


def _choose_rows(
    cells: xr.Dataset,
    *,
    forecast: Forecast | None,
    surface: Surface | None,
    method: Method,
    device: torch.device,
) -> Fields:
    fields: Fields = {
        name: cells.variables[name].values.astype(np.float32) for name in ("model_speed", "model_dir")
    }
    fields["wvc_quality_flag"] = without_rain(cells["wvc_quality_flag"].values)
    if forecast:
        u, v = forecast.winds_at(cells["lat"].values, cells["lon"].values, level2.row_times(cells))
        fields |= forecast_fields(u, v, fields["wvc_quality_flag"])
    layout = level2.layout_of(cells)
    fields |= ice_fields(cells, fields["wvc_quality_flag"], layout, surface)
    fields["wvc_quality_flag"] = monitored(
        cells, fields["wvc_quality_flag"], spacing_km=layout.spacing_km, reach_rows=halo_rows(cells)
    )
    fields |= rain_fields(cells, fields["wvc_quality_flag"], layout)
    fields |= chosen_winds(cells.assign(level2.variables(fields)), layout, method, device)
    return fields | error_fields(cells, fields, layout)


def remove_ambiguity(
    cells: xr.Dataset | PathLike,
    background: Background = None,
    dealias: str = "auto",
    *,
    surface: SurfaceChoice = None,
    device: str = "cpu",
) -> xr.Dataset:
    """Choose one wind for each cell.

    Parameters
    ----------
    cells
        From `invert` or `retrieve`, or a file that holds either. If it is backed by Dask, so is the result.
    background
        A forecast: GRIB or NetCDF files, or a Dataset. By default, the one that came with the swath, if any.
    dealias
        "auto", "2dvar" or "median".
    surface
        Sea ice or SST, from GHRSST or forecast files or a Dataset. Wherever it has a value it decides what is
        ice, in place of σ0. By default, such fields among the `background`, if it has any.
    device
        Where torch runs the network of "auto", such as "cuda".

    Returns
    -------
    xarray.Dataset
        Level 2: `wind_speed` in m/s, and `wind_dir` in degrees blown towards, clockwise from north.

    Examples
    --------
    >>> l2 = scatwind.remove_ambiguity(scatwind.invert(swath), background="gfs.grib2")
    """
    method = method_named(dealias)
    cells = as_level2(cells) if isinstance(cells, xr.Dataset) else read_level2(Path(cells))
    kernels_of(cells)
    if cells.attrs.get("layout") == TABLE:
        raise InputError(
            "a table of triplets has no neighbours to choose a wind from; use `invert` for its aliases"
        )
    forecast = None if background is None else open_forecast(background)
    if surface is None:
        surface = forecast.surface if forecast else None
    elif not isinstance(surface, Surface):
        surface = open_surface(surface)
    fields = map_rows(
        partial(_choose_rows, forecast=forecast, surface=surface, method=method, device=torch_device(device)),
        cells,
        dim=level2.ROWS,
        names=(
            *CHOICE_FIELDS,
            *ERROR_FIELDS,
            "rain_probability",
            "model_speed",
            "model_dir",
            "wvc_quality_flag",
        ),
        sizes={level2.CELLS: cells.sizes[level2.CELLS]},
        halo_rows=halo_rows(cells),
    )
    attrs = (
        {"dealias": dealias}
        | ({"background": "forecast"} if forecast else {})
        | ice_attributes(cells, surface)
        | installed(OF_CHOICE)
    )
    return cells.assign(level2.variables(fields)).assign_attrs(attrs)
