"""`xarray.open_dataset(path, engine="scatwind")`. xarray imports this module whenever it opens any file."""

from collections.abc import Iterable
from typing import Any

import xarray as xr
from xarray.backends import BackendEntrypoint


def _nothing_to_close() -> None:
    """`open_mfdataset` closes every Dataset, but our files are closed once read."""


class ScatwindBackend(BackendEntrypoint):
    """Used only when asked for by name, so that it never takes a file from another engine."""

    description = "ERS and ASCAT backscatter: BUFR, EPS native, ASPS, NetCDF and CSV"
    open_dataset_parameters = ("filename_or_obj", "drop_variables")

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None
    ) -> xr.Dataset:
        from scatwind.io.swaths.opening import open_swath

        swath = open_swath(filename_or_obj)
        if swath.attrs.get("layout") != "table":  # an index lets `open_mfdataset` put granules in order
            swath = swath.assign_coords(row=swath["time"].values)
        swath = swath.drop_vars(drop_variables or (), errors="ignore")
        swath.set_close(_nothing_to_close)
        return swath
