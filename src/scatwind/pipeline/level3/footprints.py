"""Which swath cell each grid point lies in, and where in it.

A cell's footprint reaches half-way to its neighbours, and as far again at the edge of a patch. Neighbours
share their great-circle edges, so the footprints tile the patch with no hole or overlap at any latitude.
"""

from typing import NamedTuple

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.retrieval.kinematics import cross, dot, steps

#: A footprint wider than this comes from a wrong position. One of 25 km has a radius of 0.16°.
MAX_RADIUS_SPACINGS = 2.0


class Hits(NamedTuple):
    """Grid points, each with the flat index of its swath cell and its offsets, -½ to ½, from that cell."""

    grid_row: IntArray
    grid_column: IntArray
    cell: IntArray
    along: FloatArray
    across: FloatArray


def _unit(vectors: FloatArray) -> FloatArray:
    length = np.sqrt(dot(vectors, vectors))
    return vectors / np.where(length > 0, length, np.nan)


def _corners(up: FloatArray) -> FloatArray:
    """(xyz, row + 1, cell + 1): each corner is the mean of where the cells around it would put it."""
    along, across = steps(up, -2), steps(up, -1)
    along = np.where(np.isnan(along), cross(up, across), along)  # a lone row's cells are square
    across = np.where(np.isnan(across), cross(along, up), across)
    known = np.isfinite(along[0])
    centre, along, across = (np.where(known, part, 0) for part in (2 * up, along, across))
    total = np.zeros((3, known.shape[0] + 1, known.shape[1] + 1))
    for rows, edge in ((slice(-1), centre - along), (slice(1, None), centre + along)):
        total[:, rows, :-1] += edge - across
        total[:, rows, 1:] += edge + across
    return _unit(total)


def _between(
    points: FloatArray, normals: FloatArray, low: IntArray, stride: int
) -> tuple[BoolArray, FloatArray]:
    """Whether each point is between two opposite edges, and its offset from the middle."""
    normals = normals.reshape(3, -1)
    from_low, from_high = (dot(points, normals.take(edge, axis=1)) for edge in (low, low + stride))
    inside = (from_low >= 0) != (from_high >= 0)
    return inside, from_low[inside] / (from_low - from_high)[inside] - 0.5


def locate(
    mesh: Mesh, *, lat: FloatArray, lon: FloatArray, up: FloatArray, wanted: BoolArray, spacing_deg: float
) -> Hits:
    """Find the grid points in the `wanted` cells of one patch. `up` is its positions as (xyz, row, cell)."""
    corners, width = _corners(up), lat.shape[1]
    halves = (slice(-1), slice(1, None))
    nearness = np.min([dot(up, corners[:, rows, cells]) for rows in halves for cells in halves], axis=0)
    radius_deg = np.degrees(np.arccos(np.minimum(nearness, 1)))
    cells = np.flatnonzero(wanted & (radius_deg < MAX_RADIUS_SPACINGS * spacing_deg))
    circle, row, column = mesh.near(lat.ravel()[cells], lon.ravel()[cells], radius_deg.ravel()[cells])
    cell, grid_lat, grid_lon = cells[circle], np.radians(mesh.lat), np.radians(mesh.lon)
    cos_lat = np.cos(grid_lat)[row]
    points = np.stack(
        [cos_lat * np.cos(grid_lon)[column], cos_lat * np.sin(grid_lon)[column], np.sin(grid_lat)[row]]
    )

    inside, along = _between(points, _unit(cross(corners[..., :-1], corners[..., 1:])), cell, width)
    row, column, cell, points = row[inside], column[inside], cell[inside], points.compress(inside, axis=1)
    inside, across = _between(points, _unit(cross(corners[:, :-1], corners[:, 1:])), cell + cell // width, 1)
    return Hits(row[inside], column[inside], cell[inside], along[inside], across)
