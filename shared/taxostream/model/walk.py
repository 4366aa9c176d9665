"""One page's way through the routing tree, best first, a step at a time."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.compiled import inlined
from taxostream.model.arrays import Floats, Ints, aligned_zeros
from taxostream.model.features import Bag
from taxostream.model.lanes import LANES, above, larger, load, spread, store
from taxostream.model.layout import Layout
from taxostream.model.routes import (
    BEAM,
    NO_ROUTE,
    Beam,
    Frontier,
    extend,
    lowest_cost,
    offer,
    take,
)
from taxostream.model.scores import Vector, fetch_rows, prepare, score
from taxostream.model.topics import Mixer, infer, topic_score
from taxostream.text.wide import get

NONE: Final = -1

_REACH: Final = 0.5
"""With a full beam, a branch this much dearer than the best leaf is left unopened."""
_PATIENCE: Final = 16
"""The reach shrinks to nothing over this many steps: a vague page has no end of poor rivals."""

_STATE: Final = np.dtype(
    [
        ("page", np.int64),  # NONE while the walk is idle.
        ("seat", np.int64),  # The node to open next, or NONE at the end.
        ("cost", np.float32),  # Of the route to that node.
        ("shrink", np.float32),  # The factor on a greedy step.
        ("features", np.int64),  # In the vector.
        ("entries", np.int64),  # In the frontier.
        ("steps", np.int64),
    ]
)


class Walk(NamedTuple):
    """Room for one page. For several, each array has a row a walk."""

    state: Any
    vector: Vector
    frontier: Frontier
    beam: Beam


def new_walks(count: int, layout: Layout, has_topics: bool) -> Walk:
    def rows(size: int, kind: type) -> NDArray[Any]:
        return aligned_zeros(count * size, kind).reshape(count, size)

    state = np.zeros(count, _STATE)
    state["page"] = state["seat"] = NONE
    features = len(layout.idf) if has_topics else layout.dense_features + 1
    blocks = len(layout.nodes) // LANES
    entries = blocks + int(np.count_nonzero(layout.children)) + LANES
    return Walk(
        state,
        Vector(
            rows(features, np.int32),
            rows(features, np.float32),
            rows(blocks, np.int32),
            rows((blocks + 1) * LANES, np.float32),
        ),
        Frontier(
            rows(entries * LANES, np.float32), rows(entries, np.float32), rows(entries, np.int32)
        ),
        Beam(rows(LANES, np.float32), rows(LANES, np.float32)),
    )


@inlined
def rows_of(walks: Walk, at: int) -> tuple[Vector, Frontier, Beam]:
    """All of one walk but its state, which Numba cannot return."""
    _, vector, frontier, beam = walks
    return (
        Vector(vector.rows[at], vector.values[at], vector.sum_places[at], vector.sums[at]),
        Frontier(frontier.costs[at], frontier.lowest[at], frontier.seats[at]),
        Beam(beam.costs[at], beam.seats[at]),
    )


@inlined
def begin(
    walk: Walk, layout: Layout, mixer: Mixer | None, bag: Bag, size: int, length: float
) -> None:
    """Take the page out of the bag, and choose the root unless no word is known."""
    state, root = walk.state, len(layout.nodes) - 1
    if mixer is None:
        state.features, state.shrink = prepare(layout, bag, size, walk.vector), 1 / length
    else:
        for at in range(size):
            walk.vector.rows[at], walk.vector.values[at] = bag.features[at], bag.values[at]
        state.features, state.shrink = size, 1  # Shares do not grow with length.
    state.seat = root if length > 0 else NONE
    state.cost, state.entries, state.steps = 0, 0, 0
    store(walk.beam.costs, 0, spread(NO_ROUTE))
    store(walk.beam.seats, 0, spread(root))


@inlined
def _children(walk: Walk, layout: Layout) -> tuple[int, int]:
    first = get(layout.first_child, walk.state.seat)
    return first, first + get(layout.children, walk.state.seat)


@inlined
def fetch(walk: Walk, layout: Layout, mixer: Mixer | None) -> None:
    """Start bringing what `step` will need into the cache."""
    if mixer is None:
        fetch_rows(layout, walk.vector, walk.state.features, *_children(walk, layout))


@inlined
def _score_by_topics(walk: Walk, layout: Layout, mixer: Mixer, scores: Floats) -> None:
    node, (first, end) = layout.nodes[walk.state.seat], _children(walk, layout)
    infer(mixer, node, walk.vector.rows, walk.vector.values, walk.state.features)
    for child in range(end - first):
        scores[first % LANES + child] = layout.bias[first + child] + topic_score(mixer, node, child)


@inlined
def step(walk: Walk, layout: Layout, mixer: Mixer | None, scores: Floats) -> None:
    """Extend the chosen route to each child of its last node."""
    state, (first, end) = walk.state, _children(walk, layout)
    start = first & -LANES
    bar = -np.inf  # An only child has no score to reach.
    if end - first > 1:
        if mixer is None:
            score(layout, walk.vector, state.features, start, end, scores)
        else:
            _score_by_topics(walk, layout, mixer, scores)
        if layout.greedy:
            for child in range(first - start, end - start):
                bar = max(bar, scores[child])
        else:
            bar = layout.margin
    entries, so_far, shrink = state.entries, state.cost, state.shrink
    for block in range(start, end, LANES):
        lack = larger(bar - load(scores, block - start), 0)
        costs = (
            (lack * shrink if layout.greedy else lack * lack) + load(layout.toll, block) + so_far
        )
        siblings = (1 << min(LANES, end - block)) - (1 << max(0, first - block))
        hopeful = siblings & above(spread(walk.beam.costs[BEAM - 1]), costs)
        inner = hopeful & above(load(layout.children, block), 0)
        entries = extend(walk.frontier, entries, block, costs, inner)
        if hopeful != inner:
            store(scores, block - start, costs)
            offer(walk.beam, block, scores, block - start, hopeful ^ inner)
    state.entries, state.steps = entries, state.steps + 1


@inlined
def choose(walk: Walk, mixer: Mixer | None) -> None:
    """Take the cheapest route, if it is still of use.

    No step has a negative cost, so the best leaf is never missed. With topics each node costs an
    inference, so the walk ends at that leaf.
    """
    state, found = walk.state, walk.beam.costs
    cost, last = lowest_cost(walk.frontier, state.entries), found[BEAM - 1 if mixer is None else 0]
    reach = _REACH / _PATIENCE * max(0, _PATIENCE - state.steps)
    if cost >= last or (last < NO_ROUTE and cost > found[0] + reach):
        state.seat = NONE
    else:
        state.seat, state.cost = take(walk.frontier, cost), cost


@inlined
def finish(walk: Walk, layout: Layout, leaves: Ints, costs: Floats) -> None:
    """Write the beam to the page's row of `leaves` and `costs`, and go idle."""
    page = np.uint64(walk.state.page)
    for place in range(BEAM):
        leaves[page, place] = get(layout.nodes, int(walk.beam.seats[place]))
        costs[page, place] = walk.beam.costs[place]
    walk.state.page = NONE
