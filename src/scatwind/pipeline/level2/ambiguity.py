"""The second step: from the cells' densities to one wind field."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import components, turn_deg
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.layout import Layout, spacing_of
from scatwind.conventions.swath import TABLE
from scatwind.dealias import HALO_KM, method_named
from scatwind.dealias.aliases import least
from scatwind.dealias.scene import Choice, Method, Scene
from scatwind.errors import InputError
from scatwind.io.forecast import Forecast, open_forecast
from scatwind.io.products.level2 import as_level2, open_level2
from scatwind.io.surface import Surface, open_surface
from scatwind.pipeline.level2.inversion import CHOICE_FIELDS, forecast_fields
from scatwind.pipeline.level2.lazy import Fields, map_rows
from scatwind.pipeline.level2.sea_ice import ice_attributes, ice_fields
from scatwind.retrieval.density import KERNEL_FIELDS, kernels_of
from scatwind.retrieval.network import torch_device

PathLike = str | os.PathLike[str]
#: One or more GRIB or NetCDF files, a Dataset, or an opened forecast.
Background = PathLike | Iterable[PathLike] | xr.Dataset | Forecast | None
#: One or more GHRSST, GRIB or NetCDF files with sea ice or SST, a Dataset, or an opened surface.
SurfaceChoice = PathLike | Iterable[PathLike] | xr.Dataset | Surface | None

SMALL_WIND, LARGE_WIND = 3.0, 30.0
_OF_THE_CHOICE = Flag.SMALL_WIND | Flag.LARGE_WIND | Flag.VARIATIONAL_REJECTED


def halo_rows(cells: xr.Dataset) -> int:
    """How many of its neighbours' rows a granule or chunk needs on each side."""
    return round(HALO_KM / spacing_of(cells))


def scene_of(cells: xr.Dataset, layout: Layout) -> Scene:
    """All the rows of `cells`, as a method sees them. Ice is left out, and rejected cells are not trusted."""

    def values(name: str) -> np.ndarray:
        return cells.variables[name].values.astype(np.float32, copy=False)

    flags = cells.variables["wvc_quality_flag"].values
    water = np.where(flagged(flags, Flag.ICE), np.float32(np.nan), np.float32(1))
    alias_speed, alias_to_deg, probability = (
        np.multiply(np.moveaxis(values(name), -1, 0), water, order="C")
        for name in ("alias_speed", "alias_dir", "alias_probability")
    )
    background_u, background_v = components(values("model_speed"), values("model_dir"))
    return Scene(
        instrument=cells.attrs["instrument"],
        head=cells.attrs["head"],
        spacing_km=layout.spacing_km,
        sides=tuple(layout.sides),
        time=cells.variables["time"].values,
        lat=values("lat"),
        lon=values("lon"),
        mid_incidence_deg=values("mid_incidence"),
        mid_azimuth_deg=values("mid_azimuth"),
        kernels=np.stack([values(name) for name in KERNEL_FIELDS]),
        alias_speed=alias_speed,
        alias_to_deg=alias_to_deg,
        alias_probability=probability,
        residuals_db=np.stack([values("first_residual"), values("second_residual")]),
        trusted=np.isfinite(alias_speed[0]) & ~flagged(flags, Flag.REJECTED),
        background_u=background_u,
        background_v=background_v,
    )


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
    fields["wvc_quality_flag"] = cells["wvc_quality_flag"].values & ~np.int32(_OF_THE_CHOICE)
    if forecast:
        u, v = forecast.winds_at(cells["lat"].values, cells["lon"].values, level2.row_times(cells))
        fields |= forecast_fields(u, v, fields["wvc_quality_flag"])
    layout = level2.layout_of(cells)
    fields |= ice_fields(cells, fields["wvc_quality_flag"], layout, surface)
    scene = scene_of(cells.assign(level2.variables(fields)), layout)

    runs = [method(scene.part(rows), device=device) for rows in layout.runs]
    choice = Choice(*(np.concatenate(parts) for parts in zip(*runs, strict=True)))
    has_wind = np.where(np.isfinite(scene.alias_speed[0]), np.float32(1), np.float32(np.nan))
    speed = has_wind * choice.speed
    fields["wvc_quality_flag"] |= (
        bits_where(speed <= SMALL_WIND, Flag.SMALL_WIND)
        | bits_where(speed > LARGE_WIND, Flag.LARGE_WIND)
        | bits_where(choice.inconsistent, Flag.VARIATIONAL_REJECTED)
    )
    return fields | {
        "wind_speed": speed,
        "wind_dir": has_wind * choice.to_deg,
        "selected_alias": has_wind
        * least(abs(turn_deg(scene.alias_to_deg, choice.to_deg))).astype(np.float32),
        "wind_dir_confidence": has_wind * choice.confidence,
        "wind_speed_uncertainty": has_wind * choice.speed_sd,
        "wind_dir_uncertainty": has_wind * choice.direction_sd_deg,
    }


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
        Level 2.
    """
    method = method_named(dealias)
    cells = as_level2(cells) if isinstance(cells, xr.Dataset) else open_level2(Path(cells))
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
        names=(*CHOICE_FIELDS, "model_speed", "model_dir", "wvc_quality_flag"),
        sizes={level2.CELLS: cells.sizes[level2.CELLS]},
        halo_rows=halo_rows(cells),
    )
    attrs = (
        {"dealias": dealias}
        | ({"background": "forecast"} if forecast else {})
        | ice_attributes(cells, surface)
    )
    return cells.assign(level2.variables(fields)).assign_attrs(attrs)
