"""The one scoring path: from a batch of pages to the cheapest leaves of the routing tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, NamedTuple

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.features import Bag, count, new_bag, weigh
from taxostream.model.lanes import LANES, above, larger, load, store
from taxostream.model.layout import Layout, lay_out
from taxostream.model.manifest import Scoring
from taxostream.model.topics import Mixer, infer, new_mixer, topic_score, tree_shapes
from taxostream.model.weights import WEIGHT_BITS, Weights
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import Packed, Tokens, new_tokens, tokenise
from taxostream.text.wide import borrow_all, first_bit, get, prefetch, put

BEAM: Final = 10

_REACH: Final = 0.3
"""With a full beam, a branch this much dearer than the best leaf is left unopened."""
# A route is one int64: the bits of its cost, which order as the cost does, above its last seat.
_NO_ROUTE: Final = 0x7F80_0000 << 32
_SEAT: Final = 0xFFFF_FFFF


class Room(NamedTuple):
    """Scratch space for one thread."""

    bag: Bag
    rare: Bag
    sums: Floats
    """By seat: first the sum of its postings; once its parent is opened, its score."""
    frontier: Longs
    """Routes that end at inner nodes. In place of the seat each has its own position."""
    waiting: Ints
    """The seat at each of those positions."""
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
    """Add up the rare features. Leave the dense ones in the bag, as where their rows start."""
    features, values, sums = room.bag.features, room.bag.values, room.sums
    for seat in range(len(sums)):
        sums[seat] = 0
    dense, rare, width = 0, 0, len(layout.nodes)
    for at in range(size):
        feature, value = get(features, at), values[at]
        features[np.uint64(dense)], values[np.uint64(dense)] = feature * width, value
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
    """Four blocks at a time where there are that many, since one alone waits on its own sums."""
    rows, values, sums, weights = room.bag.features, room.bag.values, room.sums, layout.dense
    beyond, block = load(sums, end), first
    while block + 3 * LANES < end:
        a, b = load(sums, block), load(sums, block + LANES)
        c, d = load(sums, block + 2 * LANES), load(sums, block + 3 * LANES)
        for at in range(dense):
            cell, value = get(rows, at) + block, values[at]
            a += load(weights, cell) * value
            b += load(weights, cell + LANES) * value
            c += load(weights, cell + 2 * LANES) * value
            d += load(weights, cell + 3 * LANES) * value
        for total in (a, b, c, d):
            store(sums, block, total * load(layout.scale, block) + load(layout.bias, block))
            block += LANES
    while block < end:
        a = load(sums, block)
        for at in range(dense):
            a += load(weights, get(rows, at) + block) * values[at]
        store(sums, block, a * load(layout.scale, block) + load(layout.bias, block))
        block += LANES
    store(sums, end, beyond)


@inlined
def _score_by_topics(layout: Layout, room: Room, mixer: Mixer, size: int, seat: int) -> None:
    node, first = layout.nodes[seat], layout.first_child[seat]
    infer(mixer, node, room.bag.features, room.bag.values, size)
    for child in range(first, first + layout.children[seat]):
        room.sums[child] = layout.bias[child] + topic_score(mixer, node, child - first)


@inlined
def _take_cheapest(frontier: Longs, size: int) -> int:
    """The frontier is short, so a scan in vector registers beats a heap's branches."""
    least = _NO_ROUTE
    for at in range(size):
        least = min(least, get(frontier, at))
    frontier[least & _SEAT] = _NO_ROUTE
    return least


@inlined
def _cost(route: int) -> np.float32:
    return np.int32(route >> 32).view(np.float32)


@inlined
def _walk(layout: Layout, room: Room, mixer: Mixer | None, size: int, length: float) -> None:
    """Fill the beam, best first. No step has a negative cost, so the best leaf is never missed."""
    frontier, beam = room.frontier, room.beam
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
        seat = get(room.waiting, route & _SEAT)
        first = get(layout.first_child, seat)
        end = first + get(layout.children, seat)
        bar = -np.inf  # An only child has no score to reach.
        if end - first > 1:
            if mixer is None:
                _score_siblings(layout, room, dense, first, end)
            else:
                _score_by_topics(layout, room, mixer, size, seat)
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
            inner = hopeful & above(load(layout.children, block), 0)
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
            ranking.leaves[page, place] = layout.nodes[room.beam[place] & _SEAT]
            ranking.costs[page, place] = _cost(room.beam[place])


class Scorer:
    """Ranks pages for any number of threads. A page's ranking never depends on its batch."""

    def __init__(self, lookup: Longs, weights: Weights, tree: RoutingTree, scoring: Scoring):
        self.layout = lay_out(lookup, weights, tree, scoring)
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
