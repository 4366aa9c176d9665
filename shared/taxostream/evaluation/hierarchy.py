"""Scores that give credit for the right part of a path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taxostream.evaluation.figures import Branch
from taxostream.evaluation.labels import Labels


class Paths:
    """Each page's true path beside its answer's. `answers` has -1 for no answer."""

    def __init__(self, labels: Labels, answers: NDArray[Any], is_partial: NDArray[np.bool_]):
        self._labels = labels
        self._answers = answers
        self._is_partial = is_partial
        self._parents = np.array([*labels.parents, -1])
        self._true_length = labels.levels[labels.truth]
        self._answer_length = labels.levels[answers]
        # A partial answer says that there is a level below it.
        self._depth = int(max(self._true_length.max(), (self._answer_length + is_partial).max()))

        self._meeting = np.full(len(answers), -1)
        for _, truth, answered in self.by_level():
            found = (truth == answered) & (self._meeting < 0)
            self._meeting[found] = truth[found]
        self._shared_length = labels.levels[self._meeting]
        self.within: NDArray[np.bool_] = (answers >= 0) & (self._meeting == answers)
        """Whether the page's category is the answer or lies under it."""

    def by_level(self) -> Iterator[tuple[int, NDArray[Any], NDArray[Any]]]:
        """Each level, deepest first, with the labels and answers lifted to it.

        This is the level measure of He et al. A shallower category stays as it is, so the deepest
        level gives the overall scores. A partial answer is no answer below its own level.
        """
        truth, answers = self._labels.truth, self._answers
        for level in range(self._depth, 0, -1):
            truth, answers = (
                np.where(self._labels.levels[nodes] > level, self._parents[nodes], nodes)
                for nodes in (truth, answers)
            )
            too_short = self._is_partial & (self._answer_length < level)
            yield level, truth, np.where(too_short, -1, answers)

    def overlap(self, level: int | None = None) -> tuple[float, float, float]:
        """Hierarchical precision, recall and F1, over the categories of paths down to `level`."""
        shared, answered, true = (
            int(np.minimum(lengths, level or self._depth).sum())
            for lengths in (self._shared_length, self._answer_length, self._true_length)
        )
        return _rates(shared, answered, true)

    def branches(self, sizes: NDArray[Any]) -> list[Branch]:
        """How well pages are sorted into each subtree, depth first."""
        labels = self._labels
        counted = (self._meeting, self._answers, labels.truth)
        totals = np.column_stack(
            [*(np.bincount(nodes[nodes >= 0], minlength=len(labels)) for nodes in counted), sizes]
        )
        for level in range(labels.levels.max(), 1, -1):
            nodes = np.flatnonzero(labels.levels == level)
            np.add.at(totals, self._parents[nodes], totals[nodes])

        children: list[list[int]] = [[] for _ in self._parents]
        for node, parent in enumerate(labels.parents):
            children[parent].append(node)
        branches = []
        waiting = children[-1][::-1]
        while waiting:
            node = waiting.pop()
            waiting += children[node][::-1]
            hits, answered, pages, trained = totals[node].tolist()
            rates = _rates(hits, answered, pages) if pages else (None, None, None)
            level = int(labels.levels[node])
            branches.append(
                Branch(labels.ids[node], labels.names[node], level, pages, trained, *rates)
            )
        return branches


def _rates(hits: int, answered: int, true: int) -> tuple[float, float, float]:
    return hits / max(answered, 1), hits / true, 2 * hits / (answered + true)
