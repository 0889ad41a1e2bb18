"""What a fitting method hands back."""

from typing import NamedTuple

from scatwind.motbf.basis import Basis
from scatwind.motbf.tensor import Array


class FittedTables(NamedTuple):
    """A density's tables, and the fields of its `FitReport` that only the method knows."""

    bases: tuple[Basis, ...]
    coefficients: Array
    parameters: float
    smoothing: tuple[float, ...] = ()
    degrees: tuple[int, ...] = ()
    converged: bool = True
