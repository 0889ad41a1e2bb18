"""Solving each side of a swath in its own frame.

The frame's x axis is the mid beam's look, outwards from the track, and its y axis is the order of the rows.
Both sides of ASCAT, and ERS, then look alike, and nothing reaches across the nadir gap.
"""

from collections.abc import Callable

import numpy as np

from scatwind.conventions.angles import speed_and_direction, turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.sphere import bearing_deg
from scatwind.dealias.scene import Choice, Scene
from scatwind.retrieval.triplets import Frame


def outward(scene: Scene, side: slice) -> slice:
    """A side's cells, in order of rising incidence."""
    cells = range(scene.lat.shape[1])[side]
    if np.nansum(np.diff(scene.mid_incidence_deg[:, side])) >= 0:
        return side
    return slice(cells[-1], cells[0] - 1 if cells[0] else None, -1)


def by_side(scene: Scene, solve: Callable[[Scene], Choice]) -> Choice:
    """Solve each side that has any sea, with its cells running outwards."""
    choice = Choice.blank(scene.lat.shape)
    for side in scene.sides:
        if np.isfinite(scene.alias_speed[0, :, side]).any():
            cells = outward(scene, side)
            choice.put(np.s_[:, cells], solve(scene.part(cells=cells)))
    return choice


def side_frame(scene: Scene) -> Frame:
    """The frame of a scene of one side. Its sense is +1 if the rows advance clockwise of the look."""
    lat, lon = scene.lat[:, ::4], scene.lon[:, ::4]
    turn = turn_deg(bearing_deg(lat[:-1], lon[:-1], lat[1:], lon[1:]), scene.mid_azimuth_deg[:-1, ::4])
    return Frame(scene.mid_azimuth_deg, np.array(1 if np.nansum(np.sign(turn)) > 0 else -1, np.float32))


def unit(radians: FloatArray) -> FloatArray:
    """Unit vectors, with x and y on a new first axis."""
    return np.stack([np.cos(radians), np.sin(radians)])


def wind_in(frame: Frame, u: FloatArray, v: FloatArray) -> FloatArray:
    """Eastward and northward wind as x and y."""
    speed, to_deg = speed_and_direction(u, v)
    return speed * unit(frame.to_network(to_deg))


def windowed(values: FloatArray, reach: int) -> FloatArray:
    """Sums of (..., row, cell) along the track, under a triangle of height 1 that spans `reach` each way."""
    width = reach + 1
    totals = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(width + 1, reach), (0, 0)]).cumsum(-2, float)
    totals = totals.cumsum(-2)
    second_difference = (
        totals[..., 2 * width :, :] - 2 * totals[..., width:-width, :] + totals[..., : -2 * width, :]
    )
    return (second_difference / width).astype(np.float32)
