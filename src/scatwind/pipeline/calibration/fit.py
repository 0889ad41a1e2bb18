"""From swath files to a calibration."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.swath import CELL
from scatwind.errors import CalibrationError, DamagedInputWarning, InputError, ScatwindError, UsageError
from scatwind.io.files.listing import Skip, named_files, skip_none
from scatwind.io.forecast import open_forecast
from scatwind.io.swaths.orbits import Piece, open_piece, pieces_of
from scatwind.pipeline.calibration.ocean import ocean_offsets_db
from scatwind.pipeline.calibration.unlabelled import self_calibration
from scatwind.pipeline.level2.ambiguity import Background
from scatwind.pipeline.level2.choices import ModelChoice, Processor, chosen_calibration, chosen_model
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model import Model

METHODS = ("auto", "offsets", "self", "both")


class _Survey(NamedTuple):
    piece: Piece
    instrument: str
    platform: str
    cells: int
    months: np.ndarray
    has_forecast: bool


def _surveys(inputs: Sequence[Path], skip: Skip) -> Iterator[_Survey]:
    for path in named_files(inputs, skip):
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
                    has_forecast,
                )
        except ScatwindError as fault:
            skip(fault)


def _read(piece: Piece) -> xr.Dataset:
    with warnings.catch_warnings(
        action="ignore", category=DamagedInputWarning
    ):  # the survey reports it, once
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
    start, end = first or months.min().item(), last or (months.max() + 1).item() - timedelta(days=1)
    if start > end:
        raise UsageError(f"the period would start on {start}, after its end on {end}")
    return str(start), str(end)


def calibrate(
    inputs: Sequence[Path],
    *,
    background: Background = None,
    method: str = "auto",
    model: ModelChoice = None,
    first_day: date | None = None,
    last_day: date | None = None,
    skip: Skip = skip_none,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Calibration:
    """Fit a calibration to swath files, or folders of them, reading one orbit at a time.

    `method` is "offsets", which needs a forecast; "self", which does not; "both"; or "auto", for offsets if
    there is a forecast and self-calibration if not. `skip` is told of each input that cannot be read.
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
    calibration = Calibration(
        tuple(sorted({survey.platform for survey in surveys})), None, inverter.function.name
    )

    if method != "self":
        if not labelled:
            raise CalibrationError(
                "offsets need a forecast, and the swaths have none; give one with --background"
            )
        _shared(surveys, "platform")
        _shared(surveys, "cells")
        # Offsets alone would lose the departure that the platform's shipped calibration gives it.
        shipped = chosen_calibration("auto" if method == "offsets" else "none", surveys[0].platform, inverter)
        calibration = replace(shipped or calibration, platforms=calibration.platforms, offsets_db=None)
        swaths = (_read(survey.piece) for survey in labelled)
        calibration = replace(
            calibration, offsets_db=ocean_offsets_db(swaths, Processor(inverter, calibration), forecast)
        )
    if method != "offsets":
        if not isinstance(inverter, Model):
            raise UsageError("self-calibration needs a network; its result then serves the table search too")
        calibration = self_calibration(
            lambda: (_read(s.piece) for s in surveys), inverter, calibration, report=report
        )
    return replace(calibration, period=period)
