"""The named channels that the prior network reads. Each is (row, cell), or has x and y before that."""

from typing import Any

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import FloatArray
from scatwind.dealias.climatology import usual_wind
from scatwind.dealias.scene import Scene
from scatwind.dealias.sides import unit, wind_in
from scatwind.retrieval.triplets import Frame

Channels = dict[str, FloatArray]

MOMENTS = 4
#: The channels, in order, and how many planes each takes.
MEASURED = {"trusted": 1, "root_speed": 1} | {f"moment_{n}": 2 for n in range(1, MOMENTS + 1)}
MEASURED |= {"residual": 1, "sheet_gap": 1, "bend": 2}
MEASURED |= dict.fromkeys(("nearer_sheet", "nearer_sheet_by_residual", "likelier_alias", "faster_alias"), 2)
DERIVED = {"local_moment": 2, "divergence": 2, "curl": 2}
FORECAST = {"has_forecast": 1, "too_slow": 1, "askew": 1}
FORECAST |= dict.fromkeys(("forecast", "forecast_along_axis", "analysis"), 2)
AT_CELLS = MEASURED | DERIVED | FORECAST
AT_COLUMNS = {"usual_wind": 2, "usual_speed": 1, "poleward": 2}
AT_COLUMNS |= dict.fromkeys(("cyclonic", "latitude", "incidence", "ers", "fine"), 1)

#: What σ0 says of the wind's sense.
OF_SENSE = ("moment_1", "moment_3", "residual", "nearer_sheet_by_residual", "likelier_alias")
LIGHT_WIND, FRESH_WIND = 5.0, 8.0  # m/s; wholly light, and no longer so

# Each input is scaled by a typical size, and squashed where it has a long tail.
TYPICAL_SPEED, USUAL_SPEED = 8.0, 5.0
RESIDUAL_DB = 0.5
SHEET_GAP_DB = 0.3
LOG_ODDS = 4.0
GRADIENT = 2.0  # m/s over two cells


def planes_of(*names: str) -> slice:
    """Where some neighbouring channels lie among those `AT_CELLS`."""
    ends = dict(zip(AT_CELLS, np.cumsum(list(AT_CELLS.values())).tolist(), strict=True))
    return slice(ends[names[0]] - AT_CELLS[names[0]], ends[names[-1]])


def mirror_signs(planes: dict[str, int]) -> FloatArray:
    """What each plane of these channels is multiplied by if the rows are read backwards, as (plane, 1, 1)."""
    signs = ([1, -1] if count == 2 else [-1 if name == "cyclonic" else 1] for name, count in planes.items())
    return np.concatenate(list(signs), dtype=float32)[:, None, None]


def _filled(values: FloatArray) -> FloatArray:
    """Zero for NaN, at a small part of the cost of `np.nan_to_num`."""
    return np.fmax(values, 0) + np.fmin(values, 0)


def measured(scene: Scene, frame: Frame, moments: FloatArray, light_wind_trust: float) -> Channels:
    """What each trusted cell says. Nothing changes if the first two aliases swap ranks."""
    trusted = scene.trusted.astype(float32)
    two = trusted * np.isfinite(scene.alias_speed[1])
    speed, other_speed = _filled(scene.alias_speed[:2])
    odds, other_odds = _filled(scene.alias_probability[:2]) + float32(1e-4)
    residual, other_residual = _filled(scene.residuals_db)
    first, second = (two * unit(_filled(frame.to_network(to_deg))) for to_deg in scene.alias_to_deg[:2])
    apart, gap_db = (first - second) / 2, two * (residual - other_residual) / 2
    mean_residual, gap = trusted * np.tanh((residual - gap_db) / RESIDUAL_DB), np.tanh(gap_db / SHEET_GAP_DB)
    pairs = trusted * _filled(moments).reshape(-1, 2, *trusted.shape)
    channels = {f"moment_{n}": pair for n, pair in enumerate(pairs, 1)} | {
        "trusted": trusted,
        "root_speed": trusted * np.sqrt(speed / TYPICAL_SPEED),
        "residual": 2 * mean_residual,
        "sheet_gap": 2 * abs(gap),
        "bend": 2 * (first + second),
        "nearer_sheet": 2 * gap * apart,
        "nearer_sheet_by_residual": 4 * gap * mean_residual * apart,
        "likelier_alias": 2 * np.tanh(np.log(odds / other_odds) / LOG_ODDS) * apart,
        "faster_alias": np.tanh(8 * (speed - other_speed) / (speed + 1)) * apart,
    }
    lightness = ((FRESH_WIND - speed) / (FRESH_WIND - LIGHT_WIND)).clip(0, 1)
    trust = 1 - (1 - light_wind_trust) * lightness
    return channels | {name: trust * channels[name] for name in OF_SENSE}


def context(scene: Scene, frame: Frame, at: Any, *, fine: bool, season_trust: float) -> Channels:
    """Where the cells `at` are, and what is usual there."""
    frame, lat = Frame(frame.azimuth_deg[at], frame.sense), np.radians(scene.lat[at])
    u, v = usual_wind(scene.lat[at], scene.lon[at], scene.time, season_trust=season_trust)
    usual = wind_in(frame, u, v) / USUAL_SPEED
    channels = {
        "usual_wind": usual,
        "usual_speed": np.sqrt((usual**2).sum(0)),
        "poleward": np.tanh(3 * lat) * unit(frame.to_network(np.zeros_like(lat))),
        "cyclonic": frame.sense * np.tanh(4 * lat),  # the sense in which cyclones turn in the image
        "latitude": 2 * abs(lat) - 1,
        "incidence": (scene.mid_incidence_deg[at] - 38) / 9,
        "ers": np.full_like(lat, scene.instrument == "ers"),
        "fine": np.full_like(lat, fine),
    }
    return {name: _filled(values) for name, values in channels.items()}


def smooth(values: FloatArray) -> FloatArray:
    """The binomial 3×3 mean, with zeros outside."""
    rows = values / 8
    rows[..., 1:, :] += values[..., :-1, :] / 16
    rows[..., :-1, :] += values[..., 1:, :] / 16
    result = 2 * rows
    result[..., 1:] += rows[..., :-1]
    result[..., :-1] += rows[..., 1:]
    return result


def _change(wind: FloatArray, trusted: FloatArray) -> FloatArray:
    """The change over two rows of a wind known only up to its sense, in the middle row's sense."""
    change, before, after = np.zeros_like(wind), wind[:, :-1], wind[:, 1:]
    same = np.sign((before * after).sum(0))
    step = (same * after - before) * (trusted[:-1] * trusted[1:])
    change[:, :-1] = step
    change[:, 1:] += same * step
    return change


def derived(channels: Channels, cyclonic: FloatArray) -> Channels:
    """The wind's axis and speed, and the channels that rest on them.

    Winds converge, and turn cyclonically, more sharply than they do the reverse, which tells their sense.
    """
    near, trusted = smooth(channels["moment_2"]), channels["trusted"]
    cosine, sine = local_moment = near + smooth(smooth(near)) / 2
    axis, speed = unit(np.arctan2(sine, cosine) / 2), TYPICAL_SPEED * channels["root_speed"] ** 2
    x_along, y_along = _change(speed * axis, trusted)
    x_across, y_across = _change((speed * axis).swapaxes(1, 2), trusted.T).swapaxes(1, 2)
    return {
        "axis": axis,
        "speed": speed,
        "local_moment": local_moment,
        "divergence": 2 * np.tanh((x_across + y_along) / GRADIENT) * axis,
        "curl": 2 * np.tanh(_filled(cyclonic) * (y_across - x_along) / GRADIENT) * axis,
    }


def forecast(channels: Channels, wind: FloatArray, analysis: FloatArray) -> Channels:
    """The forecast, and how well it agrees with the measured speed and axis."""
    known, (axis_x, axis_y) = np.isfinite(wind[0]).astype(float32), channels["axis"]
    x, y = wind = _filled(wind)
    speed, both = np.sqrt(x * x + y * y), known * channels["trusted"]
    return {
        "has_forecast": known,
        "too_slow": 2 * both * np.tanh((channels["speed"] - speed) / 4),
        "askew": 3 * both * abs(x * axis_y - y * axis_x) / (speed + 1),
        "forecast": 2 * wind / (speed + 6),
        "forecast_along_axis": (x * axis_x + y * axis_y) / (speed + 1) * channels["axis"],
        "analysis": analysis,
    }
