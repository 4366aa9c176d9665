"""The default learner: an SVM for each node against its siblings, on TF-IDF of words and stems.

`docs/models.md` gives the reason for each choice.
"""

import numpy as np

from taxostream.model.arrays import Floats
from taxostream.model.examples import Examples
from taxostream.model.features import Weighting
from taxostream.model.learners.base import Learner
from taxostream.model.manifest import Scoring
from taxostream.model.svm import Effort, Solver
from taxostream.model.weights import Weights, assemble
from taxostream.taxonomy.routing import RoutingTree

_COST = 1.3
_IDF_POWER = 0.8
_TOLL = 0.06
_EFFORT = Effort(bias=0.1, passes=6, tolerance=0.1, smallest=0.03)
SCORING = Scoring(Weighting(title_share=0.02, sublinear=True, unit_length=True), margin=0.7)


def inverse_frequencies(examples: Examples) -> Floats:
    rows, width = examples.counts.shape
    pages = np.bincount(examples.counts.indices, minlength=width)
    idf = (1 + np.log((1 + rows) / (1 + pages))) ** _IDF_POWER
    return np.where(pages > 0, idf, 0).astype(np.float32)


def solver(examples: Examples, idf: Floats, seed: int) -> Solver:
    """Costs are balanced: every category with pages weighs the same, however many it has."""
    totals = np.bincount(examples.categories, examples.importance, len(examples.taxonomy))
    has_pages = examples.sizes() > 0
    usual = totals[has_pages].mean() if has_pages.any() else 1.0
    shares = usual / np.where(has_pages, totals, max(usual / 4, 1))
    costs = (_COST * shares[examples.categories] * examples.importance).astype(np.float32)
    return Solver(examples.vectors(idf, SCORING.weighting), costs, _EFFORT, seed)


def tolls(examples: Examples) -> Floats:
    """A handicap for each category. A large one's SVM is surer of itself than a rare one's."""
    sizes = examples.sizes()
    sizes = np.where(sizes > 0, sizes, np.median(examples.sizes()[examples.categories]))
    return np.asarray(_TOLL * np.log((1 + sizes) / (1 + sizes.min())), np.float32)


def _fit(examples: Examples, tree: RoutingTree, seed: int) -> Weights:
    examples = examples.with_names(tree)
    idf = inverse_frequencies(examples)
    svm = solver(examples, idf, seed)
    fits = {
        node: svm.fit(rows, targets, len(tree.children(node)))
        for node, rows, targets in examples.choices(tree)
    }
    toll = np.zeros(len(tree), np.float32)
    categories = [examples.taxonomy.index[category] for category in tree.leaves]
    toll[list(tree.leaves.values())] = tolls(examples)[categories]
    return assemble(tree, idf, fits, toll)


LEARNER = Learner(_fit, SCORING, stems=True, names=True)
