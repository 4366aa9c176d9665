"""Reading and writing UTF-8, and looking a character up in the tables."""

import zlib
from typing import Final

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import inlined
from taxostream.text.tables import CODE_POINTS, FILE, RUN, RUN_BITS
from taxostream.text.wide import Bytes, get, load8, store8

Tables = NDArray[np.uint32]

TABLES: Final[Tables] = np.frombuffer(zlib.decompress(FILE.read_bytes()), np.uint32)
UNREADABLE: Final = 0xFFFD


@inlined
def read_character(source: Bytes, at: int) -> tuple[int, int]:
    """The code point at `at` and its size. A malformed or overlong sequence reads as U+FFFD."""
    raw = load8(source, at)
    if raw & 0xC0C0F0 == 0x8080E0 and raw & 0x200F:
        return (raw & 0x0F) << 12 | (raw >> 2) & 0xFC0 | (raw >> 16) & 0x3F, 3
    if raw & 0x80 == 0:
        return raw & 0x7F, 1
    if raw & 0xC0E0 == 0x80C0 and raw & 0x1E:
        return (raw & 0x1F) << 6 | (raw >> 8) & 0x3F, 2
    code = (raw & 7) << 18 | (raw << 4) & 0x3F000 | (raw >> 10) & 0xFC0 | (raw >> 24) & 0x3F
    if raw & 0xC0C0C0F8 == 0x808080F0 and 0x10000 <= code < CODE_POINTS:
        return code, 4
    return UNREADABLE, 1


@inlined
def encode(code: int) -> tuple[int, int]:
    """A code point's UTF-8 bytes, the first one lowest, and their number."""
    if code < 0x80:
        return code, 1
    if code < 0x800:
        return 0x80C0 | code >> 6 | (code & 0x3F) << 8, 2
    if code < 0x10000:
        return 0x8080E0 | code >> 12 | (code & 0xFC0) << 2 | (code & 0x3F) << 16, 3
    tail = (code & 0x3F000) >> 4 | (code & 0xFC0) << 10 | (code & 0x3F) << 24
    return 0x808080F0 | code >> 18 | tail, 4


@inlined
def write_character(target: Bytes, out: int, code: int) -> int:
    """Write a code point, spoiling the few bytes after it, and give the position after it."""
    raw, size = encode(code)
    store8(target, out, raw)
    return out + size


@inlined
def entry_of(tables: Tables, code: int) -> int:
    """A code point's entry, as `tables.py` lays it out."""
    return int(get(tables, get(tables, code >> RUN_BITS) + (code & (RUN - 1))))


@inlined
def digit_value(byte: int) -> int:
    """The value of a digit in base 36, or 36 for any other byte."""
    if 0x30 <= byte <= 0x39:
        return byte - 0x30
    return (byte | 0x20) - 0x57 if 0x61 <= byte | 0x20 <= 0x7A else 36
