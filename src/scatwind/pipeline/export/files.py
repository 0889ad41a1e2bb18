"""From product files to one file for another tool, as `scatwind export` does."""

from collections.abc import Sequence
from pathlib import Path

from scatwind.io.files.listing import Skip, skip_none
from scatwind.io.tables.writing import write_table
from scatwind.pipeline.export.table import tables


def export_files(
    inputs: Sequence[Path],
    out: Path,
    *,
    thin_km: float | None = None,
    superob_km: float | None = None,
    skip: Skip = skip_none,
) -> None:
    """The suffix of `out` names the format. `skip` is given the fault of each input that is left out."""
    write_table(tables(inputs, thin_km=thin_km, superob_km=superob_km, skip=skip), out)
