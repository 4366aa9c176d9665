"""Training: one fit on everything, and one without each fold for the score and the calibration."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from taxostream.cores import usable_cores
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.model.calibration import calibrate
from taxostream.model.corpus import Corpus, prepare
from taxostream.model.held_out import NOT_HELD_OUT, HeldOut
from taxostream.model.learners.base import FOLDS
from taxostream.model.manifest import Adjustment, Manifest
from taxostream.model.model import Model, time_stamp
from taxostream.model.parts import Parts
from taxostream.model.validation import Guesses, hold_out, joined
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
    settings: Mapping[str, float] | None = None,
    weights: Sequence[float] | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn from labelled pages. The same pages and seed give the same arrays, in any order.

    Without `taxonomy` it comes from the labels. `tree` and `settings` are an earlier model's, to
    keep, and `weights` says how much each page counts. Only `linear` favours a category for them.
    """
    check_seed(seed)
    progress("Counting words", 0, None)
    corpus = prepare(pages, taxonomy, learner, tree, weights, settings)
    with thread_pool(threads) as pool:
        return fit_model(corpus, corpus.tree, seed, pool, progress)


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed is {seed}; give a whole number from 0 to 2^63 - 1")


@contextmanager
def thread_pool(threads: int | None) -> Iterator[Executor]:
    """By default a thread for each core, but no more than helps."""
    pool = ThreadPoolExecutor(threads or min(usable_cores(), FOLDS + 1))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def fit_model(
    corpus: Corpus,
    tree: RoutingTree,
    seed: int,
    pool: Executor,
    progress: Progress,
    folds: Sequence[Guesses] | None = None,
    moves: Sequence[Move] = (),
    adjustment: Adjustment | None = None,
) -> Model:
    """A search passes the `folds` that it has already held out."""
    learner, examples = corpus.learner, corpus.examples
    whole = pool.submit(learner.fit, examples, tree, seed)
    to_hold_out = range(0 if folds else learner.held_out_folds)
    held = [pool.submit(hold_out, corpus, tree, fold, seed) for fold in to_hold_out]
    progress("Training", 0, len(held) + 1)
    for done, job in enumerate(held, 1):
        job.result()
        progress("Training", done + whole.done(), len(held) + 1)
    guesses = joined(folds or [job.result() for job in held])
    predicted = np.full(len(corpus.pages), NOT_HELD_OUT, np.int32)
    predicted[guesses.rows] = guesses.beams[:, 0]
    fair = guesses.fair()
    manifest = Manifest(
        created=time_stamp(),
        learner=corpus.learner_name,
        settings=dict(learner.tuning.settings) if learner.tuning else {},
        seed=seed,
        pages=len(corpus.pages),
        tokeniser=TOKENISER_VERSION,
        scoring=learner.scoring,
        calibration=calibrate(fair.beams, fair.costs, fair.truth, fair.best_log_sizes),
        scores=guesses.scores(),
        adjustment=adjustment,
        moves=list(moves),
        taxonomy=examples.taxonomy.to_json(),
        node_parents=tree.parents,
        node_categories=tree.categories,
    )
    held_out = HeldOut(corpus.keys, examples.categories, predicted)
    return Model(
        Parts(manifest, examples.taxonomy, tree, corpus.vocabulary, whole.result(), held_out)
    )
