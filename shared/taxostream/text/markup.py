"""HTML to plain text in one pass, without a tree.

Every search starts where the last one ended, and what is never closed runs to the end of the page
as it does in a browser, so the time is linear however broken the page is.
"""

from typing import Final

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.text.characters import Tables
from taxostream.text.entities import AMPERSAND, decode_entity
from taxostream.text.wide import (
    BLOCK,
    SPACE,
    Bytes,
    blank_bits,
    borrow,
    copy_until,
    equal_bits,
    find,
    first_bit,
    get,
    later_bits,
    load8,
    low_bytes,
    put,
)

_OPEN, _CLOSE, _SLASH, _EQUALS, _QUOTE, _APOSTROPHE, _BANG, _QUESTION, _A, _Z = b"<>/=\"'!?az"
_LOWER: Final = 0x2020_2020_2020_2020


def _key(name: str) -> int:
    """Up to eight letters as `load8` reads them."""
    return int.from_bytes(name.encode(), "little")


_BLOCK_TAG, _INLINE, _HIDDEN, _TITLE, _META, _SVG = range(6)
_TAGS: Final = {
    _INLINE: "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s "
    "samp small span strike strong sub sup time tt u var wbr",
    _HIDDEN: "script style template iframe noembed",
    _TITLE: "title",
    _META: "meta",
    _SVG: "svg",
}
_KINDS: Final = {_key(name): kind for kind, names in _TAGS.items() for name in names.split()}
# A perfect hash table: row `key % _SLOTS` holds a tag's key and kind.
_SLOTS: Final = next(n for n in range(64, 4096) if len({k % n for k in _KINDS}) == len(_KINDS))
_TAG_TABLE: Final = np.zeros((_SLOTS, 2), np.int64)
_TAG_TABLE[[key % _SLOTS for key in _KINDS]] = list(_KINDS.items())

_DASHES, _DASHES_BANG = _key("--"), _key("--!")
_NAME, _CONTENT, _DESCRIPT, _ION = map(_key, ("name", "content", "descript", "ion"))


@inlined
def _lowered(source: Bytes, at: int, size: int) -> int:
    return int(low_bytes(load8(source, at) | _LOWER, size))


@inlined
def _tag_name(source: Bytes, at: int) -> int:
    """The key of the tag name at `at`; 0 if it is longer than any that matters."""
    size = first_bit(blank_bits(source, at) | equal_bits(source, at, _CLOSE, _SLASH))
    return _lowered(source, at, size) & 0x7FFF_FFFF_FFFF_FFFF if size <= 8 else 0


@inlined
def _tag_end(source: Bytes, at: int, end: int) -> int:
    """The position of the ">" that ends a tag, past any in quoted values, or `end`."""
    while True:
        at = find(source, at, end, (_CLOSE, _QUOTE, _APOSTROPHE))
        byte = get(source, at)
        if at == end or byte == _CLOSE:
            return at
        before = at - 1
        while get(source, before) <= SPACE:
            before -= 1
        if get(source, before) == _EQUALS:
            at = find(source, at + 1, end, (byte,))
        at += 1


@inlined
def _declaration_end(source: Bytes, start: int, end: int) -> int:
    """The position of the ">" that ends the comment or doctype at `start`, or `end`."""
    is_comment = get(source, start + 1) == _BANG and load8(source, start + 2) & 0xFFFF == _DASHES
    at = start
    while True:
        at = find(source, at + 1, end, (_CLOSE,))
        last = load8(source, at - 3) & 0xFFFFFF
        if at == end or not is_comment or last >> 8 == _DASHES or last == _DASHES_BANG:
            return at


@kernel
def _closing_tag(source: Bytes, start: int, end: int, name: int) -> int:
    """The position of the first closing tag with this name, or `end`."""
    for block in range(start, end, BLOCK):
        found = equal_bits(source, block, _OPEN) & equal_bits(source, block + 1, _SLASH)
        while found:
            at = block + int(first_bit(found))
            if at + 2 < end and _tag_name(source, at + 2) == name:
                return at
            found = later_bits(found)
    return end


@inlined
def _skip_blanks(source: Bytes, at: int, end: int) -> int:
    while at < end and get(source, at) <= SPACE:
        at += 1
    return at


@kernel
def _description(source: Bytes, at: int, end: int) -> tuple[int, int]:
    """Where the content of the meta tag `source[at:end]` is, if it is the description."""
    is_description, content = False, (0, 0)
    while at < end:
        start = at = _skip_blanks(source, at, end)
        while at < end and get(source, at) > SPACE and get(source, at) != _EQUALS:
            at += 1
        attribute = _lowered(source, start, at - start)
        at = _skip_blanks(source, at, end)
        if at == end or get(source, at) != _EQUALS:
            continue
        start = at = _skip_blanks(source, at + 1, end)
        quote = get(source, at)
        if quote in (_QUOTE, _APOSTROPHE):
            start += 1
            at = find(source, start, end, (quote,))
        else:
            while at < end and get(source, at) > SPACE:
                at += 1
        if attribute == _CONTENT:
            content = start, at
        elif attribute == _NAME and _lowered(source, start, 8) == _DESCRIPT:
            is_description = _lowered(source, start + 8, at - start - 8) == _ION
        at += 1
    return content if is_description else (0, 0)


@kernel
def unescape(
    source: Bytes, at: int, end: int, tables: Tables, plain: Bytes, out: int, full: int
) -> int:
    """Append text that holds no tags to `plain[:out]`, up to `full`; give the new length."""
    while at < end and out < full:
        if get(source, at) == AMPERSAND:
            at, out = decode_entity(source, at, end, tables, plain, out)
        else:
            size = copy_until(source, at, min(end - at, full - out), (AMPERSAND,), plain, out)
            at += size
            out += size
    return min(out, full)


@inlined
def _separate(plain: Bytes, out: int) -> int:
    put(plain, out, SPACE)
    return out + int(out > 0 and get(plain, out - 1) > SPACE)


@kernel
def strip_markup(
    source: Bytes, at: int, end: int, tables: Tables, plain: Bytes, full: int
) -> tuple[int, int, int]:
    """Write a page's text and description to `plain`, up to `full`.

    Gives their length, and where in `source` the title starts and ends.
    """
    source, tables, plain = borrow(source), borrow(tables), borrow(plain)
    out = title_start = title_end = 0
    described = in_svg = False
    while at < end and out < full:
        size = copy_until(source, at, min(end - at, full - out), (_OPEN, AMPERSAND), plain, out)
        at += size
        out += size
        if at == end or out == full:
            break
        if get(source, at) == AMPERSAND:
            at, out = decode_entity(source, at, end, tables, plain, out)
            continue

        second = get(source, at + 1)
        closing = second == _SLASH
        name_start = at + 1 + closing
        if not _A <= get(source, name_start) | 0x20 <= _Z:
            if second in (_BANG, _QUESTION, _SLASH):
                at = _declaration_end(source, at, end)
            else:  # As in "a < b".
                out = _separate(plain, out)
            at += 1
            continue

        name = _tag_name(source, name_start)
        kind = _TAG_TABLE[name % _SLOTS, 1] if _TAG_TABLE[name % _SLOTS, 0] == name else _BLOCK_TAG
        tag_end = _tag_end(source, name_start, end)
        at = tag_end + 1
        if kind != _INLINE:
            out = _separate(plain, out)
        if kind <= _INLINE:
            continue
        empty = closing or ((in_svg or kind == _SVG) and get(source, tag_end - 1) == _SLASH)
        if kind == _SVG:
            in_svg = not empty
        elif empty or tag_end == end:
            continue
        elif kind == _HIDDEN:
            at = _closing_tag(source, at, end, name)
        elif kind == _META:
            if not described:
                start, stop = _description(source, name_start, tag_end)
                out = _separate(plain, unescape(source, start, stop, tables, plain, out, full))
                described = start < stop
        elif in_svg or title_start:  # An icon's tooltip, or a second title.
            at = find(source, at, end, (_OPEN,))
        else:
            title_start, title_end = at, _closing_tag(source, at, end, name)
            if title_end == end:
                title_end = find(source, at, end, (_OPEN,))
            at = title_end
    return min(out, full), title_start, title_end
