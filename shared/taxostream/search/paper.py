"""The hierarchy adjusting algorithm, figures 12 and 13, of Tang, Zhang and Liu.

From "Acclimatizing Taxonomic Semantics for Hierarchical Content Classification" (2006).
`docs/papers.md` says how each point that the paper leaves open is settled.
"""

import heapq
import itertools
from collections.abc import Iterable, Iterator

from taxostream.errors import InputError
from taxostream.model.corpus import Corpus
from taxostream.model.learners.nb import FEATURES
from taxostream.progress import Progress, silent
from taxostream.search.budget import Stop, never
from taxostream.search.draft import Draft
from taxostream.search.paper_judge import Candidate, Judge
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import Move, RoutingTree

_ROUNDING = 1e-12
"""A gain this small is a tie."""


def search(
    corpus: Corpus, *, passes: int = 2, stop: Stop = never, progress: Progress = silent
) -> tuple[RoutingTree, list[Move]]:
    """Raise the macro-recall of `nb` on a corpus prepared for it, starting from its tree.

    Passes promote and group in turn, and end early once neither kind finds a move. Once `stop()` is
    true, the best tree so far is the answer.
    """
    if passes < 1:
        raise InputError(f"passes is {passes}; give 1 or more")
    judge = Judge(corpus.examples, corpus.tree, FEATURES)
    rounds = run_passes(judge, corpus.examples.taxonomy, stop, progress)
    moves = [move for made in itertools.islice(rounds, passes) for move in made]
    return judge.draft.tree(), moves


def run_passes(
    judge: Judge, taxonomy: Taxonomy, stop: Stop = never, progress: Progress = silent
) -> Iterator[list[Move]]:
    """Yield the moves of each pass once it has made them."""
    idle = 0
    for number in itertools.count(1):
        promoting, moves, checked = number % 2 == 1, [], 0
        stage = f"Pass {number}: {'promoting' if promoting else 'grouping and demoting'}"
        waiting = _NodeList(judge.draft)
        while waiting and not stop():
            progress(stage, checked, checked + len(waiting))
            node, checked = waiting.pop(), checked + 1
            candidates, ambiguity = _neighbours(judge, node, promoting)
            gains = [judge.gain(candidate) for candidate in candidates]
            if gains and max(gains) > _ROUNDING:
                best = candidates[gains.index(max(gains))]
                affected = judge.draft.parents[best.other]
                moves.append(_make(judge, best, ambiguity, taxonomy))
                waiting.add_below(affected)
        progress(stage, checked, checked)
        yield moves
        idle = 0 if moves else idle + 1
        if idle == 2 or waiting:
            return


def _neighbours(judge: Judge, node: int, promoting: bool) -> tuple[list[Candidate], float]:
    """The valid candidates for a node, and its ambiguity with the sibling in them."""
    candidates, ambiguity = [], 0.0
    if promoting:
        candidates = [Candidate("promote", node, judge.draft.parents[node])]
    elif found := judge.most_ambiguous(node):
        sibling, ambiguity = found
        candidates = [
            Candidate("group", node, sibling),
            Candidate("demote", node, sibling),
            Candidate("demote", sibling, node),
        ]
    return [*filter(judge.is_valid, candidates)], ambiguity


def _make(judge: Judge, candidate: Candidate, ambiguity: float, taxonomy: Taxonomy) -> Move:
    kind, node, other = candidate
    draft, before, correct = judge.draft, judge.score(), judge.correct()
    target = draft.parents[other] if kind == "promote" else other
    name, source, goal = (draft.name(n, taxonomy) for n in (node, draft.parents[node], target))
    judge.make(candidate)
    after = judge.score()
    evidence = (
        f"macro-recall on the training pages rose from {before:.4f} to {after:.4f}"
        f" ({judge.correct() - correct:+,} right)"
    )
    if ambiguity:
        evidence = f"the two were confused, with an ambiguity of {ambiguity:.2g}; {evidence}"
    return Move(kind, name, source, goal, after - before, evidence)


class _NodeList:
    """The nodes to check: the shallowest first, and of those the one that has waited longest."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._turns = draft, itertools.count()
        self._places: dict[int, tuple[int, int]] = {}
        self._heap: list[tuple[int, int, int]] = []
        self.add_below(0)

    def __len__(self) -> int:
        return len(self._places)

    def add_below(self, node: int) -> None:
        """List every descendant at its present depth."""
        level: Iterable[int] = self._draft.children[node]
        depth = len(self._draft.ancestors(node))
        while level:
            depth += 1
            for member in level:
                if self._places.get(member, (0, 0))[0] != depth:
                    place = self._places[member] = depth, next(self._turns)
                    heapq.heappush(self._heap, (*place, member))
            level = [child for member in level for child in self._draft.children[member]]

    def pop(self) -> int:
        while True:
            depth, turn, node = heapq.heappop(self._heap)
            if self._places.get(node) == (depth, turn):
                del self._places[node]
                return node
