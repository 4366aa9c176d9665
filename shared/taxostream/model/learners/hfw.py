"""`hft` on feature words only: each category's best by mean tf × idf, merged into one set.

The feature-word baseline of He, Jia, Ding and Han (2013).
"""

import numpy as np

from taxostream.model.arrays import Ints
from taxostream.model.examples import Examples
from taxostream.model.learners.base import Learner
from taxostream.model.learners.hft import SCORING, fit_words
from taxostream.model.membership import membership
from taxostream.model.weights import Weights
from taxostream.taxonomy.routing import RoutingTree

_WORDS = 100


def feature_words(examples: Examples, each: int) -> Ints:
    rows, width = examples.counts.shape
    pages = np.bincount(examples.counts.indices, minlength=width)
    # Within a category, sums are in the order of means.
    sums = (membership(examples) @ examples.counts).tocoo()
    order = np.lexsort((sums.col, -sums.data * np.log(rows / pages[sums.col]), sums.row))
    categories = sums.row[order]
    places = np.arange(len(order)) - np.searchsorted(categories, categories)
    return np.unique(sums.col[order][places < each])


def _fit(examples: Examples, tree: RoutingTree, seed: int) -> Weights:
    return fit_words(examples, tree, seed, feature_words(examples, _WORDS))


LEARNER = Learner(_fit, SCORING)
