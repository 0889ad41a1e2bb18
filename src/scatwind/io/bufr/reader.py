"""BUFR files: picking out the scatterometer messages, and reporting those that are lost."""

from types import ModuleType
from typing import NamedTuple

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import FloatArray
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


class _Decoded(NamedTuple):
    product: ModuleType
    platform: str
    values: FloatArray


def recognises(data: bytes) -> bool:
    return holds_bufr(data)


def _sequence_of(message: Message) -> tuple[ModuleType, tuple[int, ...]] | None:
    return next((found for codes, found in _SEQUENCES.items() if message.descriptors.startswith(codes)), None)


def _decode(message: Message) -> _Decoded | None:
    if not (found := _sequence_of(message)):
        return None
    product, sequence = found
    if (values := unpack(message, sequence, product.KEYS)) is None:
        return None
    platform = product.PLATFORMS.get(float(values[product.KEYS.index("#1#satelliteIdentifier"), 0]))
    return _Decoded(product, platform, values) if platform else None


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


def read(data: bytes) -> xr.Dataset:
    whole, broken = split_messages(data)
    decoded: list[_Decoded] = []
    messages = _scatterometer_messages(whole)
    require_within(sum(message.subsets for message in messages), MAX_CELLS, "cells")
    for message in messages:
        if result := _decode(message):
            decoded.append(result)
        else:
            broken.append(message.offset)
    damage = lost_parts("message", broken)
    if not decoded:
        raise SwathError(
            f"{damage}, and no whole ASCAT or ERS message is left; fetch it again"
            if damage
            else "not a swath: its BUFR messages are neither ASCAT (3 12 061) nor ERS (3 12 021)"
        )
    if len(platforms := sorted({part.platform for part in decoded})) > 1:
        raise SwathError(
            f"it mixes {' and '.join(platforms)}; split it by satelliteIdentifier with bufr_copy"
        )
    product = decoded[0].product
    values = np.concatenate([part.values for part in decoded], axis=1)
    opens_message = np.concatenate([np.arange(part.values.shape[1]) == 0 for part in decoded])
    swath = product.build(Subsets(dict(zip(product.KEYS, values, strict=True)), opens_message), platforms[0])
    return with_damage(in_time_order(swath), damage)
