"""Our method: a network gives each cell a prior from the whole scene, and its neighbours sharpen it."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.dealias.coherence import reversals
from scatwind.dealias.doubt import doubtful
from scatwind.dealias.nudge import nudge
from scatwind.dealias.prior import BLOCK_IMAGES, BRIDGED_ROWS, posterior, shipped_network
from scatwind.dealias.realign import realigned
from scatwind.dealias.refine import Refined, refine
from scatwind.dealias.scene import Choice, Kernels, Scene
from scatwind.dealias.screen import screened
from scatwind.dealias.sides import by_side, unit
from scatwind.dealias.strip import Strip, harmonics, strip_of
from scatwind.dealias.vetting import with_vetted_forecast
from scatwind.retrieval.modes import STEP
from scatwind.retrieval.network import inference
from scatwind.retrieval.triplets import Frame

CONTEXT_ROWS = BRIDGED_ROWS + 4  # rows further than this from the sea are not worth running
BLOCK_CELLS = 2048  # the beliefs of one block stay in the processor's cache
#: The network learnt from simulations, and in light winds real σ0 misleads more than they do. On real orbits,
#: anything from 0.1 to 0.4 does as well.
LIGHT_WIND_TRUST = 0.4
#: Away from its own simulations the network is too sure. On others, and on real passes that overlap, the
#: stated odds are truest if their log is divided by 1.1 to 1.6.
TEMPERATURE = 1.3
FIRST_SPEED_SD = 0.5
LEAST_ODDS = 1e-9


class Half(NamedTuple):
    """Half the circle of each cell's belief. Angles are in radians."""

    direction: FloatArray
    spread: FloatArray
    mass: FloatArray


def _priors(strip: Strip, shape: tuple[int, ...], device: torch.device) -> Tensor:
    """The harmonics of the log prior of the strip's cells, as (harmonic, cell)."""
    has_sea = np.zeros(len(strip.image), np.float32)
    has_sea[strip.cells // shape[1] // strip.stride] = 1
    rows = functional.max_pool1d(torch.from_numpy(has_sea)[None], 2 * CONTEXT_ROWS + 1, 1, CONTEXT_ROWS)[
        0
    ].nonzero()[:, 0]
    image, axis = (
        functional.pad(t[rows], (0, 0, 0, 0, 0, -len(rows) % BLOCK_IMAGES))[None].to(device)
        for t in (strip.image, strip.axis)
    )
    found = shipped_network().on(device)(image, axis)[0, : len(rows)].cpu()
    prior = found.new_zeros(len(strip.image), *found.shape[1:]).index_copy_(0, rows, found).permute(2, 0, 1)
    if strip.stride > 1:
        prior = functional.pad(prior[None], (0, 1, 0, 1), mode="replicate")
        prior = functional.interpolate(
            prior, [2 * n - 1 for n in prior.shape[2:]], mode="bilinear", align_corners=True
        )[0]
    return prior[:, : shape[0], : shape[1]].flatten(1)[:, strip.cells]


def _half_circle(direction: Tensor) -> Tensor:
    """For each cell, the share of each sampled direction that lies within 90° of its `direction`."""
    cosine = harmonics(1).T @ torch.stack([direction.cos(), direction.sin()])
    return cosine.mul_(1 / float(STEP)).add_(0.5).clamp_(0, 1)


def _halves(belief: Tensor) -> Tensor:
    """The mean direction, spread and mass of each cell's likelier half circle, then of the other."""
    moments = harmonics(2)
    x, y, x2, y2 = moments @ belief
    axis = torch.atan2(y2, x2) / 2
    lean = torch.sign(
        x * axis.cos() + y * axis.sin() + 1e-9
    )  # between two opposite modes the mean says little
    near = belief * _half_circle(torch.atan2(y + lean * axis.sin() / 2, x + lean * axis.cos() / 2))
    summaries = []
    for half in (near, belief - near):
        (x, y), mass = moments[:2] @ half, half.sum(0).clamp(min=LEAST_ODDS)
        summaries += [torch.atan2(y, x), (2 - 2 * torch.hypot(x, y) / mass).clamp(min=1e-4).sqrt(), mass]
    return torch.stack(summaries)


def _speed_towards(kernels: Kernels, direction: FloatArray) -> FloatArray:
    """A first guess at the speed, from the kernels near a direction."""
    nearness = (kernels.weight + 1e-4) * np.exp(3 * np.cos(kernels.centre - direction))
    return (nearness * kernels.speed).sum(0) / nearness.sum(0)


def _tempered(mass: FloatArray) -> FloatArray:
    inside, outside = (np.maximum(part, 0) ** (1 / TEMPERATURE) for part in (mass, 1 - mass))
    return inside / (inside + outside)


def _on_cells(blocks: list[Tensor], strip: Strip, scene: Scene) -> FloatArray:
    full = np.full((len(blocks[0]), scene.lat.size), np.nan, np.float32)
    full[:, strip.cells] = torch.cat(blocks, 1).numpy()
    return full.reshape(-1, *scene.lat.shape)


def _kernels_in(frame: Frame, scene: Scene) -> Kernels:
    own = Kernels(*scene.kernels)
    slope = frame.sense * own.speed_slope
    return own._replace(centre=frame.to_network(own.centre), width=np.radians(own.width), speed_slope=slope)


def _beliefs(scene: Scene, strip: Strip, frame: Frame, device: torch.device) -> list[Tensor]:
    """Each cell's density joined with its prior, in blocks of (direction, cell)."""
    priors = _priors(strip, scene.lat.shape, device)
    priors[:2] += torch.from_numpy(nudge(scene, frame).reshape(2, -1)[:, strip.cells])
    return list(map(posterior, strip.masses.split(BLOCK_CELLS, 1), priors.split(BLOCK_CELLS, 1)))


def _coherent(likelier: Half, other: Half, kernels: Kernels, scene: Scene) -> Refined:
    """A first guess: the likelier half, unless the neighbours overrule it."""
    speed = _speed_towards(kernels, likelier.direction)
    winds, log_odds = (
        (speed * unit(h.direction) for h in (likelier, other)),
        np.log(likelier.mass / other.mass),
    )
    reverse = reversals(next(winds), next(winds), log_odds, scene.trusted, spacing_km=scene.spacing_km)
    direction, spread, _ = np.where(reverse, other, likelier)
    return Refined(
        _speed_towards(kernels, direction), direction, np.full_like(spread, FIRST_SPEED_SD), spread
    )


def _confidence(beliefs: list[Tensor], direction: FloatArray, strip: Strip, scene: Scene) -> FloatArray:
    final = torch.from_numpy(direction.ravel()[strip.cells]).split(BLOCK_CELLS)
    near = [
        (belief * _half_circle(to)).sum(0, keepdim=True) for belief, to in zip(beliefs, final, strict=True)
    ]
    return _tempered(_on_cells(near, strip, scene)[0])


def _choose_side(scene: Scene, device: torch.device) -> Choice:
    scene = screened(realigned(scene))
    strip = strip_of(scene, light_wind_trust=LIGHT_WIND_TRUST)
    frame = Frame(scene.mid_azimuth_deg, strip.frame.sense)
    kernels, beliefs = _kernels_in(frame, scene), _beliefs(scene, strip, frame, device)
    halves = _on_cells([_halves(belief) for belief in beliefs], strip, scene)
    likelier, other = (Half(*values) for values in np.split(halves, 2))
    first = _coherent(likelier, other, kernels, scene)
    wind = refine(np.stack(kernels), first, np.where(scene.trusted, likelier.mass, np.float32(0)))
    confidence = _confidence(beliefs, wind.direction, strip, scene)
    return Choice(
        np.minimum(wind.speed, MAX_SPEED),
        frame.to_compass(wind.direction),
        wind.speed_sd,
        np.degrees(wind.direction_sd),
        confidence,
        doubtful(wind.speed, confidence),
        np.zeros_like(scene.trusted),
    )


def auto(scene: Scene, *, device: torch.device) -> Choice:
    with inference():
        return with_vetted_forecast(scene, partial(by_side, solve=partial(_choose_side, device=device)))
