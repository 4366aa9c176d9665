"""Linear SVMs for a node's children, each against its siblings, sixteen at a time.

This is the dual coordinate descent of Hsieh et al. (2008) for the squared hinge, as in LIBLINEAR.
Siblings share their pages, so one pass over a page updates sixteen of them in vector lanes. That
makes a fit cheap enough to cross-validate every model and to try moves by the thousand.
"""

from typing import Final, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.examples import parts
from taxostream.model.lanes import LANES, above, larger, load, spread, store
from taxostream.model.weights import NodeWeights
from taxostream.text.wide import get

# Row k is +1 in lane k and -1 elsewhere. The last row is for a page of none of the sixteen.
_SIGNS: Final = (2 * np.eye(LANES + 1, LANES) - 1).astype(np.float32).ravel()
_SETTLED: Final = 0.15
"""A page this far outside every margin rests until the others have converged."""


class Effort(NamedTuple):
    bias: float
    """The value of the constant feature: the smaller, the more the bias is held to 0."""
    passes: int
    tolerance: float
    """Stop when no gradient is larger."""
    smallest: float
    """Weights under this are dropped."""


class _Pages(NamedTuple):
    starts: Longs
    features: Ints
    values: Floats
    costs: Floats
    squares: Floats


class _Room(NamedTuple):
    weights: Floats
    """`[feature, lane]`, so that a feature is one cache line. Zero between fits."""
    features: Ints
    lanes: Ints
    values: Floats


@inlined
def _shuffle(order: Ints, size: int, state: int) -> int:
    for at in range(size - 1, 0, -1):
        state = state * 6364136223846793005 + 1442695040888963407
        other = ((state >> 33) & 0x7FFF_FFFF) * (at + 1) >> 31
        order[at], order[other] = order[other], order[at]
    return state


@kernel
def _descend(
    pages: _Pages, rows: Ints, lanes: Ints, width: int, effort: Effort, seed: int, weights: Floats
) -> Floats:
    """Fit `width` SVMs into `weights` and give their biases. A row is positive in its lane."""
    starts, features, values = pages.starts, pages.features, pages.values
    used = (1 << width) - 1
    duals = np.zeros(len(rows) * LANES, np.float32)
    order = np.empty(len(rows), np.int32)
    for at in range(len(rows)):
        order[at] = at
    bias, active = spread(0), len(rows)
    for done in range(effort.passes):
        seed = _shuffle(order, active, seed)
        moved = kept = 0
        for at in range(active):
            member = order[at]
            row, lane = rows[member], lanes[member]
            entries = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
            score = bias
            for entry in entries:
                score += load(weights, get(features, entry) * LANES) * values[entry]
            sign = load(_SIGNS, (lane if 0 <= lane < LANES else LANES) * LANES)
            slack = 0.5 / pages.costs[row]
            dual = load(duals, member * LANES)
            gradient = sign * score - 1 + dual * slack
            curvature = pages.squares[row] + effort.bias**2 + slack
            better = larger(dual - gradient * (1 / curvature), 0)
            step = (better - dual) * sign
            distance = larger(step, 0 - step)
            if above(distance, 0) & used:
                store(duals, member * LANES, better)
                bias += step * effort.bias**2
                for entry in entries:
                    cell = get(features, entry) * LANES
                    store(weights, cell, load(weights, cell) + step * values[entry])
                moved |= above(distance * curvature, effort.tolerance) & used
            if done == 0 or (above(better, 0) | above(_SETTLED - gradient, 0)) & used:
                order[at], order[kept] = order[kept], member
                kept += 1
        if not moved and active == len(rows):
            break
        active = kept if moved else len(rows)
    biases = np.empty(LANES, np.float32)
    store(biases, 0, bias)
    return biases


@kernel
def _harvest(pages: _Pages, rows: Ints, width: int, smallest: float, room: _Room) -> int:
    """List the weights that matter, and clear them all."""
    size = 0
    for row in rows:
        for entry in range(pages.starts[row], pages.starts[row + 1]):
            feature = get(pages.features, entry)
            weights = load(room.weights, feature * LANES)
            if above(larger(weights, 0 - weights), smallest):
                for lane in range(width):
                    value = room.weights[feature * LANES + lane]
                    room.features[size], room.lanes[size], room.values[size] = feature, lane, value
                    size += abs(value) > smallest
            store(room.weights, feature * LANES, spread(0))
    return size


class Solver:
    """Fits any node over one matrix of pages. One for each thread."""

    def __init__(self, vectors: csr_array, costs: Floats, effort: Effort, seed: int) -> None:
        starts, features, values = parts(vectors)
        squares = csr_array((values**2, features, starts), vectors.shape).sum(axis=1)
        self._pages = _Pages(starts, features, values, costs, squares)
        self._effort, self._seed = effort, seed
        cells = (vectors.shape[1] + 1) * LANES
        weights = np.zeros(cells + LANES, np.float32)
        self._room = _Room(
            weights[-weights.ctypes.data // 4 % LANES :],
            np.empty(cells, np.int32),
            np.empty(cells, np.int32),
            np.empty(cells, np.float32),
        )

    def fit(self, rows: Ints, targets: Ints, children: int) -> NodeWeights:
        """An SVM for each child. `targets` has the child of each row; any other is a negative."""
        room, effort, blocks = self._room, self._effort, []
        for first in range(0, children, LANES):
            width, lanes = min(LANES, children - first), targets - np.int32(first)
            biases = _descend(self._pages, rows, lanes, width, effort, self._seed, room.weights)
            size = _harvest(self._pages, rows, width, effort.smallest, room)
            features, values = room.features[:size].copy(), room.values[:size].copy()
            blocks.append((features, room.lanes[:size] + np.int32(first), values, biases[:width]))
        return NodeWeights(*map(np.concatenate, zip(*blocks, strict=True)))
