"""From a track to samples: each pass's values at the grid points that it covers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.layout import find_layout
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.pipeline.level3.footprints import Hits, locate
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.tracks import Track
from scatwind.retrieval.kinematics import dot, local_axes, patch_derivatives, stress_per_wind

#: Columns of equal length: `point`, an index into the mesh, and Level 3 variables by name.
Samples = dict[str, NDArray[Any]]

BLOCK_ROWS = 512  # keeps the working arrays in cache, and bounds them on a fine grid
HALO_ROWS = 2  # a neighbour's curl needs that neighbour's neighbour


class _Stencil:
    """Bilinear weights on the four cells around each point. Those of cells with no value go to the rest."""

    def __init__(self, hits: Hits, shape: tuple[int, ...]) -> None:
        def neighbour(index: IntArray, offset: FloatArray, size: int) -> IntArray:
            return np.clip(index + np.where(offset > 0, 1, -1), 0, size - 1)

        row, cell = np.divmod(hits.cell, shape[1])
        rows = np.stack([row, neighbour(row, hits.along, shape[0])])
        cells = np.stack([cell, neighbour(cell, hits.across, shape[1])])
        along, across = (abs(offset).astype(np.float32) for offset in (hits.along, hits.across))
        self.cells = (rows[:, np.newaxis] * shape[1] + cells).reshape(4, -1)
        self.weights = (np.stack([1 - along, along])[:, np.newaxis] * np.stack([1 - across, across])).reshape(
            4, -1
        )

    def __call__(self, *fields: FloatArray) -> FloatArray:
        """Interpolate fields that are NaN in the same cells. A point in such a cell is NaN."""
        known = np.isfinite(fields[0]).ravel()
        used = known[self.cells]
        weights = self.weights * used
        weights /= np.where(used[0], weights.sum(axis=0), np.nan)
        values = np.where(known, np.reshape(fields, (len(fields), -1)), 0).take(self.cells, axis=1)
        return np.einsum("fcp,cp->fp", values, weights)


def _sample_block(block: Track, wanted: BoolArray, spacing_km: float, mesh: Mesh) -> tuple[Samples, IntArray]:
    """The samples, and the row of the block that each lies in."""
    east, north, up = local_axes(block.lat, block.lon)
    spacing_deg = np.degrees(spacing_km / EARTH_RADIUS_KM)
    hits = locate(mesh, lat=block.lat, lon=block.lon, up=up, wanted=wanted, spacing_deg=spacing_deg)
    interpolate = _Stencil(hits, wanted.shape)
    east, north = east.astype(np.float32), north.astype(np.float32)
    grid_east, grid_north, _ = local_axes(
        mesh.lat[hits.grid_row].astype(np.float32), mesh.lon[hits.grid_column].astype(np.float32)
    )

    def vector(field: FloatArray) -> tuple[FloatArray, FloatArray]:
        gridded = interpolate(*field)
        return dot(gridded, grid_east), dot(gridded, grid_north)

    speed = np.sqrt(block.u**2 + block.v**2)
    drag, wind = stress_per_wind(speed), block.u * east + block.v * north
    curls, divergences = patch_derivatives(np.stack([wind, drag * wind], axis=1), up)
    rows = hits.cell // wanted.shape[1]
    groups: dict[tuple[str, ...], Iterable[FloatArray]] = {
        ("eastward_wind", "northward_wind"): vector(wind),
        ("eastward_stress", "northward_stress"): vector(drag * wind),
        ("eastward_model_wind", "northward_model_wind"): vector(block.model_u * east + block.model_v * north),
        ("wind_speed", "wind_stress_magnitude"): interpolate(speed, drag * speed),
        ("wind_curl", "stress_curl", "wind_divergence", "stress_divergence"): interpolate(
            *curls, *divergences
        ),
        ("wind_dir_confidence",): interpolate(np.where(np.isnan(speed), np.nan, block.confidence)),
    }
    samples: Samples = {
        name: values for names, group in groups.items() for name, values in zip(names, group, strict=True)
    }
    samples |= {
        "point": hits.grid_row * mesh.lon.size + hits.grid_column,
        "measurement_time": block.time[rows],
        "wvc_quality_flag": block.flags.ravel()[hits.cell],
        "spacing_km": np.full(rows.size, round(spacing_km), np.int16),
    }
    return samples, rows


def sample_track(track: Track, mesh: Mesh) -> Iterator[Samples]:
    """Yield samples, in no set order, with the columns `ascending` and `spacing_km` too.

    `wind_speed` and `wind_stress_magnitude` are interpolated as scalars here, as a mean needs them.
    """
    layout, ascending = find_layout(track.lat, track.lon, track.time), track.ascending()
    for run, side in layout.patches:
        for start in range(run.start, run.stop, BLOCK_ROWS):
            first, stop = max(start - HALO_ROWS, run.start), min(start + BLOCK_ROWS + HALO_ROWS, run.stop)
            block = track.part(slice(first, stop), side)
            wanted = np.isfinite(block.u)
            wanted[: start - first] = wanted[start - first + BLOCK_ROWS :] = False
            if wanted.any():
                samples, rows = _sample_block(block, wanted, layout.spacing_km, mesh)
                yield samples | {"ascending": ascending[first + rows]}
