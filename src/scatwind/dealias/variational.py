"""2DVAR (Vogelzang et al. 2009): analyse the forecast against all the aliases, then take the nearest alias.

The increment to the forecast derives from a stream function and a velocity potential, each with correlation
exp(−r²/R²). Each is white noise ξ convolved with exp(−2r²/R²), so Jb = Σξ². That kernel is separable, so it
is applied directly: this is the operator that KNMI applies by FFT, with no need to pad against wrapping
round.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scatwind.dealias.aliases import alias_choice, least
from scatwind.dealias.climatology import usual_wind
from scatwind.dealias.scene import Choice, Scene
from scatwind.dealias.sides import by_side, side_frame, unit, wind_in
from scatwind.retrieval.network import one_thread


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
MOST_ITERATIONS = 120


def _bell_and_slope(distance_km: Tensor, length_km: float) -> Tensor:
    """The kernel and its derivative, each scaled so that white noise on the nodes gives unit variance."""
    scaled = 2 * distance_km / length_km
    bell = torch.exp(-(scaled**2) / 2) / np.pi**0.25 * (2 / length_km) ** 0.5
    return torch.stack([bell, -(2**0.5) * scaled * bell])


class _Increments:
    """Maps ξ, (2, node across, node along), to the increment, (x or y, row, cell), per unit of error."""

    def __init__(self, lat: Tensor, spacing_km: float) -> None:
        self.rows, cells = lat.shape
        self.stride = max(round(NODE_KM / spacing_km), 1)
        self.margin = self.stride * round(REACH_KM / NODE_KM)
        along_km = spacing_km * torch.arange(-self.margin, self.margin + 1)
        nodes_km = spacing_km * torch.arange(-self.margin, cells + self.margin, self.stride)
        across_km = spacing_km * torch.arange(cells) - nodes_km[:, None]
        self.shape = (2, len(nodes_km), (self.rows + 2 * self.margin) // self.stride + 1)
        self.kernels = [
            [
                _bell_and_slope(km, kind.length_km) * (self.stride * spacing_km) ** 0.5
                for km in (across_km, along_km)
            ]
            for kind in (TROPICS, ELSEWHERE)
        ]
        tropical = torch.sigmoid((TROPICS_DEG - lat.nan_to_num().abs()) / BLEND_DEG)
        self.shares = tropical, 1 - tropical

    def _of(self, control: Tensor, kind: Structure, across: Tensor, along: Tensor) -> Tensor:
        stream, potential = (
            (1 - kind.divergent_share) ** 0.5 * control[0],
            kind.divergent_share**0.5 * control[1],
        )
        flat, sloped = across.transpose(1, 2)
        # x = ∂χ/∂x − ∂ψ/∂y and y = ∂ψ/∂x + ∂χ/∂y: the terms that are flat along the track, then the sloped
        # ones.
        terms = torch.stack(
            [torch.cat([sloped @ potential, sloped @ stream]), torch.cat([-flat @ stream, flat @ potential])],
            1,
        )
        lines = functional.conv_transpose1d(terms, along[:, None], stride=self.stride)
        return lines[:, 0, 2 * self.margin :][:, : self.rows].unflatten(0, (2, -1)).transpose(1, 2)

    def __call__(self, control: Tensor) -> Tensor:
        tropical, other = (
            share * self._of(control, kind, *kernels)
            for share, kind, kernels in zip(self.shares, (TROPICS, ELSEWHERE), self.kernels, strict=True)
        )
        return tropical + other


def observation_cost(increment: Tensor, innovations: Tensor, probability: Tensor) -> Tensor:
    """Jo = (Σ_k K_k⁻⁴)^(−1/4), K_k = |increment − innovation_k|²/σo² − 2 ln P_k. An absent alias has P 0."""
    misfit = ((increment[:, None] - innovations) ** 2).sum(0) / OBSERVATION_ERROR**2
    cost = misfit - 2 * probability.clamp(min=LEAST_PROBABILITY).log() + 1e-3
    return ((probability > 0) / cost.square().square()).sum(0).clamp(min=1e-20).rsqrt().sqrt()


def analyse(
    innovations: Tensor, probability: Tensor, *, error: Tensor, lat: Tensor, spacing_km: float
) -> Tensor:
    """The increment, (x or y, row, cell), that minimises Jb + Jo.

    `innovations` are alias minus background, (x or y, alias, row, cell), and `error` is the background's.
    """
    increments = _Increments(lat, spacing_km)
    observed = (probability[0] > 0).flatten().nonzero()[:, 0]
    observations = innovations.flatten(-2)[..., observed], probability.flatten(-2)[..., observed]
    control = torch.zeros(increments.shape, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [control], max_iter=MOST_ITERATIONS, history_size=8, line_search_fn="strong_wolfe"
    )

    def cost() -> Tensor:
        at_cells = (error * increments(control)).flatten(-2).index_select(-1, observed)
        total = control.square().sum() + observation_cost(at_cells, *observations).sum()
        optimiser.zero_grad()
        total.backward()
        return total.detach()

    optimiser.step(cost)
    return error * increments(control.detach())


def _choose_side(scene: Scene) -> Choice:
    frame, has_forecast = side_frame(scene), np.isfinite(scene.background_u + scene.background_v)
    background = np.where(
        has_forecast, [scene.background_u, scene.background_v], usual_wind(scene.lat, scene.lon, scene.time)
    )
    aliases = scene.alias_speed * unit(frame.to_network(scene.alias_to_deg))
    offsets = aliases - wind_in(frame, *background)[:, None]
    innovations, probability = (
        torch.from_numpy(np.nan_to_num(a)) for a in (offsets, scene.alias_probability)
    )
    increment = analyse(
        innovations,
        probability * torch.tensor(scene.trusted.copy()),
        error=torch.from_numpy(np.where(has_forecast, FORECAST_ERROR, CLIMATOLOGY_ERROR)).float(),
        lat=torch.tensor(scene.lat.copy()),
        spacing_km=scene.spacing_km,
    )
    index = least(((offsets - increment.numpy()[:, None]) ** 2).sum(0))
    costly = observation_cost(increment, innovations, probability).numpy() > INCONSISTENT_COST
    return alias_choice(scene, index, doubtful=costly & np.isfinite(scene.alias_speed[0]))


def two_d_var(scene: Scene, *, device: torch.device) -> Choice:
    with one_thread(), torch.inference_mode(False):
        return by_side(scene, _choose_side)
