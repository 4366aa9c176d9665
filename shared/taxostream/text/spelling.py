"""Tokens back to the words that they were hashed from."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import inlined, kernel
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


class Lines(NamedTuple):
    """Lists of words in UTF-8, a line each, in the first `size` bytes of `text`."""

    text: Bytes
    size: int

    def words(self) -> list[list[str]]:
        text = unicodedata.normalize("NFC", self.text[: self.size].tobytes().decode())
        return [line.split() for line in text.split("\n")[:-1]]


def new_lines() -> Lines:
    return Lines(np.empty(0, np.uint8), 0)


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


@inlined
def _end(folded: Bytes, places: NDArray[np.int32], token: int) -> int:
    last = int(places[token, 1])
    return last + word_size(folded, last)


@kernel
def add_line(
    lines: Lines, tokens: Tokens, places: NDArray[np.int32], chosen: NDArray[np.int32]
) -> Lines:
    """Spell out the `chosen` tokens. `places` is from `locate`."""
    folded, text, size = borrow(tokens.folded), lines.text, lines.size
    most = size + 1
    for token in chosen:
        most += _end(folded, places, token) - places[token, 0] + 1
    if len(text) < most:
        text = np.empty(2 * most, np.uint8)
        for at in range(size):
            put(text, at, get(lines.text, at))
    for token in chosen:
        for at in range(places[token, 0], _end(folded, places, token)):
            put(text, size, get(folded, at))
            size += get(folded, at) != PAIR
        put(text, size, SPACE)
        size += 1
    put(text, size, _END_OF_LINE)
    return Lines(text, size + 1)


def words(page: Page) -> list[str]:
    """The page's words as they are hashed, one for each token and in the same order."""
    packed = pack([page])
    tokens = new_tokens(packed)
    count = tokenise(packed, 0, tokens)
    every = np.arange(count, dtype=np.int32)
    return add_line(new_lines(), tokens, locate(tokens, count), every).words()[0]
