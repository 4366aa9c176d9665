"""Text to *folded text*: its normalised words in UTF-8, with blanks between them.

A blank is any byte up to a space, and most are spaces. In a script written without spaces each
character, with its marks, is a word, and the blank `PAIR` stands between neighbours. Accents are
decomposed and in canonical order, which needs no table of compositions; Hangul is composed.
"""

from typing import Final

from taxostream.compiled import inlined, kernel
from taxostream.text.characters import Tables, encode, entry_of, read_character, write_character
from taxostream.text.tables import (
    DETAIL_SHIFT,
    JAMO,
    KIND_MASK,
    LETTER,
    MARK,
    REPLACED,
    SEPARATOR,
    UNSPACED,
    WHERE_SHIFT,
)
from taxostream.text.wide import (
    BLOCK,
    SPACE,
    Bytes,
    borrow,
    equal_bits,
    first_bit,
    fold_block,
    get,
    load8,
    put,
    store8,
)

PAIR: Final = 1
_HALF_PLUS: Final = 2  # The blank for a "+" that the next one may turn into "++".

MARGIN: Final = 8
"""Spaces before the first word, so that looking back needs no test."""

_GROWTH: Final = 3
_ALLOWANCE: Final = 1024
_MARKS_SORTED: Final = 30  # Unicode's stream-safe limit; it keeps a pile of marks linear.
_PLUS, _SHARP, _A, _I, _Z = b"+#aiz"
_DOT_ABOVE: Final = 0x307
_FIRST_LEAD, _FIRST_VOWEL, _NO_TAIL, _FIRST_SYLLABLE = 0x1100, 0x1161, 0x11A7, 0xAC00
_LEADS, _VOWELS, _TAILS = 19, 21, 28


@inlined
def folded_room(size: int) -> int:
    """Where folding `size` bytes stops. Only a text made of ligatures like U+FDFA gets there."""
    return _GROWTH * size + _ALLOWANCE


@inlined
def _add_sign(folded: Bytes, out: int, sign: int) -> int:
    """Add "+" or "#": a blank, unless it completes a name like c++ or f#."""
    second_plus = sign == _PLUS and get(folded, out - 1) == _HALF_PLUS
    letter = out - 1 - second_plus
    if not (_A <= get(folded, letter) <= _Z and get(folded, letter - 1) <= SPACE):
        put(folded, out, SPACE)
        return out + 1
    if sign == _PLUS and not second_plus:
        put(folded, out, _HALF_PLUS)
        return out + 1
    put(folded, letter + 1, sign)
    store8(folded, out, sign | SPACE << 8)
    return out + 2


@kernel
def _add_mark(folded: Bytes, out: int, mark: int, tables: Tables) -> int:
    """Add a combining mark to the open word, in canonical order."""
    order = entry_of(tables, mark) >> DETAIL_SHIFT
    place = before = out
    for _ in range(_MARKS_SORTED if order else 0):
        before -= 1
        while get(folded, before) & 0xC0 == 0x80:
            before -= 1
        earlier = read_character(folded, before)[0]
        if mark == _DOT_ABOVE and earlier == _I:  # What is left of Turkish İ.
            return out
        earlier_order = entry_of(tables, earlier) >> DETAIL_SHIFT
        if earlier_order == 0:
            break
        if earlier_order > order:
            place = before
    raw, size = encode(mark)
    for at in range(out - 1, place - 1, -1):
        put(folded, at + size, get(folded, at))
    store8(folded, place, raw | load8(folded, place) & (-1 << 8 * size))
    return out + size


@inlined
def _syllable(earlier: int, jamo: int) -> int:
    """The Hangul syllable that a vowel or final consonant makes with what precedes it, or 0."""
    lead, syllable = earlier - _FIRST_LEAD, earlier - _FIRST_SYLLABLE
    if jamo < _NO_TAIL and 0 <= lead < _LEADS:
        return _FIRST_SYLLABLE + (lead * _VOWELS + jamo - _FIRST_VOWEL) * _TAILS
    if jamo > _NO_TAIL and 0 <= syllable < _LEADS * _VOWELS * _TAILS and syllable % _TAILS == 0:
        return earlier + jamo - _NO_TAIL
    return 0


@inlined
def _add(folded: Bytes, out: int, word: int, code: int, tables: Tables) -> tuple[int, int]:
    """Add a normalised character. `word` is the kind of the open word, or SEPARATOR if none is."""
    kind = entry_of(tables, code) & KIND_MASK
    if kind == MARK:
        return (out if word == SEPARATOR else _add_mark(folded, out, code, tables)), word
    if kind == SEPARATOR:
        if code in (_PLUS, _SHARP):
            return _add_sign(folded, out, code), kind
        put(folded, out, SPACE)
        return out + 1, kind
    if kind == JAMO:
        kind = UNSPACED
        syllable = _syllable(read_character(folded, out - 3)[0], code)
        if word == UNSPACED and syllable:
            return write_character(folded, out - 3, syllable), kind
    if UNSPACED in (kind, word):
        put(folded, out, PAIR if kind == word else SPACE)
        out += 1
    return write_character(folded, out, code), kind


@kernel
def fold(source: Bytes, at: int, end: int, tables: Tables, folded: Bytes, out: int) -> int:
    """Append the words of `source[at:end]` and a space to `folded[:out]`; give its new length."""
    source, tables, folded = borrow(source), borrow(tables), borrow(folded)
    full = out + folded_room(end - at)
    word = SEPARATOR
    while at < end and out < full:
        byte = get(source, at)
        if byte < 0x80 and byte != _PLUS and byte != _SHARP:
            put(folded, out, SPACE)
            out += word == UNSPACED
            others = fold_block(source, at, folded, out) | equal_bits(source, at, _PLUS, _SHARP)
            # A branch, so that the next block's address need not wait for this block's bytes.
            size = BLOCK
            if others or end - at < BLOCK:
                size = min(first_bit(others), end - at)
            at += size
            out += size
            word = LETTER if get(folded, out - 1) > SPACE else SEPARATOR
            continue
        code, size = read_character(source, at)
        if at + size > end:
            break
        entry = entry_of(tables, code)
        if entry == word and word != SEPARATOR:  # More of the same script.
            put(folded, out, PAIR)
            out += word == UNSPACED
            store8(folded, out, load8(source, at))
            out += size
        else:
            replaced = entry & KIND_MASK == REPLACED
            for part in range((entry >> DETAIL_SHIFT) & 0xFF if replaced else 1):
                if replaced:
                    code = get(tables, (entry >> WHERE_SHIFT) + part)
                out, word = _add(folded, out, word, code, tables)
        at += size
    put(folded, out, SPACE)
    return out + 1
