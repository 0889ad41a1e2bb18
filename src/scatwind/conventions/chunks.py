"""Datasets that Dask backs. Dask is imported only if one is met."""

from typing import Any

import numpy as np
import xarray as xr


def is_lazy(dataset: xr.Dataset) -> bool:
    return any(variable.chunks is not None for variable in dataset.variables.values())


def computed(dataset: xr.Dataset) -> xr.Dataset:
    """`Dataset.compute`, which would import Dask even where it has nothing to do."""
    return dataset.compute() if is_lazy(dataset) else dataset


def in_memory(*arrays: Any) -> tuple[np.ndarray, ...]:
    """A few times or positions, which a lazy result's attributes need at once. Not for measurements."""
    if all(isinstance(values, np.ndarray) for values in arrays):
        return arrays
    import dask

    on_cluster = dask.config.get("scheduler", None) == "dask.distributed"  # which may hold the only copy
    return dask.compute(*arrays, scheduler=None if on_cluster else "sync")
