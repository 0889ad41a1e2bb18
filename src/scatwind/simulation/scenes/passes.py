"""One training pass: an orbit over some weather, and what the instrument measures there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import ASCAT, ERS, Instrument
from scatwind.dealias.aliases import least
from scatwind.io.swaths.land import land_fraction
from scatwind.retrieval.noise import noise_db
from scatwind.simulation.orbit import Geometry, across_track_km, orbit_geometry
from scatwind.simulation.random_fields import RandomFields
from scatwind.simulation.scenes.errors import model_error, sea_state_noise_db
from scatwind.simulation.scenes.large_scale import Analysis
from scatwind.simulation.scenes.observed import Observed, ObservedWeather
from scatwind.simulation.scenes.winds import Weather
from scatwind.simulation.swaths import measure

LEAST_SEA = 0.45
ANALYSIS_KM = 90.0  # what a classic processor's analysis resolves


class Sources(NamedTuple):
    """The real winds that the weather is made from."""

    analyses: Sequence[Analysis]
    observed: Sequence[Observed] = ()


@dataclass(frozen=True)
class Conditions:
    """What kind of pass to simulate.

    Attributes
    ----------
    model_error
        The model function's error, in multiples of real ASCAT's.
    usual_share
        Under 1 where the usual winds have failed, as the trades do in a westerly burst.
    sea_state
        Whether the errors are those of real σ0, rain among them, in place of the simulator's usual noise.
    rough
        Whether the true wind is one that a classic processor retrieved. Such a field is noisy and has abrupt
        jumps, which teaches the network not to assume that every wind is as smooth as an analysis.
    sense
        -1 reverses all the weather. A few such passes teach that no pattern outweighs clear σ0.
    observed
        Whether the wind and the forecast are a real pass's, at 25 km, in place of simulated weather.
    """

    instrument: Instrument = ASCAT
    spacing_km: float = 25.0
    model_error: float = 0.0
    forecast_shift_km: float = 0.0
    storm: bool = False
    usual_share: float = 1.0
    any_heading: bool = False
    sea_state: bool = False
    rough: bool = False
    sense: int = 1
    observed: bool = False

    @classmethod
    def draw(cls, rng: np.random.Generator, sea_state_share: float) -> Conditions:
        sea_state, observed = rng.random() < sea_state_share, rng.random() < 0.2
        errors = [0.2, 0.35, 0.6, 1.0] if sea_state else [0.0, 0.0, 0.0, 0.5, 1.1, 1.1]
        return cls(
            instrument=ERS if rng.random() < (0.25 if sea_state else 0.45) else ASCAT,
            spacing_km=12.5 if not observed and rng.random() < (0.2 if sea_state else 0.04) else 25.0,
            model_error=float(rng.choice(errors)) * rng.uniform(0.7, 1.25),
            forecast_shift_km=float(
                rng.choice([0, rng.uniform(100, 450), rng.uniform(450, 3000)], p=[0.7, 0.27, 0.03])
            ),
            storm=rng.random() < 0.13,
            usual_share=rng.uniform(-0.5, 0.7) if rng.random() < 0.08 else 1.0,
            any_heading=rng.random() < 0.35,
            sea_state=sea_state,
            rough=not (sea_state or observed) and rng.random() < 0.6,
            sense=-1 if rng.random() < 0.015 else 1,
            observed=observed,
        )


def _sea_pass(
    conditions: Conditions, length_km: float, rng: np.random.Generator
) -> tuple[Geometry, FloatArray]:
    """A pass that is mostly over open sea, and its fraction of land or ice."""
    instrument = conditions.instrument
    while True:
        inclination = rng.uniform(40, 140) if conditions.any_heading else instrument.inclination_deg
        geometry = orbit_geometry(
            replace(instrument, inclination_deg=inclination),
            spacing_km=conditions.spacing_km,
            rows=round(length_km / conditions.spacing_km),
            over=(float(np.degrees(np.arcsin(rng.uniform(-0.87, 0.87)))), rng.uniform(0, 360)),
            ascending=rng.random() < 0.5,
        )
        iced = (geometry.lat > rng.uniform(68, 82)) | (geometry.lat < -rng.uniform(60, 72))
        land = np.maximum(land_fraction(geometry.lat, geometry.lon, spacing_km=conditions.spacing_km), iced)
        if np.mean(land == 0) > LEAST_SEA:
            return geometry, land


def _as_retrieved(
    cells: xr.Dataset, truth: FloatArray, forecast: FloatArray, fields: RandomFields
) -> FloatArray:
    """The aliases nearest to an analysis, which is the forecast drawn towards the truth or its reverse."""
    innovation = np.where((truth * forecast).sum(0) > -fields.rng.uniform(0, 25), truth, -truth) - forecast
    smoothed = gaussian_filter(innovation, ANALYSIS_KM / fields.spacing_km, axes=(1, 2), truncate=2)
    analysis = forecast + fields.rng.uniform(0.2, 1) * smoothed
    aliases = np.moveaxis(np.stack(components(cells["alias_speed"].values, cells["alias_dir"].values)), -1, 0)
    cost = ((aliases - analysis) ** 2).sum(1) - 2 * np.log(
        np.moveaxis(cells["alias_probability"].values, -1, 0)
    )
    chosen = np.take_along_axis(aliases, least(cost)[None, None], 0)[0]
    return np.where(np.isnan(chosen), truth, chosen)


def _weather(
    sources: Sources, conditions: Conditions, length_km: float, rng: np.random.Generator
) -> tuple[Weather | ObservedWeather, FloatArray]:
    """The weather along a pass, and the pass's fraction of land or ice."""
    instrument, spacing = conditions.instrument, conditions.spacing_km
    analysis = sources.analyses[int(rng.integers(len(sources.analyses)))]
    if conditions.observed and sources.observed:
        seen = ObservedWeather.draw(sources.observed, analysis, instrument, length_km=length_km, rng=rng)
        return seen, seen.land
    geometry, land = _sea_pass(conditions, length_km, rng)
    fields = RandomFields(len(land), spacing, across_track_km(instrument, spacing), rng)
    storm, usual_share = conditions.storm, conditions.usual_share
    return Weather.draw(analysis, geometry, fields, storm=storm, usual_share=usual_share), land


def simulated_pass(
    sources: Sources,
    conditions: Conditions,
    *,
    length_km: float,
    invert: Callable[[xr.Dataset], xr.Dataset],
    rng: np.random.Generator,
) -> xr.Dataset:
    """A swath with its true wind and a forecast. `invert` gives the aliases of a rough truth."""
    weather, land = _weather(sources, conditions, length_km, rng)
    fields = weather.fields
    truth, forecast = conditions.sense * weather.truth(), conditions.sense * weather.forecast()
    measured = partial(
        measure,
        conditions.instrument,
        weather.geometry,
        fields=fields,
        start=weather.time,
        land_fraction=land,
    )

    if conditions.rough:
        truth = _as_retrieved(
            invert(measured(tuple(truth), noise=sea_state_noise_db)), truth, forecast, fields
        )
    if conditions.forecast_shift_km:
        forecast = conditions.sense * weather.forecast(shift_km=conditions.forecast_shift_km)
    if rng.random() < 0.15:  # the edge of a regional forecast, or holes in one
        forecast[:, fields.gaussian(rng.uniform(150, 1500)) > 0.6] = np.nan
    rain_mm_h = np.exp(2 * fields.gaussian(20) + fields.gaussian(150) - 4.5).clip(max=50)
    return measured(
        tuple(truth),
        function=model_error(conditions.model_error, rng, with_speed=conditions.sea_state),
        noise=sea_state_noise_db if conditions.sea_state else noise_db,
        rain_mm_h=rain_mm_h if conditions.sea_state else None,
        background_u=forecast[0],
        background_v=forecast[1],
    )
