"""Setting aside a forecast whose conventions are confused.

A reversed forecast fits the aliases as well as a right one, so only winds chosen without it can tell. That
doubles the work, so over a large sea it is done only if σ0 and the climatology give cause for suspicion.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.layout import NOMINAL_SPACING_KM
from scatwind.dealias.climatology import usual_wind
from scatwind.dealias.confusions import misfits
from scatwind.dealias.doubt import LEAST_SPEED, doubtful
from scatwind.dealias.scene import Choice, Scene
from scatwind.dealias.sides import windowed

JUDGED_KM = 2400.0  # along the track, each way
MARGIN_KM = 1200.0  # where a right forecast meets a confused one, the verdict comes up to this late
SMALL_SEA_CELLS = 5000
SAMPLE_STEP, USUAL_SHARE = 5, 0.15  # so the usual wind is about as long as a cell's mean one
SUSPECT_GAIN = 30_000.0  # m²/s², summed over 25 km cells; on real orbits a confusion gains ten times that
MISFIT_RATIO = 2.0  # undoing a confusion must divide the squared misfit by this
LEAST_MISFIT = 4.0  # m/s; a nearer forecast does no harm
#: Over a small sea the forecast may yet be the right one. This many sure winds of 25 km make the odds 2:1.
FEW_CELLS = 100.0


def _summed(by_row: FloatArray, scene: Scene) -> FloatArray:
    return windowed(by_row[..., None], round(JUDGED_KM / scene.spacing_km))[..., 0]


def _misfits(wind: FloatArray, scene: Scene, among: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Around each row: the forecast's misfit, and the least under any confusion."""
    as_given, confused = misfits(wind, np.stack([scene.background_u, scene.background_v]), among)
    return _summed(as_given, scene), _summed(confused, scene).min(0)


def _is_suspect(scene: Scene) -> bool:
    """Whether the sea is too small to judge cheaply, or a confusion brings the forecast nearer to a guess.

    The guess is each cell's mean wind, with a little of the usual one.
    """
    scale = (scene.spacing_km / NOMINAL_SPACING_KM) ** 2
    if scale * (scene.trusted & np.isfinite(scene.background_u)).sum() < SMALL_SEA_CELLS:
        return True
    some = scene.part(cells=slice(None, None, SAMPLE_STEP))
    mean = np.nansum(some.alias_probability * components(some.alias_speed, some.alias_to_deg), 1)
    guess = mean + USUAL_SHARE * usual_wind(some.lat, some.lon, some.time)
    as_given, confused = _misfits(guess, some, some.trusted)
    return bool(scale * SAMPLE_STEP * (as_given - confused).max() > SUSPECT_GAIN)


def _verdict(scene: Scene, unaided: Choice) -> tuple[BoolArray, FloatArray]:
    """The rows whose forecast is confused, and for each row the probability that such a verdict is right."""
    sure = scene.trusted & (unaided.speed > LEAST_SPEED) & ~unaided.doubtful & np.isfinite(scene.background_u)
    as_given, confused = _misfits(np.stack(components(unaided.speed, unaided.to_deg)), scene, sure)
    count = np.maximum(_summed(sure.sum(1, float), scene), 0)
    cells = count * (scene.spacing_km / NOMINAL_SPACING_KM) ** 2
    is_confused = as_given > np.maximum(MISFIT_RATIO * confused, (count + 1) * LEAST_MISFIT**2)
    near = maximum_filter1d(is_confused, 2 * round(MARGIN_KM / scene.spacing_km) + 1)
    return near, (cells + FEW_CELLS) / (cells + 2 * FEW_CELLS)


def _without_forecast(scene: Scene, rows: BoolArray) -> Scene:
    u, v = np.where(rows[:, None], np.float32(np.nan), [scene.background_u, scene.background_v])
    return replace(scene, background_u=u, background_v=v)


def with_vetted_forecast(scene: Scene, solve: Callable[[Scene], Choice]) -> Choice:
    """Solve a scene, without its forecast wherever that is confused."""
    if np.isnan(scene.background_u).all() or not _is_suspect(scene):
        return solve(scene)
    unaided = solve(_without_forecast(scene, np.ones(len(scene.lat), bool)))
    rows, probability = _verdict(scene, unaided)
    choice = unaided if rows.all() else solve(_without_forecast(scene, rows))
    confidence = np.minimum(choice.confidence, np.where(rows, probability, 1)[:, None])
    return choice._replace(
        confidence=confidence,
        doubtful=doubtful(choice.speed, confidence),
        forecast_set_aside=np.broadcast_to(rows[:, None], confidence.shape),
    )
