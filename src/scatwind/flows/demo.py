"""The demonstration: a simulated ERS pass over a cyclone, its pictures, and its errors against the truth."""

from pathlib import Path
from typing import NamedTuple

import xarray as xr

from scatwind.archive.tree import LEVEL2
from scatwind.flows.request import Request
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.products.claims import write_unclaimed
from scatwind.io.products.level2 import read_level2
from scatwind.pipeline.level2.granules import survey
from scatwind.pipeline.plot import save_figure
from scatwind.pipeline.validation.compare import validate
from scatwind.plot import nearest_cell, plot_density, plot_map
from scatwind.simulation.swaths import DEFAULT_CENTRE, simulate

ROWS = 56  # 1,400 km
FORECAST_SHIFT_KM = 100.0
#: The cell whose density is drawn lies on the cyclone's southern edge.
DENSITY_AT = (DEFAULT_CENTRE[0] - 4, DEFAULT_CENTRE[1] + 1)


class Staged(NamedTuple):
    swath: xr.Dataset
    path: Path
    tree: Path
    request: Request


def stage(scratch: Path) -> Staged:
    """Simulate the pass into a feed folder, for the batch flow to find."""
    swath = simulate("ers", rows=ROWS, forecast_shift_km=FORECAST_SHIFT_KM)
    write_netcdf(swath, path := scratch / "feed" / "ers_cyclone.nc")
    (config := scratch / "demo.toml").write_text("settle_seconds = 0\ngrid.enabled = false\n")
    return Staged(
        swath, path, tree := scratch / "tree", Request(config, input=path.parent, out=tree, workers=1)
    )


def present(staged: Staged, out: Path) -> list[str]:
    """Write the flow's product and its two pictures to `out`. Return their paths, and the errors."""
    [product] = (staged.tree / LEVEL2).rglob("*.nc")
    l2 = read_level2(product)
    netcdf = write_unclaimed(l2, [out / name for name in survey(staged.path).file_names()])
    save_figure(plot_map(l2, title="A simulated ERS pass over a cyclone"), picture := out / "map.png")
    save_figure(plot_density(l2, *nearest_cell(l2, *DENSITY_AT)), density := out / "density.png")
    errors = validate(l2, staged.swath)
    return [
        f"Winds:   {netcdf}",
        f"Map:     {picture}",
        f"Density: {density}",
        f"Errors against the truth, in {errors['count']:,} simulated cells, given a forecast"
        f" {FORECAST_SHIFT_KM:g} km out of place:",
        f"  speed: bias {errors['speed']['bias']:+.2f} m/s, SD {errors['speed']['sd']:.2f} m/s",
        f"  direction: SD {errors['direction']['sd']:.1f}°, with {errors['wrong_share']:.1%} over 90° out",
        f"  vector: RMS {errors['vector_rms']:.2f} m/s",
    ]
