"""An SVM for each node against its siblings, on the frequencies of all terms, with greedy descent.

The full-term baseline of He, Jia, Ding and Han, "Hierarchical classification with a topic taxonomy
via LDA" (2013). `hfw` and `hcl` differ from it only in their features.
"""

import numpy as np

from taxostream.model.arrays import Ints
from taxostream.model.examples import Examples
from taxostream.model.features import Weighting
from taxostream.model.learners.base import Learner
from taxostream.model.manifest import Scoring
from taxostream.model.membership import relative_importance
from taxostream.model.svm import Effort, Solver
from taxostream.model.weights import NEVER, NodeWeights, Weights, assemble
from taxostream.taxonomy.routing import RoutingTree

EFFORT = Effort(bias=1.0, passes=1000, tolerance=0.1, smallest=1e-3)
"""LIBLINEAR's defaults, with a bias."""
SCORING = Scoring(Weighting(title_share=0.0, sublinear=False, unit_length=True))


def against_siblings(svm: Solver, rows: Ints, targets: Ints, children: int) -> NodeWeights:
    """A child without pages is never chosen."""
    fit = svm.fit(rows, targets, children)
    fit.biases[np.bincount(targets, minlength=children) == 0] = NEVER
    return fit


def fit_words(examples: Examples, tree: RoutingTree, seed: int, words: Ints) -> Weights:
    """Fit every node on `words` alone."""
    used = np.zeros(examples.counts.shape[1], np.float32)
    used[words] = 1
    costs = relative_importance(examples)
    svm = Solver(examples.vectors(used, SCORING.weighting), costs, EFFORT, seed)
    fits = {
        node: against_siblings(svm, rows, targets, len(tree.children(node)))
        for node, rows, targets in examples.choices(tree)
    }
    return assemble(tree, used, fits)


def _fit(examples: Examples, tree: RoutingTree, seed: int) -> Weights:
    return fit_words(examples, tree, seed, examples.counts.indices)


LEARNER = Learner(_fit, SCORING)
