"""Positions on a spherical Earth."""

import numpy as np

from scatwind.conventions.angles import compass_deg, turn_deg
from scatwind.conventions.arrays import FloatArray

EARTH_RADIUS_KM = 6371.0


def unit_vectors(lat: FloatArray, lon: FloatArray) -> FloatArray:
    """Earth-centred unit vectors, with x, y and z along a new last axis."""
    lat, lon = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def position_deg(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Latitude and longitude (-180 to 180) of Earth-centred vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def distance_km(lat: FloatArray, lon: FloatArray, to_lat: FloatArray, to_lon: FloatArray) -> FloatArray:
    """Great-circle distance, by the haversine formula."""
    north, east = np.sin(np.radians(to_lat - lat) / 2), np.sin(np.radians(to_lon - lon) / 2)
    haversine = north**2 + np.cos(np.radians(lat)) * np.cos(np.radians(to_lat)) * east**2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.clip(haversine, 0, 1)))


def bearing_deg(lat: FloatArray, lon: FloatArray, to_lat: FloatArray, to_lon: FloatArray) -> FloatArray:
    """Direction in which the great circle leaves the first point for the second."""
    a, b, east = np.radians(lat), np.radians(to_lat), np.radians(to_lon - lon)
    north = np.cos(a) * np.sin(b) - np.sin(a) * np.cos(b) * np.cos(east)
    return compass_deg(np.degrees(np.arctan2(np.sin(east) * np.cos(b), north)))


def destination(
    lat: FloatArray, lon: FloatArray, heading_deg: FloatArray, range_km: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Latitude and longitude (-180 to 180) reached along a great circle."""
    a, heading, arc = np.radians(lat), np.radians(heading_deg), range_km / EARTH_RADIUS_KM
    sin_lat = np.sin(a) * np.cos(arc) + np.cos(a) * np.sin(arc) * np.cos(heading)
    east = np.arctan2(np.sin(heading) * np.sin(arc) * np.cos(a), np.cos(arc) - np.sin(a) * sin_lat)
    return np.degrees(np.arcsin(np.clip(sin_lat, -1, 1))), turn_deg(lon + np.degrees(east), 0)
