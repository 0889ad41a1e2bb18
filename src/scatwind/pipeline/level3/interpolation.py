"""From a track to samples: each pass's values at the grid points that it covers."""

from collections.abc import Iterable, Iterator

import numpy as np

from scatwind.conventions import level3
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.flags import Flag, flagged
from scatwind.conventions.layout import find_layout
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.pipeline.level3.footprints import Hits, locate
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.samples import LATEST_BLANKS, Samples
from scatwind.pipeline.level3.tracks import Track
from scatwind.retrieval.kinematics import dot, local_axes, patch_derivatives, stress_per_wind

#: The columns of a track's samples. A mean takes the two scalars, which come from the cells' own magnitudes.
NO_SAMPLES: Samples = {
    **{name: np.full(0, blank) for name, blank in LATEST_BLANKS.items() if name != "wind_to_dir"},
    **dict.fromkeys(("scalar_speed", "scalar_stress"), np.zeros(0, np.float32)),
    **dict.fromkeys(("point", "cells"), np.zeros(0, int)),
    "spacing_km": np.zeros(0, np.int16),
    "ascending": np.zeros(0, bool),
}
#: A grid whose step is this many cells or more averages the cells in each box.
COARSE_SPACINGS = 1.5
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
        if not known.any():
            return np.full((len(fields), self.cells.shape[1]), np.nan, np.float32)
        used = known[self.cells]
        weights = self.weights * used
        weights /= np.where(used[0], weights.sum(axis=0), np.nan)
        values = np.where(known, np.reshape(fields, (len(fields), -1)), 0).take(self.cells, axis=1)
        return np.einsum("fcp,cp->fp", values, weights)


def _in_boxes(block: Track, wanted: BoolArray, mesh: Mesh) -> Hits:
    """The `wanted` cells themselves, each with the grid point in whose box it lies."""
    inside, row, column = mesh.box_of(block.lat[wanted], block.lon[wanted])
    return Hits(row, column, np.flatnonzero(wanted)[inside], np.zeros(row.size), np.zeros(row.size))


def _sample_block(block: Track, wanted: BoolArray, spacing_km: float, mesh: Mesh) -> tuple[Samples, IntArray]:
    """The samples, and the row of the block that each lies in.

    A sample is interpolated at a grid point, or is a cell in that point's box. A coarse grid prefers the
    cells. A fine one takes them only at the coast, where the point itself may lie beyond the last wind.
    """
    east, north, up = local_axes(block.lat, block.lon)
    spacing_deg = np.degrees(spacing_km / EARTH_RADIUS_KM)
    coarse = mesh.resolution >= COARSE_SPACINGS * spacing_deg
    points = locate(mesh, lat=block.lat, lon=block.lon, up=up, wanted=wanted, spacing_deg=spacing_deg)
    cells = _in_boxes(block, wanted if coarse else wanted & flagged(block.flags, Flag.LAND), mesh)
    hits = Hits._make(map(np.concatenate, zip(points, cells, strict=True)))
    interpolate = _Stencil(hits, wanted.shape)
    east, north = east.astype(np.float32), north.astype(np.float32)
    own_east, own_north, _ = local_axes(
        np.append(mesh.lat[points.grid_row], block.lat.ravel()[cells.cell]).astype(np.float32),
        np.append(mesh.lon[points.grid_column], block.lon.ravel()[cells.cell]).astype(np.float32),
    )

    def vector(field: FloatArray) -> tuple[FloatArray, FloatArray]:
        gridded = interpolate(*field)
        return dot(gridded, own_east), dot(gridded, own_north)

    def of_trusted(*fields: FloatArray) -> FloatArray:
        return interpolate(*(np.where(np.isnan(block.u), np.nan, field) for field in fields))

    drag, wind = stress_per_wind(block.speed), block.u * east + block.v * north
    curls, divergences = patch_derivatives(np.stack([wind, drag * wind], axis=1), up)
    groups: dict[tuple[str, ...], Iterable[FloatArray]] = {
        ("eastward_wind", "northward_wind"): vector(wind),
        ("eastward_stress", "northward_stress"): vector(drag * wind),
        ("eastward_model_wind", "northward_model_wind"): vector(block.model_u * east + block.model_v * north),
        ("scalar_speed",): interpolate(block.speed),
        ("scalar_stress",): of_trusted(drag * block.speed),
        ("wind_curl", "stress_curl", "wind_divergence", "stress_divergence"): interpolate(
            *curls, *divergences
        ),
        level3.ERRORS: of_trusted(block.u_error, block.v_error),
        ("wind_dir_confidence",): of_trusted(block.confidence),
    }
    samples: Samples = {
        name: values for names, group in groups.items() for name, values in zip(names, group, strict=True)
    }
    for name in ("eastward_model_wind", "northward_model_wind"):  # so that it compares with the wind
        samples[name][np.isnan(samples["eastward_wind"])] = np.nan
    rows, of_cell = hits.cell // wanted.shape[1], np.arange(hits.cell.size) >= points.cell.size
    samples |= {
        "wind_speed": np.hypot(samples["eastward_wind"], samples["northward_wind"]),
        "wind_stress_magnitude": np.hypot(samples["eastward_stress"], samples["northward_stress"]),
        "point": hits.grid_row * mesh.lon.size + hits.grid_column,
        "measurement_time": block.time[rows],
        "wvc_quality_flag": block.flags.ravel()[hits.cell],
        "spacing_km": np.full(rows.size, round(spacing_km), np.int16),
        "cells": np.ones(rows.size, int),
        "of_cell": of_cell,
        "preferred": of_cell == coarse,
    }
    return samples, rows


def sample_track(track: Track, mesh: Mesh) -> Iterator[Samples]:
    """Yield samples, in no set order. Where the direction is in doubt, they have only `scalar_speed`."""
    if not track.time.size:
        return
    layout, ascending = find_layout(track.lat, track.lon, track.time), track.ascending()
    for run, side in layout.patches:
        for start in range(run.start, run.stop, BLOCK_ROWS):
            first, stop = max(start - HALO_ROWS, run.start), min(start + BLOCK_ROWS + HALO_ROWS, run.stop)
            block = track.part(slice(first, stop), side)
            wanted = np.isfinite(block.speed)
            wanted[: start - first] = wanted[start - first + BLOCK_ROWS :] = False
            if wanted.any():
                samples, rows = _sample_block(block, wanted, layout.spacing_km, mesh)
                yield samples | {"ascending": ascending[first + rows]}
