"""Reading the fixed-size records of a binary file, and finding the thread again after damage."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.io.files.limits import MAX_RECORDS, require_within


class Records(NamedTuple):
    """The whole records, their offsets, and the offsets at which something was lost."""

    values: np.ndarray
    offsets: list[int]
    broken: list[int]

    def without(self, impossible: BoolArray) -> Records:
        """Count these records as lost too."""
        if not impossible.any():
            return self
        offsets = np.array(self.offsets)
        return Records(
            self.values[~impossible],
            offsets[~impossible].tolist(),
            self.broken + offsets[impossible].tolist(),
        )


def read_records(
    data: bytes,
    start: int,
    dtype: np.dtype,
    signature: re.Pattern[bytes],
    other_record_size: Callable[[int], int] = lambda position: 0,
) -> Records:
    """Read from `start` to the end. Each record opens with `signature`.

    `other_record_size` gives the size of any record of another kind at a position, to step over it.
    """
    offsets: list[int] = []
    broken: list[int] = []
    position, size, steps = start, dtype.itemsize, 0
    while position < len(data):
        require_within(steps := steps + 1, MAX_RECORDS, "records")
        if signature.match(data, position):
            (offsets if position + size <= len(data) else broken).append(position)
            position += size
        elif other_size := other_record_size(position):
            position += other_size
        else:
            follows_record = bool(offsets) and offsets[-1] + size == position
            found = signature.search(data, (offsets[-1] if follows_record else position) + 1)
            # If the next record is out of step, bytes were lost or added, perhaps within the last one.
            out_of_step = (found.start() - position) % size if found else 0
            broken.append(offsets.pop() if follows_record and out_of_step else position)
            position = found.start() if found else len(data)
    view = memoryview(data)
    return Records(np.frombuffer(b"".join(view[at : at + size] for at in offsets), dtype), offsets, broken)


def scaled(stored: np.ndarray, scale: float) -> FloatArray:
    """Packed integers as floats. The lowest signed value, or the highest unsigned one, means missing."""
    limits = np.iinfo(stored.dtype)
    values = stored.astype(np.float32)
    values[values == np.float32(limits.min or limits.max)] = np.nan
    values *= scale
    return values
