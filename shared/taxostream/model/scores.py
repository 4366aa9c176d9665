"""The linear scores of siblings for one page, from a layout's dense rows and patches."""

from typing import Any, NamedTuple

import numpy as np

from taxostream.compiled import inlined
from taxostream.model.arrays import Floats, Ints
from taxostream.model.features import Bag
from taxostream.model.lanes import LANES, load, store
from taxostream.model.layout import Layout
from taxostream.text.wide import LINE, get, prefetch, put


class Vector(NamedTuple):
    """One page, ready to be scored."""

    rows: Ints
    """Where the row of each dense feature starts."""
    values: Floats
    sum_places: Ints
    """For each block, where its lanes are in `sums`."""
    sums: Floats
    """What the rare features add. The first lanes stay zero, for the blocks that they miss."""


@inlined
def _patches(layout: Layout, feature: int) -> tuple[int, int]:
    return get(layout.patch_starts, feature), get(layout.patch_starts, feature + 1)


@inlined
def fetch_patches(layout: Layout, bag: Bag, size: int) -> None:
    """Start bringing what `prepare` will need into the cache."""
    for at in range(size):
        # A dense feature has none. Asking for the last one's spares a branch and a cache line.
        first, end = _patches(layout, max(get(bag.features, at), layout.dense_features - 1))
        while True:
            prefetch(layout.patch_blocks, first)
            prefetch(layout.patches, first * LANES)
            first += LINE // LANES
            if first >= end:
                break


@inlined
def prepare(layout: Layout, bag: Bag, size: int, vector: Vector) -> int:
    """Fill `vector` from the bag, which is used up, and give the number of dense features."""
    dense = rare = 0
    for at in range(size):
        feature, value = get(bag.features, at), bag.values[at]
        put(vector.rows, dense, feature * len(layout.nodes))
        put(bag.features, rare, feature)
        vector.values[np.uint64(dense)] = bag.values[np.uint64(rare)] = value
        dense += feature < layout.dense_features
        rare += feature >= layout.dense_features
    for block in range(len(vector.sum_places)):
        vector.sum_places[block] = 0
    used = 0
    for at in range(rare):
        feature, value = get(bag.features, at), bag.values[at]
        for patch in range(*_patches(layout, feature)):
            block = get(layout.patch_blocks, patch)
            place = get(vector.sum_places, block)
            total = load(vector.sums, place) + load(layout.patches, patch * LANES) * value
            is_new = (place - 1) >> 63  # All bits or none, since a branch would be a toss-up.
            used += LANES & is_new
            place |= used & is_new
            put(vector.sum_places, block, place)
            store(vector.sums, place, total)
    return dense


@inlined
def fetch_rows(layout: Layout, vector: Vector, dense: int, first: int, end: int) -> None:
    """Start bringing the weights of some seats into the cache."""
    line = LINE // layout.dense.itemsize
    for seat in range(first & -line, end, line):
        for at in range(dense):
            prefetch(layout.dense, get(vector.rows, at) + seat)


@inlined
def score(layout: Layout, vector: Vector, dense: int, block: int, end: int, scores: Floats) -> None:
    """Fill `scores`, from its start, with those of the blocks from seat `block` to `end`.

    Four blocks at a time where there are that many, since one alone waits on its own sums.
    """
    rows, values, weights, out = vector.rows, vector.values, layout.dense, 0
    while block + 3 * LANES < end:
        a, b = _rare_sums(vector, block), _rare_sums(vector, block + LANES)
        c, d = _rare_sums(vector, block + 2 * LANES), _rare_sums(vector, block + 3 * LANES)
        for at in range(dense):
            cell, value = get(rows, at) + block, values[at]
            a += load(weights, cell) * value
            b += load(weights, cell + LANES) * value
            c += load(weights, cell + 2 * LANES) * value
            d += load(weights, cell + 3 * LANES) * value
        for total in (a, b, c, d):
            store(scores, out, total * load(layout.scale, block) + load(layout.bias, block))
            block, out = block + LANES, out + LANES
    while block < end:
        a = _rare_sums(vector, block)
        for at in range(dense):
            a += load(weights, get(rows, at) + block) * values[at]
        store(scores, out, a * load(layout.scale, block) + load(layout.bias, block))
        block, out = block + LANES, out + LANES


@inlined
def _rare_sums(vector: Vector, block: int) -> Any:
    return load(vector.sums, get(vector.sum_places, np.uint64(block) // LANES))


@inlined
def weight(layout: Layout, feature: int, seat: int) -> np.float32:
    """What one unit of one feature adds to one score."""
    found = 0
    if feature < layout.dense_features:
        found = layout.dense[feature * len(layout.nodes) + seat]
    for patch in range(*_patches(layout, feature)):
        if get(layout.patch_blocks, patch) == seat // LANES:
            found = layout.patches[patch * LANES + seat % LANES]
    return np.float32(found * layout.scale[seat])
