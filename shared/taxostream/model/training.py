"""Training: one fit on everything, and one without each fold for the score and the calibration."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from taxostream.errors import InputError
from taxostream.evaluation.scores import category_scores
from taxostream.events import Page
from taxostream.model.answers import leaf_categories, log_sizes
from taxostream.model.arrays import Ints
from taxostream.model.calibration import calibrate
from taxostream.model.corpus import Corpus, prepare
from taxostream.model.features import packed_batches
from taxostream.model.held_out import NOT_HELD_OUT, HeldOut
from taxostream.model.manifest import Manifest, Scores
from taxostream.model.model import Model, time_stamp
from taxostream.model.parts import Parts
from taxostream.model.scorer import BEAM, Ranking, Scorer
from taxostream.model.vocabulary import lookup_table
from taxostream.progress import Progress, silent
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import Move, RoutingTree
from taxostream.text import TOKENISER_VERSION


def train(
    pages: Iterable[Page],
    taxonomy: Taxonomy | None = None,
    *,
    learner: str = "linear",
    seed: int = 0,
    tree: RoutingTree | None = None,
    weights: Sequence[float] | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn from labelled pages. The same pages and seed give the same arrays, in any order.

    Without `taxonomy` it comes from the labels. `tree` is an earlier model's routing tree to keep,
    and `weights` says how much each page counts within its category.
    """
    progress("Counting words", 0, None)
    corpus = prepare(pages, taxonomy, learner, tree, weights)
    return fit_model(corpus, corpus.tree, seed, threads, progress)


def thread_pool(threads: int | None) -> ThreadPoolExecutor:
    """By default a thread for each core that this process may use, but no more than helps."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(threads or min(cores or 1, 6))


def fit_model(
    corpus: Corpus,
    tree: RoutingTree,
    seed: int,
    threads: int | None,
    progress: Progress,
    moves: Sequence[Move] = (),
) -> Model:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed is {seed}; give a whole number from 0 to 2^63 - 1")
    learner, examples, size = corpus.learner, corpus.examples, len(corpus.pages)
    truth, folds = examples.categories, examples.folds
    lookup = lookup_table(corpus.vocabulary)
    ranking = Ranking(np.zeros((size, BEAM), np.int32), np.zeros((size, BEAM), np.float32))
    categories = leaf_categories(tree, examples.taxonomy)
    learnable, best_sizes = np.zeros(size, bool), np.zeros(size, np.float32)

    def hold_out(fold: int) -> None:
        rest, held = examples.select(examples.folds != fold), np.flatnonzero(folds == fold)
        if len(held) and rest.counts.nnz + rest.names.nnz:
            scorer = Scorer(lookup, learner.fit(rest, tree, seed), tree, learner.scoring)
            found = map(scorer.rank, packed_batches([corpus.pages[at] for at in held]))
            ranking.leaves[held], ranking.costs[held] = map(
                np.concatenate, zip(*found, strict=True)
            )
            best_sizes[held] = log_sizes(categories, rest.sizes())[ranking.leaves[held, 0]]
            learnable[held] = rest.sizes()[truth[held]] > 0

    pool = thread_pool(threads)
    try:
        whole = pool.submit(learner.fit, examples, tree, seed)
        jobs = [whole, *(pool.submit(hold_out, fold) for fold in range(learner.held_out_folds))]
        for done, job in enumerate(jobs):
            progress("Training", done, len(jobs))
            job.result()
        progress("Training", len(jobs), len(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

    predicted = np.where(
        folds < learner.held_out_folds, categories[ranking.leaves[:, 0]], NOT_HELD_OUT
    )
    leaves = np.zeros(len(examples.taxonomy) + 1, np.int32)
    leaves[categories] = np.arange(len(tree))
    # The finished model has seen every labelled category, so it is calibrated on such pages.
    calibration = calibrate(
        Ranking(ranking.leaves[learnable], ranking.costs[learnable]),
        leaves[truth[learnable]],
        best_sizes[learnable],
    )
    manifest = Manifest(
        created=time_stamp(),
        learner=corpus.learner_name,
        seed=seed,
        pages=size,
        tokeniser=TOKENISER_VERSION,
        scoring=learner.scoring,
        calibration=calibration,
        scores=_scores(truth[predicted != NOT_HELD_OUT], predicted[predicted != NOT_HELD_OUT]),
        moves=list(moves),
        taxonomy=examples.taxonomy.to_json(),
        node_parents=tree.parents,
        node_categories=tree.categories,
    )
    held_out = HeldOut(corpus.keys, truth, predicted)
    return Model(
        Parts(manifest, examples.taxonomy, tree, corpus.vocabulary, whole.result(), held_out)
    )


def _scores(truth: Ints, predicted: Ints) -> Scores:
    if not len(truth):
        return Scores(0, 0.0, 0.0, 0.0)
    scores = category_scores(truth, predicted)
    accuracy = float(np.mean(truth == predicted))
    return Scores(len(truth), accuracy, float(scores.recall.mean()), float(scores.f1.mean()))
