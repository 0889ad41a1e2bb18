"""The contract that every head keeps."""

import math

import numpy as np
import pytest
import torch
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats
from support.training import small_model

import scatwind
from scatwind.conventions.angles import speed_and_direction, turn_deg
from scatwind.io.fitted import save_model
from scatwind.retrieval.density import SPEED_OUTPUTS, WindDensity
from scatwind.retrieval.heads import HEADS, FixedKernels, VonMisesMixture, WrappedGaussianMixture, wrap
from scatwind.simulation.swaths import simulate

CELLS, POINTS = 5, 7200
CIRCLE = (torch.arange(POINTS, dtype=torch.float64) + 0.5) * (2 * math.pi / POINTS) - math.pi

every_head = pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)


def outputs_for(head, *, scale=1.0, extra=0):
    shape = head.outputs_per_kernel + extra, 120 if head is FixedKernels else 4, CELLS
    return scale * torch.randn(shape, generator=torch.Generator().manual_seed(0))


def two_peaks(head, first, second):
    """Seven tenths of the mass within about 6° of `first`, and the rest as near `second`."""
    weight, centre = torch.tensor([0.7, 0.3]), torch.tensor([first, second])
    mixture = VonMisesMixture(weight.log(), centre, torch.tensor(0.1))
    if head is FixedKernels:
        return head.from_outputs(mixture.log_prob(torch.arange(120) * (math.pi / 60))[None])
    return head(mixture.log_weight, mixture.centre, mixture.width)


@every_head
@pytest.mark.parametrize("scale", [0, 1, 30])
def test_mass_is_one(head, scale):
    density = head.from_outputs(outputs_for(head, scale=scale)).log_prob(CIRCLE[:, None]).exp()
    np.testing.assert_allclose(2 * math.pi * density.mean(0), 1, atol=1e-4)


@every_head
@pytest.mark.parametrize("turns", [-3, 1, 10])
def test_density_is_periodic(head, turns):
    mixture, some = head.from_outputs(outputs_for(head)), CIRCLE[::50, None]
    torch.testing.assert_close(mixture.log_prob(some + 2 * math.pi * turns), mixture.log_prob(some))


@every_head
def test_it_is_a_torch_distribution(head):
    mixture = head.from_outputs(outputs_for(head))
    assert isinstance(mixture, torch.distributions.Distribution)
    assert (mixture.batch_shape, mixture.event_shape) == ((CELLS,), ())
    assert mixture.sample().shape == (CELLS,)
    assert mixture.log_prob(mixture.sample((2, 3))).shape == (2, 3, CELLS)


@every_head
@pytest.mark.parametrize("scale", [1, 30])
def test_samples_follow_the_density(head, scale):
    mixture = head.from_outputs(outputs_for(head, scale=scale))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        samples = mixture.sample((2000,))
    assert samples.abs().max() <= math.pi
    below = mixture.log_prob(CIRCLE[:, None]).exp().cumsum(0) * (2 * math.pi / POINTS)
    for cell in range(CELLS):
        quantiles = np.interp(samples[:, cell], CIRCLE + math.pi / POINTS, below[:, cell])
        assert stats.kstest(quantiles, "uniform").pvalue > 1e-3


@every_head
@pytest.mark.parametrize("peaks", [(1.0, -2.0), (3.13, 0.02), (-0.01, 1.3), (-3.1, -2.2)])
def test_modes_are_the_peaks_with_their_mass(head, peaks):
    modes = two_peaks(head, *peaks).modes()
    assert wrap(torch.tensor(modes.direction[:2, 0] - peaks)).abs().max() < math.radians(0.5)
    np.testing.assert_allclose(modes.mass[:2, 0], [0.7, 0.3], atol=0.005)
    assert np.isnan(modes.mass[2:]).all()


@every_head
@pytest.mark.parametrize("width_output", [-1e4, -30, 0, 30, 1e4])
@pytest.mark.parametrize("scale", [0, 1, 100])
def test_gradients_are_finite_at_extreme_widths(head, width_output, scale):
    outputs = outputs_for(head, scale=scale, extra=SPEED_OUTPUTS)
    outputs[[head.outputs_per_kernel - 1, -1]] += width_output
    density = WindDensity.from_outputs(head, outputs.requires_grad_())
    loss = sum(density.log_probs(CIRCLE[::300, None].float(), torch.tensor(9.0))).sum()
    loss.backward()
    assert loss.isfinite() and outputs.grad.isfinite().all()


@pytest.mark.parametrize("width", [0.02, 0.5, 2.0])
def test_kernels_are_those_of_the_paper(width):
    one = torch.tensor([[0.0], [1.0], [width]], dtype=torch.float64)
    von_mises = stats.vonmises(width**-2, 1.0).pdf(CIRCLE)
    seven_periods = sum(stats.norm(1.0, width).pdf(CIRCLE + 2 * math.pi * turns) for turns in range(-3, 4))
    np.testing.assert_allclose(VonMisesMixture(*one).log_prob(CIRCLE).exp(), von_mises, atol=1e-9)
    np.testing.assert_allclose(WrappedGaussianMixture(*one).log_prob(CIRCLE).exp(), seven_periods, atol=5e-6)


def test_equal_weights_on_fixed_kernels_are_flat():
    density = FixedKernels.from_outputs(torch.zeros(1, 120)).log_prob(CIRCLE).exp()
    np.testing.assert_allclose(2 * math.pi * density, 1, atol=0.0011)


@pytest.mark.parametrize("name", HEADS)
def test_a_head_works_from_its_file_to_the_plots(name, tmp_path):
    save_model(small_model(name), tmp_path / "model.safetensors")
    swath = simulate(rows=30, over=(-25, 235), forecast_shift_km=0)
    l2 = scatwind.retrieve(swath, model=tmp_path / "model.safetensors")
    speed, to_deg = speed_and_direction(swath["reference_u"].values, swath["reference_v"].values)
    assert np.nanmedian(abs(turn_deg(l2["wind_dir"].values, to_deg))) < 15
    assert np.nanmedian(abs(l2["wind_speed"].values - speed)) < 2

    l2.to_netcdf(tmp_path / "l2.nc")
    stored, truth = xr.load_dataset(tmp_path / "l2.nc"), l2["wind_dir"].copy(data=to_deg)
    assert stored.attrs["head"] == name
    before, after = (scatwind.direction_log_density(product, truth) for product in (l2, stored))
    assert before.mean() > -1.2  # a flat density scores -1.84
    assert abs(after - before).mean() < 0.01
    circle = scatwind.direction_log_density(
        stored.isel(NUMROWS=3), xr.DataArray(np.arange(720) / 2, dims="to")
    )
    np.testing.assert_allclose(2 * np.pi * np.exp(circle).mean("to"), 1, atol=0.002)

    [curve] = scatwind.plot.plot_density(stored, 3, 5).findobj(lambda artist: artist.get_gid() == "density")
    np.testing.assert_allclose(curve.get_ydata()[:-1:2] ** 2, np.exp(circle[5]), rtol=1e-4, atol=1e-12)
    assert isinstance(scatwind.plot.plot_map(stored), Figure)
