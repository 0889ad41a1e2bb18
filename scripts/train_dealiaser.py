"""Rebuild the shipped de-aliasing network, from simulated passes over real wind analyses.

    python scripts/train_dealiaser.py ANALYSIS...

Each ANALYSIS is a global 10 m wind field, as GRIB or NetCDF; docs/credits.md lists those of the shipped
network. It takes 100 minutes on one core. Afterwards, run build_calibration.py and then build_tables.py.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import torch

from scatwind.cli.console import progress
from scatwind.dealias.prior import PriorNetwork
from scatwind.io.fitted import save_fitted
from scatwind.pipeline.training.dealiaser import train_dealiaser
from scatwind.retrieval.network import one_thread
from scatwind.simulation.scenes.large_scale import read_analyses

WIDTH, ROUNDS, STEPS = 48, 4, 60_000
SAVE_EVERY = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("analyses", nargs="+", type=Path, metavar="ANALYSIS")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=str(files("scatwind") / "data" / "dealiaser.safetensors"))
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    network, analyses = PriorNetwork(width=WIDTH, rounds=ROUNDS), read_analyses(options.analyses)
    unfinished = options.out.with_suffix(".unfinished")
    with one_thread(), progress("Steps") as report:
        losses = train_dealiaser(network, analyses, steps=options.steps, seed=options.seed)
        for step, _ in enumerate(losses, 1):
            report(step, options.steps)
            if step % SAVE_EVERY == 0 or step == options.steps:
                save_fitted(network.to_dict(), "dealiaser", unfinished)
    unfinished.replace(options.out)


if __name__ == "__main__":
    main()
