"""The one scoring path: from a batch of pages to the cheapest leaves of the routing tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.features import Bag, Weighting, count, new_bag, weigh
from taxostream.model.lanes import LANES, above, larger, load, store
from taxostream.model.manifest import Scoring
from taxostream.model.topics import Mixer, infer, new_mixer, topic_score, tree_shapes
from taxostream.model.weights import WEIGHT_BITS, Weights
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import Packed, Tokens, new_tokens, tokenise
from taxostream.text.wide import borrow_all, first_bit, get, prefetch, put

BEAM: Final = 10

_REACH: Final = 0.5
"""With a full beam, a branch this much dearer than the best leaf is left unopened."""
_DENSE_BYTES: Final = 32 << 20
_DENSE_POSTINGS: Final = 24
# A route is one int64: the bits of its cost, which order as the cost does, above its last node.
_NO_ROUTE: Final = 0x7F80_0000 << 32
_NODE: Final = 0xFFFF_FFFF


class Layout(NamedTuple):
    """The weights arranged for speed. Arrays by node have `LANES` spare cells at the end.

    A widespread feature has weights nearly everywhere, so it gets a dense row, of which a page
    reads only the siblings on its way. A rare one has a few postings, all added at once.
    """

    lookup: Longs
    idf: Floats
    dense_features: int
    dense: NDArray[Any]
    """`[feature, node]`, as int8 where the weights fit, which spares the cache."""
    starts: Longs
    postings: NDArray[np.uint32]
    """The node above `WEIGHT_BITS` of signed weight."""
    first_child: Ints
    scale: Floats
    bias: Floats
    toll: Floats
    weighting: Weighting
    greedy: bool
    margin: float


class Room(NamedTuple):
    """Scratch space for one thread."""

    bag: Bag
    rare: Bag
    sums: Floats
    """By node: first the sum of its postings; once its parent is opened, its score."""
    frontier: Longs
    """Routes that end at inner nodes. In place of the node each has its own position."""
    waiting: Ints
    """The node at each of those positions."""
    beam: Longs
    """The cheapest routes to leaves, in order."""
    costs: Floats
    cost_bits: Ints
    """The same `LANES` cells as `costs`."""
    mixer: Mixer | None
    """Passed on as an argument of its own, so that Numba compiles topics only where they exist."""


class Ranking(NamedTuple):
    """`[page, place]`, cheapest first. Unused places have leaf 0, the root, and infinite cost."""

    leaves: Ints
    costs: Floats


@inlined
def _add_postings(layout: Layout, room: Room, size: int) -> int:
    """Add up the rare features. Move the dense ones to the front of the bag, and count them."""
    features, values, sums = room.bag.features, room.bag.values, room.sums
    for node in range(len(sums)):
        sums[node] = 0
    dense = rare = 0
    for at in range(size):
        feature, value = get(features, at), values[at]
        features[np.uint64(dense)], values[np.uint64(dense)] = feature, value
        room.rare.features[np.uint64(rare)], room.rare.values[np.uint64(rare)] = feature, value
        dense += feature < layout.dense_features
        rare += feature >= layout.dense_features
    for at in range(rare):
        prefetch(layout.postings, get(layout.starts, get(room.rare.features, at)))
    for at in range(rare):
        feature, value = get(room.rare.features, at), room.rare.values[at]
        for entry in range(get(layout.starts, feature), get(layout.starts, feature + 1)):
            posting = get(layout.postings, entry)
            weight = posting << (64 - WEIGHT_BITS) >> (64 - WEIGHT_BITS)
            sums[np.uint64(posting >> WEIGHT_BITS)] += np.float32(weight) * value
    return dense


@inlined
def _score_siblings(layout: Layout, room: Room, dense: int, first: int, end: int) -> None:
    features, values, width = room.bag.features, room.bag.values, len(layout.bias) - LANES
    beyond = load(room.sums, end)
    for block in range(first, end, LANES):
        sums = load(room.sums, block)
        for at in range(dense):
            sums += load(layout.dense, get(features, at) * width + block) * values[at]
        store(room.sums, block, sums * load(layout.scale, block) + load(layout.bias, block))
    store(room.sums, end, beyond)


@inlined
def _score_by_topics(layout: Layout, room: Room, mixer: Mixer, size: int, node: int) -> None:
    infer(mixer, node, room.bag.features, room.bag.values, size)
    first = layout.first_child[node]
    for child in range(first, layout.first_child[node + 1]):
        room.sums[child] = layout.bias[child] + topic_score(mixer, node, child - first)


@inlined
def _take_cheapest(frontier: Longs, size: int) -> int:
    """The frontier is short, so a scan in vector registers beats a heap's branches."""
    least = _NO_ROUTE
    for at in range(size):
        least = min(least, get(frontier, at))
    frontier[least & _NODE] = _NO_ROUTE
    return least


@inlined
def _cost(route: int) -> np.float32:
    return np.int32(route >> 32).view(np.float32)


@inlined
def _walk(layout: Layout, room: Room, mixer: Mixer | None, size: int, length: float) -> None:
    """Fill the beam, best first. No step has a negative cost, so the best leaf is never missed."""
    first_child, frontier, beam = layout.first_child, room.frontier, room.beam
    dense = _add_postings(layout, room, size) if mixer is None else 0
    last = BEAM - 1
    if mixer is not None:
        # Each node costs an inference, so stop at the best leaf. Shares do not grow with length.
        last, length = 0, 1.0
    frontier[0], room.waiting[0], met = 0, 0, 1
    while True:
        route = _take_cheapest(frontier, met)
        is_full = beam[last] != _NO_ROUTE
        if route >= beam[last] or (is_full and _cost(route) > _cost(beam[0]) + _REACH):
            return
        node = get(room.waiting, route & _NODE)
        first, end = get(first_child, node), get(first_child, node + 1)
        bar = -np.inf  # An only child has no score to reach.
        if end - first > 1:
            if mixer is None:
                _score_siblings(layout, room, dense, first, end)
            else:
                _score_by_topics(layout, room, mixer, size, node)
            if layout.greedy:
                for child in range(first, end):
                    bar = max(bar, room.sums[child])
            else:
                bar = layout.margin
        for block in range(first, end, LANES):
            lack = larger(bar - load(room.sums, block), 0)
            step = lack * (1 / length) if layout.greedy else lack * lack
            costs = step + load(layout.toll, block) + _cost(route)
            store(room.costs, 0, costs)
            hopeful = ~above(costs, _cost(beam[BEAM - 1])) & (1 << min(LANES, end - block)) - 1
            inner = hopeful & above(load(first_child, block + 1) - load(first_child, block), 0)
            leaves = hopeful ^ inner
            while inner:
                lane, inner = first_bit(inner), inner & inner - 1
                put(frontier, met, get(room.cost_bits, lane) << 32 | met)
                put(room.waiting, met, block + lane)
                met += 1
            while leaves:
                lane, leaves = first_bit(leaves), leaves & leaves - 1
                longer = get(room.cost_bits, lane) << 32 | block + lane
                for place in range(BEAM):
                    beam[place], longer = min(beam[place], longer), max(beam[place], longer)


@kernel
def _rank(packed: Packed, tokens: Tokens, layout: Layout, room: Room, ranking: Ranking) -> None:
    packed, tokens, layout, room = borrow_all((packed, tokens, layout, room))
    bag, weighting = room.bag, layout.weighting
    for page in range(len(packed.bounds)):
        size = count(
            layout.lookup, tokens, tokenise(packed, page, tokens), weighting.title_share, bag
        )
        length = weigh(bag.features, bag.values, 0, size, layout.idf, weighting)
        for place in range(BEAM):
            room.beam[place] = _NO_ROUTE
        if length > 0:
            _walk(layout, room, room.mixer, size, length)
        for place in range(BEAM):
            ranking.leaves[page, place] = room.beam[place] & _NODE
            ranking.costs[page, place] = _cost(room.beam[place])


@kernel
def _distribute(
    starts: Longs,
    nodes: Ints,
    values: NDArray[np.int16],
    dense: NDArray[Any],
    rare: NDArray[np.uint32],
) -> None:
    for feature in range(len(dense)):
        for entry in range(starts[feature], starts[feature + 1]):
            dense[feature, nodes[entry]] = values[entry]
    first = starts[len(dense)]
    for entry in range(first, len(nodes)):
        rare[entry - first] = nodes[entry] << WEIGHT_BITS | values[entry] & (1 << WEIGHT_BITS) - 1


def _lay_out(lookup: Longs, weights: Weights, tree: RoutingTree, scoring: Scoring) -> Layout:
    fits_a_byte = max(weights.values.max(initial=0), -weights.values.min(initial=0)) <= 127
    kind = np.dtype(np.int8 if fits_a_byte else np.int16)
    worthwhile = np.diff(weights.starts) >= min(_DENSE_POSTINGS, len(tree) // 8)
    rows = min(int(worthwhile.sum()), _DENSE_BYTES // (kind.itemsize * len(tree)))
    split = weights.starts[rows]
    dense = np.zeros(rows * len(tree) + LANES, kind)
    postings = np.empty(len(weights.nodes) - split, np.uint32)
    grid = dense[:-LANES].reshape(rows, len(tree))
    _distribute(weights.starts, weights.nodes, weights.values, grid, postings)
    return Layout(
        lookup,
        weights.idf,
        rows,
        dense,
        np.maximum(weights.starts - split, 0),
        postings,
        np.pad(np.array(tree.first_child, np.int32), (0, LANES)),
        np.pad(weights.scale, (0, LANES)),
        np.pad(weights.bias, (0, LANES)),
        np.pad(weights.toll, (0, LANES)),
        scoring.weighting,
        scoring.margin is None,
        scoring.margin or 0.0,
    )


class Scorer:
    """Ranks pages for any number of threads. A page's ranking never depends on its batch."""

    def __init__(self, lookup: Longs, weights: Weights, tree: RoutingTree, scoring: Scoring):
        self.layout = _lay_out(lookup, weights, tree, scoring)
        self._topics = weights.topics and (weights.topics, tree_shapes(weights.topics.starts, tree))
        self._rooms: list[Room] = []

    def rank(self, packed: Packed) -> Ranking:
        shape = (len(packed.bounds), BEAM)
        ranking = Ranking(np.empty(shape, np.int32), np.empty(shape, np.float32))
        with self.room() as room:
            _rank(packed, new_tokens(packed), self.layout, room, ranking)
        return ranking

    @contextmanager
    def room(self) -> Iterator[Room]:
        """Borrow scratch space. It is as large as the model, so it outlives the batch."""
        try:
            room = self._rooms.pop()
        except IndexError:
            nodes, costs = len(self.layout.bias), np.empty(LANES, np.float32)
            room = Room(
                new_bag(len(self.layout.idf)),
                new_bag(len(self.layout.idf)),
                np.empty(nodes, np.float32),
                np.empty(nodes, np.int64),
                np.empty(nodes, np.int32),
                np.empty(BEAM, np.int64),
                costs,
                costs.view(np.int32),
                new_mixer(*self._topics, len(self.layout.idf)) if self._topics else None,
            )
        yield room
        self._rooms.append(room)
