"""The routes that one page has found: a frontier of those to extend, and a beam of the best.

Both are kept in vector lanes, since a heap's branches would cost more than the scoring does.
"""

from typing import Any, Final, NamedTuple

import numpy as np

from taxostream.compiled import inlined
from taxostream.model.arrays import Floats, Ints
from taxostream.model.lanes import (
    LANES,
    above,
    larger,
    least,
    load,
    shifted,
    smaller,
    spread,
    store,
    where,
)
from taxostream.text.wide import first_bit, get, later_bits, put

BEAM: Final = 10
NO_ROUTE: Final = np.float32(np.inf)


class Frontier(NamedTuple):
    """Routes that end at inner nodes. An entry is a block of siblings."""

    costs: Floats
    """`[entry, lane]`, flat; `NO_ROUTE` where there is none, or it has been taken."""
    lowest: Floats
    """The lowest cost of each entry, and then `NO_ROUTE` up to the end of a block."""
    seats: Ints
    """The first seat of each entry."""


class Beam(NamedTuple):
    """The cheapest routes to leaves, in order; of equals, the first found. `LANES` cells each."""

    costs: Floats
    seats: Floats


@inlined
def extend(frontier: Frontier, size: int, block: int, costs: Any, lanes: int) -> int:
    """Add the routes in some `lanes` of a block, and give the new number of entries."""
    costs = where(lanes, costs, NO_ROUTE)
    store(frontier.costs, size * LANES, costs)
    store(frontier.lowest, size, shifted(NO_ROUTE, least(costs)))
    put(frontier.seats, size, block)
    return size + int(lanes != 0)


@inlined
def lowest_cost(frontier: Frontier, size: int) -> np.float32:
    lowest = spread(NO_ROUTE)
    for entry in range(0, size, LANES):
        lowest = smaller(lowest, load(frontier.lowest, entry))
    return np.float32(least(lowest))


@inlined
def take(frontier: Frontier, cost: np.float32) -> int:
    """Remove the first route that has the lowest cost, and give its last seat."""
    entry = 0
    while first_bit(~above(load(frontier.lowest, entry), cost)) == LANES:
        entry += LANES
    entry += first_bit(~above(load(frontier.lowest, entry), cost))
    costs = load(frontier.costs, entry * LANES)
    lane = first_bit(~above(costs, cost))
    costs = where(1 << lane, NO_ROUTE, costs)
    store(frontier.costs, entry * LANES, costs)
    frontier.lowest[np.uint64(entry)] = least(costs)
    return int(get(frontier.seats, entry) + lane)


@inlined
def offer(beam: Beam, block: int, costs: Floats, at: int, lanes: int) -> None:
    """Sort some `lanes` of a block into the beam. Their costs start at `costs[at]`."""
    best, seats = load(beam.costs, 0), load(beam.seats, 0)
    while lanes:
        lane, lanes = first_bit(lanes), later_bits(lanes)
        cost, before = costs[np.uint64(at + lane)], shifted(best, -NO_ROUTE)
        moved = where(above(before, cost), shifted(seats, 0), block + lane)
        seats = where(above(best, cost), moved, seats)
        best = smaller(best, larger(before, cost))
    store(beam.costs, 0, best)
    store(beam.seats, 0, seats)
