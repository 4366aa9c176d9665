"""A model's weights arranged for speed. It is made on loading, so it is no part of the format."""

from itertools import pairwise
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import kernel
from taxostream.model.arrays import Floats, Ints, Longs, aligned_zeros
from taxostream.model.features import Weighting
from taxostream.model.lanes import LANES
from taxostream.model.manifest import Scoring
from taxostream.model.weights import Weights
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text.wide import LINE, get, put

_DENSE_BYTES: Final = 32 << 20
_DENSE_POSTINGS: Final = 24
"""The weights that earn a feature a row. A short row needs only one for each cache line."""


class Layout(NamedTuple):
    """Nodes are numbered by their seats, and seats are cut into blocks of `LANES`.

    A widespread feature has weights nearly everywhere, so it gets a dense row, of which a page
    reads only the siblings on its way. A rare one has a few patches, all added at once: a patch is
    its weights in one block. Weights are int8 where they fit, which spares the cache.
    """

    lookup: Longs
    idf: Floats
    dense_features: int
    dense: NDArray[Any]
    """`[feature, seat]`, flat."""
    patch_starts: Ints
    """Where each feature's patches start."""
    patch_blocks: Ints
    patches: NDArray[Any]
    """`[patch, lane]`, flat."""
    nodes: Ints
    """The root has the last seat. An empty seat names it too, but is nobody's child."""
    first_child: Ints
    children: Ints
    """How many."""
    scale: Floats
    bias: Floats
    toll: Floats
    weighting: Weighting
    greedy: bool
    margin: float


def _seating(tree: RoutingTree) -> Ints:
    """The seat of each node: siblings side by side, in as few blocks as hold them."""
    seats, taken = [0] * len(tree), 0
    for first, end in pairwise(tree.first_child):
        if first < end:
            if (free := -taken % LANES) <= (end - first - 1) % LANES:
                taken += free
            seats[first:end] = range(taken, taken + end - first)
            taken += end - first
    # A row is whole cache lines, or a half or quarter of one.
    step = min(LINE, max(LANES, 1 << taken.bit_length()))
    seats[0] = (taken // step + 1) * step - 1
    return np.array(seats, np.int32)


@kernel
def _count_patches(starts: Longs, nodes: Ints, seats: Ints, first: int, found: Ints) -> None:
    """Note where the patches of each feature will start. Those before `first` have none."""
    last_feature, total = np.full(seats[0], -1, np.int32), 0
    for feature in range(first, len(starts) - 1):
        for entry in range(starts[feature], starts[feature + 1]):
            block = get(seats, get(nodes, entry)) // LANES
            total += last_feature[block] != feature
            put(last_feature, block, feature)
        found[feature + 1] = total


@kernel
def _distribute(
    starts: Longs, nodes: Ints, values: NDArray[np.int16], seats: Ints, layout: Layout
) -> None:
    width = len(layout.nodes)
    for feature in range(layout.dense_features):
        for entry in range(starts[feature], starts[feature + 1]):
            put(layout.dense, feature * width + get(seats, get(nodes, entry)), values[entry])
    last_patch, total = np.full(width // LANES, -1, np.int32), 0
    for feature in range(layout.dense_features, len(starts) - 1):
        first = total
        for entry in range(starts[feature], starts[feature + 1]):
            block, lane = divmod(get(seats, get(nodes, entry)), LANES)
            is_new = last_patch[block] < first
            patch = total if is_new else get(last_patch, block)
            total += is_new
            put(last_patch, block, patch)
            put(layout.patch_blocks, patch, block)
            put(layout.patches, patch * LANES + lane, values[entry])


def lay_out(lookup: Longs, weights: Weights, tree: RoutingTree, scoring: Scoring) -> Layout:
    seats, first_child = _seating(tree), np.array(tree.first_child, np.int32)
    width = int(seats[0]) + 1
    fits_a_byte = max(weights.values.max(initial=0), -weights.values.min(initial=0)) <= 127
    kind = np.dtype(np.int8 if fits_a_byte else np.int16)
    worthwhile = np.diff(weights.starts) >= np.clip(width // LINE, 1, _DENSE_POSTINGS)
    rows = min(int(worthwhile.sum()), _DENSE_BYTES // (kind.itemsize * width))
    patch_starts = np.zeros(len(weights.starts), np.int32)
    _count_patches(weights.starts, weights.nodes, seats, rows, patch_starts)

    def seated(by_node: NDArray[Any]) -> NDArray[Any]:
        by_seat = aligned_zeros(width, by_node.dtype)
        by_seat[seats] = by_node
        return by_seat

    layout = Layout(
        lookup,
        weights.idf,
        rows,
        aligned_zeros(rows * width, kind),
        patch_starts,
        np.empty(patch_starts[-1], np.int32),
        aligned_zeros(int(patch_starts[-1]) * LANES, kind),
        seated(np.arange(len(tree), dtype=np.int32)),
        seated(seats[first_child[:-1] % len(tree)]),
        seated(np.diff(first_child)),
        seated(weights.scale),
        seated(weights.bias),
        seated(weights.toll),
        scoring.weighting,
        scoring.margin is None,
        scoring.margin or 0.0,
    )
    _distribute(weights.starts, weights.nodes, weights.values, seats, layout)
    return layout
