"""Level 2 products with known errors, and the swaths that hold their truth."""

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from scatwind.conventions import level2
from scatwind.conventions.angles import components, speed_and_direction

START = np.datetime64("2020-03-01T03:00:00", "ns")
ROWS, CELLS, STEP_DEG = 200, 19, 25 / 111.195


def truth():
    """Speeds from 5 to 15 m/s and every direction, on a northward track across 0°."""
    row, cell = np.mgrid[:ROWS, :CELLS]
    return 10 + 5 * np.sin(row / 9 + cell / 7), (7.0 * row + 3 * cell) % 360


def product(speed=None, wind_to_deg=None, *, minutes=0, east_km=0, platform="ers-2", **more):
    """Its forecast is the truth."""
    row, cell = np.mgrid[:ROWS, :CELLS]
    true_speed, true_deg = truth()
    arrays = {
        "lat": (row - ROWS / 2) * STEP_DEG,
        "lon": (cell - 9 + east_km / 25) * STEP_DEG % 360,
        "time": START + (4 * row + 60 * minutes).astype("timedelta64[s]"),
        "wind_speed": true_speed if speed is None else speed,
        "wind_dir": (true_deg if wind_to_deg is None else wind_to_deg) % 360,
        "model_speed": true_speed,
        "model_dir": true_deg,
        "wvc_quality_flag": np.zeros((ROWS, CELLS), np.int32),
    }
    return level2.dataset(arrays | more, level2.product_attributes("ers", platform, 25))


def noisy(u_sd, v_sd, *, correlation=0.0, seed=1, smooth_cells=0, **more):
    """The truth with Gaussian errors, which it states."""
    noise = np.random.default_rng(seed).normal(size=(2, ROWS, CELLS))
    noise = gaussian_filter(noise, (0, smooth_cells, smooth_cells), mode="wrap")
    first, second = noise / noise.std()
    u, v = components(*truth())
    wind = u + u_sd * first, v + v_sd * (correlation * first + np.sqrt(1 - correlation**2) * second)
    stated = {"wind_u_error": u_sd, "wind_v_error": v_sd, "wind_error_correlation": correlation}
    return product(*speed_and_direction(*wind), **{k: 0 * u + sd for k, sd in stated.items()}, **more)


def share_inside(total_error):
    """The 90% intervals of u and v, and the 90% ellipse."""
    curves = total_error["coverage"].values()
    return [row["observed"] for curve in curves for row in curve if row["stated"] == 0.9]


def labelled_swath(gain=1):
    l2, grid = product(), ("row", "cell")
    u, v = components(*truth())
    return xr.Dataset(
        {"reference_u": (grid, gain * u), "reference_v": (grid, gain * v)},
        {"lat": (grid, l2.lat.values), "lon": (grid, l2.lon.values), "time": ("row", l2.time.values[:, 0])},
    )


def buoy_table(cells, minutes=(-70, -10, 20, 50)):
    """Reports at 10 m around the pass. Only the one ten minutes before it is the truth."""
    l2, lines = product(), ["station,time,lat,lon,wind_speed (m/s),wind_from (deg),height (m)"]
    for number, cell in enumerate(cells):
        at = l2.isel(NUMROWS=cell[0], NUMCELLS=cell[1])
        for minute in minutes:
            time = np.datetime_as_string(at.time.values + np.timedelta64(minute, "m"), "s")
            speed, wind_from = at.wind_speed.item() + 3 * (minute != -10), (at.wind_dir.item() + 180) % 360
            lines.append(
                f"B{number},{time},{at.lat.item() + 0.05:.3f},{at.lon.item():.3f},"
                f"{speed:.3f},{wind_from:.1f},10"
            )
    return "\n".join(lines) + "\n"
