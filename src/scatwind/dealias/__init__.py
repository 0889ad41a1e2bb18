"""Choosing one wind field from the cells' densities: one module per method."""

from functools import cache

from scatwind.dealias.auto import auto
from scatwind.dealias.median import median_filter
from scatwind.dealias.scene import Method
from scatwind.dealias.variational import two_d_var
from scatwind.errors import UsageError
from scatwind.retrieval import stored

METHODS: dict[str, Method] = {"auto": auto, "2dvar": two_d_var, "median": median_filter}

#: How far along the track a cell's wind depends on others. A granule or chunk needs this much of its
#: neighbours.
HALO_KM = 3600.0


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise UsageError(f"there is no de-aliasing method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]


@cache
def fitted_attributes(name: str) -> dict[str, str]:
    """The attribute that names the shipped network and climatology, as far as a method uses them."""
    used = {"auto": ("dealiaser", "climatology"), "2dvar": ("climatology",)}.get(name, ())
    return {"dealiaser_hash": stored.digest({k: stored.shipped(k, k) for k in used}) if used else "none"}
