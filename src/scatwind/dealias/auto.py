"""Our method: networks give each cell a prior from the whole scene, and its neighbours sharpen it."""

from functools import partial

import numpy as np
import torch
from torch.nn import functional

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.dealias.belief import Half, halves
from scatwind.dealias.coherence import reversals
from scatwind.dealias.doubt import LEAST_SPEED, confidence_of, doubtful
from scatwind.dealias.opinions import PANELS, Panel
from scatwind.dealias.refine import Refined, refine
from scatwind.dealias.scene import Choice, Kernels, Scene
from scatwind.dealias.sides import by_side, unit
from scatwind.dealias.strip import Strip, strip_of
from scatwind.dealias.vetting import with_vetted_forecast
from scatwind.retrieval.network import inference

FIRST_SPEED_SD = 0.5


def _prior(strip: Strip, panel: Panel, device: torch.device) -> FloatArray:
    """The harmonics of each cell's log prior, as (harmonic, row, cell)."""
    prior, (rows, cells) = panel.prior(strip.image, device), strip.scene.lat.shape
    if strip.stride > 1:
        prior = functional.pad(prior[None, :, : (rows + 1) // 2], (0, 1, 0, 1), mode="replicate")
        size = [2 * count - 1 for count in prior.shape[2:]]
        prior = functional.interpolate(prior, size, mode="bilinear", align_corners=True)[0]
    return prior[:, :rows, :cells].contiguous().numpy()


def _speed_towards(kernels: Kernels, direction: FloatArray) -> FloatArray:
    """A first guess at the speed, from the kernels near a direction."""
    nearness = (kernels.weight + 1e-4) * np.exp(3 * np.cos(kernels.centre - direction))
    return (nearness * kernels.speed).sum(0) / nearness.sum(0)


def _coherent(likelier: Half, other: Half, strip: Strip) -> Refined:
    """A first guess: the likelier half, unless the neighbours overrule it."""
    speed, scene = _speed_towards(strip.kernels, likelier.direction), strip.scene
    winds = speed * unit(likelier.direction), speed * unit(other.direction)
    reverse = reversals(
        *winds, np.log(likelier.mass / other.mass), scene.trusted, spacing_km=scene.spacing_km
    )
    chosen = Half(*(np.where(reverse, *pair) for pair in zip(other, likelier, strict=True)))
    speed[reverse] = _speed_towards(
        Kernels(*(a[:, reverse] for a in strip.kernels)), other.direction[reverse]
    )
    return Refined(speed, chosen.direction, np.full_like(speed, FIRST_SPEED_SD), chosen.spread)


def _log_odds(direction: FloatArray, likelier: Half, other: Half) -> FloatArray:
    """Of the half that a direction is nearer to."""
    kept = np.cos(direction - likelier.direction) >= np.cos(direction - other.direction)
    return np.where(kept, np.float32(1), np.float32(-1)) * np.log(likelier.mass / other.mass)


def _choose_side(scene: Scene, device: torch.device) -> Choice:
    panel = PANELS[scene.instrument]
    strip = strip_of(scene, light_wind_trust=panel.light_wind_trust, season_trust=panel.season_trust)
    likelier, other = halves(strip.masses, _prior(strip, panel, device))
    say = np.where(strip.scene.trusted, likelier.mass, np.float32(0))
    wind = refine(strip.kernels, _coherent(likelier, other, strip), say)
    log_odds = _log_odds(wind.direction, likelier, other)
    confidence = confidence_of(log_odds, strip.scene.trusted & (wind.speed > LEAST_SPEED), scene)
    found = Choice(
        speed=np.minimum(wind.speed, MAX_SPEED),
        to_deg=strip.frame.to_compass(wind.direction),
        speed_sd=wind.speed_sd,
        direction_sd_deg=np.degrees(wind.direction_sd),
        confidence=confidence,
        doubtful=doubtful(wind.speed, confidence),
        forecast_set_aside=np.zeros_like(strip.scene.trusted),
    )
    return Choice.blank(scene.lat.shape).put(strip.rows, found)


def auto(scene: Scene, *, device: torch.device) -> Choice:
    with inference():
        return with_vetted_forecast(scene, partial(by_side, solve=partial(_choose_side, device=device)))
