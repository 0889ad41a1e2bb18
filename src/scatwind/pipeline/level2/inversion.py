"""The first step: from a swath to each cell's density and aliases."""

from functools import partial
from typing import Any

import numpy as np
import torch
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import compass_deg, speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.chunks import in_memory
from scatwind.conventions.flags import Flag, bits_where
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.swath import CELL, ROW
from scatwind.io.swaths.opening import as_swath
from scatwind.pipeline.level2.choices import CalibrationChoice, ModelChoice, Processor, processor_for
from scatwind.pipeline.level2.lazy import Fields, map_rows
from scatwind.retrieval import inversion
from scatwind.retrieval.network import torch_device

#: What de-aliasing fills in.
CHOICE_FIELDS = (
    "wind_speed",
    "wind_dir",
    "selected_alias",
    "wind_dir_confidence",
    "wind_speed_uncertainty",
    "wind_dir_uncertainty",
    "ice_prob",
)
_GEOMETRY_FIELDS = ("time", "lat", "lon", "wvc_index", "mid_incidence", "mid_azimuth")
_CARRIED_ATTRIBUTES = ("orbit_number", "level1_software", "source_files", "damage", "layout")


def forecast_fields(u: FloatArray, v: FloatArray, flags: np.ndarray) -> Fields:
    """The forecast as Level 2 holds it, and the flags with its absence marked."""
    speed, to_deg = speed_and_direction(u, v)
    flags = flags & ~np.int32(Flag.NO_BACKGROUND) | bits_where(np.isnan(speed), Flag.NO_BACKGROUND)
    return {"model_speed": speed, "model_dir": to_deg, "wvc_quality_flag": flags}


def _invert_rows(swath: xr.Dataset, *, processor: Processor, device: torch.device) -> Fields:
    arrays = {
        name: variable.values
        for name, variable in swath.variables.items()
        if not str(name).startswith("reference")
    }
    triplets, shape = processor.triplets(swath), arrays["lat"].shape
    fields = inversion.invert_cells(
        processor.inverter,
        triplets,
        lat=arrays["lat"],
        usable=arrays["usable"],
        land_fraction=arrays["land_fraction"],
        device=device,
    )
    fields |= {name: np.full(shape, np.nan, np.float32) for name in CHOICE_FIELDS}
    u, v = (arrays.get(name, fields["wind_speed"]) for name in ("background_u", "background_v"))
    return (
        fields
        | forecast_fields(u, v, fields["wvc_quality_flag"])
        | {
            "time": np.repeat(
                arrays["time"].astype("datetime64[s]").astype("datetime64[ns]")[:, None], shape[1], 1
            ),
            "lat": arrays["lat"].copy(),
            "lon": compass_deg(arrays["lon"]),
            "wvc_index": np.tile(np.arange(1, shape[1] + 1, dtype=np.float32), (shape[0], 1)),
            "mid_incidence": arrays["incidence"][..., 1].copy(),
            "mid_azimuth": compass_deg(arrays["look_azimuth"][..., 1]),
        }
    )


def _attributes(swath: xr.Dataset, processor: Processor) -> dict[str, Any]:
    attrs = level2.product_attributes(swath.attrs["instrument"], swath.attrs["platform"], spacing_of(swath))
    attrs |= {name: swath.attrs[name] for name in _CARRIED_ATTRIBUTES if name in swath.attrs}
    attrs |= level2.time_attributes(*in_memory(swath.variables["time"].data))
    return attrs | {
        "head": processor.model.head,
        "model_function": processor.model.function.name,
        "model_hash": processor.model.hash,
        "calibration": processor.calibration.hash if processor.calibration else "none",
        "background": "swath" if "background_u" in swath.variables else "none",
        "dealias": "none",
    }


def invert(
    swath: xr.Dataset,
    model: ModelChoice = None,
    calibration: CalibrationChoice = "auto",
    *,
    device: str = "cpu",
) -> xr.Dataset:
    """Give each sea cell its density over the wind, and the aliases. Neighbours and forecasts play no part.

    Parameters
    ----------
    swath
        From `open_swath`, or any Dataset in the swath schema. If it is backed by Dask, so is the result.
    model
        A model or its file; "mle" for the table search; or "shipped" or None for the instrument's own.
    calibration
        A calibration or its file; "auto" or "shipped" for the platform's own, if any; or "none" or None.
    device
        Where torch runs the network, such as "cuda".

    Returns
    -------
    xarray.Dataset
        The Level 2 layout, with no wind chosen yet. `alias_speed` is in m/s, and `alias_dir` in degrees blown
        towards, clockwise from north; the most probable alias comes first.

    Examples
    --------
    >>> cells = scatwind.invert(scatwind.simulate())
    >>> likeliest = cells.alias_dir.isel(alias=0)
    >>> l2 = scatwind.remove_ambiguity(cells)
    """
    swath = as_swath(swath)
    processor = processor_for(swath, model, calibration)
    fields = map_rows(
        partial(_invert_rows, processor=processor, device=torch_device(device)),
        swath,
        dim=ROW,
        names=(*inversion.FIELDS, *CHOICE_FIELDS, *_GEOMETRY_FIELDS, "model_speed", "model_dir"),
        sizes={
            level2.CELLS: swath.sizes[CELL],
            level2.ALIAS: level2.MAX_ALIASES,
            level2.KERNEL: processor.model.kernels,
        },
    )
    return level2.dataset(fields, _attributes(swath, processor))
