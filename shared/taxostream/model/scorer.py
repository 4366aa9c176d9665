"""The one scoring path: from a batch of pages to the cheapest leaves of the routing tree.

A large model does not fit the cache, so a page alone would spend most of its time waiting for
memory. Here whatever is needed next is asked for early, and other pages are served meanwhile.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, NamedTuple

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Floats, Ints, Longs, aligned_zeros
from taxostream.model.features import Bag, count, fetch_words, new_bag, weigh
from taxostream.model.layout import Layout, lay_out
from taxostream.model.manifest import Scoring
from taxostream.model.routes import BEAM
from taxostream.model.scores import fetch_patches
from taxostream.model.topics import Mixer, new_mixer, tree_shapes
from taxostream.model.walk import NONE, Walk, begin, choose, fetch, finish, new_walks, rows_of, step
from taxostream.model.weights import Weights
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import Packed, Tokens, new_tokens, tokenise
from taxostream.text.packing import fetch_page
from taxostream.text.wide import borrow_all

_WALKS: Final = 8
"""Fewer leave the processor waiting, and more gain nothing."""


class Room(NamedTuple):
    """Scratch space for one thread."""

    bag: Bag
    scores: Floats
    walks: Walk
    mixer: Mixer | None
    """Passed on as an argument of its own, so that Numba compiles topics only where they exist."""


class Ranking(NamedTuple):
    """`[page, place]`, cheapest first. Unused places have leaf 0, the root, and infinite cost."""

    leaves: Ints
    costs: Floats


class _Ahead(NamedTuple):
    """Pages are read in two stages: `page` is in the bag, and the one after it is tokenised."""

    page: int
    size: int
    length: float
    tokens: int


@inlined
def _read_on(ahead: _Ahead, packed: Packed, tokens: Tokens, layout: Layout, bag: Bag) -> _Ahead:
    size = count(layout.lookup, tokens, ahead.tokens, layout.weighting.title_share, bag)
    length = weigh(bag.features, bag.values, 0, size, layout.idf, layout.weighting)
    fetch_patches(layout, bag, size)
    found = tokenise(packed, ahead.page + 2, tokens) if ahead.page + 2 < len(packed.bounds) else 0
    fetch_words(layout.lookup, tokens, found)
    fetch_page(packed, min(ahead.page + 3, len(packed.bounds) - 1))
    return _Ahead(ahead.page + 1, size, length, found)


@kernel
def _rank(packed: Packed, tokens: Tokens, layout: Layout, room: Room, ranking: Ranking) -> None:
    """Each round has a loop for each stage, so that the processor overlaps the walks."""
    packed, tokens, layout, room, ranking = borrow_all((packed, tokens, layout, room, ranking))
    bag, scores, walks, mixer = room
    pages, done, ahead = len(packed.bounds), 0, _Ahead(-2, 0, 0.0, 0)
    states, each = walks.state, range(np.uint64(min(pages, _WALKS)))
    while done < pages:
        for at in each:
            walk = Walk(states[at], *rows_of(walks, at))
            while walk.state.page == NONE and ahead.page < pages:
                if ahead.page >= 0:
                    walk.state.page = ahead.page
                    begin(walk, layout, mixer, bag, ahead.size, ahead.length)
                ahead = _read_on(ahead, packed, tokens, layout, bag)
            if walk.state.seat != NONE:
                fetch(walk, layout, mixer)
        for at in each:
            if states[at].seat != NONE:
                step(Walk(states[at], *rows_of(walks, at)), layout, mixer, scores)
        for at in each:
            if states[at].page != NONE:
                walk = Walk(states[at], *rows_of(walks, at))
                choose(walk, mixer)
                if walk.state.seat == NONE:
                    finish(walk, layout, ranking.leaves, ranking.costs)
                    done += 1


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
            layout = self.layout
            room = Room(
                new_bag(len(layout.idf)),
                aligned_zeros(len(layout.nodes), np.float32),
                new_walks(_WALKS, layout, bool(self._topics)),
                new_mixer(*self._topics, len(layout.idf)) if self._topics else None,
            )
        yield room
        self._rooms.append(room)
