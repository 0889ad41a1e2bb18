"""A simulated swath, as a file."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from scatwind.conventions.version import __version__
from scatwind.errors import ForecastError
from scatwind.io.files.listing import name_as_text
from scatwind.io.files.netcdf import write_netcdf
from scatwind.io.forecast import open_forecast
from scatwind.io.tables.cmod7 import open_model_function
from scatwind.pipeline.level2.granules import TAG_LETTERS
from scatwind.simulation.swaths import DEFAULT_CENTRE, DEFAULT_START, simulate


def write_simulated(
    out: Path,
    instrument: str,
    *,
    over: tuple[float, float] | None = None,
    start: datetime | None = None,
    wind_file: Path | None = None,
    model_function: str = "cmod5n",
    seed: int = 0,
    **options: Any,
) -> Path:
    """Write to `out` if it ends in .nc, or else into that folder, under a name that no other swath has.

    The wind is the field of `wind_file` that is nearest to `start`. `options` go to `simulate`.
    """
    time, wind = np.datetime64(DEFAULT_START), None
    if wind_file:
        time, wind = open_forecast(wind_file).snapshot(np.datetime64(start) if start else None)
    time = (np.datetime64(start) if start else time).astype("datetime64[s]")
    function = open_model_function(model_function)
    swath = simulate(
        instrument,
        wind=wind,
        over=over or DEFAULT_CENTRE,
        start=time,
        function=function,
        seed=seed,
        **options,
    )
    if swath["reference_u"].isnull().all():
        raise ForecastError(
            f"{wind_file}: has no wind under the pass; choose a place on its grid with --over"
        )
    swath.attrs |= {
        "history": f"Simulated by scatwind {__version__} with seed {seed}",
        "model_function": function.name,
        "wind_file": name_as_text(wind_file) if wind_file else "built in",
    }
    if out.suffix.lower() != ".nc" or out.is_dir():
        content = b"".join(swath[name].values.tobytes() for name in swath.data_vars)
        tag = hashlib.sha256(content).hexdigest()[:TAG_LETTERS]
        out /= f"{instrument}_{time.item():%Y%m%d_%H%M%S}_simulated_{tag}.nc"
    write_netcdf(swath, out)
    return out
