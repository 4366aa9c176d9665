"""A page to tokens: markup and escapes out, then each field folded, then one split for them all."""

from typing import Final, cast

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.limits import TEXT_BYTES
from taxostream.text.folding import MARGIN, fold, folded_room
from taxostream.text.markup import strip_markup, unescape
from taxostream.text.packing import Packed
from taxostream.text.tokens import Tokens, split
from taxostream.text.urls import decode_url
from taxostream.text.wide import PADDING, SPACE, borrow, store8

TOKENISER_VERSION: Final = 1
"""Goes up whenever any page's tokens change. A model works only with the version it names."""

_TITLE, _TEXT, _HTML, _URL = range(4)
_PARTS: Final = 5  # Those four, and the HTML's title.
_UNESCAPED_GROWTH: Final = 2  # "&nGt;" is longer decoded.
# Numba compiles a callee afresh for each plain integer constant that it is given.
_ZERO, _MARGIN = cast(int, np.int64(0)), cast(int, np.int64(MARGIN))


def new_tokens(packed: Packed) -> Tokens:
    """Room for any page of the batch. Memory that no token reaches is never touched."""
    size = min(_UNESCAPED_GROWTH * packed.largest, 4 * TEXT_BYTES)
    # A part may pass its room by one character's replacement, which is less than the padding.
    folded = folded_room(size) + _PARTS * (folded_room(0) + PADDING)
    most = folded // 2  # A token takes a byte and a blank; a pair, two characters of three bytes.
    return Tokens(
        np.empty(most, np.uint64),
        np.empty(most, np.uint64),
        np.empty(most, np.uint8),
        np.empty(folded, np.uint8),
        np.empty(size + PADDING, np.uint8),
    )


@inlined
def _read(packed: Packed, page_index: int, field: int) -> tuple[int, int]:
    start, end = packed.bounds[page_index, field, 0], packed.bounds[page_index, field, 1]
    return start, (end if field == _HTML else min(end, start + TEXT_BYTES))


@kernel
def tokenise(packed: Packed, page_index: int, tokens: Tokens) -> int:
    """Fill `tokens`, made by `new_tokens(packed)`, with one page's, and give their number.

    They come in the order title, text, URL. A pair follows its second character.
    """
    data, tables = borrow(packed.data), borrow(packed.tables)
    folded, plain = borrow(tokens.folded), borrow(tokens.plain)
    store8(folded, 0, SPACE << 56)

    start, end = _read(packed, page_index, _TITLE)
    out = fold(data, start, end, tables, folded, _MARGIN)
    start, end = _read(packed, page_index, _HTML)
    body = 0
    if start < end:
        room = min(_UNESCAPED_GROWTH * (end - start), TEXT_BYTES)
        body, start, end = strip_markup(data, start, end, tables, plain, room)
        title = unescape(data, start, end, tables, plain, body, body + room)
        out = fold(plain, body, title, tables, folded, out)
        body = min(body, room - (title - body))
    title_end = out

    start, end = _read(packed, page_index, _TEXT)
    out = fold(data, start, end, tables, folded, out)
    if body:
        out = fold(plain, _ZERO, body, tables, folded, out)
    text_end = out

    start, end = _read(packed, page_index, _URL)
    if start < end:
        out = fold(plain, _ZERO, decode_url(data, start, end, plain), tables, folded, out)
    borrowed = Tokens(borrow(tokens.word), borrow(tokens.stem), borrow(tokens.field), folded, plain)
    return split(title_end, text_end, out, borrowed)
