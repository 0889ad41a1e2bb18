"""Densities as mixtures of truncated basis functions (MoTBFs), with NumPy and SciPy only.

>>> density = fit_conditional(x, given, support=(a, b))
>>> density.pdf(x, given)

The least-squares and splitting methods follow Pérez-Bernabé, Salmerón and Langseth (ECSQARU 2015).
"""

from collections.abc import Mapping
from typing import Any

from scatwind.errors import FitError
from scatwind.motbf.density import ConditionalDensity, Density
from scatwind.motbf.fitting import fit, fit_conditional, fit_joint
from scatwind.motbf.joint import JointDensity
from scatwind.motbf.mass import Mass, Posterior
from scatwind.motbf.mixture import FitReport
from scatwind.motbf.networks.errors import QueryError
from scatwind.motbf.networks.learning import fit_network
from scatwind.motbf.networks.network import Network

__all__ = [
    "ConditionalDensity",
    "Density",
    "FitError",
    "FitReport",
    "JointDensity",
    "Mass",
    "Network",
    "Posterior",
    "QueryError",
    "fit",
    "fit_conditional",
    "fit_joint",
    "fit_network",
    "from_dict",
]


def from_dict(stored: Mapping[str, Any]) -> Any:
    """Rebuild a density of any kind from its `to_dict`."""
    for density in (Density, JointDensity, ConditionalDensity, Mass, Network):
        if stored.get("kind") == density.kind:
            return density.from_dict(stored)
    raise FitError("this is not a stored density: it names no known kind; pass the result of to_dict")
