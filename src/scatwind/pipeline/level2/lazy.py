"""Computing Level 2 fields at once, or chunk by chunk if the input is backed by Dask."""

import uuid
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.chunks import computed, is_lazy
from scatwind.conventions.layout import spacing_of

Fields = dict[str, Any]

#: Smaller chunks are joined. Over this length of track, which is most of an orbit, de-aliasing's halo adds a
#: quarter at most, and Dask's own costs are lost in the work.
BLOCK_KM = 30_000.0


def _block_edges(chunks: Sequence[int], least_rows: int) -> list[int]:
    """Join neighbouring chunks until each block has `least_rows`, or there is only one."""
    ends, edges = np.cumsum(chunks).tolist(), [0]
    for end in ends:
        if min(end - edges[-1], ends[-1] - end) >= max(least_rows, 1):
            edges.append(end)
    return [*edges, ends[-1]]


def _block(
    chunks: list[list[np.ndarray]],
    *,
    compute: Callable[[xr.Dataset], Fields],
    layouts: dict[Hashable, tuple[tuple[Hashable, ...], dict[str, Any]]],
    eager: xr.Dataset,
    dim: str,
    wanted: slice,
    own: slice,
) -> Fields:
    """Join the chunks of each lazy variable, compute their `wanted` rows, and keep the block's `own`."""
    joined = {
        name: xr.Variable(dims, np.concatenate(parts, dims.index(dim)), attrs).isel({dim: wanted})
        for (name, (dims, attrs)), parts in zip(layouts.items(), chunks, strict=True)
    }
    return {
        name: values[tuple(own if d == level2.ROWS else slice(None) for d in level2.dims_and_dtype(name)[0])]
        for name, values in compute(eager.assign(joined)).items()
    }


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

    `sizes` gives the Level 2 dimensions other than the row. Each block is computed with `halo_rows` of its
    neighbours' rows on either side. The graph is written out here, with one task a block: built from slices
    and `dask.delayed`, it would cost more than the winds.
    """
    if not is_lazy(source):
        return compute(source)
    import dask.array
    from dask.highlevelgraph import HighLevelGraph

    lazy = {name: v for name, v in source.variables.items() if v.chunks is not None and dim in v.dims}
    eager = computed(source.drop_vars(lazy))
    chunks = next((variable.chunksizes[dim] for variable in lazy.values()), (source.sizes[dim],))
    arrays = [v.data.rechunk([chunks if d == dim else -1 for d in v.dims]) for v in lazy.values()]
    keys = [list(dask.core.flatten(array.__dask_keys__())) for array in arrays]
    starts, edges = np.cumsum([0, *chunks]), _block_edges(chunks, round(BLOCK_KM / spacing_of(source)))
    layouts = {name: (variable.dims, variable.attrs) for name, variable in lazy.items()}

    label = f"rows-{uuid.uuid4().hex}"
    blocks: dict[Any, Any] = {}
    for index, (start, stop) in enumerate(pairwise(edges)):
        first, last = max(start - halo_rows, 0), min(stop + halo_rows, edges[-1])
        low, high = starts.searchsorted(first, "right") - 1, starts.searchsorted(last)
        block = partial(
            _block,
            compute=compute,
            layouts=layouts,
            eager=eager.isel({dim: slice(first, last)}, missing_dims="ignore"),
            dim=dim,
            wanted=slice(first - starts[low], last - starts[low]),
            own=slice(start - first, stop - first),
        )
        blocks[label, index] = (block, [each[low:high] for each in keys])
    graph = HighLevelGraph.from_collections(label, blocks, arrays)

    def field(name: str) -> Any:
        (dims, dtype), own = level2.dims_and_dtype(name), f"{name}-{label}"
        layer: dict[Any, Any] = {
            (own, *(index * (d == level2.ROWS) for d in dims)): (itemgetter(name), (label, index))
            for index in range(len(blocks))
        }
        whole = HighLevelGraph({**graph.layers, own: layer}, {**graph.dependencies, own: {label}})
        shape = [tuple(np.diff(edges).tolist()) if d == level2.ROWS else (sizes[d],) for d in dims]
        return dask.array.Array(whole, own, shape, meta=np.empty([0] * len(dims), dtype))

    return {name: field(name) for name in names}
