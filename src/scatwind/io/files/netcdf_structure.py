"""Checks of a NetCDF file's structure that the C libraries omit.

They read a classic file that is cut short as zeros, trust the counts in its header, and loop for ever on a
damaged HDF5 heap. The layouts are those of the NetCDF User's Guide and the HDF5 File Format Specification.
"""

import math
from collections.abc import Iterator

from scatwind.errors import InputError

CLASSIC_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
CUT_SHORT = "the NetCDF file is cut short; fetch it again"
DAMAGED = "the NetCDF file is damaged or cut short; fetch it again"

_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))
_LONGEST_NAME = 256
_LONGEST_LIST = 8192
_HEAP_MAGIC = b"GCOL\x01\0\0\0"
_HEAP_HEADER_BYTES = 16  # of a heap, and of each object in it


def is_netcdf(head: bytes) -> bool:
    return head.startswith((*CLASSIC_MAGIC, HDF5_MAGIC))


def _require(condition: object) -> None:
    if not condition:
        raise InputError(DAMAGED)


def _padded(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class _ClassicHeader:
    """Steps through the header of a NetCDF-3 file."""

    def __init__(self, head: bytes) -> None:
        self.head, self.position = head, 4
        self.count_bytes = 8 if head[3] == 5 else 4
        self.offset_bytes = 4 if head[3] == 1 else 8

    def skip(self, size: int) -> None:
        self.position += _padded(size, 4)
        _require(self.position <= len(self.head))

    def number(self, size: int | None = None) -> int:
        start = self.position
        self.skip(size or self.count_bytes)
        return int.from_bytes(self.head[start : self.position])

    def count(self, limit: int) -> int:
        _require((count := self.number()) <= limit)
        return count

    def type_bytes(self) -> int:
        _require((code := self.number(4)) in _TYPE_BYTES)
        return _TYPE_BYTES[code]

    def named_items(self) -> Iterator[None]:
        self.skip(4)
        for _ in range(self.count(_LONGEST_LIST)):
            self.skip(self.count(_LONGEST_NAME))
            yield

    def skip_attributes(self) -> None:
        for _ in self.named_items():
            self.skip(self.type_bytes() * self.number())

    def promised_bytes(self) -> int:
        """Where the last value ends."""
        records = self.number()
        lengths = [self.number() for _ in self.named_items()]  # 0 marks the record dimension
        self.skip_attributes()
        ends, in_record = [0], []
        for _ in self.named_items():
            shape = [lengths[self.count(len(lengths) - 1)] for _ in range(self.count(_LONGEST_NAME))]
            self.skip_attributes()
            size = self.type_bytes() * math.prod(filter(None, shape))
            self.number()
            begin = self.number(self.offset_bytes)
            if 0 in shape:
                in_record.append((begin, size))
            else:
                ends.append(begin + size)
        stride = sum(_padded(size, 4 if len(in_record) > 1 else 1) for _, size in in_record)
        return max(ends + [begin + (records - 1) * stride + size for begin, size in in_record if records])


def _require_sound_heaps(head: bytes) -> None:
    """The global heaps are the one part of an HDF5 header with no checksum."""
    end = 0
    while (start := head.find(_HEAP_MAGIC, end)) >= 0:
        position = start + _HEAP_HEADER_BYTES
        end = start + int.from_bytes(head[start + 8 : position], "little")
        _require(end >= position)
        while position + _HEAP_HEADER_BYTES <= end <= len(head):
            is_free_space = head[position : position + 2] == b"\0\0"
            size = int.from_bytes(head[position + 8 : position + 16], "little")
            position += size if is_free_space else _HEAP_HEADER_BYTES + _padded(size, 8)
            _require(position == end if is_free_space else position <= end)


def require_sound(head: bytes, file_bytes: int) -> None:
    """Refuse a file that is not NetCDF, or not whole. `head` is all of it, or enough to hold its header."""
    if head.startswith(HDF5_MAGIC):
        _require_sound_heaps(head)
    elif not head.startswith(CLASSIC_MAGIC):
        raise InputError("not a NetCDF file")
    elif _ClassicHeader(head).promised_bytes() > file_bytes:
        raise InputError(CUT_SHORT)
