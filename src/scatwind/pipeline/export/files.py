"""From product files to one file for another tool, as `scatwind export` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from scatwind.errors import UsageError
from scatwind.io.files.listing import Skip, skip_none
from scatwind.io.tables.writing import WRITERS, write_table
from scatwind.pipeline.export.table import tables

ZARR = ".zarr"


def export_files(
    inputs: Sequence[Path],
    out: Path,
    *,
    thin_km: float | None = None,
    superob_km: float | None = None,
    mean: Literal["daily", "monthly"] | None = None,
    skip: Skip = skip_none,
) -> None:
    """The suffix of `out` names the format. `skip` gets the fault of each input that a table leaves out."""
    if out.suffix.lower() not in (*WRITERS, ZARR):
        raise UsageError(f"{out}: the name must end in {', '.join(WRITERS)} or {ZARR}")
    if out.suffix.lower() != ZARR:
        if mean:
            raise UsageError(f"a mean goes only into {ZARR}; a table is made from Level 2")
        write_table(tables(inputs, thin_km=thin_km, superob_km=superob_km, skip=skip), out)
        return
    if (thin_km, superob_km) != (None, None):
        raise UsageError(
            "only a table can be thinned or averaged; for a coarser cube, grid at that resolution"
        )
    from scatwind.io.products.cube import open_level3
    from scatwind.io.products.zarr_cube import write_zarr

    write_zarr(open_level3(inputs, mean=mean), out)
