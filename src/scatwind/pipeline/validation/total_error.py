"""Whether the stated total errors cover the differences from the reference, and rank them."""

from typing import Any

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.pipeline.validation.collocation import Points
from scatwind.pipeline.validation.probabilities import Coverage
from scatwind.pipeline.validation.sums import Moments, number

#: Of the stated length of a difference, in m/s.
STATED_EDGES = np.array([0, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4, 6, np.inf])
#: Lengths within 4% of each other share a rank, so that ranks need no list of the pairs.
RANK_EDGES = np.geomspace(0.02, 40, 192)
LEAST_DETERMINANT = 1e-12


def _ellipse_radius(share: float) -> float:
    """The Mahalanobis distance within which this share of a two-dimensional Gaussian lies."""
    return float(np.sqrt(-2 * np.log(1 - share)))


def _rank_correlation(counts: FloatArray) -> float | None:
    """Spearman's, from a table of counts whose rows and columns are in order."""
    totals = counts.sum(1), counts.sum(0)
    x, y = (total.cumsum() - (total + total.sum()) / 2 for total in totals)
    spread = np.sqrt((totals[0] @ x**2) * (totals[1] @ y**2))
    return number(x @ counts @ y / spread) if spread else None


class TotalError:
    """The stated covariance of a difference is the product's, plus the reference's where that is known."""

    def __init__(self) -> None:
        self._coverage = {"u": Coverage(), "v": Coverage(), "vector": Coverage(_ellipse_radius)}
        self._overall, self._by_stated = Moments(), Moments(STATED_EDGES.size - 1)
        self._ranks = np.zeros((RANK_EDGES.size + 1,) * 2)

    def add(self, found: Points, reference: Points) -> None:
        stated = np.isfinite(found.covariance.sum(1))
        found, reference = found.select(stated), reference.select(stated)
        uu, vv, uv = (found.covariance + np.nan_to_num(reference.covariance)).astype(float).T
        u, v = found.u - reference.u, found.v - reference.v
        determinant = np.maximum(uu * vv - uv * uv, LEAST_DETERMINANT)
        self._coverage["u"].add(u, np.sqrt(uu))
        self._coverage["v"].add(v, np.sqrt(vv))
        self._coverage["vector"].add(
            np.sqrt(abs(vv * u * u - 2 * uv * u * v + uu * v * v)), np.sqrt(determinant)
        )
        lengths = {"stated": np.sqrt(uu + vv), "observed": np.hypot(u, v)}
        self._overall.add(with_reference=np.isfinite(reference.covariance[:, 0]), **lengths)
        self._by_stated.add(np.digitize(lengths["stated"], STATED_EDGES[1:-1]), **lengths)
        np.add.at(self._ranks, tuple(np.digitize(values, RANK_EDGES) for values in lengths.values()), 1)

    def statistics(self) -> dict[str, Any] | None:
        def lengths(moments: Moments, index: int = 0) -> dict[str, Any]:
            rms = {f"{name}_rms": moments.rms(name, index) for name in ("stated", "observed")}
            return {"count": moments.count("stated", index)} | rms

        if not self._overall.count("stated"):
            return None
        return lengths(self._overall) | {
            "reference_error_share": self._overall.mean("with_reference"),
            "coverage": {name: coverage.statistics() for name, coverage in self._coverage.items()},
            "rank_correlation": _rank_correlation(self._ranks),
            "by_stated": [
                {"from": number(STATED_EDGES[i]), "to": number(STATED_EDGES[i + 1])}
                | lengths(self._by_stated, i)
                for i in self._by_stated.filled("stated")
            ],
        }
