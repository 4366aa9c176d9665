"""Finding leaves that hang under the wrong parent, however few pages they have.

A rare category's move cannot be judged alone: it has too few pages to hold any out. But most
leaves are where they belong, so the tree itself shows what belonging looks like. A softmax learns
to pick each leaf's parent from signals that leave the leaf out. Beside it stands the possibility
that a leaf was hung at random, and expectation maximisation finds the share of those. A sound
tree gives a share near 0, so no threshold needs tuning to the data.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from taxostream.model.arrays import Doubles, Longs
from taxostream.model.learners import linear
from taxostream.model.softmax import log_chances, most_likely
from taxostream.search.draft import Draft
from taxostream.search.likeness import Likeness, selector

_GUESS: Final = np.array([3.0, 8.0, 0.8, 0.0, 10.0, 0.0, -0.4, 4.0, 0.5])
"""Weights for the signals in `_signals`, from which a small tree cannot stray far."""
_PARTS: Final = 5
_SHARPNESS: Final = 4.0
_SHORTLIST: Final = 40
_SAMPLE: Final = 24
"""Parents drawn from beyond the shortlist. They stand for the rest, which would bias the fit."""
_CHUNK_CELLS: Final = 1_000_000


class Stray(NamedTuple):
    leaf: int
    parent: int
    chance: float
    """That it does not belong where it is."""
    pages: int


class _Shape:
    """A draft's leaves and inner nodes, each numbered from 0, parents first."""

    def __init__(self, draft: Draft, likeness: Likeness) -> None:
        nodes = draft.below(0)
        self.inner = [node for node in nodes if draft.children[node]]
        self.leaves = [node for node in nodes if not draft.children[node]]
        number = {node: at for at, node in enumerate(self.inner)}
        self.up = [number.get(draft.parents[node], -1) for node in self.inner]
        self.homes = np.array([number[draft.parents[leaf]] for leaf in self.leaves])
        self.categories = np.array([likeness.position(draft, leaf) for leaf in self.leaves])
        self.families = np.bincount(self.homes, minlength=len(self.inner))
        lines = [[number[a] for a in (node, *draft.ancestors(node))] for node in self.inner]
        rows = [at for at, line in enumerate(lines) for _ in line]
        size = len(self.inner)
        self.within = selector(rows, [a for line in lines for a in line], (size, size))
        """`[node, other]`: whether the node is the other or lies under it."""
        leaves = list(range(len(self.leaves)))
        self.child_of = selector(leaves, self.homes.tolist(), (len(leaves), size))


class _Resemblance:
    """The cosine between a leaf and the other leaves of each node's `members`."""

    def __init__(self, centroids: csr_array, weights: Doubles, members: csr_array) -> None:
        self._centroids, self._members = centroids, csr_array(diags_array(weights) @ members)
        self._sums = csr_array(centroids.T @ self._members)
        self._squares = self._sums.multiply(self._sums).sum(axis=0)

    def __call__(self, leaves: Longs) -> Doubles:
        dots, own = (
            (self._centroids[leaves] @ self._sums).toarray(),
            self._members[leaves].toarray(),
        )
        others = np.maximum(self._squares - 2 * own * dots + own**2, 1e-3)
        return np.asarray(np.maximum(dots - own, 0) / np.sqrt(others))


def _routing(shape: _Shape, likeness: Likeness, seed: int) -> Iterator[tuple[Longs, Doubles]]:
    """Some leaves at a time: how surely SVMs that never saw them send their pages to each parent.

    At a node the options are each inner child (column = its number) and "one of my leaves"
    (column = number of inner nodes + its own number).
    """
    examples, size, settings = likeness.examples, len(shape.inner), linear.Settings()
    vectors = examples.vectors(linear.word_weights(examples, settings), linear.SCORING.weighting)
    svm, means = linear.solver(examples, vectors, settings, seed), likeness.means(vectors)
    leaf_of = np.zeros(len(likeness.sizes), np.int64)
    leaf_of[shape.categories] = np.arange(len(shape.leaves))
    parts = np.random.default_rng(seed).permutation(len(shape.leaves)) % _PARTS
    row_leaves = leaf_of[examples.categories]

    owners = np.array([*shape.up, *range(size)])
    owners[size:][shape.families == 0] = -1
    options = np.flatnonzero(owners >= 0)
    owned = selector(options.tolist(), owners[options].tolist(), (2 * size, size))
    # `[option, row]`: whether a row takes that option on its way down.
    rows_at = shape.child_of[row_leaves]
    takes = [(rows_at @ shape.within).T.tocsr(), rows_at.T.tocsr()]
    choices = []
    for mine in np.split(owned.T.tocsr().indices, np.cumsum(owned.sum(axis=0, dtype=int))[:-1]):
        if len(mine) > 1:
            spans = [(takes[option // size], option % size) for option in mine]
            groups = [m.indices[m.indptr[at] : m.indptr[at + 1]] for m, at in spans]
            targets = np.repeat(np.arange(len(mine), dtype=np.int32), [*map(len, groups)])
            choices.append((mine, np.concatenate(groups).astype(np.int32), targets))

    for part in range(_PARTS):
        biases, triples = np.zeros(2 * size), []
        for mine, rows, targets in choices:
            known = parts[row_leaves[rows]] != part
            fit = svm.fit(rows[known], targets[known], len(mine))
            biases[mine] = fit.biases
            triples.append((fit.values, fit.features, mine[fit.children]))
        values, features, columns = map(np.concatenate, zip(*triples, strict=True))
        weights = csr_array((values, (features, columns)), (vectors.shape[1], 2 * size))
        left_out = np.flatnonzero((parts == part) & (likeness.sizes[shape.categories] > 0))
        for leaves in np.array_split(left_out, 1 + len(left_out) * size // _CHUNK_CELLS):
            merits = _SHARPNESS * ((means[shape.categories[leaves]] @ weights).toarray() + biases)
            steps = merits - np.log(np.exp(merits) @ owned)[:, owners]
            steps[:, 0] = 0
            logs = steps[:, :size] @ shape.within.T + steps[:, size:]
            yield leaves, np.where(shape.families > 0, np.maximum(logs, -15), -15)


def _signals(shape: _Shape, likeness: Likeness, seed: int) -> tuple[Longs, Longs, Doubles]:
    """The leaves with pages, some parents for each (its own first), and their signals."""
    centroids, pages = likeness.centroids[shape.categories], likeness.sizes[shape.categories]
    to_family = _Resemblance(centroids, np.sqrt(pages), shape.child_of)
    to_branch = _Resemblance(centroids, np.sqrt(pages), shape.child_of @ shape.within)
    found, chance = [], np.random.default_rng(seed)
    for leaves, routed in _routing(shape, likeness, seed):
        family, branch = np.sqrt(to_family(leaves)), np.sqrt(to_branch(leaves))
        for node, parent in enumerate(shape.up[1:], 1):
            branch[:, node] = np.maximum(branch[:, node], branch[:, parent])
        own = shape.homes[leaves, None] == np.arange(len(shape.inner))
        siblings, evidence = shape.families - own, np.log1p(pages[leaves, None].clip(max=20))
        crowd, alike = np.log(siblings + 0.3), (family, branch, routed)
        signals = np.stack(
            [*alike, *(evidence * one for one in alike), crowd, siblings == 0, family * crowd], 2
        )
        merits = np.where(own, np.inf, signals @ _GUESS)
        parents = np.argsort(-merits, axis=1, kind="stable")
        rest = chance.permuted(parents[:, _SHORTLIST:], axis=1)[:, :_SAMPLE]
        parents = np.hstack([parents[:, :_SHORTLIST], rest])
        found.append((leaves, parents, np.take_along_axis(signals, parents[..., None], axis=1)))
    leaves, parents, signals = map(np.concatenate, zip(*found, strict=True))
    return leaves, parents, signals


def find_strays(draft: Draft, likeness: Likeness, seed: int) -> list[Stray]:
    """The leaves that are more likely misplaced than not, each with a better parent."""
    shape = _Shape(draft, likeness)
    if np.count_nonzero(shape.families) < 2:
        return []
    leaves, parents, signals = _signals(shape, likeness, seed)
    at_random = (shape.families[parents[:, 0]] - 0.7) / len(shape.leaves)
    offsets = np.zeros(parents.shape[1])
    offsets[_SHORTLIST:] = np.log(max((len(shape.inner) - _SHORTLIST) / _SAMPLE, 1))
    weights, share = _GUESS, 0.1
    for done in range(3):
        chances = np.exp(log_chances(signals, weights, offsets))
        for _ in range(20):
            astray = share * at_random / (share * at_random + (1 - share) * chances[:, 0])
            share = (astray.sum() + 0.1) / (len(astray) + 1)
        if done < 2:
            weights = most_likely(
                signals, np.zeros(len(leaves), np.int64), _GUESS, 1 - astray, offsets
            )

    strays = []
    for at in np.flatnonzero(astray > 0.5):
        parent = parents[at, chances[at, :_SHORTLIST].argmax()]
        pages = int(likeness.sizes[shape.categories[leaves[at]]])
        strays.append(Stray(shape.leaves[leaves[at]], shape.inner[parent], astray[at], pages))
    return strays
