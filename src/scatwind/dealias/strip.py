"""One side of a swath as the image that the prior network reads.

It is in the side's own frame, and a 12.5 km swath is averaged to 25 km, so one network serves every
instrument.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.dealias.climatology import usual_wind
from scatwind.dealias.scene import Scene
from scatwind.dealias.sides import side_frame, unit, wind_in
from scatwind.retrieval.heads import HEADS
from scatwind.retrieval.modes import SAMPLES, STEP, sampled_masses
from scatwind.retrieval.triplets import Frame

LEAST_WIDTH = 21  # narrower images are padded, as they were in training
FINE_SPACING_KM = 18.0
MOMENTS = 4
#: The image's channels, in order, and how many planes each takes: a number, or a vector's x and y.
MEASURED = {"trusted": 1, "root_speed": 1} | {f"moment_{n}": 2 for n in range(1, MOMENTS + 1)}
MEASURED |= {"residual": 1, "sheet_gap": 1, "bend": 2}
MEASURED |= dict.fromkeys(("nearer_sheet", "nearer_sheet_by_residual", "likelier_alias", "faster_alias"), 2)
CONTEXT = {"usual_wind": 2, "usual_speed": 1, "poleward": 2}
CONTEXT |= dict.fromkeys(("cyclonic", "latitude", "incidence", "ers", "fine"), 1)
DERIVED = {"local_moment": 2, "divergence": 2, "curl": 2}
FORECAST = {"has_forecast": 1, "forecast": 2, "forecast_along_axis": 2, "too_slow": 1, "askew": 1}
PLANES = MEASURED | CONTEXT | DERIVED | FORECAST
CHANNELS, FORECAST_CHANNELS = sum(PLANES.values()), sum(FORECAST.values())
#: What σ0 says of the wind's sense.
OF_SENSE = ("moment_1", "moment_3", "residual", "nearer_sheet_by_residual", "likelier_alias")
LIGHT_WINDS = (5.0, 8.0)  # m/s; wholly light, and no longer so

# Each input is scaled by a typical size, and squashed where it has a long tail.
TYPICAL_SPEED = 8.0
RESIDUAL_DB = 0.5
SHEET_GAP_DB = 0.3
LOG_ODDS = 4.0
GRADIENT = 2.0  # m/s over two cells

Channels = dict[str, Tensor]  # each is (plane, row, column)


@cache
@torch.inference_mode(False)  # training shares the result
def harmonics(count: int) -> Tensor:
    """cos nθ and sin nθ at the sampled directions, for n from 1 to `count`, as (2 count, direction)."""
    angle = torch.arange(1, count + 1)[:, None] * torch.arange(SAMPLES) * float(STEP)
    return torch.stack([angle.cos(), angle.sin()], 1).flatten(0, 1)


@dataclass(frozen=True)
class Strip:
    """`image` is (row, column, channel). Its last channels are the forecast's, and are zero without one.

    `axis` is a unit vector along the local wind, of either sense, as (row, column, 2). `masses` are the
    densities, (direction, cell), of the scene's flattened `cells`, in their `frame`.
    """

    image: Tensor
    axis: Tensor
    stride: int
    cells: IntArray
    masses: Tensor
    frame: Frame


def _channels(known: BoolArray | bool = True, **arrays: FloatArray) -> Channels:
    """The arrays as planes, with zeros where they are NaN or not `known`."""
    filled = {name: np.where(known & (a == a), a, np.float32(0)) for name, a in arrays.items()}
    return {name: torch.from_numpy(a.reshape(-1, *a.shape[-2:])) for name, a in filled.items()}


def _measured(scene: Scene, frame: Frame, cells: IntArray, masses: Tensor) -> Channels:
    """What each trusted cell says. Nothing changes if the first two aliases swap ranks."""
    moments = np.zeros((2 * MOMENTS, scene.lat.size), np.float32)
    moments[:, cells] = (harmonics(MOMENTS) @ masses).numpy()
    first, second = (unit(frame.to_network(to_deg)) for to_deg in scene.alias_to_deg[:2])
    apart = (first - second) / 2
    speed, probability, residual = scene.alias_speed, scene.alias_probability, scene.residuals_db
    mean_residual = np.tanh((residual[0] + residual[1]) / (2 * RESIDUAL_DB))
    gap = np.tanh((residual[0] - residual[1]) / (2 * SHEET_GAP_DB))
    log_odds = np.tanh(np.log((probability[0] + 1e-4) / (probability[1] + 1e-4)) / LOG_ODDS)
    return _channels(
        scene.trusted,
        trusted=np.ones_like(gap),
        root_speed=np.sqrt(speed[0] / TYPICAL_SPEED),
        **{f"moment_{n}": pair for n, pair in enumerate(moments.reshape(-1, 2, *gap.shape), 1)},
        residual=2 * np.where(np.isnan(mean_residual), np.tanh(residual[0] / RESIDUAL_DB), mean_residual),
        sheet_gap=2 * abs(gap),
        bend=2 * (first + second),
        nearer_sheet=2 * gap * apart,
        nearer_sheet_by_residual=4 * gap * mean_residual * apart,
        likelier_alias=2 * log_odds * apart,
        faster_alias=np.tanh(8 * (speed[0] - speed[1]) / (speed[0] + 1)) * apart,
    )


def _context(scene: Scene, frame: Frame, stride: int) -> Channels:
    """Where the cell is, what is usual there, and what is forecast."""
    lat, ones = np.radians(scene.lat), np.ones_like(scene.lat)
    usual = wind_in(frame, *usual_wind(scene.lat, scene.lon, scene.time)) / 5
    forecast = wind_in(frame, scene.background_u, scene.background_v)
    channels = _channels(
        usual_wind=usual,
        usual_speed=np.sqrt((usual**2).sum(0)),
        poleward=np.tanh(3 * lat) * unit(frame.to_network(0 * ones)),
        cyclonic=frame.sense * np.tanh(4 * lat),  # the sense in which cyclones turn in the image
        latitude=2 * abs(lat) - 1,
        incidence=(scene.mid_incidence_deg - 38) / 9,
        ers=ones * (scene.instrument == "ers"),
        fine=ones * (stride > 1),
        has_forecast=ones * np.isfinite(forecast[0]),
        forecast=forecast,
    )
    return {name: planes[:, ::stride, ::stride] for name, planes in channels.items()}


def _smooth(images: Tensor) -> Tensor:
    """The binomial 3×3 mean of (channel, row, column), with zeros outside."""
    padded = functional.pad(images, (1, 1, 1, 1))
    rows = padded[:, :-2] + padded[:, 2:] + 2 * padded[:, 1:-1]
    return (rows[..., :-2] + rows[..., 2:] + 2 * rows[..., 1:-1]) / 16


def _coarsen(images: Tensor, known: Tensor) -> Tensor:
    return _smooth(images)[:, ::2, ::2] / _smooth(known)[:, ::2, ::2].clamp(min=1 / 16)


def _change(wind: Tensor, trusted: Tensor, dim: int) -> Tensor:
    """The change over two cells of a wind known only up to its sense, in the middle cell's sense."""
    change = torch.zeros_like(wind)
    count = wind.shape[dim] - 1
    (a, b), (has_a, has_b) = ((t.narrow(dim, 0, count), t.narrow(dim, 1, count)) for t in (wind, trusted))
    same = (a * b).sum(0).sign()
    step = (same * b - a) * has_a * has_b
    change.narrow(dim, 0, count).add_(step)
    change.narrow(dim, 1, count).add_(same * step)
    return change


def _derived(channels: Channels) -> tuple[Tensor, Channels]:
    """The wind's axis, and the channels that rest on it.

    Winds converge, and turn cyclonically, more sharply than they do the reverse, which tells their sense.
    """
    near = _smooth(channels["moment_2"])
    cosine, sine = local_moment = near + 0.5 * _smooth(_smooth(near))
    angle = torch.atan2(sine, cosine) / 2
    axis = torch.stack([angle.cos(), angle.sin()])
    wind = TYPICAL_SPEED * channels["root_speed"] ** 2 * axis
    (x_across, y_across), (x_along, y_along) = (_change(wind, channels["trusted"], dim) for dim in (2, 1))
    return axis, {
        "local_moment": local_moment,
        "divergence": 2 * ((x_across + y_along) / GRADIENT).tanh() * axis,
        "curl": 2 * (channels["cyclonic"] * (y_across - x_along) / GRADIENT).tanh() * axis,
    }


def _forecast(channels: Channels, axis: Tensor) -> Channels:
    """The forecast, squashed, and how well it agrees with the measured speed and axis."""
    wind, both = channels["forecast"], channels["has_forecast"] * channels["trusted"]
    speed = (wind * wind).sum(0).sqrt()
    return {
        "forecast": 2 * wind / (speed + 6),
        "forecast_along_axis": (wind * axis).sum(0) / (speed + 1) * axis,
        "too_slow": both * 2 * ((TYPICAL_SPEED * channels["root_speed"] ** 2 - speed) / 4).tanh(),
        "askew": both * 3 * ((wind[0] * axis[1] - wind[1] * axis[0]).abs() / (speed + 1)),
    }


def strip_of(scene: Scene, *, light_wind_trust: float = 1.0) -> Strip:
    """Describe a scene of one side, whose cells run outwards.

    In light winds, what σ0 says of the wind's sense is scaled by `light_wind_trust`.
    """
    frame, cells = side_frame(scene), np.flatnonzero(np.isfinite(scene.alias_speed[0]))
    own_frame = Frame(scene.mid_azimuth_deg.ravel()[cells], frame.sense)
    weight, centre, width = scene.kernels[:3].reshape(3, scene.kernels.shape[1], -1).take(cells, -1)
    wrapped = HEADS[scene.head].wrapped
    masses = torch.from_numpy(
        sampled_masses(weight, own_frame.to_network(centre), np.radians(width), wrapped=wrapped)
    )

    stride = 2 if scene.spacing_km < FINE_SPACING_KM else 1
    channels = _measured(scene, frame, cells, masses)
    trust = np.interp(np.nan_to_num(scene.alias_speed[0]), LIGHT_WINDS, (light_wind_trust, 1))
    channels |= {name: channels[name] * torch.from_numpy(trust).float() for name in OF_SENSE}
    if stride > 1:
        channels = {name: _coarsen(planes, channels["trusted"]) for name, planes in channels.items()}
    channels |= _context(scene, frame, stride)
    axis, derived = _derived(channels)
    channels |= derived | _forecast(channels, axis)
    image, axis = (
        functional.pad(planes.permute(1, 2, 0), (0, 0, 0, max(LEAST_WIDTH - axis.shape[2], 0))).contiguous()
        for planes in (torch.cat([channels[name] for name in PLANES]), axis)
    )
    return Strip(image, axis, stride, cells, masses, own_frame)
