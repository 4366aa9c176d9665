"""Folded text to tokens: the hash of each word, of its stem, and of each pair of characters."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import inlined, kernel
from taxostream.text.folding import MARGIN, PAIR
from taxostream.text.wide import (
    BLOCK,
    SPACE,
    Bytes,
    blank_bits,
    first_bit,
    get,
    later_bits,
    load8,
    mix,
    put,
    store8,
)

TITLE, TEXT, URL = range(3)

_STEM_CHARACTERS: Final = 5
# Each holds a byte that UTF-8 never does, so no word can cancel one and zero a product.
_WORD: Final = 0x2D35_8DCC_FA6C_78A5
_STEM: Final = 0x4B33_A62E_F833_D4A3
_PAIR: Final = 0x4D5A_2DA5_1DE1_FB47
_SPREAD: Final = 0x5899_65CC_F537_4CC3
_FINISH: Final = 0x1E37_79B9_7F4A_7C15
# A window on this keeps a word's own bytes. Arithmetic for it compiles to unpredictable branches.
_KEEP: Final = np.array([0xFF] * 16 + [0] * 16, np.uint8)


class Tokens(NamedTuple):
    """One page's tokens, as parallel arrays that the next page overwrites. One for each thread."""

    word: NDArray[np.uint64]
    """A hash of the normalised word, never 0, and the same in every field."""
    stem: NDArray[np.uint64]
    """A hash of its first five characters, unrelated to any word's; 0 for a shorter word."""
    field: Bytes
    """TITLE, TEXT or URL."""
    folded: Bytes
    """The page's folded text, then a NUL."""
    plain: Bytes
    """Room for HTML or a URL as plain text."""


@inlined
def _finish(state: int) -> int:
    return int(mix(state, _FINISH)) or 1


@inlined
def _hash(folded: Bytes, at: int, size: int, state: int) -> int:
    """Hash 16 bytes a step, so that nearly every word takes one step and no branch."""
    while size > 16:
        state = mix(load8(folded, at) ^ state, load8(folded, at + 8) ^ _SPREAD)
        at += 16
        size -= 16
    first = load8(folded, at) & load8(_KEEP, 16 - size)
    second = load8(folded, at + 8) & load8(_KEEP, 24 - size)
    return _finish(mix(first ^ state, second ^ _SPREAD))


@inlined
def _stem_size(folded: Bytes, start: int, size: int) -> int:
    """The bytes in a word's first five characters, or 0. Accents (0xCC, 0xCD) do not count."""
    characters = 0
    for offset in range(size):
        byte = get(folded, start + offset)
        characters += (byte & 0xC0 != 0x80) & (byte & 0xFE != 0xCC)
        if characters > _STEM_CHARACTERS:
            return offset
    return size if characters == _STEM_CHARACTERS else 0


@inlined
def _stem(folded: Bytes, start: int, size: int) -> int:
    if load8(folded, start) & 0x8080_8080_8080 == 0:
        return _hash(folded, start, _STEM_CHARACTERS, _STEM) & (_STEM_CHARACTERS - 1 - size) >> 63
    size = _stem_size(folded, start, size) if size >= _STEM_CHARACTERS else 0
    return _hash(folded, start, size, _STEM) if size else 0


@inlined
def word_size(folded: Bytes, start: int) -> int:
    size = int(first_bit(blank_bits(folded, start)))
    if size < BLOCK:
        return size
    size = BLOCK
    while get(folded, start + size) > SPACE:
        size += 1
    return size


@kernel
def split(title_end: int, text_end: int, end: int, tokens: Tokens) -> int:
    """Hash the words of `tokens.folded[:end]`, whose fields end as given, and count the tokens."""
    folded = tokens.folded
    for at in range(end, end + 2 * BLOCK, 8):
        store8(folded, at, 0)
    count = previous = 0
    after_blank = 1
    for block in range(MARGIN, end, 2 * BLOCK):
        blanks = blank_bits(folded, block) | blank_bits(folded, block + BLOCK) << BLOCK
        starts = ~blanks & (blanks << 1 | after_blank)
        after_blank = (blanks >> 63) & 1
        while starts:
            start = block + first_bit(starts)
            starts = later_bits(starts)
            size = word_size(folded, start)
            word = _hash(folded, start, size, _WORD)
            field = int(start >= title_end) + int(start >= text_end)
            put(tokens.word, count, word)
            put(tokens.stem, count, _stem(folded, start, size))
            put(tokens.field, count, field)
            count += 1
            if get(folded, start - 1) == PAIR:
                put(tokens.word, count, _finish(mix(previous ^ _PAIR, word)))
                put(tokens.stem, count, 0)
                put(tokens.field, count, field)
                count += 1
            previous = word
    return count
