"""Tokens back to the words that they were hashed from."""

import unicodedata
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import kernel
from taxostream.events import Page
from taxostream.text.folding import MARGIN, PAIR
from taxostream.text.packing import pack
from taxostream.text.tokeniser import new_tokens, tokenise
from taxostream.text.tokens import Tokens, word_size
from taxostream.text.wide import (
    BLOCK,
    SPACE,
    Bytes,
    blank_bits,
    borrow,
    first_bit,
    get,
    later_bits,
    put,
)

_END_OF_LINE = ord("\n")


@kernel
def locate(tokens: Tokens, count: int) -> NDArray[np.int32]:
    """For each token, where it starts in `tokens.folded` and where its last word does."""
    folded, places = borrow(tokens.folded), np.empty((count, 2), np.int32)
    block, token, previous = MARGIN, 0, 0
    while token < count:
        found = ~blank_bits(folded, block) & blank_bits(folded, block - 1)
        while found:
            start, found = block + first_bit(found), later_bits(found)
            for first in (start, previous):
                places[token, 0], places[token, 1] = first, start
                token += 1
                if get(folded, start - 1) != PAIR:
                    break
            previous = start
        block += BLOCK
    return places


@kernel
def add_line(
    text: Bytes, size: int, tokens: Tokens, places: NDArray[np.int32], chosen: NDArray[np.int32]
) -> int:
    """Spell out the `chosen` tokens after `text[:size]`, and give the new size, even if too large.

    `places` is from `locate`.
    """
    folded, last_byte = tokens.folded, len(text) - 1
    for token in chosen:
        last_word = int(places[token, 1])
        for at in range(places[token, 0], last_word + word_size(folded, last_word)):
            put(text, min(size, last_byte), get(folded, at))
            size += get(folded, at) != PAIR
        put(text, min(size, last_byte), SPACE)
        size += 1
    put(text, min(size, last_byte), _END_OF_LINE)
    return size + 1


def spelt(add_lines: Callable[[Bytes], int], likely_size: int) -> list[list[str]]:
    """The words of each line that `add_lines` writes. Short of room, it is called again."""
    text = np.empty(likely_size + 1, np.uint8)
    while (size := add_lines(text)) > len(text):
        text = np.empty(size, np.uint8)
    lines = unicodedata.normalize("NFC", text[:size].tobytes().decode()).split("\n")
    return [line.split() for line in lines[:-1]]


def words(page: Page) -> list[str]:
    """The page's words as they are hashed, one for each token and in the same order."""
    packed = pack([page])
    tokens = new_tokens(packed)
    count = tokenise(packed, 0, tokens)
    places, every = locate(tokens, count), np.arange(count, dtype=np.int32)
    return spelt(lambda text: add_line(text, 0, tokens, places, every), packed.largest)[0]
