"""Triple collocation: the errors of three winds, from their covariances.

The reference, the product and the forecast are each scale × truth + offset + error, and the three errors are
taken to be independent. The reference has a scale of 1. With covariances C between them, in that order,

    scale = (1, C₂₃/C₁₃, C₂₃/C₁₂)        error² = Cᵢᵢ/scaleᵢ² − C₁₂ C₁₃/C₂₃
"""

from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.pipeline.validation.sums import number

SYSTEMS = ("reference", "product", "forecast")
COMPONENTS = ("u", "v")
MIN_TRIPLES = 100  # with fewer, an error of half the others' is known to no better than a third
#: A triple is gross if two of its winds are this many times their RMS distance apart, and this many m/s.
#: Tighter limits cut the long tail of a retrieval's errors at fronts, and looser ones let reversed winds in.
GROSS_RMS, GROSS_M_S = 4.0, 5.0
#: Sums are kept by the three distances, in m/s, so that gross triples can be left out once all are known.
DISTANCE_EDGES = np.append(0, 0.25 * 2 ** (np.arange(27) / 4))
_SIDES = list(combinations(range(len(SYSTEMS)), 2))
_BINS = (DISTANCE_EDGES.size,) * len(_SIDES)


def _solved(sums: FloatArray) -> dict[str, Any]:
    """From the sums of the products of (reference, product, forecast, 1), for one component."""
    count, mean = sums[-1, -1], sums[-1, :-1] / sums[-1, -1]
    c = (sums[:-1, :-1] / count - np.outer(mean, mean)) * count / (count - 1)
    with np.errstate(divide="ignore", invalid="ignore"):  # errors that are not independent can give no answer
        scale = np.array([1, c[1, 2] / c[0, 2], c[1, 2] / c[0, 1]])
        variance = np.diag(c) / scale**2 - c[0, 1] * c[0, 2] / c[1, 2]
        spread = (variance + np.roll(variance, 1)) * (variance + np.roll(variance, 2)) + variance**2
        found = {
            "error_sd": np.sqrt(variance),
            "standard_error": np.sqrt(spread / count / variance) / 2,
            "scale": scale,
            "offset": mean - scale * mean[0],
        }
    return {
        system: {key: number(values[i]) for key, values in found.items()} for i, system in enumerate(SYSTEMS)
    }


class Triples:
    def __init__(self) -> None:
        self._sums = np.zeros((len(COMPONENTS), len(SYSTEMS) + 1, len(SYSTEMS) + 1, np.prod(_BINS)))
        self._stated = np.zeros((len(COMPONENTS) + 1, np.prod(_BINS)))

    def add(self, winds: FloatArray, stated_variance: FloatArray) -> None:
        """Add winds, (system, component, triple), and the product's own variances, (component, triple)."""
        known = np.isfinite(winds).all((0, 1))
        winds, stated_variance, size = (
            winds[..., known].astype(float),
            stated_variance[:, known],
            np.prod(_BINS),
        )
        apart = [np.digitize(np.hypot(*(winds[i] - winds[j])), DISTANCE_EDGES[1:]) for i, j in _SIDES]
        bins = np.ravel_multi_index(apart, _BINS)
        for component, sums in enumerate(self._sums):
            terms = [*winds[:, component], np.ones(bins.size)]
            for i, j in combinations_with_replacement(range(len(terms)), 2):
                sums[i, j] += np.bincount(bins, terms[i] * terms[j], size)
                sums[j, i] = sums[i, j]
        terms = [*np.nan_to_num(stated_variance), np.isfinite(stated_variance[0])]
        self._stated += [np.bincount(bins, weights, size) for weights in terms]

    def _sound(self) -> BoolArray:
        """The bins that remain when gross triples are left out, again and again until none is found."""
        nearest = DISTANCE_EDGES[np.indices(_BINS).reshape(len(_SIDES), -1)]
        kept = self._sums[0, -1, -1] > 0
        while True:
            sums = self._sums[..., kept].sum((0, -1))
            count = max(sums[-1, -1] / len(COMPONENTS), 1)
            squares = np.array([sums[i, i] + sums[j, j] - 2 * sums[i, j] for i, j in _SIDES])
            limits = np.maximum(GROSS_RMS * np.sqrt(abs(squares) / count), GROSS_M_S)
            sound = kept & (nearest <= limits[:, None]).all(0)
            if (sound == kept).all():
                return kept
            kept = sound

    def statistics(self) -> dict[str, Any] | None:
        """None with no triple. With too few, only their count is given."""
        if not (total := int(self._sums[0, -1, -1].sum())):
            return None
        kept = self._sound()
        sums, (*stated, with_stated) = self._sums[..., kept].sum(-1), self._stated[:, kept].sum(-1)
        count = int(sums[0, -1, -1])
        found: dict[str, Any] = {"count": count, "gross": total - count, "min_count": MIN_TRIPLES}
        for name, own, variance in zip(COMPONENTS, sums, stated, strict=True):
            found[name] = _solved(own) if count >= MIN_TRIPLES else None
            if found[name]:
                found[name]["product"]["stated_sd"] = (
                    number(np.sqrt(variance / with_stated)) if with_stated else None
                )
        return found
