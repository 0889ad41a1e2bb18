"""Evaluating and sampling the densities that Level 2 holds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import xarray as xr

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.level2 import FIELDS, KERNEL
from scatwind.errors import UsageError
from scatwind.retrieval.density import WindDensity, kernels_of
from scatwind.retrieval.heads import HEADS

SAMPLE = "sample"


def _by_cell(function: Callable[..., Any], l2: xr.Dataset, *given: Any, **options: Any) -> Any:
    """Call `function(*given, *kernel_fields)` on arrays with the kernel last, lazily if `l2` is lazy."""
    kernels = kernels_of(l2)
    return xr.apply_ufunc(
        function,
        *map(xr.DataArray, given),
        *kernels,
        input_core_dims=[*[[]] * len(given), *[[KERNEL]] * len(kernels)],
        dask="parallelized",
        keep_attrs=False,
        dask_gufunc_kwargs={"allow_rechunk": True, "output_sizes": options.pop("output_sizes", None)},
        **options,
    )


def _cell_dims(l2: xr.Dataset) -> list[Any]:
    return [dim for dim in kernels_of(l2)[0].dims if dim != KERNEL]


def direction_log_density(l2: xr.Dataset, wind_to_deg: xr.DataArray | float) -> xr.DataArray:
    """Log density, per radian, of each cell's wind direction before de-aliasing.

    Parameters
    ----------
    l2
        From `invert` or `retrieve`, or a file of theirs, or any selection from those.
    wind_to_deg
        Directions blown towards, clockwise from north, broadcast against the cells by dimension name.

    Returns
    -------
    xarray.DataArray
        NaN where a cell has no density.

    Examples
    --------
    >>> circle = xr.DataArray(np.arange(360), dims="to")
    >>> np.exp(scatwind.direction_log_density(l2.isel(NUMROWS=40, NUMCELLS=30), circle)).plot()
    """

    head = l2.attrs.get("head", "")

    def log_density(to_deg: FloatArray, *fields: FloatArray) -> FloatArray:
        direction = torch.tensor(np.radians(to_deg, dtype=float))
        return WindDensity.from_stored(head, *fields).direction.log_prob(direction).numpy()

    result = _by_cell(log_density, l2, wind_to_deg, output_dtypes=[float])
    return result.transpose(*_cell_dims(l2), ...).rename("direction_log_density")


def wind_log_density(
    l2: xr.Dataset, wind_speed: xr.DataArray | float, wind_to_deg: xr.DataArray | float
) -> xr.DataArray:
    """Log density, per radian and per m/s, of each cell's speed and direction together, before de-aliasing.

    Parameters
    ----------
    l2
        From `invert` or `retrieve`, or a file of theirs, or any selection from those.
    wind_speed, wind_to_deg
        Speeds in m/s, and directions blown towards in degrees clockwise from north. Both are broadcast
        against the cells by dimension name.

    Returns
    -------
    xarray.DataArray
        NaN where a cell has no density. A kernel's tail below zero speed is folded back, so that the density
        has unit mass over the speeds from zero up.

    Examples
    --------
    >>> scatwind.wind_log_density(l2, l2.model_speed, l2.model_dir).mean()  # how well the forecast fits
    """
    head = l2.attrs.get("head", "")

    def log_density(speed: FloatArray, to_deg: FloatArray, *fields: FloatArray) -> FloatArray:
        density = WindDensity.from_stored(head, *fields)
        direction, size = (
            torch.tensor(np.radians(to_deg, dtype=float)),
            torch.tensor(np.asarray(speed, float)),
        )
        (log_direction, above), (_, below) = (density.log_probs(direction, sign * size) for sign in (1, -1))
        return (log_direction + torch.logaddexp(above, below) + torch.where(size < 0, -np.inf, 0)).numpy()

    result = _by_cell(log_density, l2, wind_speed, wind_to_deg, output_dtypes=[float])
    return result.transpose(*_cell_dims(l2), ...).rename("wind_log_density")


def sample_winds(l2: xr.Dataset, size: int, *, rng: np.random.Generator | int | None = None) -> xr.Dataset:
    """Draw winds from each cell's density before de-aliasing, so that the aliases are among them.

    Parameters
    ----------
    l2
        From `invert` or `retrieve`, or a file of theirs, or any selection from those.
    size
        How many winds to draw in each cell. Cells are drawn independently of each other.
    rng
        A generator or a seed. With the same chunks, it gives the same winds.

    Returns
    -------
    xarray.Dataset
        `wind_speed` in m/s and `wind_dir` in degrees towards, on the cells' dimensions and then `sample`.
        They are NaN where a cell has no density.

    Examples
    --------
    >>> winds = scatwind.sample_winds(l2, 100, rng=0)
    >>> chance_of_gale = (winds.wind_speed > 17.2).mean("sample")
    """
    if not isinstance(size, int | np.integer) or size < 1:
        raise UsageError(f"size must be a whole number from 1, not {size!r}")
    dims = _cell_dims(l2)
    wrapped = HEADS[l2.attrs["head"]].wrapped

    def draw(seeds: IntArray, weight: FloatArray, *others: FloatArray) -> tuple[FloatArray, FloatArray]:
        own, shape = np.random.default_rng(np.ravel(seeds)[:1]), (*weight.shape[:-1], size)
        ends = weight.cumsum(-1)[..., None, :]
        kernel = (own.random(shape)[..., None] * ends[..., -1:] >= ends[..., :-1]).sum(-1)
        centre_deg, width_deg, speed, slope, sd = (np.take_along_axis(each, kernel, -1) for each in others)
        width = np.radians(np.nan_to_num(width_deg, nan=1))
        turn = own.normal(0, width) if wrapped else own.vonmises(0, width**-2)
        speed = abs(speed + slope * np.sin(turn) + sd * own.standard_normal(shape))
        return speed.astype(np.float32), compass_deg(centre_deg + np.degrees(turn)).astype(np.float32)

    seeds = np.random.default_rng(rng).integers(2**63, size=[l2.sizes[dim] for dim in dims])
    drawn = _by_cell(
        draw,
        l2,
        xr.DataArray(seeds, dims=dims),
        output_core_dims=[[SAMPLE]] * 2,
        output_dtypes=[np.float32] * 2,
        output_sizes={SAMPLE: size},
    )
    return xr.Dataset(
        {
            name: values.assign_attrs(units=FIELDS[name].units, standard_name=FIELDS[name].standard_name)
            for name, values in zip(("wind_speed", "wind_dir"), drawn, strict=True)
        }
    )
