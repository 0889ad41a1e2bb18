"""From swath files to a calibration."""

import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.instruments import platform_name
from scatwind.conventions.periods import following
from scatwind.conventions.swath import CELL
from scatwind.errors import CalibrationError, DamagedInputWarning, InputError, ScatwindError, UsageError
from scatwind.io.files.listing import Skip, named_files, skip_none
from scatwind.io.forecast import open_forecast
from scatwind.io.swaths.orbits import Piece, open_piece, pieces_of
from scatwind.pipeline.calibration.crossover import crossover_calibration
from scatwind.pipeline.calibration.ocean import ocean_offsets_db
from scatwind.pipeline.calibration.unlabelled import self_calibration
from scatwind.pipeline.level2.ambiguity import Background, PathLike
from scatwind.pipeline.level2.choices import (
    CalibrationChoice,
    ModelChoice,
    Processor,
    chosen_calibration,
    chosen_model,
)
from scatwind.pipeline.level2.words import AUTO, NO_CALIBRATION, calibration_choice
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model import Inverter, Model

LOG = logging.getLogger(__name__)

METHODS = ("auto", "offsets", "self", "both", "crossover")


class _Survey(NamedTuple):
    piece: Piece
    instrument: str
    platform: str
    cells: int
    months: np.ndarray
    start: np.datetime64
    has_forecast: bool


def _surveys(inputs: PathLike | Iterable[PathLike], skip: Skip) -> Iterator[_Survey]:
    named = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    if not all(isinstance(name, str | os.PathLike) for name in named) or isinstance(inputs, xr.Dataset):
        raise UsageError("calibrate takes swath files or folders; save a Dataset with to_netcdf first")
    for path in named_files([Path(name) for name in named], skip):
        try:
            for piece in pieces_of(path):
                swath = _read(piece)
                if "damage" in swath.attrs:
                    skip(InputError(swath.attrs["damage"]))
                time = swath["time"].values
                months = np.unique(time[~np.isnat(time)].astype("datetime64[M]"))
                has_forecast = "background_u" in swath and bool(swath["background_u"].count())
                yield _Survey(
                    piece,
                    swath.attrs["instrument"],
                    swath.attrs["platform"],
                    swath.sizes[CELL],
                    months,
                    np.fmin.reduce(time),
                    has_forecast,
                )
        except ScatwindError as fault:
            skip(fault)


def _read(piece: Piece) -> xr.Dataset:
    """Any damage is reported once, by the survey."""
    LOG.info("reading %s", piece)
    with warnings.catch_warnings(action="ignore", category=DamagedInputWarning):
        return open_piece(piece)


def _shared(surveys: Sequence[_Survey], key: str) -> None:
    other = next((survey for survey in surveys if getattr(survey, key) != getattr(surveys[0], key)), None)
    if other:
        raise CalibrationError(
            f"{other.piece} ({getattr(other, key)}) and {surveys[0].piece} ({getattr(surveys[0], key)}) "
            f"differ in {key}; calibrate each on its own"
        )


def _period(surveys: Sequence[_Survey], first: date | None, last: date | None) -> tuple[str, str]:
    """By default, the calendar months of the data."""
    months = np.concatenate([survey.months for survey in surveys])
    if not months.size:
        raise CalibrationError("the swaths have no times, so the calibration would have no period")
    start, end = first or months.min().item(), last or following(months.max()).item() - timedelta(days=1)
    if start > end:
        raise UsageError(f"the period would start on {start}, after its end on {end}")
    return str(start), str(end)


def _base(start: CalibrationChoice, surveys: Sequence[_Survey], inverter: Inverter) -> Calibration:
    """The calibration to build on, for the surveyed platforms."""
    platforms = tuple(sorted({survey.platform for survey in surveys}))
    base = chosen_calibration(start, platforms[0], inverter)
    if base is None:
        return Calibration(platforms, None, inverter.function.name)
    for survey in surveys:
        base.require_fit(platform=survey.platform, cells=survey.cells, function=inverter.function)
    return replace(base, platforms=platforms, platform_offsets_db=None)


def _reference(reference: str | None, platforms: Sequence[str]) -> str:
    name = platforms[0] if reference is None else platform_name(reference)
    if name not in platforms:
        raise UsageError(f"no swath is from the reference {reference!r}; choose from {', '.join(platforms)}")
    return name


def calibrate(
    inputs: PathLike | Iterable[PathLike],
    *,
    background: Background = None,
    method: str = "auto",
    model: ModelChoice = None,
    start: CalibrationChoice = "auto",
    reference: str | None = None,
    first_day: date | None = None,
    last_day: date | None = None,
    skip: Skip = skip_none,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Calibration:
    """Measure how a platform's σ0 differs from the model function, reading one orbit at a time.

    Parameters
    ----------
    inputs
        One or more swath files, folders or patterns.
    background
        A forecast, in place of the swaths' own: GRIB or NetCDF files, or a Dataset.
    method
        "offsets", which needs a forecast; "self", which does not; "both"; "crossover", for the tilt and each
        satellite's offset, from passes that overlap; or "auto", for offsets if there is a forecast and
        self-calibration if not.
    model
        The model to calibrate, as for `scatwind.invert`.
    start
        The calibration that "offsets" and "crossover" add to, as for `scatwind.invert`.
    reference
        The platform that "crossover" brings the others level with. By default, the first by name.
    first_day, last_day
        The period that the calibration serves. By default, the calendar months of the data.
    skip
        Is given the fault of each input that cannot be read. By default, it is raised.
    report
        Is given the rounds done so far, and their total.

    Returns
    -------
    Calibration
        For the `calibration` of `scatwind.retrieve`, or for `scatwind.io.fitted.save_calibration`.

    Examples
    --------
    >>> calibration = calibrate("ers2", method="self")
    >>> l2 = scatwind.retrieve(swath, calibration=calibration)
    """
    if method not in METHODS:
        raise UsageError(f"there is no calibration method {method!r}; choose from {', '.join(METHODS)}")
    forecast, surveys = (
        None if background is None else open_forecast(background),
        list(_surveys(inputs, skip)),
    )
    if not surveys:
        raise CalibrationError("no swath could be read, so there is nothing to calibrate")
    _shared(surveys, "instrument")
    labelled = [survey for survey in surveys if forecast or survey.has_forecast]
    method = method if method != "auto" else "offsets" if labelled else "self"
    inverter, period = chosen_model(model, surveys[0].instrument), _period(surveys, first_day, last_day)
    if reference is not None and method != "crossover":
        raise UsageError("a reference platform serves the method crossover alone")
    afresh = method in ("self", "both")
    if afresh and calibration_choice(start) not in (AUTO, NO_CALIBRATION):
        raise UsageError("self-calibration starts from the plain model function, and not from a calibration")
    calibration = _base(NO_CALIBRATION if afresh else start, surveys, inverter)

    if method == "crossover":
        if isinstance(inverter, Model) and not calibration.leads(inverter):
            calibration = replace(calibration, network=None, network_of=inverter.hash, tilt=None)
        in_order = [surveys[index] for index in np.argsort([survey.start for survey in surveys])]
        calibration = crossover_calibration(
            lambda: (_read(survey.piece) for survey in in_order),
            model,
            calibration,
            function=inverter.function,
            reference=_reference(reference, calibration.platforms),
            report=report,
        )
    if method in ("offsets", "both"):
        if not labelled:
            raise CalibrationError(
                "offsets need a forecast, and the swaths have none; give one with --background"
            )
        _shared(surveys, "platform")
        _shared(surveys, "cells")
        calibration = replace(calibration, offsets_db=None)
        swaths = (_read(survey.piece) for survey in labelled)
        calibration = replace(
            calibration, offsets_db=ocean_offsets_db(swaths, Processor(inverter, calibration), forecast)
        )
    if afresh:
        if not isinstance(inverter, Model):
            raise UsageError("self-calibration needs a network; its result then serves the table search too")
        calibration = self_calibration(
            lambda: (_read(s.piece) for s in surveys), inverter, calibration, report=report
        )
    return replace(calibration, period=period)
