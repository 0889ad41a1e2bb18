"""Rebuild a shipped de-aliasing network, from simulated passes over real winds.

    python scripts/train_dealiaser.py NETWORK ANALYSIS... --observed LEVEL2...

Each ANALYSIS is a global 10 m wind field, as GRIB or NetCDF, and each LEVEL2 holds 25 km winds in OSI SAF's
layout. docs/credits.md lists those of the shipped networks.
On one core, "dealiaser" takes an hour and "dealiaser_plain" two minutes.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
import xarray as xr

from scatwind.cli.console import progress
from scatwind.dealias.prior import PriorNetwork
from scatwind.io.fitted import save_fitted
from scatwind.pipeline.training.dealiaser import batches, train_dealiaser
from scatwind.retrieval.network import one_thread
from scatwind.simulation.scenes.large_scale import read_analyses
from scatwind.simulation.scenes.observed import Observed, observed_patches
from scatwind.simulation.scenes.passes import Sources

#: Width, rounds, steps, seed, and the share of passes that have the errors of real σ0.
RECIPES = {"dealiaser": (48, 4, 50_000, 0, 0.45), "dealiaser_plain": (32, 2, 3000, 1, 1.0)}
SAVE_EVERY = 1000


def read_observed(path: Path) -> list[Observed]:
    """PO.DAAC's subsetter stacks several orbits in one file."""
    l2 = xr.load_dataset(path)
    orbits = [l2.isel(subset_index=n) for n in range(l2.sizes.get("subset_index", 0))] or [l2]
    return [patch for orbit in orbits for patch in observed_patches(orbit)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("network", choices=RECIPES)
    parser.add_argument("analyses", nargs="+", type=Path, metavar="ANALYSIS")
    parser.add_argument("--observed", nargs="+", type=Path, default=[], metavar="LEVEL2")
    parser.add_argument("--out", type=Path, default=str(files("scatwind") / "data"), metavar="FOLDER")
    options = parser.parse_args()
    (width, rounds, steps, seed, share), out = (
        RECIPES[options.network],
        options.out / f"{options.network}.safetensors",
    )

    torch.manual_seed(seed)
    network, rng = PriorNetwork(width=width, rounds=rounds), np.random.default_rng(seed)
    observed = [patch for path in options.observed for patch in read_observed(path)]
    sources = Sources(read_analyses(options.analyses), observed)
    unfinished = out.with_suffix(".unfinished")
    with one_thread(), progress("Steps") as report:
        losses = train_dealiaser(network, batches(sources, rng, sea_state_share=share), steps=steps)
        for step, _ in enumerate(losses, 1):
            report(step, steps)
            if step % SAVE_EVERY == 0 or step == steps:
                save_fitted(network.to_dict(), "dealiaser", unfinished)
    unfinished.replace(out)


if __name__ == "__main__":
    main()
