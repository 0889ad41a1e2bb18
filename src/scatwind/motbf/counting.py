"""Telling states and counts from measurements, and giving them a probability mass."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scatwind.errors import FitError
from scatwind.motbf.density import Density
from scatwind.motbf.mass import Mass
from scatwind.motbf.networks.table import holds_states, states_of
from scatwind.motbf.networks.variables import labelled
from scatwind.motbf.observations import Observations, checked_weights
from scatwind.motbf.tensor import Array

_HEAP = 0.01  # the share of whole numbers on zero, from which a density's CDF is plainly wrong
_WIDEST = 100_000  # counts
_SPREAD = (np.arange(4) - 1.5) / 4  # where a count's weight is put, around it


def is_discrete(x: Any) -> bool:
    """Whether x holds states, integers, or whole floats that are heaped on zero."""
    labels, present = labelled(x)
    seen = labels[present]
    if not seen.size or holds_states(x):
        return bool(seen.size)
    values = seen.astype(np.float64)
    return (seen.dtype.kind in "iu" or heaped_on_zero(values)) and np.ptp(values) <= _WIDEST


def heaped_on_zero(values: Array) -> bool:
    """Whether these are whole numbers, of which many are zero and none negative."""
    whole = values.min() == 0 and np.isfinite(values).all() and np.all(values == np.round(values))
    return bool(whole and np.count_nonzero(values == 0) > max(_HEAP * len(values), 1))


def fit_mass(
    x: Any, support: Any, weights: ArrayLike | None, fit_density: Callable[[Observations], Density]
) -> Mass:
    """States get their frequencies. Counts get the masses of a smooth density over their steps."""
    if holds_states(x):
        variable = states_of("x", x)
        numbers, counts = checked_weights({"x": variable.encode(x)}, weights)
        totals = np.bincount(numbers["x"].astype(np.intp), counts, len(variable.states))
        return Mass(variable.states, totals / totals.sum())
    data = Observations.checked({"x": x}, [support], weights)
    least, most = np.ceil(data.supports[0][0]), np.floor(data.supports[0][1])
    values, which = np.unique(data.variables[0], return_inverse=True)
    if np.any(values != np.round(values)) or most - least > _WIDEST:
        raise FitError(f"counts are whole numbers within {_WIDEST} of each other; pass discrete=False")
    shares = np.repeat(np.bincount(which, data.weights) / len(_SPREAD), len(_SPREAD))
    density = fit_density(
        Observations((np.add.outer(values, _SPREAD).ravel(),), ((least - 0.5, most + 0.5),), shares)
    )
    masses = np.maximum(np.diff(density.cdf(np.arange(least - 0.5, most + 1))), 0)
    return Mass(tuple(range(int(least), int(most) + 1)), masses / masses.sum())
