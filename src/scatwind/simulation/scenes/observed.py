"""Winds that a scatterometer really measured, as the weather of a training pass.

They have the fronts, convection and forecast errors that the other passes only imitate, and the faults of the
processor that chose them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.angles import compass_deg, components
from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.conventions.flags import trusted
from scatwind.conventions.instruments import Instrument
from scatwind.conventions.layout import NOMINAL_SPACING_KM
from scatwind.conventions.level2 import layout_of, row_times
from scatwind.conventions.sphere import bearing_deg
from scatwind.dealias.climatology import usual_wind
from scatwind.simulation.orbit import (
    BEAM_TURNS_DEG,
    ROW_PERIOD_S_PER_KM,
    Geometry,
    across_track_km,
    beam_incidences_deg,
)
from scatwind.simulation.random_fields import RandomFields
from scatwind.simulation.scenes.large_scale import Analysis, LargeScale

LEAST_SEA = 0.4
IN_PLACE_SHARE = 0.5  # the others are moved and mixed, so that a network cannot learn them by heart


class Observed(NamedTuple):
    """An unbroken patch of 25 km cells. `winds` is (measured or forecast, component, row, cell)."""

    time: TimeArray
    lat: FloatArray
    lon: FloatArray
    winds: FloatArray

    def part(self, rows: slice, cells: slice) -> Observed:
        return Observed(self.time[rows], *(values[..., rows, cells] for values in self[1:]))


def observed_patches(l2: xr.Dataset) -> list[Observed]:
    """From Level 2 in OSI SAF's layout. Rejected winds are left out."""
    flags = l2["wvc_quality_flag"].fillna(0).values.astype(np.int32)
    l2 = l2.assign(wind_speed=l2["wind_speed"].where(trusted(flags, speed_only=True)))
    winds = [components(l2[f"{kind}_speed"].values, l2[f"{kind}_dir"].values) for kind in ("wind", "model")]
    whole = Observed(
        row_times(l2), *(np.asarray(a, np.float32) for a in (l2["lat"].values, l2["lon"].values, winds))
    )
    return [whole.part(*patch) for patch in layout_of(l2).patches]


def _sea_part(patches: Sequence[Observed], rows: int, cells: int, rng: np.random.Generator) -> Observed:
    """Some rows and cells that are mostly sea, seen from either side."""
    sizes = np.array([np.isfinite(patch.winds).sum() for patch in patches])
    while True:
        patch = patches[rng.choice(len(patches), p=sizes / sizes.sum())]
        row, cell = rng.integers(np.maximum(np.subtract(patch.lat.shape, (rows, cells)), 0) + 1)
        part = patch.part(slice(row, row + rows), slice(cell, cell + cells))
        whole = part.lat.shape == (rows, cells) and np.isfinite(part.lat + part.lon).all()
        if whole and np.isfinite(part.winds[0]).mean() > LEAST_SEA:
            return part.part(*[slice(None, None, rng.choice([-1, 1]))] * 2)


def _geometry(part: Observed, instrument: Instrument, across_km: FloatArray) -> Geometry:
    """A right-hand swath over the cells."""
    outwards = bearing_deg(part.lat[:, :-1], part.lon[:, :-1], part.lat[:, 1:], part.lon[:, 1:])
    azimuth = compass_deg(np.pad(outwards, ((0, 0), (0, 1)), "edge")[..., None] + BEAM_TURNS_DEG)
    incidence = np.broadcast_to(beam_incidences_deg(across_km, instrument.altitude_km), azimuth.shape)
    seconds = np.arange(len(azimuth)) * ROW_PERIOD_S_PER_KM * NOMINAL_SPACING_KM
    arrays = part.lat, part.lon, incidence, azimuth
    return Geometry(seconds, *(np.ascontiguousarray(values, np.float32) for values in arrays))


@dataclass(frozen=True)
class ObservedWeather:
    time: np.datetime64
    geometry: Geometry
    fields: RandomFields
    land: FloatArray
    winds: FloatArray

    @classmethod
    def draw(
        cls,
        patches: Sequence[Observed],
        analysis: Analysis,
        instrument: Instrument,
        *,
        length_km: float,
        rng: np.random.Generator,
    ) -> ObservedWeather:
        across_km, rows = (
            across_track_km(instrument, NOMINAL_SPACING_KM),
            round(length_km / NOMINAL_SPACING_KM),
        )
        fields = RandomFields(rows, NOMINAL_SPACING_KM, across_km[across_km > 0], rng)
        part = _sea_part(patches, rows, fields.across_km.size, rng)
        time, winds = np.nanmin(part.time), rng.uniform(0.85, 1.2) * part.winds
        if rng.random() > IN_PLACE_SHARE:
            mirror = rng.choice([-1, 1])
            anomalies = (winds - usual_wind(part.lat, part.lon, part.time)) * np.array([1, mirror])[
                :, None, None
            ]
            moved = Observed(part.time, mirror * part.lat, part.lon + rng.normal(0, 40), anomalies)
            part = moved.part(slice(None), slice(None, None, mirror))
            flow = LargeScale.draw(
                analysis, _geometry(part, instrument, fields.across_km), rng, usual_share=1
            )
            flow = replace(flow, shares=(rng.uniform(0, 0.5), 0))
            time, winds = flow.time, part.winds + flow.wind(part.lat, part.lon)
        winds += rng.uniform(0, 0.8) * np.stack([fields.gaussian(500), fields.gaussian(500)])
        land = np.isnan(winds[0, 0]).astype(np.float32)
        return cls(time, _geometry(part, instrument, fields.across_km), fields, land, winds)

    def truth(self) -> FloatArray:
        return np.nan_to_num(self.winds[0], nan=1)

    def forecast(self, *, shift_km: float = 0.0) -> FloatArray:
        rows = self.fields.rng.choice([-1, 1]) * round(shift_km / NOMINAL_SPACING_KM)
        return np.roll(self.winds[1], rows, axis=1)
