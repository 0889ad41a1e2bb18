"""Densities as mixtures of truncated basis functions (MoTBFs), and Bayesian networks of them.

The package uses NumPy and SciPy only, and knows nothing of wind. `fit`, `fit_joint` and `fit_conditional` fit
one density; `fit_network` learns a network from a table.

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
    """Rebuild a density, mass or network of any kind.

    Parameters
    ----------
    stored
        The result of its `to_dict`, from this release or an earlier one.

    Raises
    ------
    FitError
        If it is damaged, or from a later release.

    Examples
    --------
    >>> import json
    >>> text = json.dumps(fit(["calm"] * 6 + ["gale"] * 2).to_dict())
    >>> float(from_dict(json.loads(text)).pmf("gale"))
    0.25
    """
    for density in (Density, JointDensity, ConditionalDensity, Mass, Network):
        if stored.get("kind") == density.kind:
            return density.from_dict(stored)
    raise FitError("this is not a stored density: it names no known kind; pass the result of to_dict")
