"""Bringing any swath Dataset to the complete schema. Lazy measurements stay lazy."""

from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.instruments import BEAMS, INSTRUMENTS, platform_name
from scatwind.conventions.layout import NOMINAL_SPACING_KM, measure_spacing_km
from scatwind.conventions.swath import (
    BEAM,
    CELL,
    FIELDS,
    FILLED_IN,
    FORMAT_VERSION,
    REQUIRED,
    ROW,
    TABLE,
    swath_dataset,
)
from scatwind.conventions.version import require_readable
from scatwind.errors import SwathError
from scatwind.io.files.faults import naming
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.swaths.land import land_fraction
from scatwind.io.swaths.screening import POSSIBLE_SIGMA0_DB, screened
from scatwind.io.swaths.units import in_schema_units, require_plausible_units

#: A value outside its range cannot have been measured, and becomes NaN.
POSSIBLE = {
    "sigma0": POSSIBLE_SIGMA0_DB,
    "incidence": (10, 75),
    "look_azimuth": (-360, 720),
    "kp": (0, np.inf),
    "land_fraction": (0, 1.001),
    "beam_land_fraction": (0, 1.001),
    "lat": (-90, 90),
    "lon": (-360, 360),
    **{f"{wind}_{part}": (-150, 150) for wind in ("background", "reference") for part in "uv"},
}
_BEAM_SPELLINGS = {"for": "fore", "forward": "fore", "middle": "mid", "after": "aft"}


def _is_complete(dataset: xr.Dataset) -> bool:
    variables = dataset.variables
    if not all(name in variables for name in (*REQUIRED, *FILLED_IN, BEAM)):
        return False
    for name, field in FIELDS.items():
        if (variable := variables.get(name)) is None:
            continue
        if (variable.dims, variable.dtype, variable.attrs.get("units")) != (
            field.dims,
            field.dtype,
            field.units,
        ):
            return False
        if variable.chunks is None and not (variable.size and variable.data.flags.c_contiguous):
            return False
    attrs = dataset.attrs
    return (
        variables[BEAM].values.tolist() == list(BEAMS)
        and str(attrs.get("instrument")) in INSTRUMENTS
        and attrs.get("platform") == platform_name(str(attrs.get("platform")))
        and str(attrs.get("format_version")) == str(FORMAT_VERSION)
    )


def _beam_order(dataset: xr.Dataset) -> list[int]:
    if dataset.sizes.get(BEAM) != len(BEAMS):
        raise SwathError(f"it needs a dimension {BEAM!r} of three beams, and has {dict(dataset.sizes)}")
    labels = dataset.variables[BEAM].values if BEAM in dataset.variables else np.arange(len(BEAMS))
    if labels.dtype.kind in "iuf":  # numbered from fore to aft
        return np.argsort(labels).tolist()
    names = [label.strip().lower() for label in labels.astype(str).tolist()]
    names = [_BEAM_SPELLINGS.get(name, name) for name in names]
    if sorted(names) != sorted(BEAMS):
        raise SwathError(f"its beams are called {names}; expected {', '.join(BEAMS)}")
    return [names.index(beam) for beam in BEAMS]


def _instrument(dataset: xr.Dataset) -> str:
    spelling = str(dataset.attrs.get("instrument", ""))
    if spelling.strip().lower() not in INSTRUMENTS:
        raise SwathError(f"its attribute 'instrument' is {spelling!r}; set it to {' or '.join(INSTRUMENTS)}")
    return spelling.strip().lower()


def _arranged(name: str, variable: xr.Variable, sizes: dict[Any, int]) -> xr.Variable:
    """The variable on the schema's dimensions, repeated along those that it lacks."""
    dims = FIELDS[name].dims
    if name == "time":
        if variable.dtype.kind != "M":
            raise SwathError("time is not a date; give it units like 'seconds since 2000-01-01'")
        if CELL in variable.dims:
            variable = variable.reduce(np.nanmin, CELL)
    elif variable.dtype.kind not in "biuf":
        raise SwathError(f"{name} does not hold numbers")
    if name == "land_fraction" and BEAM in variable.dims:
        variable = variable.max(BEAM, keep_attrs=True)
    if not set(variable.dims) <= set(dims) or (
        name in ("sigma0", "look_azimuth") and BEAM not in variable.dims
    ):
        raise SwathError(f"{name} has dimensions {variable.dims}; expected {dims}, in any order")
    if variable.dims == dims:
        return variable
    return variable.set_dims({dim: sizes.get(dim, 1) for dim in dims})


def _with_both_land_fractions(dataset: xr.Dataset) -> xr.Dataset:
    """A fraction by beam serves under either name."""
    land = dataset.variables.get("land_fraction", dataset.variables.get("beam_land_fraction"))
    if land is None or BEAM not in land.dims:
        return dataset
    return dataset.assign(land_fraction=land, beam_land_fraction=land)


def _possible(name: str, values: Any) -> Any:
    if name not in POSSIBLE:
        return values
    low, high = POSSIBLE[name]
    impossible = (values < low) | (values > high)
    if isinstance(values, np.ndarray) and not impossible.any():
        return values
    return np.where(impossible, np.nan, values)


def _filled_in(arrays: dict[str, Any], instrument: str, *, is_table: bool) -> dict[str, Any]:
    sigma0, lat, lon = arrays["sigma0"], arrays["lat"], arrays["lon"]
    sensor = INSTRUMENTS[instrument]
    spacing_km = sensor.nearest_spacing_km(NOMINAL_SPACING_KM if is_table else measure_spacing_km(lat, lon))
    kp = arrays["kp"] if "kp" in arrays else np.zeros_like(sigma0)
    measured = np.isfinite(sigma0) & np.isfinite(arrays["incidence"]) & np.isfinite(arrays["look_azimuth"])
    if not is_table:  # a cell with no position cannot be placed, nor told from land
        measured = measured & np.isfinite(lat + lon)[..., None]
    land = (
        arrays["land_fraction"] if "land_fraction" in arrays else np.full_like(lat, np.nan, dtype=np.float32)
    )
    return {
        "kp": np.where(kp > 0, kp, np.float32(sensor.usual_kp[spacing_km])),
        "usable": measured & (arrays["usable"] > 0) if "usable" in arrays else measured,
        "land_fraction": _land_where_unknown(land, lat, lon, spacing_km),
    }


def _land_where_unknown(land: Any, lat: Any, lon: Any, spacing_km: float) -> Any:
    if any(hasattr(values, "dask") for values in (land, lat, lon)):
        grids = [xr.Variable((ROW, CELL), values) for values in (land, lat, lon)]
        return xr.apply_ufunc(
            _land_where_unknown,
            *grids,
            kwargs={"spacing_km": spacing_km},
            dask="parallelized",
            output_dtypes=[np.float32],
        ).data
    unknown = np.isnan(land) & np.isfinite(lat + lon)
    land = land.astype(np.float32)
    if unknown.any():
        land[unknown] = land_fraction(lat[unknown], lon[unknown], spacing_km=spacing_km)
    return land


def require_swath(dataset: xr.Dataset) -> None:
    """Refuse, from the header alone, what is not a swath or is too large."""
    missing = [name for name in REQUIRED if name not in dataset.variables]
    if missing and "wvc_quality_flag" in dataset.variables:
        raise SwathError("not a swath: it holds retrieved winds, and no backscatter")
    if missing:
        raise SwathError(f"not a swath: it has no {', '.join(missing)}")
    require_readable(dataset.attrs.get("format_version", 1), FORMAT_VERSION, "the swath")
    if not dataset.variables["sigma0"].size:
        raise SwathError("the swath has no cells")
    require_within(dataset.sizes.get(ROW, 1) * dataset.sizes.get(CELL, 1), MAX_CELLS, "cells")
    for name in FIELDS.keys() & dataset.variables.keys():  # whatever their dimensions are called
        require_within(dataset.variables[name].size // len(BEAMS), MAX_CELLS, "cells")


def conform(dataset: xr.Dataset) -> xr.Dataset:
    """Arrange, convert and screen every variable, and fill in those that are optional."""
    require_swath(dataset)
    instrument = _instrument(dataset)
    if (order := _beam_order(dataset)) != sorted(order):
        dataset = dataset.isel({BEAM: order})
    dataset = _with_both_land_fractions(dataset)
    sizes = dict(dataset.sizes)
    given = {
        name: _arranged(name, dataset.variables[name], sizes) for name in FIELDS if name in dataset.variables
    }
    for wind in ("background", "reference"):
        if (f"{wind}_u" in given) != (f"{wind}_v" in given):
            raise SwathError(f"it has only one of {wind}_u and {wind}_v; give both or neither")
    arrays = {name: in_schema_units(name, variable) for name, variable in given.items()}
    require_plausible_units(arrays)
    arrays = {name: _possible(name, values) for name, values in arrays.items()}
    arrays["lon"] = np.where(abs(arrays["lon"]) > 180, turn_deg(arrays["lon"], 0), arrays["lon"])
    platform = platform_name(str(dataset.attrs.get("platform", "unknown")))
    swath = swath_dataset(
        **arrays | _filled_in(arrays, instrument, is_table=dataset.attrs.get("layout") == TABLE),
        instrument=instrument,
        platform=platform,
    )
    swath.attrs = dataset.attrs | swath.attrs
    return screened(swath)


def as_swath(dataset: xr.Dataset, name: str = "the swath") -> xr.Dataset:
    """The Dataset in the complete schema. One that is so already is only screened."""
    with naming(name, SwathError):
        if not isinstance(dataset, xr.Dataset):
            raise SwathError(f"expected a Dataset, not {type(dataset).__name__}; see scatwind.open_swath")
        if not _is_complete(dataset):
            return conform(dataset)
        require_plausible_units({key: dataset.variables[key].data for key in ("sigma0", "incidence", "kp")})
        return screened(dataset)
