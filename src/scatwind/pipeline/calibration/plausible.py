"""Refusing offsets that no instrument could need."""

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.errors import CalibrationError

#: Scatterometers are calibrated to a few tenths of a dB. Knots taken for m/s give 3 to 6 dB.
MOST_TYPICAL_DB, MOST_DB = 1.5, 2.5


def require_plausible(offsets_db: FloatArray, suspects: str) -> None:
    """`suspects` says what the user should check."""
    sizes = abs(offsets_db)
    if sizes.size and not (np.median(sizes) <= MOST_TYPICAL_DB and sizes.max() <= MOST_DB):
        raise CalibrationError(
            f"the offsets would run from {offsets_db.min():+.1f} to {offsets_db.max():+.1f} dB, which no"
            f" instrument could need; check {suspects}"
        )
