"""An LDA model at each node, and an SVM on its topics for each child against its siblings.

From He, Jia, Ding and Han, "Hierarchical classification with a topic taxonomy via LDA" (2013).
"""

import numpy as np
from scipy.sparse import csr_array

from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.examples import Examples
from taxostream.model.features import Weighting
from taxostream.model.lda import CompiledLda
from taxostream.model.learners.base import Learner
from taxostream.model.learners.hft import EFFORT, against_siblings
from taxostream.model.manifest import Scoring
from taxostream.model.membership import membership, relative_importance
from taxostream.model.svm import Solver
from taxostream.model.topics import SPARE_CELLS, Topics, topic_counts
from taxostream.model.weights import NEVER, Weights, assemble
from taxostream.taxonomy.routing import RoutingTree

_STOP_SHARE = 0.4
_STOP_PAGES = 100
"""A stop word is on this many pages, and on `_STOP_SHARE` of all and of most categories."""
_WORDS = 20_000
"""A node keeps this many of its most widespread words."""


def _content_words(examples: Examples, pages: Longs) -> Floats:
    """1 for each feature that is not a stop word, in whatever language. `pages` is by feature."""
    suspects = np.flatnonzero(pages > max(_STOP_SHARE * len(examples.categories), _STOP_PAGES))
    sizes, content = examples.sizes(), np.ones(len(pages), np.float32)
    within = membership(examples) @ examples.counts[:, suspects].sign()
    users = (within.toarray() > _STOP_SHARE * sizes[:, None]).sum(axis=0)
    content[suspects[2 * users > np.count_nonzero(sizes)]] = 0
    return content


def _fit_topics(counts: csr_array, topics: int, seed: list[int]) -> tuple[Ints, Floats, Floats]:
    """A node's words, their chances, and each page's shares of the topics."""
    words, pages = np.unique(counts.indices, return_counts=True)
    words = np.sort(words[np.argsort(-pages, kind="stable")[:_WORDS]]).astype(np.int32)
    if not len(words):
        return words, np.empty(0, np.float32), np.full((counts.shape[0], topics), 1 / topics, "f")
    lda = CompiledLda(counts[:, words], topics, seed)
    # Rows come grouped by category, and online updates need them mixed.
    lda.update(lda.random_state.permutation(counts.shape[0]).tolist())
    amounts, _ = lda.inference(range(counts.shape[0]))
    return words, lda.chances().ravel(), amounts / amounts.sum(axis=1, keepdims=True)


def _fit(examples: Examples, tree: RoutingTree, seed: int) -> Weights:
    pages = np.bincount(examples.counts.indices, minlength=examples.counts.shape[1])
    counts = examples.vectors(_content_words(examples, pages), LEARNER.scoring.weighting)
    costs, topics = relative_importance(examples), topic_counts(tree)
    weights = assemble(tree, (pages > 0).astype(np.float32), {})
    starts = np.zeros(len(tree) + 1, np.int64)
    found = [(np.empty(0, np.int32), SPARE_CELLS, np.empty(0, np.float32))]
    for node, rows, targets in examples.choices(tree):
        children = tree.children(node)
        words, chances, shares = _fit_topics(counts[rows], topics[node], [seed, node])
        svm = Solver(csr_array(shares), costs[rows], EFFORT, seed)
        fit = against_siblings(svm, np.arange(len(rows), dtype=np.int32), targets, len(children))
        slopes = np.zeros((len(children), topics[node]), np.float32)
        slopes[fit.children, fit.features] = fit.values
        # Shares sum to 1, so the mean can go to the bias. A word's credit is then its own.
        means = slopes.mean(axis=1)
        weights.bias[children] = np.maximum(fit.biases + means, NEVER)
        starts[node + 1] = len(words)
        found.append((words, chances, (slopes - means[:, None]).ravel()))
    # Nodes came last first.
    arrays = map(np.concatenate, zip(*reversed(found), strict=True))
    return weights._replace(topics=Topics(np.cumsum(starts), *arrays))


LEARNER = Learner(
    _fit, Scoring(Weighting(title_share=0.0, sublinear=False, unit_length=False)), held_out_folds=1
)
