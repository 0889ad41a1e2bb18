"""Simulated swaths: the σ0 that an instrument would measure over a known wind."""

import numpy as np
import xarray as xr

from scatwind.conventions.angles import relative_direction_deg, speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import INSTRUMENTS, SIMULATED, Instrument
from scatwind.conventions.sphere import destination
from scatwind.conventions.swath import swath_dataset
from scatwind.errors import UsageError
from scatwind.io.swaths import land
from scatwind.io.swaths.opening import as_swath
from scatwind.retrieval.model_functions import CMOD5N, ModelFunction, incidence_offset_db
from scatwind.retrieval.noise import Noise, noise_db
from scatwind.simulation.land import with_land
from scatwind.simulation.orbit import Geometry, across_track_km, orbit_geometry
from scatwind.simulation.rain import RainLaw
from scatwind.simulation.random_fields import RandomFields
from scatwind.simulation.weather import Wind, WindField, built_in

DEFAULT_CENTRE = (20.0, 135.0)  # the Philippine Sea
DEFAULT_START = "2000-12-01T00:00:00"  # a season when the built-in trade winds do blow there
PASS_LENGTH_KM = 4000.0
EDDY_SD = 0.7  # m/s in each component
FORECAST_ERROR_SD, FORECAST_ERROR_KM = 0.9, 200.0


def measure(
    instrument: Instrument,
    geometry: Geometry,
    wind: Wind,
    fields: RandomFields,
    *,
    start: np.datetime64,
    function: ModelFunction = CMOD5N,
    noise: Noise = noise_db,
    kp: FloatArray | None = None,
    rain_mm_h: FloatArray | None = None,
    land_fraction: FloatArray | None = None,
    **optional_arrays: FloatArray | None,
) -> xr.Dataset:
    """The swath that `instrument` measures over `wind`, which becomes its label. Land adds its echo."""
    speed, to_deg = (values[..., None].astype(np.float32) for values in speed_and_direction(*wind))
    phi = relative_direction_deg(to_deg, geometry.look_azimuth)
    kp = np.full_like(phi, instrument.usual_kp[fields.spacing_km]) if kp is None else kp
    sigma0 = function(geometry.incidence, speed, phi)
    if rain_mm_h is not None:
        sigma0 = RainLaw()(sigma0, geometry.incidence, rain_mm_h)
    sigma0 += noise(kp, speed, phi, fields.gaussian, fields.rng)
    if land_fraction is not None:
        sigma0 = with_land(sigma0, geometry.incidence, land_fraction, fields)
    return swath_dataset(
        sigma0=sigma0 + incidence_offset_db(instrument.name, function, geometry.incidence),
        incidence=geometry.incidence,
        look_azimuth=geometry.look_azimuth,
        lat=geometry.lat,
        lon=geometry.lon,
        time=start + (geometry.seconds * 1000).astype("timedelta64[ms]"),
        instrument=instrument.name,
        platform=SIMULATED,
        kp=kp,
        land_fraction=land_fraction,
        reference_u=wind[0],
        reference_v=wind[1],
        **optional_arrays,
    )


def simulate(
    instrument: str = "ascat",
    *,
    wind: WindField | None = None,
    over: tuple[float, float] = DEFAULT_CENTRE,
    start: np.datetime64 | str = DEFAULT_START,
    spacing_km: float = 25.0,
    rows: int | None = None,
    ascending: bool = True,
    function: ModelFunction = CMOD5N,
    eddy_sd: float = EDDY_SD,
    forecast_shift_km: float | None = None,
    rain_mm_h: FloatArray | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Simulate a pass, labelled with its true wind as `reference_u` and `reference_v`.

    Parameters
    ----------
    instrument
        "ascat" or "ers".
    wind
        Maps (lat, lon) to (u, v) in m/s. By default, a cyclone at `over` and a front poleward of it.
    over
        The point (lat, lon) under the middle of the pass's right-hand swath.
    start
        The time of the first row, in UTC.
    spacing_km
        25 or 12.5.
    rows
        By default, 4,000 km of them. An orbit at 25 km has about 1,620.
    ascending
        Whether the satellite flies northwards there.
    function
        The model function that gives σ0. By default, CMOD5.N.
    eddy_sd
        Small-scale wind added to the field, in m/s.
    forecast_shift_km
        If given, the swath carries a forecast: the field misplaced by this distance, with smooth errors.
    rain_mm_h
        The rain rate in each (row, cell).
    seed
        Of the eddies, the noise and the forecast's errors.

    Returns
    -------
    xarray.Dataset
        A swath, as from `open_swath`, whose platform is "simulated". Land has its own echo.

    Examples
    --------
    >>> swath = scatwind.simulate("ers", over=(45, -30), rows=80)
    >>> l2 = scatwind.retrieve(swath)
    """
    if instrument not in INSTRUMENTS:
        raise UsageError(f"there is no instrument {instrument!r}; choose from {', '.join(INSTRUMENTS)}")
    sensor = INSTRUMENTS[instrument]
    if spacing_km not in sensor.cells:
        raise UsageError(f"the spacing must be 25 or 12.5 km, not {spacing_km:g}")
    rows = round(PASS_LENGTH_KM / spacing_km) if rows is None else rows
    if rows < 1 or not abs(over[0]) <= 90 or not np.isfinite(over[1]):
        raise UsageError("a pass needs at least one row, over a latitude from -90 to 90 and a longitude")

    geometry = orbit_geometry(sensor, spacing_km=spacing_km, rows=rows, over=over, ascending=ascending)
    fields = RandomFields(rows, spacing_km, across_track_km(sensor, spacing_km), np.random.default_rng(seed))
    wind = wind or built_in(over)
    u, v = np.add(wind(geometry.lat, geometry.lon), fields.eddies(eddy_sd))
    swath = measure(
        sensor,
        geometry,
        (u, v),
        fields,
        start=np.datetime64(start),
        function=function,
        rain_mm_h=rain_mm_h,
        land_fraction=land.land_fraction(geometry.lat, geometry.lon, spacing_km=spacing_km),
    )
    if forecast_shift_km is not None:
        shifted = destination(
            geometry.lat, geometry.lon, fields.rng.uniform(0, 360, 1), np.array(forecast_shift_km)
        )
        for name, values in zip(("background_u", "background_v"), wind(*shifted), strict=True):
            swath[name] = (
                swath["lat"].dims,
                values + FORECAST_ERROR_SD * fields.gaussian(FORECAST_ERROR_KM),
                {"units": "m s-1"},
            )
    return as_swath(swath)
