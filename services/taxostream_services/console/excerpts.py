"""A page as plain text for a person to read. Its markup is skipped as the model skips it."""

from typing import Final, NamedTuple

import numpy as np

from taxostream import Page
from taxostream.taxonomy.names import tidy
from taxostream.text import pack
from taxostream.text.markup import strip_markup, unescape
from taxostream.text.wide import PADDING

_LINE: Final = 300
_HTML: Final = 2
_ROOM: Final = 1 << 16


class Excerpt(NamedTuple):
    id: str
    title: str
    url: str
    text: str


def excerpt(page: Page, characters: int) -> Excerpt:
    title, body = _visible(page.html) if page.html else ("", "")
    text = "\n\n".join(filter(None, [(page.text or "").strip(), body]))
    return Excerpt(
        _cut(str(page.id), _LINE),
        _cut((page.title or "").strip() or title, _LINE),
        _cut(page.url or "", _LINE),
        _cut(text, characters),
    )


def _visible(html: str) -> tuple[str, str]:
    """The title and the text."""
    packed, plain = pack([Page(html=html)]), np.empty(_ROOM + PADDING, np.uint8)
    data, tables = packed.data, packed.tables
    start, end = packed.bounds[0, _HTML].tolist()
    size, start, end = strip_markup(data, start, end, tables, plain, _ROOM)
    body = plain[:size].tobytes()
    title = plain[: unescape(data, start, end, tables, plain, 0, _ROOM)].tobytes()
    return tidy(title.decode(errors="ignore")), tidy(body.decode(errors="ignore"))


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[:characters] + "…"
