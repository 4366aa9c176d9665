"""Asking a learner about the pages of one fold, after it has learnt from the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.evaluation.scores import category_scores
from taxostream.model.answers import leaf_categories, log_sizes
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.corpus import Corpus
from taxostream.model.features import packed_batches
from taxostream.model.learners.base import FOLDS
from taxostream.model.manifest import Scores
from taxostream.model.routes import BEAM
from taxostream.model.scorer import Scorer
from taxostream.taxonomy.routing import RoutingTree


class Guesses(NamedTuple):
    """An entry for each page that was held out."""

    rows: Longs
    folds: Ints
    truth: Ints
    beams: Ints
    """`[page, place]`: categories, the best first; -1 for an unused place."""
    costs: Floats
    best_log_sizes: Floats
    learnable: NDArray[np.bool_]
    """Whether the other folds had a page of its category, as the finished model will."""

    def fair(self) -> "Guesses":
        return Guesses._make(column[self.learnable] for column in self)

    def outcomes(self) -> tuple[Ints, Ints]:
        """Truth and answer for the learnable pages, as each fold's own categories.

        A macro score over these averages the folds' scores, as if each were a test set.
        """
        folds, answers = self.folds[self.learnable], self.beams[self.learnable, 0]
        return self.truth[self.learnable] * FOLDS + folds, answers * FOLDS + folds

    def scores(self) -> Scores:
        truth, predicted = self.outcomes()
        if not len(truth):
            return Scores(0, 0.0, 0.0, 0.0)
        scores, accuracy = category_scores(truth, predicted), float(np.mean(truth == predicted))
        return Scores(len(truth), accuracy, float(scores.recall.mean()), float(scores.f1.mean()))


def joined(folds: Sequence[Guesses]) -> Guesses:
    return Guesses._make(map(np.concatenate, zip(*folds, strict=True)))


def hold_out(corpus: Corpus, tree: RoutingTree, fold: int, seed: int) -> Guesses:
    examples, learner = corpus.examples, corpus.learner
    rows, rest = np.flatnonzero(examples.folds == fold), examples.select(examples.folds != fold)
    leaves, costs = np.zeros((len(rows), BEAM), np.int32), np.zeros((len(rows), BEAM), np.float32)
    if len(rows) and rest.counts.nnz:
        scorer = Scorer(corpus.lookup, learner.fit(rest, tree, seed), tree, learner.scoring)
        found = map(scorer.rank, packed_batches([corpus.pages[row] for row in rows.tolist()]))
        leaves, costs = map(np.concatenate, zip(*found, strict=True))
    beams, sizes = leaf_categories(tree, examples.taxonomy)[leaves], rest.sizes()
    truth = examples.categories[rows]
    return Guesses(
        rows,
        examples.folds[rows],
        truth,
        beams,
        costs,
        log_sizes(beams[:, 0], sizes),
        sizes[truth] > 0,
    )
