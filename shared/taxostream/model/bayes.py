"""Multinomial naive Bayes over the features with most information gain, from cached counts.

Each node keeps a tally of the pages below it. A classifier needs only its children's tallies, so
fitting one never reads a page. Tallies and gains are integers: adding and subtracting them in any
order gives the same result as counting afresh.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from taxostream import limits
from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.examples import Examples
from taxostream.model.lanes import LANES
from taxostream.model.membership import membership, relative_importance
from taxostream.model.weights import NEVER
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text.wide import borrow_all, get

SPARE: Final = -1
"""The node whose tally `Tallies.combine` writes."""

# A cell holds a feature's pages above its occurrences, so that one addition updates both.
_PAGE_SHIFT: Final = 38
_OCCURRENCES: Final = (1 << _PAGE_SHIFT) - 1
_ONCE: Final = 64
"""One occurrence, on a page of the usual importance."""
# A rank holds a gain above the feature's complement: of equal gains the more widespread wins.
_GAIN_SHIFT: Final = limits.FEATURES.bit_length()
_FEATURE: Final = (1 << _GAIN_SHIFT) - 1
_NAT: Final = 1 << 16
_NO_RANK: Final = -1 << 62
_START, _END, _PAGES = range(3)


class Classifier(NamedTuple):
    """A child's score is its prior plus its likelihoods times the page's counts."""

    features: Ints
    likelihoods: Floats
    """`[feature, child]`, logarithms less their mean over the children. Padded to whole lanes."""
    priors: Floats


class _Room(NamedTuple):
    entropy: Longs
    """n log n, for any number of pages."""
    reach: Longs
    """By feature: the most pages that it or any later feature is on."""
    gains: Longs
    pages: Ints
    """Like `gains`, by feature and zero between fits."""
    touched: Ints


@inlined
def _spread(entropy: Longs, some: int, pages: int) -> int:
    """`pages` times the entropy of splitting off `some` of them."""
    return int(get(entropy, pages) - get(entropy, some) - get(entropy, pages - some))


@inlined
def _replace_least(heap: Longs, rank: int) -> None:
    at, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and get(heap, child + 1) < get(heap, child)
        if rank <= get(heap, child):
            break
        heap[at], at, child = get(heap, child), child, 2 * child + 1
    heap[at] = rank


@inlined
def _rank(features: Ints, cells: Longs, children: Longs, room: _Room, heap: Longs) -> None:
    """Fill `heap` with the best ranks, and move each child's end up to where ranking stopped.

    A feature gains at most its own entropy, and features are numbered the most widespread first.
    So ranking goes on in doubling blocks only while a feature could still displace one.
    """
    pages, first = children[:, _PAGES].sum(), 0
    cursors = children[:, _START].copy()
    while first < len(room.reach):
        hope = _spread(room.entropy, min(room.reach[first], pages // 2), pages)
        if hope + 2 < heap[0] >> _GAIN_SHIFT:  # Rounding accounts for the 2.
            break
        first, size = max(2 * first, 1024), 0
        for child in range(len(children)):
            at, end, own = cursors[child], children[child, _END], children[child, _PAGES]
            while at < end and get(features, at) < first:
                feature, some = np.uint64(get(features, at)), get(cells, at) >> _PAGE_SHIFT
                room.touched[size] = feature
                size += room.pages[feature] == 0
                room.pages[feature] += some
                room.gains[feature] -= _spread(room.entropy, some, own)
                at += 1
            cursors[child] = at
        for at in range(size):
            found = get(room.touched, at)
            gain = room.gains[found] + _spread(room.entropy, room.pages[found], pages)
            room.gains[found] = room.pages[found] = 0
            rank = gain << _GAIN_SHIFT | _FEATURE - found
            if rank > heap[0]:
                _replace_least(heap, rank)
    for child in range(len(children)):
        children[child, _END] = cursors[child]


@kernel
def _fit(
    features: Ints, cells: Longs, children: Longs, most: int, room: _Room
) -> tuple[Ints, Floats, Floats]:
    features, cells, room = borrow_all((features, cells, room))
    heap, chosen, size = np.full(most, _NO_RANK, np.int64), np.empty(most, np.int32), 0
    _rank(features, cells, children, room, heap)
    for rank in heap:
        if rank != _NO_RANK:
            chosen[size] = _FEATURE - (rank & _FEATURE)
            size += 1
            room.pages[chosen[size - 1]] = size
    width, pages, present = -(-len(children) // LANES) * LANES, children[:, _PAGES].sum(), 0
    table, priors = np.zeros((size, width), np.float32), np.full(width, NEVER, np.float32)
    totals, counted = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for child in range(len(children)):
        total = 0
        for at in range(children[child, _START], children[child, _END]):
            place = get(room.pages, get(features, at))
            if place:
                total += get(cells, at) & _OCCURRENCES
                table[place - 1, child] = np.log(1 + (get(cells, at) & _OCCURRENCES) / _ONCE)
        if children[child, _PAGES]:
            totals[child] = np.log(max(size, 1) + total / _ONCE)
            priors[child] = np.log(children[child, _PAGES] / pages)
            counted[child] = 1
            present += 1
    for place in range(size):
        room.pages[chosen[place]] = 0
        mean = np.float32(0)
        for child in range(len(children)):
            mean += table[place, child] - totals[child]
        mean /= np.float32(present)
        for child in range(width):
            table[place, child] = (table[place, child] - totals[child] - mean) * counted[child]
    return chosen[:size], table, priors


@kernel
def _add(features: Ints, cells: Longs, one: Longs, other: Longs, sign: int, out: int) -> int:
    """Write one tally plus `sign` times another at `out`, and give its end."""
    left, left_end, right, right_end = one[_START], one[_END], other[_START], other[_END]
    while left < left_end or right < right_end:
        on_left = get(features, left) if left < left_end else _FEATURE
        on_right = get(features, right) if right < right_end else _FEATURE
        feature = min(on_left, on_right)
        cell = get(cells, left) * (on_left == feature)
        cell += sign * get(cells, right) * (on_right == feature)
        left += on_left == feature
        right += on_right == feature
        features[np.uint64(out)], cells[np.uint64(out)] = feature, cell
        out += cell != 0
    return out


class Tallies:
    """The counts below each node of a tree, and the classifiers that they give. One a thread."""

    def __init__(self, examples: Examples, tree: RoutingTree, features: int) -> None:
        by_node, pages = _count(examples, tree)
        self._most = features
        self._features, self._cells = by_node.indices.astype(np.int32), by_node.data
        self._used = by_node.nnz
        self._spans = np.zeros((len(tree) + 1, 3), np.int64)
        self._spans[: len(tree)] = np.column_stack([by_node.indptr[:-1], by_node.indptr[1:], pages])

        width, numbers = by_node.shape[1], np.arange(pages[0] + 1)
        self.frequencies: Longs = by_node[[0]].toarray()[0] >> _PAGE_SHIFT
        """The pages that each feature is on."""
        self._room = _Room(
            np.rint(xlogy(numbers, numbers) * _NAT).astype(np.int64),
            np.maximum.accumulate(self.frequencies[::-1])[::-1].copy(),
            np.zeros(width, np.int64),
            np.zeros(width, np.int32),
            np.empty(width + 1, np.int32),
        )

    def fit(self, children: Sequence[int]) -> Classifier:
        """The classifier that chooses among some nodes, with Laplace's smoothing."""
        spans = self._spans.take(children, axis=0)
        return Classifier(*_fit(self._features, self._cells, spans, self._most, self._room))

    def combine(self, one: int, sign: int, other: int) -> None:
        """Make the spare tally that of `one` with (+1) or without (-1) the pages of `other`."""
        if self._used + len(self.frequencies) + 1 >= len(self._cells):
            self._make_room()
        one_span, other_span = self._spans[one], self._spans[other]
        end = _add(self._features, self._cells, one_span, other_span, sign, self._used)
        self._spans[SPARE] = self._used, end, one_span[_PAGES] + sign * other_span[_PAGES]

    def keep(self, node: int) -> None:
        """Make the spare tally that of `node`, which may be the next new one."""
        if node == len(self._spans) - 1:
            self._spans = np.vstack([self._spans, self._spans[SPARE]])
        self._spans[node] = self._spans[SPARE]
        self._used = self._spans[node, _END]

    def _make_room(self) -> None:
        """Drop the tallies that were replaced, and leave as much room again."""
        spans = self._spans[:SPARE]
        lengths = spans[:, _END] - spans[:, _START]
        ends = np.cumsum(lengths)
        self._used = ends[-1]
        kept = np.arange(self._used) + np.repeat(spans[:, _END] - ends, lengths)
        room = (0, self._used + len(self.frequencies) + 2)
        self._features = np.pad(self._features[kept], room)
        self._cells = np.pad(self._cells[kept], room)
        spans[:, _START], spans[:, _END] = ends - lengths, ends


def _count(examples: Examples, tree: RoutingTree) -> tuple[csr_array, Longs]:
    """A row of cells for each node, in the order of the features, and each node's pages."""
    counts, sizes = examples.counts, examples.sizes()
    worth = np.repeat(_ONCE * relative_importance(examples), np.diff(counts.indptr))
    cells = np.rint(counts.data * worth).astype(np.int64) + (1 << _PAGE_SHIFT)
    by_page = csr_array((cells, counts.indices, counts.indptr), counts.shape)
    routes = [[0, *tree.route(leaf)] for leaf in tree.leaves.values()]
    leaves = np.repeat([examples.taxonomy.index[c] for c in tree.leaves], [*map(len, routes)])
    places = np.concatenate(routes), leaves
    below = csr_array((np.ones(len(leaves), np.int64), places), (len(tree), len(sizes)))
    # Turning a matrix over twice sorts its rows in linear time.
    return (below @ (membership(examples) @ by_page)).tocsc().tocsr(), below @ sizes
