"""One side of a swath as the image that the prior network reads.

It is in the side's own frame, and a 12.5 km swath is averaged to 25 km, so one network serves every
instrument. Rows of land and ice are cut out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import float32
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.dealias.belief import moments_of
from scatwind.dealias.channels import (
    AT_CELLS,
    AT_COLUMNS,
    MOMENTS,
    context,
    derived,
    forecast,
    measured,
    mirror_signs,
    smooth,
)
from scatwind.dealias.nudge import nudge
from scatwind.dealias.realign import realigned
from scatwind.dealias.scene import Kernels, Scene
from scatwind.dealias.screen import screened
from scatwind.dealias.sides import side_frame, wind_in
from scatwind.retrieval.heads import HEADS
from scatwind.retrieval.modes import sampled_masses
from scatwind.retrieval.triplets import Frame

FINE_SPACING_KM = 18.0
FOLD = 3  # neighbouring cells of a row that the network reads as one column
LEAST_COLUMNS = 7  # narrower images are padded, as they were in training
BLOCK_ROWS = 16  # an image has a multiple of this many rows, which suits torch
GAP_ROWS = 4  # the network reaches across no more rows than this that have no sea
_AXIS, _SEA = {"axis": 2}, {"sea": 1}


class Image(NamedTuple):
    """Each is (plane, row, ...), at 25 km."""

    cells: FloatArray  # the channels `AT_CELLS`
    columns: FloatArray  # the channels `AT_COLUMNS`
    axis: FloatArray  # of each column: a unit vector along the local wind, of either sense
    sea: FloatArray  # of each row: 1, or 0 in a gap

    def backwards(self) -> Image:
        """The image of the same rows in the opposite order."""
        planes = AT_CELLS, AT_COLUMNS, _AXIS, _SEA
        return Image(*(values[:, ::-1] * mirror_signs(own) for values, own in zip(self, planes, strict=True)))


@dataclass(frozen=True)
class Strip:
    """The `rows` of a side that are worth solving, as a `scene` and an `image`.

    `kernels` and `masses`, which is (direction, flattened cell), are the densities, in radians in `frame`.
    """

    rows: IntArray
    scene: Scene
    frame: Frame
    kernels: Kernels
    masses: FloatArray
    image: Image
    stride: int  # rows and cells of the scene to one of the image


def _sea_rows(scene: Scene, stride: int) -> tuple[IntArray, BoolArray]:
    """The scene's rows to keep, and which of the image's rows are then sea. Long gaps are shortened."""
    has_sea = np.isfinite(scene.alias_speed[0]).any(1)
    padded = np.pad(np.logical_or.reduceat(has_sea, np.arange(0, len(has_sea), stride)), GAP_ROWS)
    near = maximum_filter1d(padded, GAP_ROWS + 1)
    sea, kept = (rows[GAP_ROWS:-GAP_ROWS] for rows in (minimum_filter1d(near, GAP_ROWS + 1), near))
    return np.flatnonzero(kept.repeat(stride)[: len(has_sea)]), sea[kept]


def _kernels_in(frame: Frame, scene: Scene) -> Kernels:
    own = Kernels(*scene.kernels)
    slope = frame.sense * own.speed_slope
    return own._replace(centre=frame.to_network(own.centre), width=np.radians(own.width), speed_slope=slope)


def masses_of(weight: FloatArray, centre: FloatArray, width: FloatArray, *, head: str) -> FloatArray:
    """From kernels, (kernel, ...), to (direction, flattened cell)."""
    flat = (values.reshape(len(values), -1) for values in (weight, centre, width))
    return sampled_masses(*flat, wrapped=HEADS[head].wrapped)


def _stacked(channels: dict[str, FloatArray], planes: dict[str, int], shape: tuple[int, int]) -> FloatArray:
    """The named channels as (plane, row, cell), with zeros for what they lack."""
    image = np.zeros((sum(planes.values()), *shape), float32)
    for name, own in zip(planes, np.split(image, np.cumsum(list(planes.values()))), strict=False):
        if name in channels:
            rows, cells = channels[name].shape[-2:]
            own[:, :rows, :cells] = channels[name]
    return image


def strip_of(scene: Scene, *, light_wind_trust: float = 1.0, season_trust: float = 1.0) -> Strip:
    """Describe a scene of one side, whose cells run outwards.

    In light winds, what σ0 says of the wind's sense is scaled by `light_wind_trust`. The season's part
    of the usual wind is scaled by `season_trust`.
    """
    stride, frame = 2 if scene.spacing_km < FINE_SPACING_KM else 1, side_frame(scene)
    rows, sea = _sea_rows(scene, stride)
    guides = []
    if np.isfinite(scene.background_u).any():
        scene = screened(realigned(scene))
        winds = wind_in(frame, scene.background_u, scene.background_v), nudge(scene, frame)
        guides = [wind[:, rows[::stride], ::stride] for wind in winds]
    scene = scene.part(rows)
    frame = Frame(scene.mid_azimuth_deg, frame.sense)
    kernels = _kernels_in(frame, scene)
    masses = masses_of(kernels.weight, kernels.centre, kernels.width, head=scene.head)

    channels = measured(scene, frame, moments_of(masses, MOMENTS), light_wind_trust)
    if stride > 1:
        cover = np.maximum(smooth(channels["trusted"])[::stride, ::stride], float32(1 / 16))
        channels = {
            name: smooth(values)[..., ::stride, ::stride] / cover for name, values in channels.items()
        }
    channels |= derived(channels, frame.sense * np.tanh(4 * np.radians(scene.lat[::stride, ::stride])))
    channels |= forecast(channels, *guides) if guides else {}

    width = channels["trusted"].shape[1]
    columns = max(-(-width // FOLD), LEAST_COLUMNS)
    middles = np.minimum(FOLD * np.arange(columns) + FOLD // 2, width - 1)
    at_columns = context(
        scene, frame, np.s_[::stride, stride * middles], fine=stride > 1, season_trust=season_trust
    )
    at_columns |= {"axis": channels["axis"][..., middles], "sea": sea[:, None].astype(float32)}
    height = len(sea) + -len(sea) % BLOCK_ROWS
    image = Image(
        _stacked(channels, AT_CELLS, (height, FOLD * columns)),
        _stacked(at_columns, AT_COLUMNS, (height, columns)),
        _stacked(at_columns, _AXIS, (height, columns)),
        _stacked(at_columns, _SEA, (height, 1)),
    )
    return Strip(rows, scene, frame, kernels, masses, image, stride)
