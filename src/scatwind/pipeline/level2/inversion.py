"""The first step: from a swath to each cell's density and aliases."""

from functools import partial
from typing import Any

import numpy as np
import torch
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import compass_deg, speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.chunks import in_memory, is_lazy
from scatwind.conventions.flags import Flag, bits_where
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.swath import CELL, ROW, TABLE
from scatwind.io.swaths import screening
from scatwind.io.swaths.opening import as_swath
from scatwind.pipeline.level2.choices import CalibrationChoice, ModelChoice, Processor, processor_for
from scatwind.pipeline.level2.lazy import Fields, map_rows
from scatwind.pipeline.level2.provenance import OF_INVERSION, installed
from scatwind.retrieval import inversion, land
from scatwind.retrieval.network import torch_device

#: The rows on either side that a cell depends on: the land correction's, and those that screen them.
HALO_ROWS = land.HALO_ROWS + screening.RUN - 1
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
_PLACE_FIELDS = ("time", "lat", "lon")
_FORECAST_FIELDS = ("model_speed", "model_dir")
_GEOMETRY_FIELDS = ("wvc_index", "mid_incidence", "mid_azimuth")
_CARRIED_ATTRIBUTES = ("orbit_number", "level1_software", "source_files", "damage", "layout")


def forecast_fields(u: FloatArray, v: FloatArray, flags: np.ndarray) -> Fields:
    """The forecast as Level 2 holds it, and the flags with its absence marked."""
    speed, to_deg = speed_and_direction(u, v)
    flags = flags & ~np.int32(Flag.NO_BACKGROUND) | bits_where(np.isnan(speed), Flag.NO_BACKGROUND)
    return {"model_speed": speed, "model_dir": to_deg, "wvc_quality_flag": flags}


def _footprints(swath: xr.Dataset, spacing_km: float) -> land.Footprints:
    instrument, variables = INSTRUMENTS[swath.attrs["instrument"]], swath.variables
    beams = variables.get("beam_land_fraction")
    return land.Footprints(
        lat=variables["lat"].values,
        lon=variables["lon"].values,
        land_fraction=variables["land_fraction"].values,
        beam_land_fraction=None if beams is None else beams.values,
        spacing_km=spacing_km,
        usual_kp=instrument.usual_kp[instrument.nearest_spacing_km(spacing_km)],
        unrelated=swath.attrs.get("layout") == TABLE,
    )


def _invert_rows(
    swath: xr.Dataset, *, processor: Processor, spacing_km: float, device: torch.device
) -> Fields:
    variables, triplets = swath.variables, processor.triplets(swath)
    fields = inversion.invert_cells(
        processor.inverter,
        triplets,
        _footprints(swath, spacing_km),
        usable=variables["usable"].values,
        tilt=processor.tilt,
        device=device,
    )
    rows, cells = variables["lat"].shape
    fields |= {name: np.full((rows, cells), np.nan, np.float32) for name in CHOICE_FIELDS}
    if "background_u" in variables:
        u, v = variables["background_u"].values, variables["background_v"].values
        fields |= forecast_fields(u, v, fields["wvc_quality_flag"])
    else:
        fields |= {name: np.full((rows, cells), np.nan, np.float32) for name in _FORECAST_FIELDS}
        fields["wvc_quality_flag"] |= np.int32(Flag.NO_BACKGROUND)
    return fields | {
        "wvc_index": np.tile(np.arange(1, cells + 1, dtype=np.float32), (rows, 1)),
        "mid_incidence": triplets.incidence_deg[..., 1].copy(),
        "mid_azimuth": compass_deg(triplets.look_azimuth_deg[..., 1]),
    }


def _places(swath: xr.Dataset) -> Fields:
    time, lat, lon = (swath.variables[name].values for name in _PLACE_FIELDS)
    seconds = time.astype("datetime64[s]").astype("datetime64[ns]")
    return {"time": np.repeat(seconds[:, None], lat.shape[1], 1), "lat": lat.copy(), "lon": compass_deg(lon)}


def _invert_block(block: xr.Dataset, **options: Any) -> Fields:
    """A lazy swath is screened as it is computed."""
    return _invert_rows(as_swath(block), **options)


def _lazy_fields(swath: xr.Dataset, processor: Processor, **options: Any) -> Fields:
    sizes = {
        level2.CELLS: swath.sizes[CELL],
        level2.ALIAS: level2.MAX_ALIASES,
        level2.KERNEL: processor.model.kernels,
    }
    fields = map_rows(
        partial(_invert_block, processor=processor, **options),
        swath,
        dim=ROW,
        names=(*inversion.FIELDS, *CHOICE_FIELDS, *_FORECAST_FIELDS, *_GEOMETRY_FIELDS),
        sizes=sizes,
        halo_rows=HALO_ROWS,
    )
    # On their own, so that the positions can be read without inverting anything.
    places = swath.drop_vars(swath.variables.keys() - _PLACE_FIELDS)
    return fields | map_rows(_places, places, dim=ROW, names=_PLACE_FIELDS, sizes=sizes)


def _attributes(swath: xr.Dataset, processor: Processor, spacing_km: float) -> dict[str, Any]:
    attrs = level2.product_attributes(swath.attrs["instrument"], swath.attrs["platform"], spacing_km)
    attrs |= {name: swath.attrs[name] for name in _CARRIED_ATTRIBUTES if name in swath.attrs}
    attrs |= level2.time_attributes(*in_memory(swath.variables["time"].data))
    attrs |= installed(OF_INVERSION)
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
    """Give each sea cell its density over the wind, and the aliases, from its own σ0.

    Forecasts play no part. Neighbours serve only to measure the land's echo, which is taken out of coastal
    cells.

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
    processor, spacing_km = processor_for(swath, model, calibration), spacing_of(swath)
    options: dict[str, Any] = {
        "processor": processor,
        "spacing_km": spacing_km,
        "device": torch_device(device),
    }
    fields = (
        _lazy_fields(swath, **options) if is_lazy(swath) else _invert_rows(swath, **options) | _places(swath)
    )
    return level2.dataset(fields, _attributes(swath, processor, spacing_km))
