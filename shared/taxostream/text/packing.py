"""A batch of pages as arrays that a kernel can read."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import inlined, kernel
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.text.characters import TABLES, Tables
from taxostream.text.wide import LINE, PADDING, Bytes, get, prefetch

_FIELDS: Final = ("title", "text", "html", "url")
_PADDING: Final = bytes(PADDING)
_NIL, _SHORT_STRING, _STRING_8, _STRING_32, _ARRAY_16, _ARRAY_32 = 192, 160, 217, 219, 220, 221

_encode = msgspec.msgpack.Encoder().encode


class Packed(NamedTuple):
    """The text of a batch of pages. Threads may share it."""

    data: Bytes
    """MessagePack for `[titles, texts, htmls, urls, padding]`, which takes one call into C."""
    bounds: NDArray[np.int64]
    """`[page, field]` holds the start and end of that field's UTF-8 in `data`."""
    tables: Tables
    largest: int
    """The bytes in the largest page."""


@kernel
def _index(data: Bytes, bounds: NDArray[np.int64]) -> int:
    """Fill `bounds`. Give the size of the largest page, or -1 if a field is not text."""
    at = 1
    for field in range(bounds.shape[1]):
        header = get(data, at)
        at += 5 if header == _ARRAY_32 else 3 if header == _ARRAY_16 else 1
        for page in range(len(bounds)):
            header, size = get(data, at), 0
            at += 1
            if header & 0xE0 == _SHORT_STRING:
                size = header & 0x1F
            elif _STRING_8 <= header <= _STRING_32:
                for _ in range(1 << (header - _STRING_8)):
                    size = size << 8 | get(data, at)
                    at += 1
            elif header != _NIL:
                return -1
            bounds[page, field, 0], bounds[page, field, 1] = at, at + size
            at += size
    largest = 0
    for page in range(len(bounds)):
        size = 0
        for field in range(bounds.shape[1]):
            size += bounds[page, field, 1] - bounds[page, field, 0]
        largest = max(largest, size)
    return largest


@inlined
def fetch_page(packed: Packed, page: int) -> None:
    """Start bringing the start of a page's fields into the cache, and the bounds of a later one."""
    for field in range(len(_FIELDS)):
        for offset in (0, LINE):
            prefetch(packed.data, packed.bounds[page, field, 0] + offset)
    prefetch(packed.bounds, (page + 2) * 2 * len(_FIELDS))


def pack(pages: Sequence[Page]) -> Packed:
    """Lay out a batch for `tokenise`. Raises InputError for a field that is not text or None."""
    bounds = np.empty((len(pages), len(_FIELDS), 2), np.int64)
    try:
        titles, texts = [page.title for page in pages], [page.text for page in pages]
        htmls, urls = [page.html for page in pages], [page.url for page in pages]
        data = np.frombuffer(_encode((titles, texts, htmls, urls, _PADDING)), np.uint8)
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError):
        largest = -1
    else:
        largest = _index(data, bounds)
    if largest < 0:
        return pack([_encodable(page) for page in pages])
    return Packed(data, bounds, TABLES, largest)


def _encodable(page: object) -> Page:
    """Copy a page with plain strings and no lone surrogate, or say what is wrong with it."""
    if not isinstance(page, Page):
        raise InputError(f"a page is of type {type(page).__name__}; pass taxostream.Page objects")
    fields = {}
    for name in _FIELDS:
        value = getattr(page, name)
        if isinstance(value, str):
            fields[name] = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        elif value is not None:
            raise InputError(
                f'page "{page.id}": {name} is of type {type(value).__name__}; give text or None'
            )
    return Page(**fields)
