"""HTML text to plain text: character references decoded as the HTML standard has it."""

from typing import Final

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.text.characters import UNREADABLE, Tables, digit_value, write_character
from taxostream.text.tables import CODE_POINTS, ENTITIES, ENTITY_SLOTS, SLOT_SIZE, extend_key
from taxostream.text.wide import Bytes, borrow, get

AMPERSAND, _SHARP, _SEMICOLON, _X = b"&#;x"
_LONGEST_NAME: Final = 32
_LONGEST_BARE_NAME: Final = 6  # Of those that may go without a semicolon, like &nbsp.
_WINDOWS_1252: Final = np.array([*map(ord, bytes(range(0x80, 0xA0)).decode("cp1252", "replace"))])

_extend_key = inlined(extend_key)


@inlined
def _number(source: Bytes, at: int, end: int) -> tuple[int, int]:
    """Read what follows "&#": the code point and the position after it, or 0 and 0."""
    base = 16 if get(source, at) | 0x20 == _X else 10
    first = at + (base == 16)
    at = first
    code = 0
    while at < end and digit_value(get(source, at)) < base:
        code = min(code * base + digit_value(get(source, at)), CODE_POINTS)
        at += 1
    if at == first:
        return 0, 0
    if 0x80 <= code < 0xA0:
        code = _WINDOWS_1252[code - 0x80]
    after = at + (at < end and get(source, at) == _SEMICOLON)
    return (code if code < CODE_POINTS else UNREADABLE), after


@inlined
def _name(source: Bytes, start: int, end: int, tables: Tables) -> tuple[int, int]:
    """Read the longest name after "&": its slot and the position after it, or 0 and 0."""
    key = found = after = 0
    for at in range(start, min(end, start + _LONGEST_NAME)):
        byte = get(source, at)
        if byte != _SEMICOLON and digit_value(byte) == 36:
            break
        key = _extend_key(key, byte)
        if byte == _SEMICOLON or at - start < _LONGEST_BARE_NAME:
            slot = key % ENTITY_SLOTS
            while get(tables, ENTITIES + slot * SLOT_SIZE):
                if get(tables, ENTITIES + slot * SLOT_SIZE) == key:
                    found, after = ENTITIES + slot * SLOT_SIZE, at + 1
                slot = (slot + 1) % ENTITY_SLOTS
        if byte == _SEMICOLON:
            break
    return found, after


@kernel
def decode_entity(
    source: Bytes, at: int, end: int, tables: Tables, plain: Bytes, out: int
) -> tuple[int, int]:
    """Write what the "&" at `at` begins. Give the next positions in `source` and `plain`."""
    source, tables, plain = borrow(source), borrow(tables), borrow(plain)
    second = 0
    if at + 1 < end and get(source, at + 1) == _SHARP:
        code, after = _number(source, at + 2, end)
    else:
        slot, after = _name(source, at + 1, end, tables)
        code, second = get(tables, slot + 1), get(tables, slot + 2)
    if not after:
        code, second, after = AMPERSAND, 0, at + 1
    out = write_character(plain, out, code)
    return after, (write_character(plain, out, second) if second else out)
