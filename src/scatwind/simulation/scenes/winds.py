"""The true wind of a training pass, and its forecast: a real analysis, with what analyses lack added."""

from dataclasses import dataclass, replace

import numpy as np

from scatwind.conventions.angles import components, speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.sphere import destination
from scatwind.simulation.orbit import Geometry
from scatwind.simulation.random_fields import RandomFields
from scatwind.simulation.scenes.large_scale import Analysis, LargeScale
from scatwind.simulation.weather import Cyclone, Front, WindField

WARP_LENGTH_KM = 250.0
Point = tuple[float, float]


def _vectors(fields: RandomFields, length_km: float) -> FloatArray:
    return np.stack([fields.gaussian(length_km), fields.gaussian(length_km)])


def _somewhere(geometry: Geometry, rng: np.random.Generator) -> Point:
    cell = int(rng.integers(geometry.lat.size))
    return _moved((geometry.lat.item(cell), geometry.lon.item(cell)), 100, rng)


def _moved(point: Point, most_km: float, rng: np.random.Generator) -> Point:
    heading_deg, range_km = rng.uniform(0, 360, ()), rng.uniform(0, most_km, ())
    lat, lon = destination(np.array(point[0]), np.array(point[1]), heading_deg, range_km)
    return float(lat), float(lon)


def _features(
    geometry: Geometry, rng: np.random.Generator, *, storm: bool
) -> tuple[list[WindField], list[WindField]]:
    """Storms and fronts sharper than an analysis holds: as they are, and as the forecast has them."""
    true: list[WindField] = []
    forecast: list[WindField] = []
    if storm:
        cyclone = Cyclone(
            _somewhere(geometry, rng),
            peak_speed=rng.uniform(14, 52),
            peak_radius_km=rng.uniform(25, 120),
            reach_km=rng.uniform(300, 1000),
            decay=rng.uniform(0.4, 0.9),
        )
        true.append(cyclone)
        if rng.random() < 0.7:
            weaker = cyclone.peak_speed * rng.uniform(0.6, 1)
            forecast.append(replace(cyclone, centre=_moved(cyclone.centre, 220, rng), peak_speed=weaker))
    if rng.random() < 0.3:
        front = Front(
            _somewhere(geometry, rng),
            along_deg=rng.uniform(0, 360),
            jump=rng.uniform(5, 20),
            width_km=rng.uniform(5, 25),
            reach_km=rng.uniform(300, 900),
        )
        true.append(front)
        forecast.append(replace(front, centre=_moved(front.centre, 100, rng), width_km=60))
    return true, forecast


def _warped(geometry: Geometry, fields: RandomFields, *, warp_km: float) -> Geometry:
    """The cells, each moved by about `warp_km`."""
    distance, towards_deg = speed_and_direction(*(warp_km * _vectors(fields, WARP_LENGTH_KM)))
    lat, lon = destination(geometry.lat, geometry.lon, towards_deg, distance)
    return geometry._replace(lat=lat, lon=lon)


def _uphill(level: FloatArray, geometry: Geometry, fields: RandomFields) -> tuple[FloatArray, FloatArray]:
    """The slope of a field, per km, and the compass direction in which it rises."""
    along, across = np.array(np.gradient(level, fields.spacing_km, fields.across_km))
    slope, turn_deg = speed_and_direction(across, along)
    return slope, geometry.look_azimuth[..., 1] - 90 * np.sign(fields.across_km) + turn_deg


def _gust_fronts(geometry: Geometry, fields: RandomFields) -> FloatArray:
    """Curved lines along the zero contour of a random field. Most converge, with some cyclonic shear."""
    rng, length_km = fields.rng, fields.rng.uniform(60, 300)
    level = fields.gaussian(length_km)
    slope, uphill_deg = _uphill(level, geometry, fields)
    jump = (
        rng.uniform(0.5, 3.5) * np.clip(fields.gaussian(400) - 0.2, 0, 1.6) * np.tanh(2 * slope * length_km)
    )
    speed = jump * np.tanh(level * length_km / rng.uniform(3, 12)) * np.exp(-(level**2))
    turn_deg = 25 * np.tanh(geometry.lat / 10) + 70 * fields.gaussian(300)
    return np.stack(components(speed, uphill_deg + 180 + turn_deg))


def _convection(geometry: Geometry, fields: RandomFields) -> FloatArray:
    """Cold pools in clusters, mostly in the tropics. Each spreads from its middle to a sharp edge."""
    rng, length_km = fields.rng, fields.rng.uniform(45, 170)
    active = np.clip(1.5 * (fields.gaussian(500) - 1.7 + 1.7 * np.exp(-((geometry.lat / 20) ** 2))), 0, 1.3)
    level = fields.gaussian(length_km)
    slope, uphill_deg = _uphill(level, geometry, fields)
    spreading = np.stack(components(rng.uniform(0.5, 3) * np.tanh(1.5 * slope * length_km), uphill_deg + 180))
    pool = 1 + np.tanh((level - rng.uniform(-0.1, 0.6)) * length_km / rng.uniform(3, 15))
    outflow = pool * (spreading + rng.uniform(0.3, 1.4) * _vectors(fields, 1.5 * length_km))
    return active * (
        outflow + rng.uniform(0, 2.5) * _vectors(fields, rng.uniform(100, 300)) + fields.eddies(0.8)
    )


@dataclass(frozen=True)
class Weather:
    """A few analyses become many: each is moved, scaled, warped, turned, and given a broad random flow."""

    large_scale: LargeScale
    geometry: Geometry
    fields: RandomFields
    source: Geometry  # where the analysis is read
    gain: FloatArray  # complex, so that it also turns the wind
    broad: FloatArray
    true_features: list[WindField]
    forecast_features: list[WindField]

    @classmethod
    def draw(
        cls, analysis: Analysis, geometry: Geometry, fields: RandomFields, *, storm: bool, usual_share: float
    ) -> Weather:
        rng = fields.rng
        log_gain = rng.uniform(-0.3, 0.08) + rng.uniform(0, 0.25) * fields.gaussian(400)
        turn = rng.uniform(0, 0.25) * fields.gaussian(400)
        return cls(
            LargeScale.draw(analysis, geometry, rng, usual_share),
            geometry,
            fields,
            _warped(geometry, fields, warp_km=rng.uniform(0, 80)),
            np.exp(np.minimum(log_gain, 0.2) + 1j * turn),
            rng.uniform(0, 2.2) * _vectors(fields, rng.uniform(250, 600)),
            *_features(geometry, rng, storm=storm),
        )

    @property
    def time(self) -> np.datetime64:
        return self.large_scale.time

    def _large_scale(self, at: Geometry, features: list[WindField]) -> FloatArray:
        u, v = self.large_scale.wind(at.lat, at.lon)
        wind = self.gain * (u + 1j * v)
        start = np.stack([wind.real, wind.imag]) + self.broad
        return sum((np.stack(feature(at.lat, at.lon)) for feature in features), start)

    def truth(self) -> FloatArray:
        """(component, row, cell)."""
        wind = self._large_scale(self.source, self.true_features)
        wind += self.fields.eddies(self.fields.rng.uniform(0.2, 0.9))
        return wind + _gust_fronts(self.geometry, self.fields) + _convection(self.geometry, self.fields)

    def forecast(self, *, shift_km: float = 0.0) -> FloatArray:
        """A forecast with smooth, patchy errors, misplaced as a whole by `shift_km`."""
        fields, rng = self.fields, self.fields.rng
        at = _warped(self.source, fields, warp_km=rng.uniform(5, 35))
        if shift_km:
            lat, lon = destination(at.lat, at.lon, rng.uniform(0, 360, ()), np.array(shift_km))
            at = at._replace(lat=lat, lon=lon)
        error = rng.uniform(0.2, 0.8) * np.exp(0.4 * fields.gaussian(400))
        wind = rng.uniform(0.9, 1.05) * self._large_scale(at, self.forecast_features)
        return wind + error * _vectors(fields, rng.uniform(70, 250))
