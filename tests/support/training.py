"""Small models and labelled swaths for the tests of training."""

from functools import cache

import numpy as np

from scatwind.conventions.angles import components
from scatwind.pipeline.training import TrainSettings, train
from scatwind.retrieval.model_functions import CMOD5N, Cmod7
from scatwind.simulation.swaths import simulate

PACIFIC = (-25.0, 235.0)


@cache
def small_model(head="von_mises", instrument="ascat"):
    """Trained just long enough to find the aliases roughly."""
    kernels = 36 if head == "fixed_kernels" else 4
    return train(
        TrainSettings(
            instrument=instrument, head=head, kernels=kernels, hidden=(32, 32), steps=300, batch_size=256
        )
    )


def labelled_pass(seed, *, to_deg=None, rows=40, forecast_error=None, instrument="ascat", **options):
    """Open sea, with winds drawn cell by cell: from anywhere, or mostly towards `to_deg`."""
    rng = np.random.default_rng(seed)

    def wind(lat, lon):
        anywhere = rng.uniform(0, 360, lat.shape)
        usual = anywhere if to_deg is None else rng.normal(to_deg, 30, lat.shape)
        return components(
            3 + 6 * rng.weibull(2, lat.shape), np.where(rng.random(lat.shape) < 0.2, anywhere, usual)
        )

    swath = simulate(instrument, wind=wind, rows=rows, eddy_sd=0, seed=seed, **{"over": PACIFIC} | options)
    for part in "uv" if forecast_error is not None else "":
        truth = swath[f"reference_{part}"]
        swath[f"background_{part}"] = truth.copy(
            data=truth.values + rng.normal(0, forecast_error, truth.shape)
        )
    return swath


def write_passes(folder, count, **options):
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        labelled_pass(seed, **options).to_netcdf(folder / f"pass_{seed}.nc")
    return folder


@cache
def _linear_table():
    incidence, phi, speed = np.ix_(np.arange(16.0, 67), np.arange(73) * 2.5, np.arange(1, 251) * 0.2)
    return 10 ** (CMOD5N(incidence, speed, phi) / 10)


def cmod7_bytes(order="<"):
    """CMOD5.N in the layout of KNMI's table: one Fortran record, with speed varying fastest."""
    assert _linear_table().shape == Cmod7.SHAPE
    marker = np.array(3_723_000, f"{order}i4").tobytes()
    return marker + _linear_table().astype(f"{order}f4").tobytes() + marker
