"""Long columns of numbers as short text. `page/unpack.js` reads them back."""

import base64
import zlib
from typing import Any, NamedTuple

import numpy as np

from scatwind.conventions.arrays import FloatArray, IntArray

COMPRESSION_LEVEL = 4  # higher ones take twice as long to save a few percent


class Scale(NamedTuple):
    """A code stands for `low + (code - 1) * step`, and 0 for a missing value."""

    step: float
    low: float = 0.0

    def codes(self, values: FloatArray) -> IntArray:
        steps = np.clip(np.rint((values.astype(float) - self.low) / self.step) + 1, 1, 2**30)
        codes = np.nan_to_num(steps).astype(np.uint32)
        return codes.astype(np.min_scalar_type(codes.max(initial=0)))

    def values(self, codes: IntArray) -> FloatArray:
        return np.where(codes > 0, self.low + (codes - 1.0) * self.step, np.nan)

    def packed(self, codes: IntArray) -> dict[str, Any]:
        """Neighbours are alike, so their differences are deflated: all the low bytes, then the next."""
        change: Any = np.diff(codes.astype(np.int32), prepend=np.int32(0))
        unsigned = ((change << 1) ^ (change >> 31)).astype("<u4")
        width = max(1, (int(unsigned.max(initial=0)).bit_length() + 7) // 8)
        planes = unsigned.view(np.uint8).reshape(-1, 4).T[:width]
        data = base64.b64encode(zlib.compress(planes.tobytes(), COMPRESSION_LEVEL)).decode()
        return {"size": codes.size, "data": data, **self._asdict()}
