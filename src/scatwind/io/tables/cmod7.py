"""Model functions by name, and KNMI's CMOD7 table: one Fortran record of linear σ0."""

import math
import os
from pathlib import Path

import numpy as np

from scatwind.errors import InputError, UsageError
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.retrieval.model_functions import NAMED, Cmod7, ModelFunction

MARKER_BYTES = 4
RECORD_BYTES = 4 * math.prod(Cmod7.SHAPE)


def _table(data: bytes) -> np.ndarray:
    markers = {
        RECORD_BYTES.to_bytes(MARKER_BYTES, "little"): "<f4",
        RECORD_BYTES.to_bytes(MARKER_BYTES): ">f4",
    }
    marker = data[:MARKER_BYTES]
    if marker not in markers:
        raise InputError("not a CMOD7 table; give KNMI's gmf_cmod7_vv.dat, in either byte order")
    if len(data) != RECORD_BYTES + 2 * MARKER_BYTES or not data.endswith(marker):
        raise InputError("the CMOD7 table is cut short or damaged; fetch it again")
    linear = np.frombuffer(data[MARKER_BYTES:-MARKER_BYTES], markers[marker]).astype(np.float32)
    if not np.all(np.isfinite(linear) & (linear > 0)):
        raise InputError("the CMOD7 table holds values that are not positive; it must be linear σ0, not dB")
    return linear.reshape(Cmod7.SHAPE)


def named_function(name: object) -> ModelFunction | None:
    """The built-in model function with this name, spelt as "cmod5n" or as "CMOD5.N"."""
    return NAMED.get(name.lower().replace(".", "")) if isinstance(name, str) else None


def open_model_function(name_or_path: str | os.PathLike[str]) -> ModelFunction:
    """CMOD5.N or CMOD5 by name, or CMOD7 from its table."""
    if function := named_function(name_or_path):
        return function
    path = Path(name_or_path).expanduser()
    if not path.exists():
        raise UsageError(
            f"{path}: no such model function; use {', '.join(NAMED)}, or the path of a CMOD7 table from KNMI"
        )
    with naming(path):
        return Cmod7(_table(read_content(path).whole()))
