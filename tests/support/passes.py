"""Level 2 on an ideal ASCAT orbit, with a wind that is a known function of position."""

import numpy as np

from scatwind.conventions import level2
from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.instruments import ASCAT
from scatwind.conventions.sphere import EARTH_RADIUS_KM

RADIUS_M = EARTH_RADIUS_KM * 1000
ORBIT_ROWS = 1622
SIDEREAL_DAY_S = 86164
SPIN, SPREAD = 20.0, 10.0  # m/s


def steady(u, v):
    return lambda lat, lon: (np.full(lat.shape, float(u)), np.full(lat.shape, float(v)))


def swirl(lat, lon):
    """A solid rotation about the axis through 0°N 0°E, plus a flow towards 0°N 90°E. Smooth at the poles."""
    lat, lon = np.radians(lat), np.radians(lon)
    u = -SPIN * np.sin(lat) * np.cos(lon) + SPREAD * np.cos(lon)
    return u, SPIN * np.sin(lon) - SPREAD * np.sin(lat) * np.sin(lon)


def swirl_curl_and_divergence(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    scale = 2 * np.cos(lat) / RADIUS_M
    return SPIN * scale * np.cos(lon), -SPREAD * scale * np.sin(lon)


def make_pass(
    wind=swirl,
    *,
    rows=range(-20, 20),
    node_lon=100.0,
    node_time="2020-01-15T12:00:00",
    platform="metop-b",
    spacing_km=25.0,
    model_hash="aaa",
):
    """`rows` count from the northbound crossing of the equator, at `node_lon` and `node_time`."""
    seconds = np.array(rows)[:, np.newaxis] * 3.75 * spacing_km / 25
    side = ASCAT.inner_cell_km + spacing_km * np.arange(ASCAT.cells[spacing_km] // 2)
    left = np.concatenate([side[::-1], -side]) / EARTH_RADIUS_KM
    phase, tilt = 2 * np.pi * seconds / ASCAT.period_s, np.radians(ASCAT.inclination_deg)
    x, in_plane = np.cos(left) * np.cos(phase), np.cos(left) * np.sin(phase)
    y = in_plane * np.cos(tilt) - np.sin(left) * np.sin(tilt)
    lat = np.degrees(np.arcsin(in_plane * np.sin(tilt) + np.sin(left) * np.cos(tilt)))
    lon = (node_lon + np.degrees(np.arctan2(y, x)) - 360 * seconds / SIDEREAL_DAY_S) % 360
    speed, direction = speed_and_direction(*wind(lat, lon))
    time = np.datetime64(node_time, "s") + np.floor(seconds).astype("timedelta64[s]")
    arrays = {
        "lat": lat,
        "lon": lon,
        "time": np.broadcast_to(time, lat.shape).copy(),
        "wind_speed": speed,
        "wind_dir": direction,
        "wvc_quality_flag": np.zeros(lat.shape, np.int32),
        "wind_dir_confidence": 0.75 + lat / 360,
        "model_speed": speed + 1,
        "model_dir": direction,
    }
    attrs = level2.product_attributes("ascat", platform, spacing_km) | {"model_hash": model_hash}
    return level2.dataset(arrays, attrs)


def at_cells(l3, l2):
    """The first step of a grid, at the point nearest each swath cell."""
    lon = (l2["lon"].variable - float(l3["lon"][0]) + 1e-9 + l3.attrs["resolution_deg"] / 2) % 360
    lon += float(l3["lon"][0]) - l3.attrs["resolution_deg"] / 2
    return l3.isel(time=0).sel(lat=l2["lat"].variable, lon=lon, method="nearest")


def with_errors(l2, u_error, v_error):
    errors = {"wind_u_error": u_error, "wind_v_error": v_error}
    return l2.assign(
        level2.variables({name: np.full(l2.lat.shape, float(sd)) for name, sd in errors.items()})
    )
