"""Unpacking a BUFR message's values with ecCodes.

ecCodes trusts a message: a wrong bit count gives it garbage or a crash, and it spends seconds and gigabytes
on a large uncompressed one. So the bit counts are checked here first, and it only sees compressed messages.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from scatwind.conventions.arrays import FloatArray
from scatwind.io.bufr.messages import TABLES_VERSION, Message, descriptor_bytes, plain_message
from scatwind.io.files.eccodes_lock import ECCODES_LOCK

INCREMENT_WIDTH_BITS = 6
REPLICATION_BITS = 8
#: Encoders pad the data section to a whole byte, an even length or a word.
MOST_PADDING_BITS = 64


class Fields(NamedTuple):
    """Bit widths of a sequence's fields: those that occur once, then those that repeat at its end."""

    keys: frozenset[str]
    once: list[int]
    repeated: list[int]


@contextmanager
def released(handle: Any) -> Iterator[Any]:
    import eccodes

    try:
        yield handle
    finally:
        eccodes.codes_release(handle)


@cache
def _fields(sequence: tuple[int, ...]) -> Fields:
    import eccodes

    with ECCODES_LOCK, released(eccodes.codes_bufr_new_from_samples("BUFR4")) as handle:
        eccodes.codes_set(handle, "masterTablesVersionNumber", TABLES_VERSION)
        eccodes.codes_set_array(handle, "unexpandedDescriptors", sequence)
        ranks: Counter[str] = Counter()
        groups: list[dict[str, int]] = [{}, {}]
        for name in eccodes.codes_get_array(handle, "expandedAbbreviations"):
            ranks[name] += 1
            if not (name.isdigit() or name == "delayedDescriptorReplicationFactor"):
                key = f"#{ranks[name]}#{name}"
                groups[ranks["delayedDescriptorReplicationFactor"]][key] = eccodes.codes_get(
                    handle, f"{key}->width"
                )
    return Fields(frozenset(groups[0]), list(groups[0].values()), list(groups[1].values()))


def _bits(values: bytes, position: int, width: int) -> int:
    """A number of up to 8 bits."""
    return int.from_bytes(values[position >> 3 : (position >> 3) + 2].ljust(2, b"\0")) >> (
        16 - width - position % 8
    ) & ((1 << width) - 1)


def _compressed_bits(message: Message, fields: Fields) -> int:
    """Each field is a base value, the width of its increments, and one increment for each subset."""

    def skip(position: int, widths: list[int]) -> int:
        for width in widths:
            increment_bits = _bits(message.values, position + width, INCREMENT_WIDTH_BITS)
            if increment_bits > width + 1:
                return 8 * len(message.values) + 1
            position += width + INCREMENT_WIDTH_BITS + increment_bits * message.subsets
        return position

    position = skip(0, fields.once)
    if not fields.repeated:
        return position
    repeats = _bits(message.values, position, REPLICATION_BITS)
    if _bits(message.values, position + REPLICATION_BITS, INCREMENT_WIDTH_BITS):
        return 8 * len(message.values) + 1
    return skip(position + REPLICATION_BITS + INCREMENT_WIDTH_BITS, fields.repeated * repeats)


def _subset_starts(message: Message, fields: Fields) -> list[int]:
    """The bit at which each uncompressed subset starts, and that at which the last ends."""
    starts, once, repeated = [0], sum(fields.once), sum(fields.repeated)
    for _ in range(message.subsets):
        end = starts[-1] + once
        starts.append(
            end + REPLICATION_BITS + repeated * _bits(message.values, end, REPLICATION_BITS)
            if repeated
            else end
        )
    return starts


def _as_compressed(values: bytes, starts: list[int], fields: Fields) -> bytes:
    """The same bits, field by field, as full-width increments on a base of zero. No repeats are kept."""
    bits = np.unpackbits(np.frombuffer(values, np.uint8))
    subsets = np.lib.stride_tricks.sliding_window_view(bits, sum(fields.once))[starts]
    pieces = []
    for field in np.split(subsets, np.cumsum(fields.once)[:-1], axis=1):
        width = np.unpackbits(np.uint8(field.shape[1]))[-INCREMENT_WIDTH_BITS:]
        pieces += [np.zeros(field.shape[1], np.uint8), width, field.ravel()]
    pieces.append(np.zeros(REPLICATION_BITS + INCREMENT_WIDTH_BITS, np.uint8))
    return np.packbits(np.concatenate(pieces)).tobytes()


def _sound_values(message: Message, sequence: tuple[int, ...]) -> bytes | None:
    """The data section in compressed form, if its fields fill it exactly."""
    fields = _fields(sequence)
    starts = [_compressed_bits(message, fields)] if message.compressed else _subset_starts(message, fields)
    spare_bits = 8 * len(message.values) - starts[-1]
    has_appendix = message.compressed and message.descriptors != descriptor_bytes(*sequence)  # quality marks
    if spare_bits < 0 or (spare_bits > MOST_PADDING_BITS and not has_appendix) or not message.subsets:
        return None
    return message.values if message.compressed else _as_compressed(message.values, starts[:-1], fields)


def unpack(message: Message, sequence: tuple[int, ...], keys: Sequence[str]) -> FloatArray | None:
    """Values as (key, subset), with NaN for what is missing or not in the sequence. None if it is damaged."""
    import eccodes

    if (sound := _sound_values(message, sequence)) is None:
        return None
    plain = plain_message(message.subsets, descriptor_bytes(*sequence), sound)
    values = np.full((len(keys), message.subsets), np.nan)
    with ECCODES_LOCK, released(eccodes.codes_new_from_message(plain)) as handle:
        eccodes.codes_set(handle, "skipExtraKeyAttributes", 1)
        eccodes.codes_set(handle, "unpack", 1)
        for row, key in zip(values, keys, strict=True):
            if key in _fields(sequence).keys:
                row[:] = eccodes.codes_get_double_array(handle, key)  # a constant field is one value
    values[values == eccodes.CODES_MISSING_DOUBLE] = np.nan
    return values.astype(np.float32)
