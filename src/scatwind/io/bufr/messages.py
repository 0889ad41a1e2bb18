"""Finding the whole BUFR messages in a file, and noticing those that are not whole."""

import re
from typing import NamedTuple

from scatwind.io.files.limits import MAX_RECORDS, require_within

START, END = b"BUFR", b"7777"
EDITIONS = (2, 3, 4)
INDICATOR_BYTES = 8
#: Some encoders round the length up, to a word of any bytes or to a record of blank ones.
WORD_BYTES = 8
_PADDING = re.compile(rb"[\0 ]*")
#: Bulletin headers and padding are text and zeros. Every message has more other bytes than this.
FEWEST_BINARY_BYTES = 16
_TEXT = bytes(range(32, 127)) + b"\0\x01\x03\r\n"
#: ecCodes is given this version of the WMO tables. Our sequences are the same in every version that has them.
TABLES_VERSION = 13
_COMPRESSED, _OBSERVED, _HAS_SECTION_2 = 0x40, 0x80, 0x80


class Message(NamedTuple):
    """What the sections of a message hold."""

    offset: int
    end: int
    origin: bytes  # centre, data category and table versions
    subsets: int
    compressed: bool
    descriptors: bytes
    values: bytes


def descriptor_bytes(*descriptors: int) -> bytes:
    """Descriptors such as 312061, as section 3 stores them."""
    return b"".join(bytes([code // 100_000 << 6 | code // 1000 % 100, code % 1000]) for code in descriptors)


def _message_at(data: bytes, start: int) -> Message | None:
    """The message that starts here, if its sections add up to its length, which may count padding."""

    def number(at: int, size: int = 3) -> int:
        return int.from_bytes(data[at : at + size])

    stated_end, edition = start + number(start + 4), number(start + 7, 1)
    if edition not in EDITIONS:
        return None
    first = start + INDICATOR_BYTES
    flags_at, date_at = (9, 15) if edition == 4 else (7, 12)
    second = first + number(first)
    third = second + (number(second) if number(first + flags_at, 1) & _HAS_SECTION_2 else 0)
    fourth = third + number(third)
    end = fourth + number(fourth) + len(END)
    if end > stated_end or fourth < third + 9 or not data.startswith(END, end - len(END)):
        return None
    if stated_end > end + WORD_BYTES and not _PADDING.fullmatch(data, end, stated_end):
        return None
    descriptors = data[third + 7 : fourth - (fourth - third + 1) % 2]
    origin, compressed = data[first + 3 : first + date_at], bool(data[third + 6] & _COMPRESSED)
    return Message(
        start, end, origin, number(third + 4, 2), compressed, descriptors, data[fourth + 4 : end - len(END)]
    )


def _is_start(data: bytes, position: int) -> bool:
    """The word also occurs in text, where no edition number follows it."""
    return data[position + 7 : position + 8] <= bytes([max(EDITIONS)])


def holds_bufr(data: bytes) -> bool:
    position = 0
    for _ in range(MAX_RECORDS):
        if (position := data.find(START, position)) < 0 or _is_start(data, position):
            return position >= 0
        position += len(START)
    return False


def _ends_like_a_message(stray: bytes) -> bool:
    return len(stray.rpartition(END)[0].translate(None, _TEXT)) > FEWEST_BINARY_BYTES


def split_messages(data: bytes) -> tuple[list[Message], list[int]]:
    """The whole messages, and the offsets of those that are damaged or cut short."""
    require_within(data.count(START), MAX_RECORDS, "messages")
    messages: list[Message] = []
    broken: list[int] = []
    accounted = position = 0
    while True:
        start = data.find(START, position)
        position = start + len(START)
        if start >= 0 and not _is_start(data, start):
            continue
        stop = len(data) if start < 0 else start
        after_whole = not broken or broken[-1] < accounted
        cut_in_start = start < 0 and data.endswith((START[:1], START[:2], START[:3]))
        if after_whole and (cut_in_start or _ends_like_a_message(data[accounted:stop])):
            broken.append(accounted)
        if start < 0:
            return messages, broken
        if message := _message_at(data, start):
            messages.append(message)
            accounted = position = message.end
        else:
            broken.append(accounted := start)


def plain_message(subsets: int, descriptors: bytes, values: bytes) -> bytes:
    """A compressed edition 4 message with no local section, centre or date."""
    sections = (
        bytes(10) + bytes([TABLES_VERSION]) + bytes(8),
        bytes(1) + subsets.to_bytes(2) + bytes([_OBSERVED | _COMPRESSED]) + descriptors,
        bytes(1) + values,
    )
    body = b"".join((3 + len(section)).to_bytes(3) + section for section in sections) + END
    return START + (INDICATOR_BYTES + len(body)).to_bytes(3) + bytes([4]) + body
