"""Many Level 2 inputs as legs, so that work on them needs the memory of one or two files."""

import logging
import os
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

import xarray as xr

from scatwind.conventions.legs import Leg, legs_of
from scatwind.errors import InputError
from scatwind.io.files.listing import Skip, expanded, skip_none
from scatwind.io.products.level2 import as_level2, read_level2

LOG = logging.getLogger(__name__)

Level2 = xr.Dataset | str | os.PathLike[str]

FILES_KEPT = 2


def read_legs(
    sources: Level2 | Iterable[Level2], names: tuple[str, ...], skip: Skip = skip_none
) -> list[Leg]:
    """Check Datasets, files and folders, and list their legs by satellite and time. Only `names` are read."""
    read = lru_cache(FILES_KEPT)(partial(read_level2, variables=(*names, "platform")))
    legs: list[Leg] = []
    paths: dict[Path, Path] = {}
    for source in [sources] if isinstance(sources, xr.Dataset | str | os.PathLike) else sources:
        if isinstance(source, xr.Dataset):
            legs += legs_of(as_level2(source))
            continue
        for found in expanded([Path(source)]):
            if isinstance(found, InputError):
                skip(found)
            else:
                paths.setdefault(found.resolve(), found)
    for path in paths.values():
        LOG.info("%s: reading its winds", path)
        try:
            legs += (leg._replace(whole=partial(read, path), path=path) for leg in legs_of(read(path)))
        except InputError as fault:
            skip(fault)
    if not legs:
        raise InputError("there is no Level 2 among the inputs")
    return sorted(legs, key=lambda leg: leg.order)
