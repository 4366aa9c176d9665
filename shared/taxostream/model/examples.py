"""Labelled pages as a matrix of counts: what learners and searches work on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from taxostream.compiled import kernel
from taxostream.events import Page
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.features import (
    Bag,
    Weighting,
    count,
    fetch_words,
    new_bag,
    packed_batches,
    weigh_rows,
)
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import Packed, Tokens, new_tokens, tokenise
from taxostream.text.wide import borrow_all

NAME = -1
"""The fold of a row that is a leaf's name, not a page."""


@dataclass(frozen=True)
class Examples:
    """A row for each page."""

    taxonomy: Taxonomy
    names: csr_array
    """The counts of each category's own name. Empty for a learner that does not use them."""
    counts: csr_array
    categories: Ints
    """Positions in the taxonomy."""
    importance: Floats
    folds: Ints

    def select(self, rows: NDArray[Any]) -> "Examples":
        return replace(
            self,
            counts=self.counts[rows],
            categories=self.categories[rows],
            importance=self.importance[rows],
            folds=self.folds[rows],
        )

    def with_names(self, tree: RoutingTree) -> "Examples":
        """These rows and one for each leaf, which holds the names on the way to it."""
        paths = _named_paths(tree, self.taxonomy)
        chosen = [paths[leaf] for leaf in tree.leaves.values()]
        members = np.array([at for path in chosen for at in path], np.int32)
        starts = np.cumsum([0, *map(len, chosen)], dtype=np.int32)
        shape = (len(chosen), len(self.taxonomy))
        rows = csr_array((np.ones(len(members), np.float32), members, starts), shape) @ self.names
        return replace(
            self,
            counts=vstack([self.counts, rows], format="csr"),
            categories=np.append(self.categories, members[starts[1:] - 1]),
            importance=np.append(self.importance, np.ones(len(chosen), np.float32)),
            folds=np.append(self.folds, np.full(len(chosen), NAME, np.int32)),
        )

    def sizes(self) -> Longs:
        """The pages of each category."""
        return np.bincount(self.categories[self.folds != NAME], minlength=len(self.taxonomy))

    def vectors(self, idf: Floats, weighting: Weighting) -> csr_array:
        """The rows as the scorer would weigh them."""
        vectors = self.counts.copy()
        weigh_rows(*parts(vectors), idf, weighting)
        vectors.eliminate_zeros()
        return vectors

    def choices(self, tree: RoutingTree) -> Iterator[tuple[int, Ints, Ints]]:
        """Each node with several children, the rows below it, and the child each belongs to."""
        by_category = np.argsort(self.categories, kind="stable").astype(np.int32)
        bounds = np.searchsorted(self.categories[by_category], np.arange(len(self.taxonomy) + 1))
        below = {}
        for category, leaf in tree.leaves.items():
            at = self.taxonomy.index[category]
            below[leaf] = by_category[bounds[at] : bounds[at + 1]]
        for node in reversed(range(len(tree))):
            if groups := [below.pop(child) for child in tree.children(node)]:
                below[node] = np.concatenate(groups)
            if len(groups) > 1:
                children = np.arange(len(groups), dtype=np.int32)
                yield node, below[node], np.repeat(children, [len(rows) for rows in groups])


def _named_paths(tree: RoutingTree, taxonomy: Taxonomy) -> list[list[int]]:
    """For each node, the categories whose names describe it, its own last.

    They are its taxonomy ancestors, except that a node moved to another branch takes that
    branch's: the names of the place where it did not belong would only draw the wrong pages.
    """
    paths: list[list[int]] = [[]]
    for parent, category in zip(tree.parents[1:], tree.categories[1:], strict=True):
        above, between = paths[parent], []
        at = -1 if category is None else taxonomy.index[category]
        anchor = above[-1] if above else -1
        while at not in (anchor, -1):
            between.append(at)
            at = taxonomy.parents[at]
        paths.append(above + (between[::-1] if at == anchor else between[:1]))
    return paths


def parts(matrix: csr_array) -> tuple[Longs, Ints, Floats]:
    """A matrix as kernels take it. The values are shared with it."""
    return np.asarray(matrix.indptr, np.int64), np.asarray(matrix.indices, np.int32), matrix.data


@kernel
def _count_pages(
    packed: Packed,
    tokens: Tokens,
    lookup: Longs,
    title_share: float,
    bag: Bag,
    rows: tuple[Ints, Ints, Floats],
) -> None:
    packed, tokens, lookup, bag = borrow_all((packed, tokens, lookup, bag))
    starts, features, values = rows
    for page in range(len(packed.bounds)):
        length = tokenise(packed, page, tokens)
        fetch_words(lookup, tokens, length)
        size = count(lookup, tokens, length, title_share, bag)
        for at in range(size):
            features[starts[page] + at] = bag.features[at]
            values[starts[page] + at] = bag.values[at]
        starts[page + 1] = starts[page] + size


def count_pages(
    pages: Sequence[Page], lookup: Longs, width: int, weighting: Weighting
) -> csr_array:
    """A row of `width` counts for each page, in the order that the scorer meets its features."""
    bag, blocks = new_bag(width), []
    for packed in packed_batches(pages):
        # Memory that no feature reaches is never touched.
        room = min(8 * len(packed.data), len(packed.bounds) * width)
        starts = np.zeros(len(packed.bounds) + 1, np.int32)
        features, values = np.empty(room, np.int32), np.empty(room, np.float32)
        rows = (starts, features, values)
        _count_pages(packed, new_tokens(packed), lookup, weighting.title_share, bag, rows)
        used = (values[: starts[-1]].copy(), features[: starts[-1]].copy(), starts)
        blocks.append(csr_array(used, shape=(len(packed.bounds), width)))
    return vstack(blocks, format="csr")
