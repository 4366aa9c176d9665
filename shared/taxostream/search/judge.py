"""Deciding on held-out pages whether a change is a gain, or only luck."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple, TypeVar

import numpy as np

from taxostream.evaluation.scores import category_scores
from taxostream.model.corpus import Corpus
from taxostream.model.validation import Guesses, hold_out, joined
from taxostream.search.budget import Stop
from taxostream.search.draft import Draft

T = TypeVar("T")

_SWAPS = 200
_FIRST_FOLDS = 2


class OutOfTime(Exception):
    """The budget is spent. What was accepted so far stands."""


class Verdict(NamedTuple):
    before: float
    after: float
    """Macro-F1."""
    surprise: float
    """The gain, in standard deviations of what luck would give."""
    accuracy_lost: float

    def __str__(self) -> str:
        return (
            f"held-out macro-F1 rose from {self.before:.4f} to {self.after:.4f},"
            f" {self.surprise:.1f} standard deviations above luck"
        )


def compare(old: Guesses, new: Guesses) -> Verdict:
    """A paired randomisation test: were the two alike, their answers could be swapped."""
    (truth, before), (_, after) = old.outcomes(), new.outcomes()
    if np.array_equal(before, after):
        return Verdict(0.0, 0.0, 0.0, 0.0)
    differ, chance = np.flatnonzero(before != after), np.random.default_rng(0)

    def f1(predicted: np.ndarray) -> float:
        return float(category_scores(truth, predicted).f1.mean())

    def lucky_gain() -> float:
        swapped = differ[chance.random(len(differ)) < 0.5]
        one, other = before.copy(), after.copy()
        one[swapped], other[swapped] = after[swapped], before[swapped]
        return f1(other) - f1(one)

    luck = np.sqrt(np.mean([lucky_gain() ** 2 for _ in range(_SWAPS)]))
    surprise = (f1(after) - f1(before)) / max(luck, 1e-9)
    lost = np.mean(before == truth) - np.mean(after == truth)
    return Verdict(f1(before), f1(after), float(surprise), float(lost))


class Judge:
    """Holds the best learner and trees so far. Each fold has a tree of its own.

    A tree that was shaped by looking at a page flatters it. So a proposal is a rule, which is
    applied for each fold to what the other folds show, and it is the rule that is judged.
    """

    def __init__(self, corpus: Corpus, seed: int, pool: Executor, stop: Stop) -> None:
        self.corpus, self._seed, self._pool, self._stop = corpus, seed, pool, stop
        self.folds = range(corpus.learner.held_out_folds)
        self.drafts = [Draft(corpus.tree) for _ in self.folds]
        self.guesses = list(pool.map(lambda k: hold_out(corpus, corpus.tree, k, seed), self.folds))

    def each(self, work: Callable[[int], T], folds: Iterable[int]) -> list[T]:
        """Do something for each fold on the pool, while there is time."""

        def in_time(fold: int) -> T:
            self._check_time()
            return work(fold)

        return list(self._pool.map(in_time, folds))

    def _check_time(self) -> None:
        if self._stop():
            raise OutOfTime

    def challenge(
        self, corpus: Corpus, draft_for: Callable[[int], Draft], bar: float
    ) -> Verdict | None:
        """Adopt the challenger if it wins by `bar` standard deviations, and say by how much.

        One that is not on its way there after the first folds is not tried on the rest. One that
        loses twice as much accuracy as it gains macro-F1 has not won.
        """

        def attempt(fold: int) -> tuple[Draft, Guesses]:
            draft = draft_for(fold)
            self._check_time()
            return draft, hold_out(corpus, draft.tree(), fold, self._seed)

        def judged(tried: Sequence[tuple[Draft, Guesses]]) -> Verdict:
            return compare(joined(self.guesses[: len(tried)]), joined([new for _, new in tried]))

        tried = self.each(attempt, self.folds[:_FIRST_FOLDS])
        if judged(tried).surprise < bar - 1.75:
            return None
        tried += self.each(attempt, self.folds[_FIRST_FOLDS:])
        verdict = judged(tried)
        if verdict.surprise < bar or verdict.accuracy_lost > 2 * (verdict.after - verdict.before):
            return None
        self.corpus = corpus
        self.drafts, self.guesses = [draft for draft, _ in tried], [new for _, new in tried]
        return verdict
