"""What a worker would import. Only the process of which local workers are copies imports this module."""

import sys
from importlib import import_module

from scatwind.runtime.importing import heavy_imports

MODULES = (
    "scatwind.pipeline.level2.making",
    "scatwind.archive.run",
    "scatwind.pipeline.plot",
    "scatwind.plot.maps",
    # These are imported on first use.
    "scatwind.dealias.auto",
    "dask.array",
    "eccodes",
    "netCDF4",
    "numba.np.arraymath",
)

# xarray would import it before each worker's first write, only to learn that this is no Dask worker.
sys.modules["distributed"] = None  # type: ignore[assignment]

with heavy_imports():
    for name in MODULES:
        import_module(name)
    # Numba would set itself up in each worker, as that loads its first compiled function.
    import_module("numba.core.registry").cpu_target.target_context.refresh()
