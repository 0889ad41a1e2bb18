"""From screened cells, through a de-aliasing method, to the fields of the chosen wind."""

import numpy as np
import torch
import xarray as xr

from scatwind.conventions.angles import components, turn_deg
from scatwind.conventions.flags import Flag, bits_where, flagged, trusted
from scatwind.conventions.layout import Layout
from scatwind.dealias.aliases import least
from scatwind.dealias.scene import Choice, Method, Scene
from scatwind.pipeline.level2.lazy import Fields
from scatwind.retrieval.density import KERNEL_FIELDS

SMALL_WIND, LARGE_WIND = 3.0, 30.0
_OF_THE_CHOICE = Flag.SMALL_WIND | Flag.LARGE_WIND | Flag.VARIATIONAL_REJECTED | Flag.NO_BACKGROUND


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
        trusted=np.isfinite(alias_speed[0]) & trusted(flags, speed_only=True),
        background_u=background_u,
        background_v=background_v,
    )


def chosen_winds(cells: xr.Dataset, layout: Layout, method: Method, device: torch.device) -> Fields:
    """The wind of each cell, and the flags with the bits that depend on it set afresh."""
    scene = scene_of(cells, layout)
    runs = [method(scene.part(rows), device=device) for rows in layout.runs]
    choice = Choice(*(np.concatenate(parts) for parts in zip(*runs, strict=True)))
    has_wind = np.where(np.isfinite(scene.alias_speed[0]), np.float32(1), np.float32(np.nan))
    speed = has_wind * choice.speed
    flags = (
        cells.variables["wvc_quality_flag"].values & ~np.int32(_OF_THE_CHOICE)
        | bits_where(speed <= SMALL_WIND, Flag.SMALL_WIND)
        | bits_where(speed > LARGE_WIND, Flag.LARGE_WIND)
        | bits_where(choice.doubtful & np.isfinite(speed), Flag.VARIATIONAL_REJECTED)
        | bits_where(choice.forecast_set_aside | np.isnan(scene.background_u), Flag.NO_BACKGROUND)
    )
    return {
        "wvc_quality_flag": flags,
        "wind_speed": speed,
        "wind_dir": has_wind * choice.to_deg,
        "selected_alias": has_wind
        * least(abs(turn_deg(scene.alias_to_deg, choice.to_deg))).astype(np.float32),
        "wind_dir_confidence": has_wind * choice.confidence,
        "wind_speed_uncertainty": has_wind * choice.speed_sd,
        "wind_dir_uncertainty": has_wind * choice.direction_sd_deg,
    }
