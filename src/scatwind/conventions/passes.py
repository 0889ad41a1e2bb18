"""How one Dataset holds the passes of many files."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr

from scatwind.conventions import level2

#: The coordinate that numbers each row's file, and the attribute that describes those files, as JSON.
SOURCE, SOURCES = "source_index", "sources"


def passes_of(l2: xr.Dataset) -> Iterator[xr.Dataset]:
    """Each file's rows in a Dataset from `open_level2`, with its own attributes. Any other comes whole."""
    if SOURCE not in l2.coords or SOURCES not in l2.attrs:
        yield l2
        return
    sources, index = json.loads(l2.attrs[SOURCES]), l2[SOURCE].values
    for number in np.unique(index):
        own = l2.isel({level2.ROWS: np.flatnonzero(index == number)})
        own = own.drop_vars([SOURCE, "platform"], errors="ignore")
        own.attrs = sources[number]
        own.encoding = {"source": own.attrs.pop("file")}
        yield own
