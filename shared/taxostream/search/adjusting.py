"""Search for a routing tree, then train on it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.model.corpus import prepare
from taxostream.model.manifest import Adjustment
from taxostream.model.model import Model
from taxostream.model.training import check_seed, fit_model, thread_pool
from taxostream.model.validation import Guesses, joined
from taxostream.progress import Progress, silent
from taxostream.search import BUDGET, METHODS, paper
from taxostream.search.auto import Search
from taxostream.search.budget import Budget, Stop, never
from taxostream.search.judge import Judge
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import Move, RoutingTree

_PAPER_LEARNER: Final = "nb"


def adjust(
    pages: Iterable[Page],
    taxonomy: Taxonomy | None = None,
    *,
    method: str = "auto",
    budget: float = BUDGET,
    stop: Stop = never,
    passes: int = 2,
    learner: str = "linear",
    seed: int = 0,
    tree: RoutingTree | None = None,
    moves: Sequence[Move] = (),
    settings: Mapping[str, float] | None = None,
    weights: Sequence[float] | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Like `train`, on the best routing tree that a search finds, starting from `tree` if given.

    After `budget` seconds, or once `stop()` is true, nothing new is tried, and the best tree so
    far is trained. A search that ends by itself is reproducible. `passes` is for the method
    "paper". `moves` are those that made `tree`; the model lists its own after them.
    """
    if method not in METHODS:
        raise InputError(f'there is no method "{method}"; choose one of {", ".join(METHODS)}')
    check_seed(seed)
    over, pages = Budget(budget, stop), list(pages)
    progress("Counting words", 0, None)
    corpus = prepare(pages, taxonomy, learner, tree, weights, settings)
    with thread_pool(threads) as pool:
        progress("Scoring the tree as given", 0, None)
        judge = Judge(corpus, seed, pool, over)
        before = joined(judge.guesses).scores()
        guesses: list[Guesses] | None
        if method == "auto":
            search = Search(judge, seed, progress)
            search.run()
            corpus, found, made, guesses = (
                judge.corpus,
                search.draft.tree(),
                search.moves(),
                judge.guesses,
            )
        else:
            bayes = corpus
            if learner != _PAPER_LEARNER:
                bayes = prepare(pages, corpus.examples.taxonomy, _PAPER_LEARNER, tree, weights)
            found, made = paper.search(bayes, passes=passes, stop=over, progress=progress)
            guesses = None if made else judge.guesses
        adjustment = Adjustment(method, before, finished=not over.spent)
        return fit_model(corpus, found, seed, pool, progress, guesses, [*moves, *made], adjustment)
