"""Training on labelled swaths."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import xarray as xr
from support.training import labelled_pass, write_passes

import scatwind
from scatwind.conventions.angles import speed_and_direction
from scatwind.errors import InputError, ModelError
from scatwind.io.swaths.orbits import open_piece, pieces_of
from scatwind.pipeline.training import TrainSettings, train
from scatwind.pipeline.training.examples import Simulation
from scatwind.pipeline.training.label_error import spread
from scatwind.pipeline.training.labelled import labelled_swaths
from scatwind.retrieval.departure import SHAPE, Departed
from scatwind.retrieval.model import shipped_model
from scatwind.retrieval.model_functions import CMOD5N
from scatwind.runtime.executor import Executor

SIMULATION = Simulation("ascat", CMOD5N)


def fail(fault):
    raise fault


@contextmanager
def source_of(swaths, pool=None, label_error=0.0, **settings):
    """Labels count as exact unless a test says not, since measuring their error takes trial fits."""
    settings = TrainSettings(swaths=swaths, label_error=label_error, **settings)
    with labelled_swaths(
        settings, shipped_model("ascat"), SIMULATION, pool=pool or Executor(), skip=fail
    ) as source:
        yield source


def with_speed(swath, speed, name="reference"):
    """Labels of one speed, by which the swath's cells can be told from all others."""
    scale = speed / np.hypot(swath["reference_u"], swath["reference_v"])
    return swath.assign({f"{name}_{part}": scale * swath[f"reference_{part}"] for part in "uv"})


def speeds_in(examples):
    """The speeds that many cells share. Simulated cells each have their own."""
    speeds, counts = examples.speed.double().round(decimals=3).unique(return_counts=True)
    return set(speeds[counts > 30].tolist())


def test_granules_of_an_orbit_are_held_out_together(tmp_path):
    for granule in range(6):
        orbit = 5 + granule // 2
        swath = with_speed(labelled_pass(granule, rows=8), orbit).assign_attrs(orbit_number=orbit)
        swath.to_netcdf(tmp_path / f"{granule}.nc")
    with source_of(tmp_path) as source:
        held_out, drawn = speeds_in(source.held_out), speeds_in(source.draw(4096, np.random.default_rng(0)))
    assert (len(held_out), len(drawn), held_out | drawn) == (1, 2, {5, 6, 7})


@pytest.mark.parametrize(
    ("settings", "speed"),
    [({}, 5), ({"labels": "forecast"}, 8), ({"labels": "forecast", "neutral_labels": False}, 8.2)],
)
def test_a_swaths_own_winds_count_as_neutral_unless_the_settings_say_not(tmp_path, settings, speed):
    for seed in range(2):
        with_speed(with_speed(labelled_pass(seed, rows=4), 5), 8, "background").to_netcdf(
            tmp_path / f"{seed}.nc"
        )
    with source_of(tmp_path / "*.nc", **settings) as source:
        assert speeds_in(source.held_out) == {speed}


def test_a_background_file_gives_the_labels_and_its_ice_is_left_out(tmp_path):
    write_passes(tmp_path / "swaths", 2, rows=12)
    lat, lon = np.arange(-40.0, -10), np.arange(210.0, 260)
    south = np.broadcast_to((lat < -25)[:, None], (1, len(lat), len(lon)))
    fields = {"u10": np.where(south, 12.0, 6.0), "v10": 0.0 * south, "siconc": 1.0 * south}
    coords = {"time": [np.datetime64("2000-12-01", "ns")], "latitude": lat, "longitude": lon}
    xr.Dataset({name: (list(coords), values) for name, values in fields.items()}, coords).to_netcdf(
        tmp_path / "nwp.nc"
    )
    with source_of(tmp_path / "swaths", background=tmp_path / "nwp.nc") as source:
        np.testing.assert_allclose(source.held_out.speed, 6.2, atol=0.01)


def test_land_bad_beams_and_high_latitudes_are_left_out(tmp_path):
    for seed in range(2):
        swath = with_speed(labelled_pass(seed, rows=8), 6)
        swath["land_fraction"].values[0], swath["usable"].values[1, :, 0] = 0.01, False
        swath["reference_u"].values[:2], swath["reference_u"].values[2] = 20, np.nan
        swath.to_netcdf(tmp_path / f"{seed}.nc")
    with source_of(tmp_path) as source:
        np.testing.assert_allclose(source.held_out.speed, 6, atol=1e-4)
    with (
        pytest.raises(ModelError, match=r"needs two orbits.*found 0"),
        source_of(tmp_path, max_latitude=10.0),
    ):
        pass


@pytest.mark.parametrize("trades_only", [False, True])
def test_directions_are_weighted_to_uniform(tmp_path, trades_only):
    for seed in range(3):
        swath = labelled_pass(seed, to_deg=270).isel(cell=slice(21, None))
        westward = swath["reference_u"].where((swath["reference_u"] < 0) | (not trades_only))
        swath.assign(reference_u=westward).to_netcdf(tmp_path / f"{seed}.nc")
    with source_of(tmp_path) as source:
        drawn = source.draw(30_000, np.random.default_rng(0))
    shares = np.histogram(drawn.direction.abs(), 4, weights=drawn.weight)[0] / drawn.weight.sum().item()
    np.testing.assert_allclose(shares, 0.25, atol=0.03)


def test_noisy_labels_are_measured_and_do_not_blur_the_model(tmp_path):
    write_passes(tmp_path, 4, rows=60, forecast_error=1.3)
    settings = {
        "start": "shipped",
        "swaths": tmp_path,
        "labels": "forecast",
        "steps": 100,
    }
    allowed, ignored = train(TrainSettings(**settings)), train(TrainSettings(**settings, label_error=0.0))
    assert allowed.settings["data"]["label_error"] == pytest.approx(1.3, abs=0.1)

    cells = SIMULATION.held_out.at(SIMULATION.held_out.speed < 15).inputs[:, :4096]
    with torch.no_grad():
        start, allowed, ignored = (
            spread(m.network(cells)).mean(1) for m in (shipped_model("ascat"), allowed, ignored)
        )
    assert (allowed - start).abs().max() < 0.35 and (ignored - start).min() > 0.6  # log widths


def test_fine_tuning_wins_back_most_of_what_a_changed_function_loses(tmp_path):
    departure = np.zeros(SHAPE)
    departure[1], departure[2] = 0.2, 0.5
    changed = Departed(CMOD5N, departure)
    write_passes(tmp_path, 5, rows=100, function=changed)
    tuned = train(TrainSettings(start="shipped", swaths=tmp_path, steps=400, refit_tables=False))

    def score(function, model):
        swath = labelled_pass(99, rows=100, function=function)
        cells = scatwind.invert(swath, model)
        _, to_deg = speed_and_direction(swath["reference_u"].values, swath["reference_v"].values)
        return float(scatwind.direction_log_density(cells, cells["wind_dir"].copy(data=to_deg)).mean())

    assert tuned.settings["data"]["label_error"] == 0  # the labels are exact: it was the model that erred
    lost = score(CMOD5N, None) - score(changed, None)
    assert lost > 0.2 and score(changed, tuned) - score(changed, None) > 0.8 * lost


def test_the_order_in_which_workers_finish_changes_nothing(tmp_path):
    class Backwards(Executor):
        def map(self, function, items):
            return reversed(list(super().map(function, items)))

    write_passes(tmp_path, 3, rows=4)
    with (
        source_of(tmp_path, label_error=None) as first,
        source_of(tmp_path, Backwards(), label_error=None) as second,
    ):
        assert first.record == second.record
        torch.testing.assert_close(
            *(source.draw(256, np.random.default_rng(0)) for source in (first, second))
        )


def test_memory_does_not_grow_with_the_set(tmp_path):
    labelled_pass(0, rows=400).to_netcdf(one := tmp_path / "pass.nc")
    peaks = []
    for count in (6, 18):
        for number in range(count):
            (tmp_path / f"{number}.nc").write_bytes(one.read_bytes())
        tracemalloc.start()
        with source_of(tmp_path):
            peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 3e6  # the twelve more passes would take 11 MB


def test_a_long_file_is_read_an_orbit_at_a_time(tmp_path):
    (swath := labelled_pass(0, rows=3240, instrument="ers")).to_netcdf(tmp_path / "two.nc")
    _, second = pieces_of(tmp_path / "two.nc")
    np.testing.assert_array_equal(open_piece(second)["sigma0"], swath["sigma0"][1620:])


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda swath: swath.drop_vars(["reference_u", "reference_v"]), InputError, "has no labels"),
        (lambda swath: swath.assign_attrs(instrument="ers"), InputError, "is from ers, not ascat"),
        (
            lambda s: s.rename(reference_u="background_u", reference_v="background_v"),
            ModelError,
            "only a forecast",
        ),
    ],
)
def test_an_unfit_swath_is_named(tmp_path, spoil, error, cause):
    spoil(labelled_pass(9, rows=4)).to_netcdf(write_passes(tmp_path, 2, rows=4) / "odd.nc")
    with pytest.raises(error, match=f"odd.nc:? {cause}"):
        train(TrainSettings(swaths=tmp_path, steps=1))
