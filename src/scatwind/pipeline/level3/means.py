"""Averaging passes over a day or a month."""

from collections.abc import Iterable

import numpy as np

from scatwind.conventions import level3
from scatwind.conventions.arrays import FloatArray
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.samples import Samples, with_direction
from scatwind.retrieval.correlation import BETWEEN_PASSES, variance_left

MEAN_BLANKS = {name: level3.blank(name) for name in level3.OF_MEANS}

#: The count behind each mean.
COUNTED_BY = {name: "pass_count" for name in level3.FIELDS if name != "wind_to_dir"} | {
    "wind_speed": "speed_count",
    **dict.fromkeys(("wind_curl", "wind_divergence", "stress_curl", "stress_divergence"), "derivative_count"),
    **dict.fromkeys(("eastward_model_wind", "northward_model_wind"), "model_count"),
    **dict.fromkeys(level3.ERRORS, "error_count"),
    "wind_dir_confidence": "confidence_count",
}


class Mean:
    """Running sums over a mesh. Each pass has the same weight. Errors are summed as variances."""

    def __init__(self, mesh: Mesh) -> None:
        self.size = mesh.size
        self.sums = {name: np.zeros(mesh.size) for name in (*COUNTED_BY, *level3.COUNTS)}

    @classmethod
    def of(cls, parts: Iterable[Samples], mesh: Mesh) -> Samples:
        mean = cls(mesh)
        for samples in parts:
            mean.add_passes(samples)
        return mean.result()

    def add_passes(self, samples: Samples) -> None:
        own = {"wind_speed": samples["scalar_speed"], "wind_stress_magnitude": samples["scalar_stress"]}
        samples = samples | own | {name: samples[name] ** 2 for name in level3.ERRORS}
        self._add(samples | {count: np.isfinite(samples[name]) for name, count in COUNTED_BY.items()})

    def add_mean(self, samples: Samples) -> None:
        """Add an earlier result, which brings its counts."""
        left = variance_left(samples["pass_count"], BETWEEN_PASSES)
        self._add(samples | {name: samples[name] ** 2 / left for name in level3.ERRORS})

    def _add(self, samples: Samples) -> None:
        for name, total in self.sums.items():
            values = samples[name]
            if count := COUNTED_BY.get(name):
                values = np.where(samples[count], values * samples[count], 0)
            total += np.bincount(samples["point"], values, self.size)

    def result(self) -> Samples:
        points = np.flatnonzero(self.sums["speed_count"])
        counts = {name: self.sums[name][points] for name in level3.COUNTS}
        divisors = {name: np.where(count, count, np.nan) for name, count in counts.items()}
        means: dict[str, FloatArray] = {
            name: self.sums[name][points] / divisors[count] for name, count in COUNTED_BY.items()
        }
        left = variance_left(counts["pass_count"], BETWEEN_PASSES)
        means |= {name: np.sqrt(means[name] * left) for name in level3.ERRORS}
        typed = {name: values.astype(MEAN_BLANKS[name].dtype) for name, values in (means | counts).items()}
        return with_direction(typed | {"point": points})
