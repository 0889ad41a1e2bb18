"""The labelled sea cells of one orbit, as rows of numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.flags import Flag, flagged
from scatwind.conventions.level2 import MAX_SPEED
from scatwind.conventions.swath import TABLE
from scatwind.errors import InputError, ScatwindError
from scatwind.io.forecast import Forecast
from scatwind.io.swaths.orbits import Piece, open_piece, orbit_of
from scatwind.pipeline.forecast_labels import carried_labels, forecast_labels
from scatwind.pipeline.level2.choices import processor_for
from scatwind.pipeline.level2.inversion import invert
from scatwind.pipeline.level2.retrieve import retrieve
from scatwind.pipeline.training.examples import exact_examples
from scatwind.pipeline.training.settings import TrainSettings
from scatwind.pipeline.training.simulated import Labelled
from scatwind.retrieval.model import Model
from scatwind.retrieval.triplets import INPUTS, Triplets

#: A row holds the network's inputs, then the label's direction in the cell's frame, and its speed.
COLUMNS = len(INPUTS) + 2


class Orbit(NamedTuple):
    name: str
    labels: str  # "reference" or "forecast"
    rows: FloatArray


def _open_sea(swath: xr.Dataset, forecast: Forecast | None) -> BoolArray:
    """Whole triplets with no land and no ice. Poor fits stay: they are what a model has to learn from."""
    l2 = invert(swath) if swath.attrs.get("layout") == TABLE else retrieve(swath, dealias="median")
    sea = ~flagged(l2["wvc_quality_flag"].values, Flag.NO_TRIPLET | Flag.LAND | Flag.ICE)
    if forecast and forecast.surface:
        sea &= ~(
            forecast.surface.ice_fraction_at(*(swath[name].values for name in ("lat", "lon", "time"))) > 0
        )
    return sea


@dataclass(frozen=True)
class Labeller:
    """Reads pieces for a model like `model`, which fixes the instrument and how σ0 is calibrated."""

    settings: TrainSettings
    model: Model
    forecast: Forecast | None

    def _labels(self, swath: xr.Dataset) -> tuple[str, FloatArray, FloatArray]:
        wanted, neutral = self.settings.labels, self.settings.neutral_labels
        if not self.forecast and wanted != "forecast" and "reference_u" in swath:
            return "reference", *carried_labels(swath, "reference", neutral=neutral)
        if wanted == "reference":
            raise InputError("has no reference_u and reference_v to learn from")
        if not self.forecast and "background_u" not in swath:
            raise InputError("has no labels to learn from; give a forecast with --background")
        return "forecast", *forecast_labels(swath, self.forecast, neutral=neutral)

    def _rows(self, swath: xr.Dataset) -> tuple[str, FloatArray]:
        if swath.attrs["instrument"] != self.model.instrument:
            raise InputError(
                f"is from {swath.attrs['instrument']}, not {self.model.instrument}; set instrument to match"
            )
        kind, u, v = self._labels(swath)
        speed, to_deg = speed_and_direction(u, v)
        keep = _open_sea(swath, self.forecast) & (speed > 0) & (speed <= MAX_SPEED)
        keep &= ~(abs(swath["lat"].values) > self.settings.max_latitude)
        triplets = processor_for(swath, self.model, self.settings.calibration).triplets(swath)
        cells = exact_examples(Labelled(Triplets(*(a[keep] for a in triplets)), speed[keep], to_deg[keep]))
        return kind, np.vstack([cells.inputs, cells.direction, cells.speed]).T

    def __call__(self, piece: Piece) -> Orbit:
        swath = open_piece(piece)
        try:
            return Orbit(orbit_of(piece, swath), *self._rows(swath))
        except ScatwindError as error:
            raise type(error)(f"{piece}: {error}") from error
