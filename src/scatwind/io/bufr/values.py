"""Unpacking a BUFR message's values with ecCodes.

ecCodes trusts a message: a wrong bit count gives it garbage or a crash. It unpacks every field, though we use
a quarter of them, and spends seconds and gigabytes on a large uncompressed message. So the bit counts are
checked here first, and it is given a compressed message of the wanted fields alone.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.io.bufr.messages import TABLES_VERSION, Message, descriptor_bytes, plain_message
from scatwind.io.files.eccodes_lock import ECCODES_LOCK

INCREMENT_WIDTH_BITS = 6
REPLICATION_BITS = 8
#: Encoders pad the data section to a whole byte, an even length or a word.
MOST_PADDING_BITS = 64
_REPLICATION = "delayedDescriptorReplicationFactor"
#: Operators of WMO's table C. 128 more than one of these changes nothing, and the operator itself cancels.
_CHANGE_WIDTH, _CHANGE_SCALE, _NO_CHANGE = 201000, 202000, 128


class _Element(NamedTuple):
    name: str
    code: int
    width: int
    scale: int


class _Widths(NamedTuple):
    """Bits in a sequence's fields: those that occur once, then those that repeat at its end."""

    once: list[int]
    repeated: list[int]


class _Wanted(NamedTuple):
    """A field's place among the keys asked for and among a subset's fields, and what describes it alone."""

    row: int
    place: int
    descriptors: bytes


@contextmanager
def released(handle: Any) -> Iterator[Any]:
    import eccodes

    try:
        yield handle
    finally:
        eccodes.codes_release(handle)


@cache
def _elements(sequence: tuple[int, ...]) -> tuple[list[_Element], list[_Element]]:
    """The fields before the delayed replication, and those within it."""
    import eccodes

    with ECCODES_LOCK, released(eccodes.codes_bufr_new_from_samples("BUFR4")) as handle:
        eccodes.codes_set(handle, "masterTablesVersionNumber", TABLES_VERSION)
        eccodes.codes_set_array(handle, "unexpandedDescriptors", sequence)
        ranks: Counter[str] = Counter()
        groups: tuple[list[_Element], list[_Element]] = [], []
        for name in eccodes.codes_get_array(handle, "expandedAbbreviations"):
            ranks[name] += 1
            if not (name.isdigit() or name == _REPLICATION):
                code, width, scale = (
                    int(eccodes.codes_get(handle, f"#{ranks[name]}#{name}->{attribute}"))
                    for attribute in ("code", "width", "scale")
                )
                groups[ranks[_REPLICATION]].append(_Element(name, code, width, scale))
    return groups


@cache
def _widths(sequence: tuple[int, ...]) -> _Widths:
    return _Widths(*([element.width for element in group] for group in _elements(sequence)))


def _descriptors(element: _Element, in_table: _Element) -> bytes:
    changes = {_CHANGE_WIDTH: element.width - in_table.width, _CHANGE_SCALE: element.scale - in_table.scale}
    operators = {operator: operator + _NO_CHANGE + change for operator, change in changes.items() if change}
    return descriptor_bytes(*operators.values(), element.code, *operators)


@cache
def _wanted(sequence: tuple[int, ...], keys: tuple[str, ...]) -> list[_Wanted]:
    """Those of the keys that the sequence has."""
    once, repeated = _elements(sequence)
    ranks: Counter[str] = Counter()
    found = {}
    for place, element in enumerate(once + repeated * len(keys)):
        ranks[element.name] += 1
        if (key := f"#{ranks[element.name]}#{element.name}") in keys:
            found[keys.index(key), place] = element
    in_table, _ = _elements(tuple(element.code for element in found.values()))
    return [
        _Wanted(*places, _descriptors(element, plain))
        for (places, element), plain in zip(found.items(), in_table, strict=True)
    ]


def _bits(values: bytes, position: int, width: int) -> int:
    """A number of up to 8 bits."""
    byte = position >> 3
    return (values[byte] << 8 | values[byte + 1]) >> (16 - width - (position & 7)) & ((1 << width) - 1)


def _compressed_spans(values: bytes, subsets: int, widths: _Widths) -> list[tuple[int, int]]:
    """The bits of each field: a base value, the width of its increments, and an increment for each subset."""
    spans = []

    def step(start: int, group: list[int]) -> int:
        for width in group:
            if (increment_bits := _bits(values, start + width, INCREMENT_WIDTH_BITS)) > width + 1:
                raise IndexError
            spans.append((start, start := start + width + INCREMENT_WIDTH_BITS + increment_bits * subsets))
        return start

    end = step(0, widths.once)
    if widths.repeated:
        if _bits(values, end + REPLICATION_BITS, INCREMENT_WIDTH_BITS):
            raise IndexError
        repeats = _bits(values, end, REPLICATION_BITS)
        end = step(end + REPLICATION_BITS + INCREMENT_WIDTH_BITS, widths.repeated * repeats)
    return [*spans, (end, end)]


def _from_compressed(message: Message, widths: _Widths, places: list[int]) -> tuple[list[np.ndarray], int]:
    """The bits of the fields at those places that the message reaches, and where its last field ends."""
    *spans, (end, _) = _compressed_spans(message.values + b"\0", message.subsets, widths)
    bits = np.unpackbits(np.frombuffer(message.values, np.uint8))
    return [bits[slice(*spans[place])] for place in places if place < len(spans)], end


def _from_uncompressed(message: Message, widths: _Widths, places: list[int]) -> tuple[list[np.ndarray], int]:
    """The same, with each field as full-width increments on a base of zero. All ones mean missing."""
    values, once, repeated = message.values + b"\0", sum(widths.once), sum(widths.repeated)
    edges = [0]
    for _ in range(message.subsets):
        end = edges[-1] + once
        edges.append(end + (repeated and REPLICATION_BITS + repeated * _bits(values, end, REPLICATION_BITS)))
    bits = np.unpackbits(np.frombuffer(values, np.uint8))
    starts, ends = np.array([edges[:-1], edges[1:]])[..., None]
    all_widths = widths.once + widths.repeated * len(places)
    offsets = list(accumulate(all_widths, initial=0))
    fields = []
    for place in places:
        width = all_widths[place]
        at = starts + offsets[place] + REPLICATION_BITS * (place >= len(widths.once)) + np.arange(width)
        increments = np.where(at < ends, bits.take(at, mode="clip"), 1).ravel()
        head = np.zeros(width, np.uint8), np.unpackbits(np.uint8(width))[-INCREMENT_WIDTH_BITS:]
        fields.append(np.concatenate([*head, increments]))
    return fields, edges[-1]


def _sound_fields(message: Message, sequence: tuple[int, ...], places: list[int]) -> list[np.ndarray]:
    """The bits of some fields in compressed form, or none unless all fields fill the data section exactly."""
    gather = _from_compressed if message.compressed else _from_uncompressed
    try:
        fields, end = gather(message, _widths(sequence), places)
    except IndexError:  # a count is impossible, or leads past the end
        return []
    spare_bits = 8 * len(message.values) - end
    has_appendix = message.compressed and message.descriptors != descriptor_bytes(*sequence)  # quality marks
    fits = spare_bits >= 0 and (spare_bits <= MOST_PADDING_BITS or has_appendix)
    return fields if fits and message.subsets else []


def unpack(message: Message, sequence: tuple[int, ...], keys: Sequence[str], out: FloatArray) -> bool:
    """Fill `out`, (key, subset), with NaN for what is missing or absent. False if the message is damaged."""
    import eccodes

    wanted = _wanted(sequence, tuple(keys))
    if not (fields := _sound_fields(message, sequence, [field.place for field in wanted])):
        return False
    rows, _, descriptors = zip(*wanted[: len(fields)], strict=True)
    plain = plain_message(
        message.subsets, b"".join(descriptors), np.packbits(np.concatenate(fields)).tobytes()
    )
    with ECCODES_LOCK, released(eccodes.codes_new_from_message(plain)) as handle:
        eccodes.codes_set(handle, "skipExtraKeyAttributes", 1)
        numbers = eccodes.codes_get_double_array(handle, "numericValues")
    numbers[numbers == eccodes.CODES_MISSING_DOUBLE] = np.nan
    out[list(rows)] = numbers.astype(np.float32).reshape(message.subsets, len(rows)).T
    out[list(set(range(len(keys))) - set(rows))] = np.nan
    return True
