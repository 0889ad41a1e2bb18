"""Days, months and other periods, each held as a `datetime64` in its own unit."""

from typing import Any

import numpy as np


def following(periods: Any, steps: int = 1) -> Any:
    """The day after a day, the month after a month, and so on; or the one that is `steps` later."""
    unit, _ = np.datetime_data(periods.dtype)
    return periods + np.timedelta64(steps, unit)  # type: ignore[call-overload]
