"""A model's weights arranged for speed. It is made on loading, so it is no part of the format."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.features import Weighting
from taxostream.model.lanes import LANES
from taxostream.model.manifest import Scoring
from taxostream.model.weights import WEIGHT_BITS, Weights
from taxostream.taxonomy.routing import RoutingTree

_DENSE_BYTES: Final = 32 << 20
_DENSE_POSTINGS: Final = 24
_SMALL_BRANCH: Final = 64


class Layout(NamedTuple):
    """Nodes are numbered by their seats. Arrays by seat have `LANES` spare cells at the end.

    A widespread feature has weights nearly everywhere, so it gets a dense row, of which a page
    reads only the siblings on its way. A rare one has a few postings, all added at once.
    """

    lookup: Longs
    idf: Floats
    dense_features: int
    dense: NDArray[Any]
    """`[feature, seat]`, as int8 where the weights fit, which spares the cache."""
    starts: Longs
    postings: NDArray[np.uint32]
    """The seat above `WEIGHT_BITS` of signed weight."""
    nodes: Ints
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
    """The node in each seat: siblings side by side, and each small branch in one run.

    A page that enters a branch then finds the levels below in the cache lines it has just read.
    """
    sizes = [1] * len(tree)
    for node in range(len(tree) - 1, 0, -1):
        sizes[tree.parents[node]] += sizes[node]
    top, branches = [0], []
    for node in top:
        if sizes[node] > _SMALL_BRANCH or node == 0:
            top += tree.children(node)
        else:
            branch = list(tree.children(node))
            for member in branch:
                branch += tree.children(member)
            branches += branch
    return np.array(top + branches, np.int32)


@kernel
def _distribute(
    starts: Longs,
    nodes: Ints,
    seats: Ints,
    values: NDArray[np.int16],
    dense: NDArray[Any],
    rare: NDArray[np.uint32],
) -> None:
    for feature in range(len(dense)):
        for entry in range(starts[feature], starts[feature + 1]):
            dense[feature, seats[nodes[entry]]] = values[entry]
    first = starts[len(dense)]
    for entry in range(first, len(nodes)):
        weight = values[entry] & (1 << WEIGHT_BITS) - 1
        rare[entry - first] = seats[nodes[entry]] << WEIGHT_BITS | weight


def lay_out(lookup: Longs, weights: Weights, tree: RoutingTree, scoring: Scoring) -> Layout:
    fits_a_byte = max(weights.values.max(initial=0), -weights.values.min(initial=0)) <= 127
    kind = np.dtype(np.int8 if fits_a_byte else np.int16)
    worthwhile = np.diff(weights.starts) >= min(_DENSE_POSTINGS, len(tree) // 8)
    rows = min(int(worthwhile.sum()), _DENSE_BYTES // (kind.itemsize * len(tree)))
    split = weights.starts[rows]
    dense = np.zeros(rows * len(tree) + LANES, kind)
    postings = np.empty(len(weights.nodes) - split, np.uint32)
    grid = dense[:-LANES].reshape(rows, len(tree))
    nodes, first_child = _seating(tree), np.array(tree.first_child, np.int32)
    seats = np.argsort(nodes).astype(np.int32)
    _distribute(weights.starts, weights.nodes, seats, weights.values, grid, postings)

    def seated(by_node: NDArray[Any]) -> NDArray[Any]:
        return np.pad(by_node[nodes], (0, LANES))

    return Layout(
        lookup,
        weights.idf,
        rows,
        dense,
        np.maximum(weights.starts - split, 0),
        postings,
        nodes,
        seated(seats[first_child % len(tree)]),
        seated(np.diff(first_child)),
        seated(weights.scale),
        seated(weights.bias),
        seated(weights.toll),
        scoring.weighting,
        scoring.margin is None,
        scoring.margin or 0.0,
    )
