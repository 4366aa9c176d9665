"""How alike the pages under any two nodes are: the cheap signal behind most proposals."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from taxostream.model.examples import Examples
from taxostream.model.learners import linear
from taxostream.search.draft import Draft

_SETTINGS = linear.Settings(rarity=0.8, purity=0.0)
"""Purity would credit each page's rare words to whichever category it is in."""


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix)


def selector(rows: list[int], columns: list[int], shape: tuple[int, int]) -> csr_array:
    """A matrix with a one at each pair."""
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


class Likeness:
    """The centroid of each category in some of the pages."""

    def __init__(self, examples: Examples) -> None:
        self.examples, self.sizes = examples, examples.sizes()
        idf = linear.word_weights(examples, _SETTINGS)
        self.centroids = unit_rows(self.means(examples.vectors(idf, linear.SCORING.weighting)))

    def means(self, vectors: csr_array) -> csr_array:
        """For each category, the mean of its pages' rows."""
        categories = self.examples.categories
        shares = (1 / self.sizes[categories]).astype(np.float32)
        shape = (len(self.sizes), len(categories))
        return csr_array((shares, (categories, np.arange(len(categories)))), shape) @ vectors

    def position(self, draft: Draft, leaf: int) -> int:
        return self.examples.taxonomy.index[str(draft.categories[leaf])]

    def of_nodes(self, draft: Draft, nodes: list[int]) -> csr_array:
        """The centroid of the leaves under each node."""
        pairs = [
            (row, self.position(draft, leaf))
            for row, node in enumerate(nodes)
            for leaf in draft.below(node)
            if not draft.children[leaf]
        ]
        rows, columns = map(list, zip(*pairs, strict=True))
        return unit_rows(selector(rows, columns, (len(nodes), len(self.sizes))) @ self.centroids)
