"""Measure how honest the densities are, on fresh simulations.

    python scripts/check_densities.py [MODEL]... [--real FOLDER]

Prints the Markdown tables of docs/results/densities.md, for the shipped models, the table search and any
model files. FOLDER is the one that the tests know as SCATWIND_DATA: real orbits in ascat/, and KNMI's
inversion of them in reference/.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from markdown_table import print_table

import scatwind
from scatwind.conventions.angles import speed_and_direction, turn_deg
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.io.fitted import load_model
from scatwind.pipeline.level2.choices import chosen_model
from scatwind.pipeline.training import TrainSettings, fine_tune, train
from scatwind.pipeline.training.simulated import Labelled, simulated_cells
from scatwind.retrieval import departure
from scatwind.retrieval.density import KERNEL_FIELDS, WindDensity
from scatwind.retrieval.model import Inverter, Model, shipped_model
from scatwind.retrieval.model_functions import CMOD5N, ModelFunction
from scatwind.retrieval.triplets import Triplets
from scatwind.simulation.swaths import simulate

SEED = 20_260_101  # no training run uses it
SCORED_CELLS, BIAS_CELLS, BATCH_CELLS = 24_576, 400_000, 4096
DRAWS, LEVELS = 99, (0.5, 0.9)
SPEED_EDGES = (3, 5, 8, 12, 16, 20, 25, 30, 35, 40)
RELATIVE_FROM, SATURATED_BELOW_DEG = 25, 30
CHANGE_DB = np.array([0.3, 0.15, 0.4, 0.15, 0.15])  # harmonics 0 to 4; twice real ASCAT's departure
TRAINING_PASSES, TEST_PASSES, PASS_ROWS = 40, 8, 200
FORECAST_ERROR = 1.3
ORBITS = {"Metop-A": ("M02*", "*metopa*"), "Metop-B": ("M01*", "*metopb*")}  # σ0, and KNMI's inversion
LEAST_SPEED, SEARCH_STEP_DEG = 4.0, 2.5
CPU = torch.device("cpu")


def fresh_cells(instrument: str, count: int) -> Labelled:
    return simulated_cells(INSTRUMENTS[instrument], CMOD5N, count, np.random.default_rng(SEED))


def _speed_below(density: WindDensity, direction: torch.Tensor, speed: torch.Tensor) -> torch.Tensor:
    """P(v < speed | direction)."""
    score = (speed[:, None] - density.mean_speeds(direction)) / density.speed_sd
    return (density.direction.log_terms(direction).softmax(-1) * torch.special.ndtr(score)).sum(-1)


def _cell_scores(inverter: Inverter, cells: Labelled, some: slice) -> torch.Tensor:
    """Both log densities at the truth, and the level of the smallest interval of each kind that holds it."""
    found = inverter.solve(Triplets(*(values[some] for values in cells.triplets)), device=CPU)
    density = WindDensity.from_stored(inverter.head, *(field.T for field in found.kernels))
    direction, speed = torch.tensor(np.radians(cells.wind_to_deg[some])), torch.tensor(cells.speed[some])
    log_direction, log_speed = density.log_probs(direction, speed)
    draws = density.direction.sample((DRAWS,))
    denser = sum(density.direction.log_prob(draw) > log_direction for draw in draws)
    below = sum(_speed_below(density, draw, speed) for draw in draws) / DRAWS
    return torch.stack([log_direction, log_speed, (denser + 0.5) / (DRAWS + 1), abs(2 * below - 1)])


def losses_and_coverage(inverter: Inverter, count: int = SCORED_CELLS) -> tuple[list[float], list[float]]:
    """For direction and then speed: the mean −log density, and the share inside each level's interval."""
    cells = fresh_cells(inverter.instrument, count)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(SEED)
        batches = (slice(start, start + BATCH_CELLS) for start in range(0, count, BATCH_CELLS))
        scores = torch.cat([_cell_scores(inverter, cells, some) for some in batches], 1)
    covered = [(needed < level).float().mean().item() for needed in scores[2:] for level in LEVELS]
    return (-scores[:2].mean(1)).tolist(), covered


def density_rows(models: Sequence[Model]) -> Iterator[list[object]]:
    for instrument in INSTRUMENTS:
        for choice in (None, *(model for model in models if instrument in model.instrument), "mle"):
            inverter = chosen_model(choice, instrument)
            name, hidden = "`mle`", ""
            if isinstance(inverter, Model):
                name = f"`{inverter.head}`" + ("" if choice else ", shipped")
                hidden = "-".join(map(str, inverter.network.arguments["hidden"]))
            losses, covered = losses_and_coverage(inverter)
            figures = [f"{loss:.3f}" for loss in losses] + [f"{100 * share:.1f}" for share in covered]
            yield [instrument.upper(), name, inverter.kernels, hidden, *figures]


def speed_bias(inverter: Inverter, count: int = BIAS_CELLS) -> dict[int, float]:
    """By each band's lowest speed: in m/s, and from `RELATIVE_FROM` as a share, where σ0 is not saturated."""
    cells = fresh_cells(inverter.instrument, count)
    found = inverter.solve(cells.triplets, device=CPU)
    nearest = np.nanargmin(abs(turn_deg(found.alias_to_deg, cells.wind_to_deg)), 0)
    error, bias = np.choose(nearest, found.alias_speed) - cells.speed, {}
    for low, high in pairwise(SPEED_EDGES):
        inside = (cells.speed >= low) & (cells.speed < high)
        if low < RELATIVE_FROM:
            bias[low] = float(error[inside].mean())
        else:
            inside &= cells.triplets.incidence_deg[:, 1] >= SATURATED_BELOW_DEG
            bias[low] = float((error / cells.speed)[inside].mean())
    return bias


def bias_row(instrument: str) -> list[str]:
    bands = speed_bias(shipped_model(instrument)).items()
    return [instrument.upper(), *(f"{b:+z.2f}" if low < RELATIVE_FROM else f"{b:+z.1%}" for low, b in bands)]


def real_pair(folder: Path, orbit: str, reference: str) -> tuple[xr.Dataset, xr.Dataset]:
    """A real orbit, and KNMI's first alias in each of its cells."""
    knmi = xr.load_dataset(next((folder / "reference").glob(reference)))
    return scatwind.open_swath((folder / "ascat").glob(orbit)), knmi.isel(alias=0)


def table_search_rows(folder: Path) -> Iterator[list[str]]:
    for name, (orbit, reference) in ORBITS.items():
        swath, knmi = real_pair(folder, orbit, reference)
        ours = scatwind.invert(swath, "mle", "none").isel(alias=0)
        scored = (knmi["alias_speed"].values > LEAST_SPEED) & np.isfinite(ours["alias_speed"].values)
        turn = abs(turn_deg(ours["alias_dir"].values, knmi["alias_dir"].values))[scored]
        apart = abs(ours["alias_speed"].values - knmi["alias_speed"].values)[scored]
        near = (turn < SEARCH_STEP_DEG).mean()
        yield [name, f"{turn.size:,}", f"{np.median(turn):.2f}°", f"{near:.1%}", f"{np.median(apart):.2f}"]


def network_rows(folder: Path) -> Iterator[list[str]]:
    """The shipped model's alias nearest to KNMI's first."""
    for (name, (orbit, reference)), calibration in product(ORBITS.items(), ("none", "auto")):
        swath, knmi = real_pair(folder, orbit, reference)
        ours = scatwind.invert(swath, calibration=calibration)
        scored = (knmi["alias_speed"].values > LEAST_SPEED) & np.isfinite(ours["alias_speed"].values[..., 0])
        turn = abs(turn_deg(ours["alias_dir"].values, knmi["alias_dir"].values[..., None]))[scored]
        nearest = np.arange(len(turn)), np.nanargmin(turn, 1)
        faster = ours["alias_speed"].values[scored][nearest] - knmi["alias_speed"].values[scored]
        angles = f"{np.median(turn[nearest]):.2f}°", f"{np.mean(turn[nearest] < 10):.1%}"
        yield [name, f"`{calibration}`", *angles, f"{faster.mean():+z.2f}", f"{faster.std():.2f}"]


def labelled_pass(function: ModelFunction, seed: int) -> xr.Dataset:
    """A cyclone and a front somewhere in the South Pacific, with the truth and a noisy forecast."""
    rng = np.random.default_rng([SEED, seed])
    over = rng.uniform(-35, -15), rng.uniform(200, 260)
    swath = simulate(
        function=function, over=over, rows=PASS_ROWS, ascending=seed % 2 == 0, eddy_sd=1.5, seed=seed
    )
    for part in "uv":
        truth = swath[f"reference_{part}"]
        swath[f"background_{part}"] = truth.copy(
            data=truth.values + rng.normal(0, FORECAST_ERROR, truth.shape)
        )
    return swath


def log_likelihoods(swaths: Sequence[xr.Dataset], model: Model | None) -> np.ndarray:
    """The mean log density of the true direction, and of the whole true wind."""
    scores = []
    for swath in swaths:
        cells = scatwind.invert(swath, model)
        sea = np.isfinite(cells["alias_dir"].values[..., 0])
        density = WindDensity.from_stored(
            cells.attrs["head"], *(cells[name].values[:, sea].T for name in KERNEL_FIELDS)
        )
        speed, to_deg = speed_and_direction(
            swath["reference_u"].values[sea], swath["reference_v"].values[sea]
        )
        scores.append(torch.stack(density.log_probs(torch.tensor(np.radians(to_deg)), torch.tensor(speed))))
    return torch.cat(scores, 1).mean(1).cumsum(0).numpy()


def fine_tuning_rows() -> list[list[str]]:
    draws = np.random.default_rng(SEED).normal(size=(*departure.SHAPE[:2], 1))
    changed = departure.Departed(CMOD5N, CHANGE_DB[:, None, None] * draws * np.ones(departure.SHAPE))
    seeds = range(TRAINING_PASSES, TRAINING_PASSES + TEST_PASSES)
    unchanged = log_likelihoods([labelled_pass(CMOD5N, seed) for seed in seeds], None)
    tests = [labelled_pass(changed, seed) for seed in seeds]
    before = log_likelihoods(tests, None)
    results = {"Shipped, function unchanged": unchanged, "Shipped": before}
    results["Fine-tuned on simulations of the changed function"] = log_likelihoods(
        tests, fine_tune(shipped_model("ascat"), changed)
    )
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(TRAINING_PASSES):
            labelled_pass(changed, seed).to_netcdf(Path(folder, f"{seed}.nc"))
        forecast = {"labels": "forecast"}
        for name, labels in {
            "Fine-tuned on swaths with true winds": {},
            "Fine-tuned on swaths with a forecast": forecast,
            "A forecast, with `label_error = 0`": forecast | {"label_error": 0.0},
        }.items():
            results[name] = log_likelihoods(
                tests, train(TrainSettings(start="shipped", swaths=folder, refit_tables=False, **labels))
            )
    return [
        [name, *(f"{score:.3f}" for score in scores)]
        + [f"{share:.0%}" if number > 1 else "" for share in (scores - before) / (unchanged - before)]
        for number, (name, scores) in enumerate(results.items())
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL")
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="also compare with KNMI's inversion")
    arguments = parser.parse_args()
    intervals = [f"{what} {level:.0%}" for what in ("Direction", "Speed") for level in LEVELS]
    print_table(
        ["Instrument", "Model", "Kernels", "Layers", "Direction loss", "Speed loss", *intervals],
        density_rows([load_model(path) for path in arguments.models]),
    )
    speeds = [f"{low}–{high}" for low, high in pairwise(SPEED_EDGES)]
    print_table(["True speed, m/s", *speeds], map(bias_row, INSTRUMENTS))
    print_table(
        ["Model", "Direction", "Whole wind", "Won back: direction", "Won back: whole wind"],
        fine_tuning_rows(),
    )
    if arguments.real:
        print_table(
            ["Orbit", "Calibration", "Median turn", "Within 10°", "Speed bias, m/s", "Speed SD, m/s"],
            network_rows(arguments.real),
        )
        print_table(
            ["Orbit", "Cells", "Median turn", f"Within {SEARCH_STEP_DEG}°", "Median speed difference, m/s"],
            table_search_rows(arguments.real),
        )


if __name__ == "__main__":
    main()
