"""Naive Bayes at each node on its 500 best features by information gain, with greedy descent.

From Tang, Zhang and Liu, "Acclimatizing Taxonomic Semantics for Hierarchical Content
Classification" (2006).
"""

import numpy as np

from taxostream.model.bayes import Tallies
from taxostream.model.examples import Examples
from taxostream.model.features import Weighting
from taxostream.model.learners.base import Learner
from taxostream.model.manifest import Scoring
from taxostream.model.weights import NodeWeights, Weights, assemble
from taxostream.taxonomy.routing import RoutingTree

FEATURES = 500


def fit(examples: Examples, tree: RoutingTree, seed: int, features: int = FEATURES) -> Weights:
    tallies, fits = Tallies(examples, tree, features), {}
    for node in range(len(tree)):
        if (children := len(tree.children(node))) > 1:
            chosen, likelihoods, priors = tallies.fit(tree.children(node))
            fits[node] = NodeWeights(
                np.repeat(chosen, children),
                np.tile(np.arange(children, dtype=np.int32), len(chosen)),
                likelihoods[:, :children].ravel(),
                priors[:children],
            )
    return assemble(tree, (tallies.frequencies > 0).astype(np.float32), fits)


LEARNER = Learner(fit, Scoring(Weighting(title_share=0.0, sublinear=False, unit_length=False)))
