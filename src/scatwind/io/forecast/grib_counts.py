"""Checking that a GRIB 2 field's counts agree. ecCodes trusts them, and crashes or hangs if one is damaged.

Octets are numbered from 1 within their section, as in WMO's Manual on Codes, FM 92.
"""

import numpy as np

from scatwind.conventions.arrays import IntArray

_GRIDS_OF_ROWS = (0, 1, 10, 20, 30, 40, 140)  # plain, rotated, Mercator, polar, Lambert, Gaussian, equal-area
_COMPLEX_PACKINGS, _JPEG_PACKING = (2, 3), 40
_VARYING = 0xFFFFFFFF  # the row length of a reduced grid
_MOST_BITS = 32
_DATA_START = 5
_JPEG_START = bytes.fromhex("ff4fff51")  # then the image's far corner and its near one; ISO/IEC 15444-1


def _number(section: bytes, first: int, last: int | None = None) -> int:
    return int.from_bytes(section[first - 1 : last or first])


def grid_adds_up(grid: bytes) -> bool:
    if _number(grid, 13, 14) not in _GRIDS_OF_ROWS:
        return True
    points, columns, rows = _number(grid, 7, 10), _number(grid, 31, 34), _number(grid, 35, 38)
    return rows <= len(grid) if columns == _VARYING else columns * rows == points


def _unpacked(data: bytes, count: int, bits: int) -> IntArray:
    digits = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits).reshape(count, bits)
    return digits @ (1 << np.arange(bits, dtype=np.int64))[::-1]


def _groups_add_up(packing: bytes, data: bytes, values: int) -> bool:
    """Complex packing lists each group's reference, width and length, and then the values of all groups."""
    groups, list_bits = _number(packing, 32, 35), [_number(packing, octet) for octet in (20, 37, 47)]
    if not groups or (not list_bits[0] and len(data) == _DATA_START):  # a constant field
        return True
    first_values = (_number(packing, 48) + 1) * _number(packing, 49)  # of the differences; else both are 0
    starts = np.cumsum([_DATA_START + first_values, *(-(-groups * bits // 8) for bits in list_bits)])
    if groups > values or max(*list_bits, 8 * _number(packing, 49)) > _MOST_BITS or starts[3] > len(data):
        return False
    widths, lengths = (_unpacked(data[starts[n] : starts[n + 1]], groups, list_bits[n]) for n in (1, 2))
    widths, lengths = widths + _number(packing, 36), lengths * _number(packing, 42) + _number(packing, 38, 41)
    lengths[-1] = _number(packing, 43, 46)
    fits = widths.max() <= _MOST_BITS and widths @ lengths <= 8 * (len(data) - starts[3])
    return bool(fits and lengths.sum() == values)


def values_add_up(grid: bytes, packing: bytes, data: bytes) -> bool:
    values, template = _number(packing, 6, 9), _number(packing, 10, 11)
    if values > _number(grid, 7, 10):
        return False
    if template == _JPEG_PACKING and data.startswith(_JPEG_START, _DATA_START):
        right, bottom, left, top = (_number(data, octet, octet + 3) for octet in range(14, 30, 4))
        return (right - left) * (bottom - top) == values
    return template not in _COMPLEX_PACKINGS or _groups_add_up(packing, data, values)
