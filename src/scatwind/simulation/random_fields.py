"""Smooth random fields on a swath."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from scatwind.conventions.arrays import FloatArray

TRUNCATE = 3.0  # smoothing kernels end this many widths out
EDDY_SCALES_KM = (16.0, 32.0, 64.0, 128.0)
PATCHINESS_KM, PATCHINESS_LOG_SD = 150.0, 0.55


@dataclass(frozen=True)
class RandomFields:
    """Draws (row, cell) fields, for rows `spacing_km` apart and cells at `across_km` from the track."""

    rows: int
    spacing_km: float
    across_km: FloatArray
    rng: np.random.Generator

    def gaussian(self, length_km: float) -> FloatArray:
        """White noise smoothed by a Gaussian of this width, scaled to unit variance."""
        width = length_km / self.spacing_km
        margin = int(TRUNCATE * width + 0.5)
        nodes = np.arange(
            self.across_km.min() - 2 * length_km, self.across_km.max() + 3 * length_km, length_km
        )
        white = self.rng.standard_normal((self.rows + 2 * margin, nodes.size), dtype=np.float32)
        along = gaussian_filter1d(white, width, axis=0, truncate=TRUNCATE)[margin : margin + self.rows]
        taps = np.exp(-0.5 * (np.arange(-margin, margin + 1) / width) ** 2)
        across = np.exp(-0.5 * ((nodes[:, None] - self.across_km) / length_km) ** 2)
        return along @ (across / np.linalg.norm(across, axis=0) * taps.sum() / np.linalg.norm(taps)).astype(
            np.float32
        )

    def eddies(self, sd: float) -> tuple[FloatArray, FloatArray]:
        """Two components of the small-scale wind that forecasts lack: patchy, with a spectrum of k^(−5/3)."""
        amplitudes = np.cbrt(EDDY_SCALES_KM)
        amplitudes *= sd / np.linalg.norm(amplitudes)
        patchiness = np.exp(PATCHINESS_LOG_SD * self.gaussian(PATCHINESS_KM) - PATCHINESS_LOG_SD**2)
        u, v = (
            patchiness
            * sum(
                float(a) * self.gaussian(scale) for a, scale in zip(amplitudes, EDDY_SCALES_KM, strict=True)
            )
            for _ in range(2)
        )
        return u, v
