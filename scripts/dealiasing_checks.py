"""The cases on which de-aliasing methods are compared. The tests run some of them too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.signal import detrend
from scipy.spatial import KDTree

import scatwind
from scatwind.conventions.angles import components, relative_direction_deg, speed_and_direction
from scatwind.conventions.flags import trusted
from scatwind.conventions.level2 import layout_of
from scatwind.conventions.sphere import EARTH_RADIUS_KM, bearing_deg, destination, distance_km, unit_vectors
from scatwind.simulation.scenes.errors import model_error
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import Cyclone, Front, combined, prevailing

LEAST_SPEED = 4.0  # lighter winds have no direction worth scoring
MOST_LATITUDE = 55.0  # clear of ice
DISPLACED_ROWS, GRANULE_ROWS = 12, 48
START = "2000-09-01"
STORM_LON, SWIRL_KM = -125.0, 80.0  # the open Pacific
FORECAST = ["background_u", "background_v"]
CASES = ("good forecast", "displaced forecast", "no forecast", "no forecast, model error")


def wind_of(l2: xr.Dataset) -> np.ndarray:
    """u + iv."""
    u, v = components(l2.wind_speed.values, l2.wind_dir.values)
    return u + 1j * v


def label_of(swath: xr.Dataset) -> np.ndarray:
    return swath.reference_u.values + 1j * swath.reference_v.values


def opposed(a: np.ndarray, b: np.ndarray, *, beyond_deg: float = 90) -> np.ndarray:
    return abs(np.angle(a * b.conj(), deg=True)) > beyond_deg


def as_case(swath: xr.Dataset, case: str, rng: np.random.Generator) -> xr.Dataset:
    """A labelled swath that carries a good forecast, changed into one of the `CASES`."""
    if case == "good forecast":
        return swath
    if case == "displaced forecast":
        rows = DISPLACED_ROWS * rng.choice([-1, 1])
        return swath.assign({name: swath[name].roll(row=rows) for name in FORECAST})
    swath = swath.drop_vars(FORECAST)
    if case == "no forecast":
        return swath
    speed, to_deg = (
        a[..., None] for a in speed_and_direction(swath.reference_u.values, swath.reference_v.values)
    )
    at = swath.incidence.values, speed, relative_direction_deg(to_deg, swath.look_azimuth.values)
    departed = model_error(1.0, rng, with_speed=False)
    return swath.assign(
        sigma0=swath.sigma0.copy(data=swath.sigma0.values + departed(*at) - departed.base(*at))
    )


class Agreement(NamedTuple):
    cells: int
    same_way: float
    vector_rms: float
    trust: Trust


def agreement(first: xr.Dataset, second: xr.Dataset, *, within_km: float = 18.0) -> Agreement:
    """Between two retrievals of one sea. Rejected winds count too, so that rejecting more gains nothing."""
    places, winds, good = [], [], []
    for l2 in (first, second):
        keep = np.isfinite(l2.wind_speed.values) & (abs(l2.lat.values) < MOST_LATITUDE)
        places.append(EARTH_RADIUS_KM * unit_vectors(l2.lat.values[keep], l2.lon.values[keep]))
        winds.append(wind_of(l2)[keep])
        good.append(is_trusted(l2)[keep])
    apart_km, nearest = KDTree(places[1]).query(places[0])
    a, b = winds[0][apart_km < within_km], winds[1][nearest[apart_km < within_km]]
    strong = (abs(a) + abs(b)) / 2 > LEAST_SPEED
    trust = Trust.of(opposed(a, b)[strong], (good[0] & good[1][nearest])[apart_km < within_km][strong])
    return Agreement(int(strong.sum()), 1 - trust.wrong, np.sqrt(np.mean(abs(a - b) ** 2)), trust)


def reversed_neighbours(l2: xr.Dataset) -> float:
    """The share of adjacent winds that are over 120° apart."""
    wind, found = wind_of(l2), []
    wind[~(abs(wind) > LEAST_SPEED) | (abs(l2.lat.values) >= MOST_LATITUDE)] = np.nan
    for patch in layout_of(l2).patches:
        for lines in (wind[patch], wind[patch].T):
            known = np.isfinite(lines[1:] + lines[:-1])
            found.append(opposed(lines[1:][known], lines[:-1][known], beyond_deg=120))
    return np.concatenate(found).mean()


class Trust(NamedTuple):
    """Of the winds that are compared: the share trusted, and the shares reversed of all and of those."""

    kept: float
    wrong: float
    wrong_if_kept: float

    @classmethod
    def of(cls, wrong: np.ndarray, kept: np.ndarray) -> Trust:
        return cls(kept.mean(), wrong.mean(), wrong[kept].mean())


def is_trusted(l2: xr.Dataset) -> np.ndarray:
    return trusted(l2.wvc_quality_flag.values) & np.isfinite(l2.wind_speed.values)


def trust_when_deprived(swaths: Sequence[xr.Dataset], *, rows: int | None = None, days: int = 0) -> Trust:
    """Retrieve pieces of some `rows` alone, or with the date moved on, against the whole passes' winds."""
    found = []
    for swath in swaths:
        whole = scatwind.retrieve(swath)
        wind = np.where(is_trusted(whole), wind_of(whole), 0)
        moved = swath.assign_coords(time=swath.time + np.timedelta64(days, "D"))
        for start in range(0, len(wind), GRANULE_ROWS if rows else len(wind)):
            piece = slice(start, start + (rows or len(wind)))
            if (strong := abs(wind[piece]) > LEAST_SPEED).any():
                l2 = scatwind.retrieve(moved.isel(row=piece))
                found.append(np.stack([opposed(wind_of(l2), wind[piece]), is_trusted(l2)])[:, strong])
    return Trust.of(*np.concatenate(found, 1))


def best_fit_chosen(l2: xr.Dataset) -> float:
    """The share of winds whose alias is the cell's most probable. A truer model function raises it."""
    scored = (l2.wind_speed.values > LEAST_SPEED) & (abs(l2.lat.values) < MOST_LATITUDE)
    return np.mean(l2.selected_alias.values[scored] == 0)


def spectrum_ratio(pairs: Sequence[tuple[xr.Dataset, xr.Dataset]], *, wavelength_km: float = 200.0) -> float:
    """The along-track power of Level 2 winds over that of their swaths' labels, near one wavelength."""
    rows, power = 64, np.zeros(2)
    for l2, swath in pairs:
        winds = np.stack([wind_of(l2), label_of(swath)])
        pieces = winds[:, : winds.shape[1] // rows * rows].reshape(2, -1, rows, winds.shape[2]).swapaxes(2, 3)
        whole = pieces[:, np.isfinite(pieces).all(axis=(0, 3))]
        cycles = abs(np.fft.fftfreq(rows, layout_of(l2).spacing_km)) * wavelength_km
        spectra = abs(np.fft.fft(detrend(whole) * np.hanning(rows))) ** 2
        power += spectra[..., abs(cycles - 1) < 0.2].sum(axis=(1, 2))
    return power[0] / power[1]


class Typhoon(NamedTuple):
    eye_error_km: float  # of the lightest wind near the centre of the circulation
    circulation_error_km: float  # of that centre, which rests on directions alone
    turns_the_right_way: bool
    wrong_share: float  # within 300 km


def _circled(wind: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> tuple[tuple[float, float], bool]:
    """The point that the wind circles most nearly, in either sense, and whether that is anticlockwise."""
    north, east = np.mgrid[-1.5:1.5:0.05, -1.5:1.5:0.05].reshape(2, -1, 1)
    points = lat.mean() + north, lon.mean() + east
    weights = np.exp(-((distance_km(lat, lon, *points) / SWIRL_KM) ** 2))
    _, to_deg = speed_and_direction(wind.real, wind.imag)
    swirls = (weights * np.sin(np.radians(to_deg - bearing_deg(lat, lon, *points)))).sum(1)
    best = abs(swirls).argmax()
    return (points[0].item(best), points[1].item(best)), swirls[best] > 0


def typhoon(method: str, *, instrument: str, lat: float, forecast_km: float | None, seed: int) -> Typhoon:
    """A storm of 45 m/s in the trades. The forecast has it `forecast_km` away, or lacks it for None."""
    rng = np.random.default_rng(seed)
    centre = (lat + rng.uniform(-0.7, 0.7), STORM_LON + rng.uniform(-0.7, 0.7))
    storm = Cyclone(centre, peak_speed=45, peak_radius_km=50)
    swath = simulate(
        instrument, wind=combined(prevailing, storm), over=(lat, STORM_LON), rows=100, start=START, seed=seed
    )
    parts = [prevailing]
    if forecast_km is not None:
        moved = destination(*np.array(centre), rng.uniform(0, 360, ()), np.array(forecast_km))
        parts.append(Cyclone(tuple(map(float, moved)), peak_speed=35, peak_radius_km=70))
    forecast = combined(*parts)(swath.lat.values, swath.lon.values)
    for name, values in zip(FORECAST, forecast, strict=True):
        swath[name] = swath.reference_u.copy(data=values)
    l2 = scatwind.retrieve(swath, dealias=method)

    near = distance_km(l2.lat.values, l2.lon.values, *centre) < 300
    wind, truth, *places = (a[near] for a in (wind_of(l2), label_of(swath), l2.lat.values, l2.lon.values))
    (middle, anticlockwise), (true_middle, _) = _circled(wind, *places), _circled(truth, *places)
    eye = np.where(distance_km(*places, *middle) < SWIRL_KM, abs(wind), np.inf).argmin()
    errors_km = distance_km(places[0][eye], places[1][eye], *centre), distance_km(*middle, *true_middle)
    return Typhoon(*errors_km, anticlockwise == (lat > 0), opposed(wind, truth).mean())


def front_sharpness(method: str, *, instrument: str, seed: int) -> float:
    """How much is kept of the largest step between rows at a front of 14 m/s, which the forecast blurs."""
    centre = (42.0, -160.0)
    front = Front(centre, along_deg=75, jump=14, width_km=8, reach_km=2000)
    wind = combined(prevailing, front)
    swath = simulate(
        instrument, wind=wind, over=centre, rows=80, forecast_shift_km=75, start=START, seed=seed
    )
    steps, true_steps = (
        np.diff(wind_of(scatwind.retrieve(swath, dealias=method)), axis=0),
        np.diff(label_of(swath), axis=0),
    )
    at = abs(true_steps).argmax(axis=0)[None]
    step, true_step = (np.take_along_axis(a, at, 0) for a in (steps, true_steps))
    return (step * true_step.conj()).real.sum() / (abs(true_step) ** 2).sum()
