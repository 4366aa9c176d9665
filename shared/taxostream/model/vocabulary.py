"""The words and stems that a model knows, numbered as features, the most widespread first."""

from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np

from taxostream import limits
from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Hashes, Ints, Longs
from taxostream.text import Packed, Tokens, new_tokens, tokenise
from taxostream.text.wide import borrow_all, get

# A table is open addressing with linear probing over int64 cells, at most half full. An entry
# starts with its hash, 0 when free, and holds what a lookup needs next in the same cache line.
LOOKUP_ENTRY: Final = 2
"""The hash; then the feature in the low half and its stem's feature in the high half."""
_CENSUS_ENTRY: Final = 4
_HASH, _STEM, _PAGES, _LAST_PAGE = range(_CENSUS_ENTRY)
_CENSUS_SLACK: Final = 4
"""The census grows to hold this many times `limits.FEATURES`, and from then on is thinned."""


class Vocabulary(NamedTuple):
    hashes: Hashes
    stems: Ints
    """For each feature that of its stem, or the number of features where there is none."""


@inlined
def home(table: Longs, entry: int, key: int) -> int:
    """Where the search for `key` starts."""
    return (key * entry) & (len(table) - entry)


@inlined
def find(table: Longs, entry: int, key: int) -> int:
    """Where `key` is in a table, or the free entry where it would go."""
    at = home(table, entry, key)
    while get(table, at) != key and get(table, at) != 0:
        at = (at + entry) & (len(table) - entry)
    return at


@kernel
def _fill(table: Longs, entries: Longs) -> None:
    width = entries.shape[1]
    for row in range(len(entries)):
        at = find(table, width, entries[row, 0])
        for cell in range(width):
            table[at + cell] = entries[row, cell]


def _table(entries: Longs, room: int) -> Longs:
    table = np.zeros(entries.shape[1] << (2 * room).bit_length(), np.int64)
    # Filled in order, so the most widespread words are found at the first probe.
    _fill(table, np.ascontiguousarray(entries))
    return table


def lookup_table(vocabulary: Vocabulary) -> Longs:
    features = np.arange(len(vocabulary.hashes)) | vocabulary.stems.astype(np.int64) << 32
    return _table(np.column_stack([vocabulary.hashes.view(np.int64), features]), len(features))


@inlined
def _note(census: Longs, key: int, stem: int, page: int) -> int:
    at = find(census, _CENSUS_ENTRY, key)
    is_new = census[at] == 0
    census[at + _HASH], census[at + _STEM] = key, stem
    census[at + _PAGES] += census[at + _LAST_PAGE] != page
    census[at + _LAST_PAGE] = page
    return int(is_new)


@kernel
def _take_census(
    packed: Packed, first: int, seen: int, stems: bool, tokens: Tokens, census: Longs, used: int
) -> tuple[int, int, int]:
    """Count the pages of each word. Stop at a page that may not fit, and give the room it needs."""
    packed, tokens, census = borrow_all((packed, tokens, census))
    for page in range(first, len(packed.bounds)):
        count = tokenise(packed, page, tokens)
        if 2 * (used + 2 * count) * _CENSUS_ENTRY > len(census):
            return page, used, used + 2 * count
        for token in range(count):
            stem = get(tokens.stem, token) if stems else 0
            used += _note(census, get(tokens.word, token), stem, seen + page + 1)
            if stem:
                used += _note(census, stem, 0, seen + page + 1)
    return len(packed.bounds), used, 0


def collect(batches: Iterable[Packed], stems: bool) -> Vocabulary:
    """The vocabulary of some pages. Past the limit the rarest words go.

    Far past it they go on the way, so that endless ids and hashes cannot fill the memory. Only
    then does the order of the pages matter.
    """

    def entries() -> Longs:
        rows = census.reshape(-1, _CENSUS_ENTRY)
        return rows.compress(rows[:, _HASH] != 0, axis=0)

    def widespread() -> Longs:
        rows = entries()
        return rows[np.lexsort((rows[:, _HASH], -rows[:, _PAGES]))[: limits.FEATURES]]

    census = np.zeros(_CENSUS_ENTRY << 16, np.int64)
    seen = used = 0
    for packed in batches:
        page, tokens = 0, new_tokens(packed)
        while page < len(packed.bounds):
            page, used, room = _take_census(packed, page, seen, stems, tokens, census, used)
            if room:
                kept = widespread() if used > _CENSUS_SLACK * limits.FEATURES else entries()
                census, used = _table(kept, room - used + len(kept)), len(kept)
        seen += page
    found = widespread()
    hashes = found[:, _HASH].copy()
    by_hash = np.argsort(hashes)
    nearest = by_hash[np.searchsorted(hashes, found[:, _STEM], sorter=by_hash) % max(len(found), 1)]
    stem_features = np.where(hashes[nearest] == found[:, _STEM], nearest, len(found))
    return Vocabulary(hashes.view(np.uint64), stem_features.astype(np.int32))
