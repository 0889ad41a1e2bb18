"""Where a scatterometer looks: a circular sun-synchronous orbit, steered in yaw along its ground track."""

from typing import NamedTuple

import numpy as np

from scatwind.conventions.angles import compass_deg, turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import Instrument
from scatwind.conventions.sphere import EARTH_RADIUS_KM, bearing_deg, destination

SOLAR_DAY_S = 86400.0  # the Earth turns once in this time under a sun-synchronous orbit
BEAM_TURNS_DEG = np.array([-45.0, 0.0, 45.0])  # fore, mid and aft, from the mid beam of a right-hand swath
ROW_PERIOD_S_PER_KM = 3.75 / 25


class Geometry(NamedTuple):
    """`seconds` is (row,), positions are (row, cell) and angles are (row, cell, beam), in degrees."""

    seconds: FloatArray
    lat: FloatArray
    lon: FloatArray
    incidence: FloatArray
    look_azimuth: FloatArray


def incidence_deg(ground_range_km: FloatArray, altitude_km: FloatArray | float) -> FloatArray:
    arc, radius = ground_range_km / EARTH_RADIUS_KM, EARTH_RADIUS_KM + altitude_km
    return np.degrees(np.arctan2(radius * np.sin(arc), radius * np.cos(arc) - EARTH_RADIUS_KM))


def beam_incidences_deg(across_km: FloatArray, altitude_km: FloatArray | float) -> FloatArray:
    """Incidence of the three beams, on a new last axis, at a distance from the ground track."""
    return incidence_deg(abs(across_km)[..., None] / np.cos(np.radians(BEAM_TURNS_DEG)), altitude_km)


def across_track_km(instrument: Instrument, spacing_km: float) -> FloatArray:
    """Each cell's distance to the right of the ground track."""
    right = instrument.inner_cell_km + spacing_km * np.arange(
        instrument.cells[spacing_km] // instrument.sides
    )
    return np.concatenate([-right[::-1], right]) if instrument.sides == 2 else right


def _ground_track(instrument: Instrument, seconds: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The point under the satellite, which crosses the equator northwards at 0°E and 0 s."""
    phase, inclination = 2 * np.pi * seconds / instrument.period_s, np.radians(instrument.inclination_deg)
    lon = (
        np.degrees(np.arctan2(np.cos(inclination) * np.sin(phase), np.cos(phase)))
        - 360 * seconds / SOLAR_DAY_S
    )
    return np.degrees(np.arcsin(np.sin(inclination) * np.sin(phase))), lon


def _cells(instrument: Instrument, seconds: FloatArray, across_km: FloatArray) -> tuple[FloatArray, ...]:
    """Latitude, longitude and the mid beam's azimuth, each (row, cell)."""
    track = _ground_track(instrument, seconds[:, None])
    heading = bearing_deg(*track, *_ground_track(instrument, seconds[:, None] + 1))
    lat, lon = destination(*track, heading + 90, across_km)
    return lat, lon, bearing_deg(lat, lon, *track) + 180


def orbit_geometry(
    instrument: Instrument,
    *,
    spacing_km: float,
    rows: int,
    over: tuple[float, float],
    ascending: bool = True,
) -> Geometry:
    """A pass whose middle row has the middle of its right-hand swath over the point (lat, lon).

    A point nearer the pole than the swath reaches gets the closest pass.
    """
    across = across_track_km(instrument, spacing_km)
    half_orbit = instrument.period_s * (np.linspace(-0.25, 0.25, 3001) + (0 if ascending else 0.5))
    middle_lat, middle_lon, _ = _cells(instrument, half_orbit, np.median(across[across > 0], keepdims=True))
    nearest = abs(middle_lat - over[0]).argmin()
    seconds = np.arange(rows) * ROW_PERIOD_S_PER_KM * spacing_km
    lat, lon, azimuth = _cells(instrument, half_orbit[nearest] + seconds - seconds[rows // 2], across)
    look_azimuth = compass_deg(azimuth[..., None] + np.sign(across)[:, None] * BEAM_TURNS_DEG)
    incidence = np.broadcast_to(beam_incidences_deg(across, instrument.altitude_km), look_azimuth.shape)
    lon = turn_deg(lon + over[1], float(middle_lon[nearest, 0]))
    return Geometry(
        seconds, *(np.ascontiguousarray(a, np.float32) for a in (lat, lon, incidence, look_azimuth))
    )
