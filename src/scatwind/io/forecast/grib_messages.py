"""Finding the fields in a GRIB file from its framing alone, far quicker than decoding each header."""

import mmap
import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from scatwind.io.forecast.grib_counts import grid_adds_up, values_add_up

GRIB_START = re.compile(rb"GRIB...[\x01\x02]", re.DOTALL)

# From WMO's Manual on Codes, FM 92.
_INDICATOR_BYTES, _END = 16, b"7777"
_GRID, _PRODUCT, _PACKING, _BITMAP, _DATA = 3, 4, 5, 6, 7
_GRID_FLAG, _BITMAP_FLAG = 0x80, 0x40
_EARLIER_BITMAP = 254
_LEVEL_TYPE_OCTET = 22
_UPPER_AIR = (100, 105)  # pressure and model levels, which make up most of a whole forecast
_LARGE, _LARGE_UNIT = 1 << 23, 120  # ECMWF marks a GRIB 1 length of over 8 MB, and counts it coarsely

#: Where the parts of one field lie in a file.
Spans = tuple[tuple[int, int], ...]


def _edition_1_length(content: mmap.mmap, start: int) -> int:
    return int.from_bytes(content[start : start + 3])


def _edition_1_stop(content: mmap.mmap, start: int) -> int:
    """Where a message stops, or 0 if its sections do not add up to its length."""
    length, at = _edition_1_length(content, start + 4), start + 8
    flags = int.from_bytes(content[at + 7 : at + 8])
    for present in (True, flags & _GRID_FLAG, flags & _BITMAP_FLAG):
        at += _edition_1_length(content, at) if present else 0
    data_length = _edition_1_length(content, at)
    if length > _LARGE and data_length < _LARGE_UNIT:
        return start + (length - _LARGE) * _LARGE_UNIT - data_length + len(_END)
    return start + length if at + data_length + len(_END) <= start + length else 0


def _messages(content: mmap.mmap) -> Iterator[tuple[int, int]]:
    """Where each message starts and stops. Only its two ends are read."""
    stop = 0
    while match := GRIB_START.search(content, stop):
        start = match.start()
        if content[start + 7] == 2:
            stop = start + int.from_bytes(content[start + 8 : start + _INDICATOR_BYTES])
        else:
            stop = _edition_1_stop(content, start)
        if stop < match.end() or content[stop - len(_END) : stop] != _END:
            raise ValueError(f"the message at byte {start} is damaged or cut short")
        yield start, stop


def _split(content: mmap.mmap, start: int, stop: int) -> Iterator[Spans]:
    """Split a message into its fields, as NCEP may pack u and v into one, and pass over the upper air."""
    if content[start + 7] == 1:
        yield ((start, stop),)
        return
    sections = {0: (start, start + _INDICATOR_BYTES)}
    at = start + _INDICATOR_BYTES
    while at < stop - len(_END):
        end, number = at + int.from_bytes(content[at : at + 4]), content[at + 4]
        if not at + 5 <= end <= stop - len(_END) or not 1 <= number <= _DATA:
            raise ValueError(f"the message at byte {start} is damaged")
        if number != _BITMAP or content[at + 5] != _EARLIER_BITMAP:
            sections[number] = at, end
        at = end
        if number == _DATA and _PRODUCT in sections:
            product = content[slice(*sections[_PRODUCT])]
            if len(product) > _LEVEL_TYPE_OCTET and product[_LEVEL_TYPE_OCTET] not in _UPPER_AIR:
                yield tuple(span for _, span in sorted(sections.items()))


def surface_fields(content: mmap.mmap) -> Iterator[Spans]:
    """The fields that may lie at the surface. A damaged message raises ValueError."""
    for start, stop in _messages(content):
        yield from _split(content, start, stop)


def whole_message(content: mmap.mmap, spans: Spans, *, to_unpack: bool) -> bytes:
    """A message that holds this one field. One whose counts disagree raises ValueError."""
    parts = [content[start:stop] for start, stop in spans]
    if len(parts) == 1:
        return parts[0]
    by_number = {part[4]: part for part in parts[1:]}
    grid, packing, data = (by_number.get(number, b"") for number in (_GRID, _PACKING, _DATA))
    if not grid_adds_up(grid) or (to_unpack and not values_add_up(grid, packing, data)):
        raise ValueError(f"the message at byte {spans[0][0]} is damaged")
    length = sum(map(len, parts)) + len(_END)
    return b"".join([parts[0][:8], length.to_bytes(8), *parts[1:], _END])


def run_and_header(content: mmap.mmap, spans: Spans) -> tuple[np.datetime64, bytes]:
    """When the field's run started, and all else that says what it is and where."""
    start = spans[0][0]
    if len(spans) > 1:
        sections = [content[at:end] for at, end in spans[1:] if content[at + 4] <= _PRODUCT]
        first = sections[0]
        year, (month, day, hour, minute) = int.from_bytes(first[12:14]), first[14:18]
        undated = b"".join([content[start + 6 : start + 8], first[:12], first[18:], *sections[1:]])
    else:
        product = _edition_1_section(content, start + 8)
        year_of_century, month, day, hour, minute = product[12:17]
        year = 100 * (int.from_bytes(product[24:25]) - 1) + year_of_century
        grid = _edition_1_section(content, start + 8 + len(product)) if product[7] & _GRID_FLAG else b""
        undated = product[:12] + product[17:] + grid
    return np.datetime64(datetime(year, month, day, hour, minute), "s"), undated


def _edition_1_section(content: mmap.mmap, start: int) -> bytes:
    return content[start : start + _edition_1_length(content, start)]
