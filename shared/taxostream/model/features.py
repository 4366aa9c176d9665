"""From a page's tokens to its weighted features, in the same steps for training and serving."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from taxostream import limits
from taxostream.compiled import inlined, kernel
from taxostream.events import Page
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.vocabulary import LOOKUP_ENTRY, find, home
from taxostream.text import TITLE, Packed, Tokens, pack
from taxostream.text.wide import get, prefetch, put

_SUBLINEAR: Final = np.append(0, 1 + np.log(np.arange(1, 4096))).astype(np.float32)
_LOW_HALF: Final = 0xFFFF_FFFF
_AHEAD: Final = 24
"""Tokens between fetching an entry of the lookup table and needing it."""


class Weighting(NamedTuple):
    """How a learner wants its counts."""

    title_share: float
    """A word of the title counts this share of the page's length, and at least once."""
    sublinear: bool
    """1 + log(count) in place of the count."""
    unit_length: bool


class Bag(NamedTuple):
    """Room for the distinct features of one page. One for each thread."""

    features: Ints
    values: Floats
    tally: Ints
    """Zero between pages. The last cell stands for "no feature", and is never listed."""


def new_bag(features: int) -> Bag:
    size = features + 1
    return Bag(np.empty(size, np.int32), np.empty(size, np.float32), np.zeros(size, np.int32))


def batches(pages: Sequence[Page]) -> Iterator[Sequence[Page]]:
    """Runs that are cheap to pack, which copies them: few pages, and fewer if they are long."""
    for start in range(0, len(pages), limits.BATCH_PAGES):
        yield from _halved(pages[start : start + limits.BATCH_PAGES])


def _halved(pages: Sequence[Page]) -> Iterator[Sequence[Page]]:
    try:
        size = sum([len(page.text or "") + len(page.html or "") for page in pages])
    except (AttributeError, TypeError):
        size = 0  # `pack` says what is wrong.
    if size > limits.BATCH_BYTES and (half := len(pages) // 2):
        yield from _halved(pages[:half])
        yield from _halved(pages[half:])
    else:
        yield pages


def packed_batches(pages: Sequence[Page]) -> Iterator[Packed]:
    return map(pack, batches(pages))


@inlined
def _look_up(lookup: Longs, tokens: Tokens, length: int, bag: Bag) -> None:
    """Replace each token's hashes by features. A new word falls back on its stem, then on none."""
    none = len(bag.tally) - 1
    for token in range(length):
        ahead = get(tokens.word, min(token + _AHEAD, length - 1))
        prefetch(lookup, home(lookup, LOOKUP_ENTRY, ahead))
        at = find(lookup, LOOKUP_ENTRY, get(tokens.word, token))
        if get(lookup, at) == 0:
            at = find(lookup, LOOKUP_ENTRY, get(tokens.stem, token))
        both = get(lookup, at + 1) if get(lookup, at) else none << 32 | none
        put(tokens.word, token, both & _LOW_HALF)
        put(tokens.stem, token, both >> 32)
        prefetch(bag.tally, both & _LOW_HALF)
        prefetch(bag.tally, both >> 32)


@inlined
def _add(bag: Bag, size: int, feature: int, amount: int) -> int:
    before = get(bag.tally, feature)
    put(bag.tally, feature, before + amount)
    put(bag.features, size, feature)
    return size + int(before == 0)


@inlined
def fetch_words(lookup: Longs, tokens: Tokens, length: int) -> None:
    """Start bringing the first entries that `count` will need into the cache."""
    for token in range(min(_AHEAD, length)):
        prefetch(lookup, home(lookup, LOOKUP_ENTRY, get(tokens.word, token)))
        prefetch(lookup, home(lookup, LOOKUP_ENTRY, get(tokens.stem, token)))


@inlined
def count(lookup: Longs, tokens: Tokens, length: int, title_share: float, bag: Bag) -> int:
    """Fill `bag` with the counts of the first `length` tokens, and give its size.

    Afterwards the tokens hold features in place of their hashes.
    """
    # The last bound keeps every tally under 2^32, so that none comes round to zero.
    title_amount = min(max(1, int(title_share * length)), 1000, 2**31 // (length + 1))
    bag.tally[-1] = 1
    size = 0
    _look_up(lookup, tokens, length, bag)
    for token in range(length):
        amount = title_amount if get(tokens.field, token) == TITLE else 1
        size = _add(bag, size, get(tokens.word, token), amount)
        size = _add(bag, size, get(tokens.stem, token), amount)
    for at in range(size):
        feature = get(bag.features, at)
        bag.values[at] = get(bag.tally, feature)
        put(bag.tally, feature, 0)
    return size


@inlined
def weigh(
    features: Ints, values: Floats, start: int, end: int, idf: Floats, weighting: Weighting
) -> float:
    """Turn a page's counts into its vector, and give the vector's length: 0 if no word is known."""
    squares = np.float32(0)
    for at in range(np.uint64(start), np.uint64(end)):
        value = values[at]
        if weighting.sublinear:
            value = _SUBLINEAR[min(np.uint32(value), np.uint32(len(_SUBLINEAR) - 1))]
        value *= idf[np.uint32(features[at])]
        values[at] = value
        squares += value * value
    length = np.sqrt(squares)
    if length == 0 or not weighting.unit_length:
        return float(length)
    shrink = np.float32(1) / length
    for at in range(np.uint64(start), np.uint64(end)):
        values[at] *= shrink
    return 1.0


@kernel
def weigh_rows(
    starts: Longs, features: Ints, values: Floats, idf: Floats, weighting: Weighting
) -> None:
    for row in range(len(starts) - 1):
        weigh(features, values, starts[row], starts[row + 1], idf, weighting)
