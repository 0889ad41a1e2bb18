"""Equal blocks of numbers, kept on disk so that memory does not grow with their count."""

import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.errors import OutputError


@dataclass(frozen=True)
class Spool:
    file: IO[bytes]
    block_shape: tuple[int, ...]

    @property
    def _block_bytes(self) -> int:
        return math.prod(self.block_shape) * np.float32().itemsize

    def append(self, blocks: FloatArray) -> range:
        """Store blocks, and return their numbers."""
        first = self.file.seek(0, os.SEEK_END) // self._block_bytes
        self.file.write(blocks.astype(np.float32).tobytes())
        return range(first, first + len(blocks))

    def read(self, numbers: Iterable[int]) -> FloatArray:
        data = bytearray()
        for number in numbers:
            self.file.seek(number * self._block_bytes)
            data += self.file.read(self._block_bytes)
        return np.frombuffer(data, np.float32).reshape(-1, *self.block_shape)


@contextmanager
def spool(block_shape: tuple[int, ...], folder: Path | None) -> Iterator[Spool]:
    """A spool in `folder`, or the temporary folder. Its file has no name, so even a kill leaves nothing."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield Spool(file, block_shape)
    except OSError as error:
        raise OutputError(f"{folder or tempfile.gettempdir()}: cannot hold scratch data: {error}") from error
