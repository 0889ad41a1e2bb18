"""Simulated passes as the de-aliasing network's examples, and batches of pieces of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.level2 import layout_of
from scatwind.dealias.channels import FORECAST, planes_of
from scatwind.dealias.sides import outward
from scatwind.dealias.strip import GAP_ROWS, Image, Strip, strip_of
from scatwind.pipeline.level2.choosing import scene_of
from scatwind.pipeline.level2.inversion import invert
from scatwind.retrieval.modes import SAMPLES, STEP

LEAST_SEA = 0.25
LIGHT_WIND, LIGHT_WIND_WEIGHT = 3.5, 0.25
BATCH_ROWS = 1024
#: Lengths in rows, and their shares: from a few rows that come alone to more than the network can see.
CROPS = {2: 0.04, 8: 0.22, 20: 0.12, 48: 0.22, 128: 0.22, 256: 0.18}
NO_FORECAST_SHARE = 0.6


class Labels(NamedTuple):
    """Each is (plane, row, cell), as in the image. The first three are the kernels of the cell's density."""

    kernel_weight: FloatArray
    kernel_centre: FloatArray
    kernel_width: FloatArray
    truth: FloatArray  # index of the sampled direction
    weight: FloatArray


class Example(NamedTuple):
    """A strip with its truth, in half precision."""

    image: Image
    labels: Labels
    rows: int  # before the padding


def _on_image(values: FloatArray, strip: Strip) -> FloatArray:
    coarse = values.reshape(-1, *strip.scene.lat.shape)[:, :: strip.stride, :: strip.stride]
    padding = np.subtract(strip.image.cells.shape[1:], coarse.shape[1:])
    return np.pad(coarse, [(0, 0), *((0, count) for count in padding)]).astype(np.float16)


def examples_of(swath: xr.Dataset, *, backwards: bool = False) -> Iterator[Example]:
    """One for each side with enough sea. A pass that is read `backwards` is as true, and looks new."""
    cells, rows = invert(swath), slice(None, None, -1 if backwards else 1)
    scene = scene_of(cells, layout_of(cells)).part(rows=rows)
    true_wind = np.stack(speed_and_direction(*(swath[f"reference_{c}"].values[rows] for c in "uv")))
    for side in scene.sides:
        if np.isfinite(scene.alias_speed[0, :, side]).mean() > LEAST_SEA:
            order = outward(scene, side)
            strip = strip_of(scene.part(cells=order))
            speed, to_deg = true_wind[:, strip.rows, order]
            truth = np.rint(strip.frame.to_network(to_deg) / STEP) % SAMPLES
            weight = np.where(speed > LIGHT_WIND, 1, LIGHT_WIND_WEIGHT) * np.isfinite(
                strip.scene.alias_speed[0]
            )
            labels = strip.kernels.weight, strip.kernels.centre, strip.kernels.width, truth, weight
            yield Example(
                Image(*(values.astype(np.float16) for values in strip.image)),
                Labels(*(_on_image(values, strip) for values in labels)),
                len(strip.rows) // strip.stride,
            )


def batch_of(pool: Sequence[Example], rng: np.random.Generator) -> Example:
    """Pieces of examples, end to end. The network does not reach across the gaps between them."""

    def blank(values: FloatArray) -> FloatArray:
        return np.zeros((len(values), BATCH_ROWS, values.shape[2]), values.dtype)

    image, labels, done = Image(*map(blank, pool[0].image)), Labels(*map(blank, pool[0].labels)), 0
    lengths = rng.choice(list(CROPS), BATCH_ROWS // GAP_ROWS, p=list(CROPS.values()))
    for length in lengths:
        example = pool[int(rng.integers(len(pool)))]
        rows = min(length, example.rows, BATCH_ROWS - done)
        start = rng.integers(example.rows - rows + 1)
        for whole, values in zip((*image, *labels), (*example.image, *example.labels), strict=True):
            whole[:, done : done + rows] = values[:, start : start + rows]
        if rng.random() < NO_FORECAST_SHARE:
            image.cells[planes_of(*FORECAST), done : done + rows] = 0
        done += rows + GAP_ROWS
        if done >= BATCH_ROWS:
            break
    return Example(image, labels, BATCH_ROWS)
