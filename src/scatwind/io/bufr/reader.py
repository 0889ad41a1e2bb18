"""BUFR files: picking out the scatterometer messages, and reporting those that are lost."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from scatwind.errors import SwathError
from scatwind.io.bufr import ascat, ers
from scatwind.io.bufr.messages import Message, descriptor_bytes, holds_bufr, split_messages
from scatwind.io.bufr.subsets import Subsets
from scatwind.io.bufr.values import unpack
from scatwind.io.files.damage import lost_parts, with_damage
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.swaths.rows import in_time_order

NAME = "BUFR"
_SEQUENCES = {
    descriptor_bytes(*sequence): (product, sequence)
    for product in (ascat, ers)
    for sequence in product.SEQUENCES
}


class Decoded(NamedTuple):
    """The whole scatterometer messages of a file. `product` is the module that knows their sequence."""

    product: ModuleType
    platform: str
    subsets: Subsets
    damage: str | None


def _platform(satellite: Any, instrument: Any) -> str | None:
    """A message that names no satellite, as one of simulated data does, must name its instrument."""
    if np.isnan(satellite) and instrument in ascat.INSTRUMENT_CODES:
        return "unknown"
    return (ascat.PLATFORMS | ers.PLATFORMS).get(satellite)


def recognises(data: bytes) -> bool:
    return holds_bufr(data)


def _sequence_of(message: Message) -> tuple[ModuleType, tuple[int, ...]] | None:
    return next((found for codes, found in _SEQUENCES.items() if message.descriptors.startswith(codes)), None)


def _is_garbled(message: Message, kinds: set[tuple[bytes, bytes]]) -> bool:
    """Whether a message of an unknown kind is one of `kinds` with a wrong byte in its descriptors."""
    return any(
        message.origin == origin
        and len(message.descriptors) == len(codes)
        and sum(a != b for a, b in zip(message.descriptors, codes, strict=True)) <= 1
        for origin, codes in kinds
    )


def _scatterometer_messages(messages: list[Message]) -> list[Message]:
    """Each once, with any that a damaged descriptor disguises."""
    kinds = {(message.origin, message.descriptors) for message in messages if _sequence_of(message)}
    ours = [message for message in messages if _sequence_of(message) or _is_garbled(message, kinds)]
    return list(
        {(message.subsets, message.descriptors, message.values): message for message in ours}.values()
    )


def _no_messages(damage: str | None) -> SwathError:
    return SwathError(
        f"{damage}, and no whole ASCAT or ERS message is left; fetch it again"
        if damage
        else "not a swath: its BUFR messages are neither ASCAT (3 12 061) nor ERS (3 12 021)"
    )


def decode(data: bytes, keys_of: Callable[[ModuleType], Sequence[str]]) -> Decoded:
    """Unpack some keys of every whole message. They must start with `IDENTITY`."""
    whole, broken = split_messages(data)
    messages = _scatterometer_messages(whole)
    require_within(total := sum(message.subsets for message in messages), MAX_CELLS, "cells")
    sequences = list(map(_sequence_of, messages))
    if not (products := [found[0] for found in sequences if found]):
        raise _no_messages(lost_parts("message", broken))
    keys = keys_of(products[0])
    values, opens_message = np.empty((len(keys), total), np.float32), np.zeros(total, bool)
    platforms, filled = set(), 0
    for message, found in zip(messages, sequences, strict=True):
        out = values[:, filled : filled + message.subsets]
        if found and unpack(message, found[1], keys, out) and (platform := _platform(*out[:2, 0])):
            platforms.add(platform)
            opens_message[filled] = True
            filled += message.subsets
        else:
            broken.append(message.offset)
    damage = lost_parts("message", broken)
    if not platforms:
        raise _no_messages(damage)
    if len(platforms) > 1:
        raise SwathError(
            f"it mixes {' and '.join(sorted(platforms))}; split it by satelliteIdentifier with bufr_copy"
        )
    if len(set(products)) > 1:
        raise SwathError(
            "it mixes the ASCAT and ERS sequences; split it by unexpandedDescriptors with bufr_copy"
        )
    subsets = Subsets(dict(zip(keys, values[:, :filled], strict=True)), opens_message[:filled])
    return Decoded(products[0], platforms.pop(), subsets, damage)


def read(data: bytes) -> xr.Dataset:
    product, platform, subsets, damage = decode(data, lambda product: product.KEYS)
    return with_damage(in_time_order(product.build(subsets, platform)), damage)
