"""Crossover calibration: the tilt, and each satellite's offset, from passes over the same sea.

Two passes see a place at different incidences, and the weather changes either way between them. So the
difference of their speeds is, on average, that of their tilts plus that of their offsets.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.errors import CalibrationError
from scatwind.pipeline.calibration.plausible import require_plausible
from scatwind.pipeline.level2.choices import ModelChoice
from scatwind.pipeline.level2.retrieve import retrieve
from scatwind.pipeline.validation.collocation import EPOCH, Points, Window
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model_functions import ModelFunction
from scatwind.retrieval.tilt import Tilt

WINDOW = Window(km=18.0, seconds=2 * 3600.0)  # half a cell's diagonal, and a little over an orbit
ONE_PASS_S = 600.0  # a satellite's winds that are closer in time than this are the same measurement
SPEEDS = (1.0, 25.0)  # beyond these, σ0 says little of the speed
LEAST_PAIRS = 1000
ROUNDS, SETTLED_DB = 5, 0.02  # the speed is not linear in σ0, so a large offset takes a few rounds
OUTLIER, REWEIGHTINGS = 0.8, 10  # m/s; a greater difference, as at a moving front, counts as this
PAIR_ERROR = 2.0  # m/s; far above one pair's, since its neighbours share it
TILT_PRIOR, OFFSET_PRIOR_DB = 0.5, 10.0  # where the passes say nothing of the tilt, it stays as it was
MOST_OFFSET_SD_DB = 0.15


class _Pairs(NamedTuple):
    """Each is (2, pair): the later pass, and the earlier."""

    speed: FloatArray
    incidence_deg: FloatArray
    platform: FloatArray  # an index


def _winds(l2: xr.Dataset, platform: int) -> tuple[Points, FloatArray]:
    """The trusted speeds of the open sea, whose labels index the columns of a table like `_Pairs`."""
    flags, speed = l2["wvc_quality_flag"].values, l2["wind_speed"].values
    kept = trusted(flags, speed_only=True) & ~flagged(flags, Flag.LAND) & np.isfinite(speed)
    time = np.broadcast_to(level2.row_times(l2)[:, None], kept.shape)[kept]
    lat, lon, incidence = (l2[name].values[kept] for name in ("lat", "lon", "mid_incidence"))
    points = Points.known(lat, lon, time, 0 * lat, 0 * lat, np.arange(lat.size))
    return points, np.stack([speed[kept], incidence, np.full_like(lat, platform)])


def _overlaps(passes: Iterable[xr.Dataset], platforms: Sequence[str]) -> Iterator[FloatArray]:
    """The pairs, as (field, 2, pair), of Level 2 passes in time order. Only the recent ones are held."""
    recent: list[tuple[Points, FloatArray]] = []
    for l2 in passes:
        points, table = _winds(l2, platforms.index(l2.attrs["platform"]))
        if not points.label.size:
            continue
        first_s = (np.fmin.reduce(level2.row_times(l2)) - EPOCH) / np.timedelta64(1, "s")
        recent = [held for held in recent if held[0].span[1] + WINDOW.seconds >= first_s]
        for others, other_table in recent:
            here, there = WINDOW.pair(points, others)
            both = np.stack([table[:, here.label], other_table[:, there.label]], 1)
            (speed, _, platform), apart_s = both, abs(here.seconds - there.seconds)
            usable = (speed.mean(0) > SPEEDS[0]) & (speed.mean(0) < SPEEDS[1])
            yield both[..., usable & ((platform[0] != platform[1]) | (apart_s > ONE_PASS_S))]
        recent.append((points, table))


def _speed_per_db(function: ModelFunction, speed: FloatArray, incidence_deg: FloatArray) -> FloatArray:
    """Roughly, which is enough: it only sets the size of a round's step."""
    slower, faster = (function(incidence_deg + 5, speed * step, np.array(45.0)) for step in (0.95, 1.05))
    return 0.1 * speed / np.maximum(faster - slower, 0.1)


def _robust_fit(design: FloatArray, values: FloatArray, prior: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Huber's regression, with a Gaussian prior of these SDs about zero. Gives the unknowns and their SDs."""
    weight = np.ones_like(values)
    for _ in range(REWEIGHTINGS):
        weighted = design * (weight / PAIR_ERROR**2)
        covariance = np.linalg.inv(weighted @ design.T + np.diag(prior**-2.0))
        unknowns = covariance @ (weighted @ values)
        weight = OUTLIER / np.maximum(abs(values - unknowns @ design), OUTLIER)
    return unknowns, np.sqrt(np.diag(covariance))


def _refit(pairs: _Pairs, current: Calibration, function: ModelFunction, reference: str) -> Calibration:
    """Add what is left in the pairs to the calibration that they were retrieved with."""
    speed, others = pairs.speed.mean(0), [name for name in current.platforms if name != reference]
    # Turning about the mean incidence leaves the mean speed as it was.
    tilt = current.tilt or Tilt(round(float(pairs.incidence_deg.mean()), 1), 0.0, 0.0)
    terms = (Tilt(tilt.pivot_deg, 1, 0), Tilt(tilt.pivot_deg, 0, 1))
    design = [np.subtract(*(term.excess(speed, at) for at in pairs.incidence_deg)) for term in terms]
    per_db = _speed_per_db(function, speed, pairs.incidence_deg)
    design += [np.subtract(*per_db * (pairs.platform == current.platforms.index(name))) for name in others]
    prior = np.repeat([TILT_PRIOR, OFFSET_PRIOR_DB], [len(terms), len(others)])
    (strong, light, *excess_db), sd = _robust_fit(np.array(design, float), np.subtract(*pairs.speed), prior)

    offsets = dict.fromkeys(current.platforms, 0.0) | dict(current.platform_offsets_db or {})
    for name, excess, excess_sd in zip(others, excess_db, sd[len(terms) :], strict=True):
        if excess_sd > MOST_OFFSET_SD_DB:
            raise CalibrationError(
                f"too few passes link {name} to {reference} to give its offset; give more swaths that overlap"
                f" within {WINDOW.seconds / 3600:g} hours"
            )
        offsets[name] -= float(excess)
    require_plausible(
        np.array([offsets[name] for name in others]), "the units and the platform of the swaths"
    )
    tilt = Tilt(tilt.pivot_deg, tilt.strong + float(strong), tilt.light + float(light))
    return replace(current, tilt=tilt, platform_offsets_db=offsets if others else None)


def crossover_calibration(
    swaths: Callable[[], Iterable[xr.Dataset]],
    model: ModelChoice,
    start: Calibration,
    *,
    function: ModelFunction,
    reference: str,
    report: Callable[[int, int], None],
) -> Calibration:
    """Refit the tilt and the platforms' offsets of `start`. `swaths` reads them anew, in time order."""
    calibration = start
    for done in range(1, ROUNDS + 1):
        passes = (retrieve(swath, model=model, calibration=calibration) for swath in swaths())
        found = [np.empty((len(_Pairs._fields), 2, 0), np.float32), *_overlaps(passes, start.platforms)]
        pairs = _Pairs(*np.concatenate(found, -1))
        if (count := pairs.speed.shape[1]) < LEAST_PAIRS:
            raise CalibrationError(
                f"only {count} winds lie within {WINDOW.km:g} km and {WINDOW.seconds / 3600:g} hours of"
                f" another pass's, and the method needs {LEAST_PAIRS}; give more swaths that overlap"
            )
        before = calibration.platform_offsets_db or {}
        calibration = _refit(pairs, calibration, function, reference)
        steps = (
            abs(db - before.get(name, 0)) for name, db in (calibration.platform_offsets_db or {}).items()
        )
        if done > 1 and max(steps, default=0) < SETTLED_DB:
            break
        report(done, ROUNDS)
    report(ROUNDS, ROUNDS)
    return calibration
