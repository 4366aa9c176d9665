"""The default learner: an SVM for each node against its siblings, on weighted words and stems.

`docs/models.md` gives the reason for each choice.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from taxostream.model.arrays import Doubles, Floats
from taxostream.model.examples import Examples
from taxostream.model.features import Weighting
from taxostream.model.learners.base import Learner, Tuning
from taxostream.model.manifest import Scoring
from taxostream.model.svm import Effort, Solver
from taxostream.model.weights import Weights, assemble
from taxostream.taxonomy.routing import RoutingTree

SCORING = Scoring(Weighting(title_share=0.02, sublinear=True, unit_length=True), margin=0.7)

_LIGHT_TOLL = 0.15
"""The handicap of a category for each e-fold that its average page weighs less than another's."""


class Settings(NamedTuple):
    rarity: float = 0.4
    """The power of a word's inverse document frequency in its weight."""
    purity: float = 0.25
    """The power of how far it keeps to few categories."""
    cost: float = 1.5
    """The SVMs' C."""
    smallest: float = 0.03
    """Weights under this are dropped."""
    toll: float = 0.08
    """The handicap of a category for each e-fold in its size."""


_OPTIONS = {
    "purity": (0.0, 0.1, 0.25, 0.45, 0.7),
    "rarity": (0.0, 0.2, 0.4, 0.7, 1.0),
    "cost": (0.25, 0.6, 1.5, 3.0, 6.0),
    "smallest": (0.015, 0.03, 0.06, 0.1),
    "toll": (0.0, 0.08, 0.16),
}


def _totals(examples: Examples) -> Doubles:
    return np.asarray(np.bincount(examples.categories, examples.importance, len(examples.taxonomy)))


def word_weights(examples: Examples, settings: Settings) -> Floats:
    counts, totals = examples.counts, _totals(examples)
    rows, width = counts.shape
    pages = np.bincount(counts.indices, minlength=width)
    rarity = 1 + np.log((1 + rows) / (1 + pages))

    # Purity is 1 less the entropy of a word's pages over the categories, large ones damped.
    shares = (examples.importance / np.sqrt(totals[examples.categories])).astype(np.float32)
    members = csr_array((shares, (examples.categories, np.arange(rows))), (len(totals), rows))
    present = csr_array((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape)
    spread = members @ present
    mass = np.bincount(spread.indices, spread.data, width) + 1e-9
    order = np.bincount(spread.indices, spread.data * np.log(spread.data), width)
    entropy = (np.log(mass) - order / mass) / np.log(max(int(np.count_nonzero(totals)), 2))
    purity = np.clip(1 - entropy, 0.02, 1) * pages / (pages + 1)
    weights = rarity**settings.rarity * purity**settings.purity
    return np.where(pages > 0, weights, 0).astype(np.float32)


def solver(examples: Examples, vectors: csr_array, settings: Settings, seed: int) -> Solver:
    """Costs are balanced: a category weighs as its average page does, however many it has."""
    rows = np.bincount(examples.categories, minlength=len(examples.taxonomy))
    has_pages = examples.sizes() > 0
    usual = rows[has_pages].mean()
    shares = usual / np.where(has_pages, rows, max(usual / 4, 1))
    importance = examples.importance / examples.importance.mean(dtype=np.float64)
    costs = (settings.cost * shares[examples.categories] * importance).astype(np.float32)
    effort = Effort(bias=0.2, passes=8, tolerance=0.1, smallest=settings.smallest)
    return Solver(vectors, costs, effort, seed)


def _tolls(examples: Examples, tree: RoutingTree, rate: float) -> Floats:
    """A handicap for each leaf. A large category's SVM is surer of itself than a rare one's.

    Light pages add to it: where pages can be separated, their costs hardly move an SVM.
    """
    sizes, leaves = examples.sizes(), [examples.taxonomy.index[id] for id in tree.leaves]
    # A category known only by its name gets no head start.
    sizes = np.where(sizes > 0, sizes, sizes.max())[leaves]
    weights = _totals(examples)[leaves] / np.bincount(examples.categories)[leaves]
    lightness = _LIGHT_TOLL * np.log(weights.max() / weights)
    tolls = np.zeros(len(tree), np.float32)
    tolls[list(tree.leaves.values())] = rate * np.log((1 + sizes) / (1 + sizes.min())) + lightness
    return tolls


def _fit(settings: Settings, examples: Examples, tree: RoutingTree, seed: int) -> Weights:
    examples = examples.with_names(tree)
    idf = word_weights(examples, settings)
    svm = solver(examples, examples.vectors(idf, SCORING.weighting), settings, seed)
    fits = {
        node: svm.fit(rows, targets, len(tree.children(node)))
        for node, rows, targets in examples.choices(tree)
    }
    return assemble(tree, idf, fits, _tolls(examples, tree, settings.toll), largest=127)


def _learner(**chosen: float) -> Learner:
    settings = Settings(**chosen)
    tuning = Tuning(settings._asdict(), _OPTIONS, _learner)
    return Learner(partial(_fit, settings), SCORING, stems=True, names=True, tuning=tuning)


LEARNER = _learner()
