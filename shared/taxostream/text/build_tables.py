"""Write `tables.zlib`: `python -m taxostream.text.build_tables`, with Python 3.13 (Unicode 15.1).

A change in the result changes hashes, and so needs a new `TOKENISER_VERSION`.
"""

import struct
import unicodedata
import zlib
from html.entities import html5

from taxostream.text import tables

_UNSPACED_NAMES = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA ", "KATAKANA", "HENTAIGANA ", "BOPOMOFO ", "HANGUL "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TIBETAN ", "TAI ", "NEW TAI ", "YI "),
    *("JAVANESE ", "BALINESE "),
)
_SPECIAL = {
    "\N{LATIN SMALL LETTER DOTLESS I}": "i",  # Its capital is I, which folds to i.
    "\N{ARABIC TATWEEL}": "",
    "\N{ZERO WIDTH SPACE}": " ",
    # Normalisation would glue "tm" to the name before them.
    "\N{TRADE MARK SIGN}": " ",
    "\N{SERVICE MARK}": " ",
}
_INVISIBLE_NAMES = ("VARIATION SELECTOR", "GRAPHEME JOINER", "FILLER")


def _is_invisible(character: str) -> bool:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    return category == "Cf" or (
        category in ("Mn", "Lo") and any(n in name for n in _INVISIBLE_NAMES)
    )


def _replacement(character: str) -> str:
    if "가" <= character <= "힣":  # Hangul is kept as syllables.
        return character
    text = _SPECIAL.get(character, character)
    for _ in range(2):
        text = unicodedata.normalize("NFKD", text).casefold()
    return "".join(_SPECIAL.get(part, part) for part in text if not _is_invisible(part))


def _entry(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return tables.MARK | unicodedata.combining(character) << tables.DETAIL_SHIFT
    if category[0] not in "LN":
        return tables.SEPARATOR
    if "\u1161" <= character <= "\u1175" or "\u11a8" <= character <= "\u11c2":
        return tables.JAMO
    if category != "Nd" and unicodedata.name(character, "").startswith(_UNSPACED_NAMES):
        return tables.UNSPACED
    return tables.LETTER


def _entity_slots() -> list[int]:
    slots = [[0] * tables.SLOT_SIZE for _ in range(tables.ENTITY_SLOTS)]
    for name, text in sorted(html5.items()):
        key = 0
        for byte in name.encode():
            key = tables.extend_key(key, byte)
        slot = key % tables.ENTITY_SLOTS
        while slots[slot][0]:
            slot = (slot + 1) % tables.ENTITY_SLOTS
        slots[slot] = [key, *map(ord, text.ljust(2, "\0"))]
    return [value for filled in slots for value in filled]


def build() -> bytes:
    """The inflated tables, for this Python's Unicode version."""
    values = [0] * tables.ENTITIES + _entity_slots()
    starts: dict[tuple[int, ...], int] = {}

    def place(run: tuple[int, ...]) -> int:
        if run not in starts:
            starts[run] = len(values)
            values.extend(run)
        return starts[run]

    def entry(character: str) -> int:
        if unicodedata.category(character) in ("Cn", "Co", "Cs"):
            return tables.SEPARATOR
        text = _replacement(character)
        if text == character:
            return _entry(character)
        where = place(tuple(map(ord, text)))
        return tables.REPLACED | len(text) << tables.DETAIL_SHIFT | where << tables.WHERE_SHIFT

    for index, first in enumerate(range(0, tables.CODE_POINTS, tables.RUN)):
        values[index] = place(tuple(entry(chr(first + i)) for i in range(tables.RUN)))
    return struct.pack(f"<{len(values)}I", *values)


if __name__ == "__main__":
    tables.FILE.write_bytes(zlib.compress(build(), 9))
