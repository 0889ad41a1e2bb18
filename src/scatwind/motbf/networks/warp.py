"""Rising maps that stretch a variable near the edges of its range."""

from dataclasses import dataclass

import numpy as np

from scatwind.motbf.tensor import Array


@dataclass(frozen=True)
class Warp:
    """t(x) = asinh((x − lower) / softness) − asinh((upper − x) / softness), or x where there is no edge.

    With a lower edge this is a logarithm, and with both a logit. Unlike those it goes on past the edges, so
    a new value just outside the data keeps a density.
    """

    lower: float | None = None
    upper: float | None = None
    softness: float = 1.0

    def __call__(self, x: Array) -> Array:
        if self.lower is None:
            return x
        rise = np.arcsinh((x - self.lower) / self.softness)
        return rise if self.upper is None else rise - np.arcsinh((self.upper - x) / self.softness)

    def slope(self, x: Array) -> Array:
        """dt/dx."""
        edges = [edge for edge in (self.lower, self.upper) if edge is not None]
        return np.asarray(sum(1 / np.hypot(x - edge, self.softness) for edge in edges) if edges else 1.0)

    def inverse(self, t: Array) -> Array:
        if self.lower is None:
            return t
        with np.errstate(over="ignore"):
            if self.upper is not None:
                t = t / 2 + np.arcsinh((self.upper - self.lower) / (2 * self.softness * np.cosh(t / 2)))
            return self.lower + self.softness * np.sinh(t)
