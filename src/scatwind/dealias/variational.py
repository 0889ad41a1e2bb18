"""2DVAR (Vogelzang et al. 2009): analyse the forecast against all the aliases, then take the nearest alias.

The increment to the forecast derives from a stream function and a velocity potential, each with correlation
exp(−r²/R²). Each is white noise ξ convolved with exp(−2r²/R²), so Jb = Σξ². That kernel is separable, so it
is applied directly: this is the operator that KNMI applies by FFT, with no need to pad against wrapping
round.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy import float32
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from scatwind.conventions.arrays import FloatArray
from scatwind.dealias.aliases import alias_choice, least
from scatwind.dealias.climatology import usual_wind
from scatwind.dealias.scene import Choice, Scene
from scatwind.dealias.sides import by_side, side_frame, unit, wind_in
from scatwind.retrieval.compiled import compiled
from scatwind.retrieval.network import inference


class Structure(NamedTuple):
    length_km: float
    divergent_share: float


TROPICS, ELSEWHERE = Structure(600.0, 0.5), Structure(300.0, 0.2)
TROPICS_DEG, BLEND_DEG = 20.0, 2.5
FORECAST_ERROR, OBSERVATION_ERROR = 2.0, 1.8  # m/s in each component
CLIMATOLOGY_ERROR = 5.0  # where there is no forecast, the climatology stands in
LEAST_PROBABILITY = 0.0075
INCONSISTENT_COST = 12.0
NODE_KM = 100.0
REACH_KM = 1.7 * TROPICS.length_km
TILE_NODES = 16
MOST_ITERATIONS = 120


def _bell_and_slope(distance_km: FloatArray, length_km: float) -> FloatArray:
    """The kernel and its derivative, each scaled so that white noise on the nodes gives unit variance."""
    scaled = 2 * distance_km / length_km
    bell = np.exp(-(scaled**2) / 2) / np.pi**0.25 * (2 / length_km) ** 0.5
    return np.stack([bell, -(2**0.5) * scaled * bell])


class _Increments:
    """Maps ξ, (node along, 2 × node across), to the increment, (row, x or y, cell), per unit of error.

    The rows are taken in tiles, each with the nodes in its reach, so that both steps are matrix products.
    """

    def __init__(self, kind: Structure, rows: int, cells: int, spacing_km: float) -> None:
        self.rows, stride = rows, max(round(NODE_KM / spacing_km), 1)
        margin = stride * round(REACH_KM / NODE_KM)

        def kernels(count: int) -> FloatArray:
            steps = np.arange(count) - np.arange(-margin, count + margin, stride)[:, None]
            return _bell_and_slope(spacing_km * steps, kind.length_km) * (stride * spacing_km) ** 0.5

        (flat, sloped), along = kernels(cells), kernels(TILE_NODES * stride)
        stream, potential = (1 - kind.divergent_share) ** 0.5, kind.divergent_share**0.5
        # x = ∂χ/∂x − ∂ψ/∂y and y = ∂ψ/∂x + ∂χ/∂y: the terms that are flat along the track, then the sloped.
        none = 0 * flat
        across = [
            [none, stream * sloped, -stream * flat, none],
            [potential * sloped, none, none, potential * flat],
        ]
        self.across = torch.tensor(np.block(across), dtype=torch.float32)
        self.along = torch.tensor(along.transpose(2, 1, 0), dtype=torch.float32).flatten(1)
        self.tiles, self.reach = -(-rows // len(self.along)), along.shape[1]
        self.shape = (self.tiles - 1) * TILE_NODES + self.reach, len(self.across)
        # Far tails would be subnormal, which is slow.
        self.across, self.along = (functional.hardshrink(t, 1e-9) for t in (self.across, self.along))

    def __call__(self, control: Tensor) -> Tensor:
        terms = (control @ self.across).view(2 * len(control), -1)
        tiles = terms.unfold(0, 2 * self.reach, 2 * TILE_NODES).mT
        return (self.along @ tiles).flatten(0, 1)[: self.rows].unflatten(1, (2, -1))

    def transposed(self, slope: Tensor) -> Tensor:
        """From the slope of a cost in the increment to its slope in ξ."""
        padded = functional.pad(slope.flatten(1), (0, 0, 0, -self.rows % len(self.along)))
        terms = slope.new_zeros(2 * self.shape[0], padded.shape[1])
        for tile, values in enumerate(self.along.T @ padded.unflatten(0, (self.tiles, -1))):
            terms[2 * TILE_NODES * tile :][: len(values)] += values
        return terms.view(self.shape[0], -1) @ self.across.T


@compiled
def observation_cost(
    increment: FloatArray, innovations: FloatArray, penalty: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each cell's Jo = (Σ_k K_k⁻⁴)^(−1/4), K_k = |increment − innovation_k|²/σo² + penalty_k; and its slope.

    Cells are flattened, on the last axis. An absent alias has an infinite penalty.
    """
    x, y, precision = increment[0], increment[1], float32(OBSERVATION_ERROR**-2)
    cost, slope = np.zeros_like(x), np.zeros_like(increment)
    slope_x, slope_y = slope[0], slope[1]
    for k in range(len(penalty)):
        alias_x, alias_y, own = innovations[0, k], innovations[1, k], penalty[k]
        for i in range(len(x)):
            dx, dy = x[i] - alias_x[i], y[i] - alias_y[i]
            inverse = float32(1) / (precision * (dx * dx + dy * dy) + own[i])
            fourth = (inverse * inverse) * (inverse * inverse)
            cost[i] += fourth
            slope_x[i] += fourth * inverse * dx
            slope_y[i] += fourth * inverse * dy
    for i in range(len(x)):
        total = max(cost[i], float32(1e-20))
        cost[i] = np.sqrt(np.sqrt(float32(1) / total)) if cost[i] > 0 else float32(0)
        slope_x[i] *= float32(2) * precision * cost[i] / total
        slope_y[i] *= float32(2) * precision * cost[i] / total
    return cost, slope


def _flat(values: FloatArray) -> FloatArray:
    return np.ascontiguousarray(values, float32).reshape(*values.shape[:-2], -1)


def _penalty(probability: FloatArray) -> FloatArray:
    """−2 ln P of each alias."""
    return np.where(probability > 0, 1e-3 - 2 * np.log(np.maximum(probability, LEAST_PROBABILITY)), np.inf)


def analyse(
    innovations: FloatArray, probability: FloatArray, *, error: FloatArray, lat: FloatArray, spacing_km: float
) -> FloatArray:
    """The increment, (x or y, row, cell), that minimises Jb + Jo.

    `innovations` are alias minus background, (x or y, alias, row, cell), and `error` is the background's.
    """
    rows, cells = lat.shape
    kinds = [_Increments(kind, rows, cells, spacing_km) for kind in (TROPICS, ELSEWHERE)]
    tropical = expit((TROPICS_DEG - abs(np.nan_to_num(lat))) / BLEND_DEG)
    shares = torch.tensor(error * np.stack([tropical, 1 - tropical]), dtype=torch.float32)[:, :, None]
    observations, control = (_flat(innovations), _flat(_penalty(probability))), torch.zeros(kinds[0].shape)
    optimiser = torch.optim.LBFGS(
        [control], max_iter=MOST_ITERATIONS, history_size=8, line_search_fn="strong_wolfe"
    )

    def increment() -> FloatArray:
        tropics, elsewhere = (share * kind(control) for share, kind in zip(shares, kinds, strict=True))
        return (tropics + elsewhere).transpose(0, 1).numpy()

    def cost() -> float:
        costs, flat_slope = observation_cost(_flat(increment()), *observations)
        slope = torch.from_numpy(flat_slope).unflatten(1, lat.shape).transpose(0, 1)
        parts = (kind.transposed(share * slope) for share, kind in zip(shares, kinds, strict=True))
        control.grad = sum(parts, 2 * control)
        return float(control.square().sum()) + costs.sum(dtype=float)

    optimiser.step(cost)
    return increment()


def _choose_side(scene: Scene) -> Choice:
    frame, has_forecast = side_frame(scene), np.isfinite(scene.background_u + scene.background_v)
    background = np.where(
        has_forecast, [scene.background_u, scene.background_v], usual_wind(scene.lat, scene.lon, scene.time)
    )
    aliases = scene.alias_speed * unit(frame.to_network(scene.alias_to_deg))
    offsets = aliases - wind_in(frame, *background)[:, None]
    innovations, probability = np.nan_to_num(offsets), np.nan_to_num(scene.alias_probability)
    error = np.where(has_forecast, FORECAST_ERROR, CLIMATOLOGY_ERROR)
    increment = analyse(
        innovations, probability * scene.trusted, error=error, lat=scene.lat, spacing_km=scene.spacing_km
    )
    costs, _ = observation_cost(_flat(increment), _flat(innovations), _flat(_penalty(probability)))
    index = least(((offsets - increment[:, None]) ** 2).sum(0))
    return alias_choice(scene, index, doubtful=costs.reshape(index.shape) > INCONSISTENT_COST)


def two_d_var(scene: Scene, *, device: torch.device) -> Choice:
    with inference():
        return by_side(scene, _choose_side)
