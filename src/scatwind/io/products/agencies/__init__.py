"""Other makers' Level 2 winds, each turned into our layout by one small module."""

from typing import Protocol

import xarray as xr

from scatwind.io.products.agencies import cfosat, osisaf, windrad


class Agency(Protocol):
    """A module that knows one maker's variables and flags.

    `convert` gives our names, units and flags, directions blown towards, and the attributes `source` and
    `institution`, which credit the maker.
    """

    def recognises(self, stored: xr.Dataset) -> bool: ...
    def convert(self, stored: xr.Dataset) -> xr.Dataset: ...


AGENCIES: tuple[Agency, ...] = (osisaf, cfosat, windrad)
