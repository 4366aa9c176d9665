"""Macro-recall of `nb` on its own training pages, kept up to date while the tree changes.

Under greedy descent a page is right exactly when every node on the way to its own category sends
it to the right child. So the judge keeps, for each page, the number of nodes that send it astray.
A move changes the children of two nodes, and only those are fitted and asked again.
"""

from typing import Final, Literal, NamedTuple

import numpy as np

from taxostream.compiled import kernel
from taxostream.model.arrays import Doubles, Floats, Ints, Longs
from taxostream.model.bayes import SPARE, Classifier, Tallies
from taxostream.model.examples import Examples, parts
from taxostream.model.lanes import LANES, above, load, store
from taxostream.search.draft import Draft
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text.wide import borrow_all, first_bit, get

_MEMO_BYTES: Final = 128 << 20
_NONE: Final = np.empty(0, np.int32)


class Candidate(NamedTuple):
    kind: Literal["promote", "demote", "group"]
    node: int
    other: int
    """The sibling; for `promote`, the parent."""


class _Strays(NamedTuple):
    """The pages that one node sends to a wrong child. Children are positions, in node order."""

    pages: Ints
    right: Ints
    chosen: Ints


_NO_STRAYS: Final = _Strays(_NONE, _NONE, _NONE)


class _Index(NamedTuple):
    """The counts by feature, so that a classifier reads no word but its own."""

    starts: Longs
    pages: Ints
    counts: Floats
    places: Ints
    """By page: zero between calls."""
    found: Ints
    found_counts: Floats


@kernel
def _ask(
    index: _Index, classifier: Classifier, pages: Ints, sizes: Longs
) -> tuple[Ints, Ints, Ints]:
    """`pages` come child by child, `sizes` of each. A tie goes to the first child."""
    index, (features, likelihoods, priors) = borrow_all((index, classifier))
    for at in range(len(pages)):
        index.places[pages[at]] = at + 1
    ends, size = np.empty(len(features), np.int64), 0
    for at, feature in enumerate(features):
        for entry in range(np.uint64(index.starts[feature]), np.uint64(index.starts[feature + 1])):
            place = get(index.places, get(index.pages, entry))
            index.found[np.uint64(size)] = place - 1
            index.found_counts[np.uint64(size)] = index.counts[entry]
            size += place > 0
        ends[at] = size
    scores = np.empty(len(pages) * LANES, np.float32)
    best, chosen = np.full(len(pages), -np.inf, np.float32), np.zeros(len(pages), np.int32)
    for block in range(0, len(priors), LANES):
        for at in range(len(pages)):
            store(scores, at * LANES, load(priors, block))
        for at in range(len(features)):
            weights = load(likelihoods, at * len(priors) + block)
            for entry in range(np.uint64(ends[at - 1] if at else 0), np.uint64(ends[at])):
                cell = get(index.found, entry) * LANES
                store(scores, cell, load(scores, cell) + weights * index.found_counts[entry])
        for at in range(len(pages)):
            while above(load(scores, at * LANES), best[at]):
                lane = first_bit(above(load(scores, at * LANES), best[at]))
                best[at], chosen[at] = scores[at * LANES + lane], block + lane
    strays, size, at = np.empty((3, len(pages)), np.int32), 0, 0
    for child in range(len(sizes)):
        for _ in range(sizes[child]):
            index.places[pages[at]] = 0
            strays[0, size], strays[1, size], strays[2, size] = pages[at], child, chosen[at]
            size += chosen[at] != child
            at += 1
    return strays[0, :size].copy(), strays[1, :size].copy(), strays[2, :size].copy()


@kernel
def _swap(errors: Ints, worth: Doubles, old: Ints, new: Ints) -> float:
    """Take back the errors of `old`, count those of `new`, and give the gain."""
    gain = 0.0
    for page in new:
        gain -= worth[page] * (errors[page] == 0)
        errors[page] += 1
    for page in old:
        errors[page] -= 1
        gain += worth[page] * (errors[page] == 0)
    return gain


class Judge:
    """Scores moves on `draft`, which only `make` may change."""

    def __init__(self, examples: Examples, tree: RoutingTree, features: int) -> None:
        self.draft, self._tallies = Draft(tree), Tallies(examples, tree, features)
        size, room = len(examples.categories), examples.counts.nnz + 1
        scratch = np.zeros(size, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
        self._index = _Index(*parts(examples.counts.tocsc()), *scratch)
        sizes = examples.sizes()
        self._worth = 1 / (sizes[examples.categories] * np.count_nonzero(sizes))
        # A page without a word gets no answer from any tree.
        self._errors = (np.diff(examples.counts.indptr) == 0).astype(np.int32)

        # By node, with a last entry for the node that a candidate would change or make. A node's
        # mark is the sum of its leaves' random numbers: equal marks mean the same pages.
        self._pages = [_NONE] * (len(tree) + 1)
        self._marks = np.random.default_rng(0).integers(1 << 62, size=len(tree) + 1).tolist()
        self._strays = [_NO_STRAYS] * len(tree)
        self._memo: dict[tuple[int, ...], _Strays] = {}
        self._memo_bytes = 0
        order = np.argsort(examples.categories, kind="stable").astype(np.int32)
        by_category = np.split(order, np.cumsum(sizes))
        for category, leaf in tree.leaves.items():
            self._pages[leaf] = by_category[examples.taxonomy.index[category]]
        for node in reversed(range(len(tree))):
            if children := list(tree.children(node)):
                self._unite(node, children)
                self._strays[node] = self._strays_among(children)
                self._errors[self._strays[node].pages] += 1

    def score(self) -> float:
        return float(self._worth[self._errors == 0].sum())

    def correct(self) -> int:
        """The pages that reach their category."""
        return int(np.count_nonzero(self._errors == 0))

    def most_ambiguous(self, node: int) -> tuple[int, float] | None:
        """The first sibling with the highest P_AB + P_BA at their parent, and that score."""
        siblings = sorted(self.draft.children[self.draft.parents[node]])
        strays, own = self._strays[self.draft.parents[node]], siblings.index(node)
        sizes = np.maximum([len(self._pages[sibling]) for sibling in siblings], 1)
        lost = np.bincount(strays.chosen[strays.right == own], minlength=len(siblings))
        taken = np.bincount(strays.right[strays.chosen == own], minlength=len(siblings))
        scores = lost / sizes[own] + taken / sizes
        scores[own] = -1
        return (siblings[scores.argmax()], float(scores.max())) if len(siblings) > 1 else None

    def is_valid(self, candidate: Candidate) -> bool:
        """False where a category would become an inner node, or no choice would change."""
        kind, node, other = candidate
        siblings = len(self.draft.children[self.draft.parents[node]])
        if kind == "promote":
            return other > 0 and siblings > 1
        return siblings > 2 if kind == "group" else bool(self.draft.children[other])

    def gain(self, candidate: Candidate) -> float:
        """What a valid candidate would add to the score."""
        old, new = self._change(self._refit(candidate, keep=False))
        gain = _swap(self._errors, self._worth, old, new)
        _swap(self._errors, self._worth, new, old)
        return gain

    def make(self, candidate: Candidate) -> None:
        refitted = self._refit(candidate, keep=True)
        _swap(self._errors, self._worth, *self._change(refitted))
        kind, node, other = candidate
        if kind == "promote":
            self.draft.promote(node)
        else:
            (self.draft.group if kind == "group" else self.draft.demote)(node, other)
        for changed, strays in refitted.items():
            self._strays[changed] = strays

    def _change(self, refitted: dict[int, _Strays]) -> tuple[Ints, Ints]:
        old = [strays.pages for node in refitted for strays in self._strays[node : node + 1]]
        return np.concatenate(old), np.concatenate([strays.pages for strays in refitted.values()])

    def _refit(self, candidate: Candidate, keep: bool) -> dict[int, _Strays]:
        """The strays of the two nodes whose children change. The lower one gains or loses pages."""
        kind, node, other = candidate
        children, upper = self.draft.children, self.draft.parents[other]
        lower = len(children) if kind == "group" else other
        if kind == "promote":
            outer, inner = {*children[upper], node}, {*children[other]} - {node}
        elif kind == "demote":
            outer, inner = {*children[upper]} - {node}, {*children[other], node}
        else:
            outer, inner = {*children[upper], lower} - {node, other}, {node, other}
        self._unite(SPARE, sorted(inner))
        choice = [SPARE if child == lower else child for child in sorted(outer)]
        if keep or self._key(choice) not in self._memo:
            self._tallies.combine(other, -1 if kind == "promote" else 1, node)
        refitted = {upper: self._strays_among(choice), lower: self._strays_among(sorted(inner))}
        if keep:
            self._tallies.keep(lower)
            self._pages[lower], self._marks[lower] = self._pages[SPARE], self._marks[SPARE]
            if kind == "group":
                self._pages.append(_NONE)
                self._marks.append(0)
                self._strays.append(_NO_STRAYS)
        return refitted

    def _unite(self, node: int, children: list[int]) -> None:
        self._pages[node] = np.concatenate([self._pages[child] for child in children])
        self._marks[node] = sum(self._marks[child] for child in children)

    def _key(self, children: list[int]) -> tuple[int, ...]:
        return tuple(map(self._marks.__getitem__, children))

    def _strays_among(self, children: list[int]) -> _Strays:
        """The search checks a node many times, mostly with the same pages under each child."""
        if len(children) == 1:
            return _NO_STRAYS
        key = self._key(children)
        if (strays := self._memo.get(key)) is None:
            groups = [self._pages[child] for child in children]
            sizes, classifier = np.array([*map(len, groups)]), self._tallies.fit(children)
            strays = _Strays(*_ask(self._index, classifier, np.concatenate(groups), sizes))
            if self._memo_bytes > _MEMO_BYTES:
                self._memo, self._memo_bytes = {}, 0
            self._memo[key] = strays
            self._memo_bytes += 3 * strays.pages.nbytes + 8 * len(key) + 600
        return strays
