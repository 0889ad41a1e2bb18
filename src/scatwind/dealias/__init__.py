"""Choosing one wind field from the cells' densities: one module per method."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from scatwind.errors import UsageError

if TYPE_CHECKING:
    from scatwind.dealias.scene import Method

#: Each is imported when it is asked for, since they need torch.
METHODS = {"auto": "auto:auto", "2dvar": "variational:two_d_var", "median": "median:median_filter"}

#: How far along the track a cell's wind depends on others. A granule or chunk needs this much of its
#: neighbours.
HALO_KM = 3600.0


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise UsageError(f"there is no de-aliasing method {name!r}; choose from {', '.join(METHODS)}")
    return resolve_name(f"{__name__}.{METHODS[name]}")
