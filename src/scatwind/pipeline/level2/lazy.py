"""Computing Level 2 fields at once, or chunk by chunk if the input is backed by Dask."""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.chunks import is_lazy

Fields = dict[str, Any]


def map_rows(
    compute: Callable[[xr.Dataset], Fields],
    source: xr.Dataset,
    *,
    dim: str,
    names: Iterable[str],
    sizes: Mapping[str, int],
    halo_rows: int = 0,
) -> Fields:
    """Apply `compute`, which returns the named fields, along the rows `dim` of a Dataset.

    `sizes` gives the Level 2 dimensions other than the row. Each chunk is computed with `halo_rows` of its
    neighbours' rows on either side.
    """
    if not is_lazy(source):
        return compute(source)
    import dask
    import dask.array

    edges = np.cumsum([0, *source.unify_chunks().chunksizes.get(dim, [source.sizes[dim]])]).tolist()
    pieces: dict[str, list[Any]] = {name: [] for name in names}
    for start, stop in pairwise(edges):
        first, last = max(start - halo_rows, 0), min(stop + halo_rows, edges[-1])
        fields = dask.delayed(compute, pure=False)(source.isel({dim: slice(first, last)}))
        for name, arrays in pieces.items():
            dims, dtype = level2.dims_and_dtype(name)
            shape = [last - first if d == level2.ROWS else sizes[d] for d in dims]
            own = tuple(slice(start - first, stop - first) if d == level2.ROWS else slice(None) for d in dims)
            arrays.append(dask.array.from_delayed(fields[name], shape, dtype)[own])
    return {
        name: dask.array.concatenate(arrays, level2.dims_and_dtype(name)[0].index(level2.ROWS))
        for name, arrays in pieces.items()
    }
