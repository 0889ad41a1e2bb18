"""Turning a user's `model=` and `calibration=` into the objects that they name."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import xarray as xr

from scatwind.errors import ModelError
from scatwind.io.fitted import load_calibration, load_model
from scatwind.pipeline.level2.words import CLASSIC_MODEL, calibration_choice, model_choice
from scatwind.retrieval import mle
from scatwind.retrieval.calibration import Calibration, shipped_calibration
from scatwind.retrieval.model import Inverter, Model, shipped_model
from scatwind.retrieval.model_functions import incidence_offset_db
from scatwind.retrieval.tilt import Tilt
from scatwind.retrieval.triplets import Triplets

#: None or "shipped" for the shipped model, "mle" for the classic table search, a model file, or a model.
ModelChoice = str | os.PathLike[str] | Model | None
#: "auto", "none" or None, a calibration file, or a calibration.
CalibrationChoice = str | os.PathLike[str] | Calibration | None


def chosen_model(model: ModelChoice, instrument: str) -> Inverter:
    if (model := model_choice(model)) is None:
        return shipped_model(instrument)
    if model == CLASSIC_MODEL:
        return mle.table_search(instrument)
    found = model if isinstance(model, Model) else load_model(Path(model))
    if instrument not in found.instrument.split("+"):
        name = "the model" if found is model else model
        raise ModelError(
            f"{name}: trained for {found.instrument}, and the swath is {instrument}; use a model for it"
        )
    return found if found.instrument == instrument else replace(found, instrument=instrument)


def chosen_calibration(
    calibration: CalibrationChoice, platform: str, inverter: Inverter
) -> Calibration | None:
    if isinstance(calibration := calibration_choice(calibration), Calibration):
        return calibration
    if calibration == "auto":
        shipped = shipped_calibration(platform)
        return shipped if shipped and shipped.function_name == inverter.function.name else None
    return None if calibration == "none" else load_calibration(Path(calibration))


@lru_cache(maxsize=8)
def _corrected(calibration: Calibration, inverter: Inverter) -> Inverter:
    return calibration.corrected(inverter)


@dataclass(frozen=True)
class Processor:
    """A model and a calibration that have been checked against a swath."""

    model: Inverter
    calibration: Calibration | None

    @property
    def inverter(self) -> Inverter:
        return _corrected(self.calibration, self.model) if self.calibration else self.model

    @property
    def tilt(self) -> Tilt | None:
        return self.calibration.tilt if self.calibration and self.calibration.leads(self.model) else None

    def triplets(self, swath: xr.Dataset) -> Triplets:
        """The swath's measurements, (row, cell, beam), with σ0 calibrated."""
        sigma0, incidence, azimuth, kp = (
            swath.variables[name].values for name in ("sigma0", "incidence", "look_azimuth", "kp")
        )
        sigma0 = sigma0 - incidence_offset_db(self.model.instrument, self.model.function, incidence)
        if self.calibration:
            self.calibration.require_period(swath.variables["time"].values)
            if self.calibration.offsets_db is not None:
                sigma0 += self.calibration.offsets_db.astype(np.float32)
            if self.calibration.platform_offsets_db:
                sigma0 += self.calibration.platform_offsets_db[swath.attrs["platform"]]
        return Triplets(sigma0, incidence, azimuth, kp)


def processor_for(
    swath: xr.Dataset, model: ModelChoice = None, calibration: CalibrationChoice = "auto"
) -> Processor:
    inverter, platform = chosen_model(model, swath.attrs["instrument"]), swath.attrs["platform"]
    found = chosen_calibration(calibration, platform, inverter)
    if found:
        found.require_fit(platform=platform, cells=swath.sizes["cell"], function=inverter.function)
    return Processor(inverter, found)
