"""The default search: cheap signals propose, and held-out macro-F1 under the learner decides."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Final

from msgspec import structs

from taxostream.model.validation import joined
from taxostream.progress import Progress
from taxostream.search import proposals
from taxostream.search.draft import Draft
from taxostream.search.judge import Judge, OutOfTime
from taxostream.search.likeness import Likeness
from taxostream.search.proposals import Change, Rule
from taxostream.taxonomy.routing import Move

# Standard deviations by which a change must win. There are few rules and settings, and none is
# picked for how it fares on the held-out pages. Single moves are many, and are picked by just that.
_RULE_BAR: Final = 1.0
_SINGLE_BAR: Final = 2.5
_PATIENCE: Final = 9
"""Single moves that may fail in a row."""
_ROUNDS: Final = 3
_LEVELS: Final = 6
_UNDONE: Final = "superseded by later moves"
_EVERYTHING: Final = -1
"""In place of a fold: the tree that will serve, which is shaped by all the pages."""


class Search:
    """After `run`, `draft` is the best tree found, and the judge has the best settings."""

    def __init__(self, judge: Judge, seed: int, progress: Progress) -> None:
        self._judge, self._seed, self._progress = judge, seed, progress
        self._taxonomy = judge.corpus.examples.taxonomy
        self.draft = Draft(judge.corpus.tree)
        self._made: list[tuple[int, Move]] = []
        """Each with the number of its node."""
        self._tried = 0
        examples = judge.corpus.examples
        self._likeness = cache(lambda fold: Likeness(examples.select(examples.folds != fold)))

    def run(self) -> None:
        if joined(self._judge.guesses).learnable.any():
            with suppress(OutOfTime):
                self._repeat(proposals.rehang_strays(self._seed))
                self._remove_levels()
                self._tune()
                for depth in range(1, _LEVELS):
                    self._repeat(proposals.group_alike(depth))
                self._try_single_moves()

    def moves(self) -> list[Move]:
        """The moves that won, in order. One that the final tree has no trace of says so."""
        start, final = Draft(self._judge.corpus.tree), self.draft
        for node, move in self._made:
            if move.kind == "remove":
                start.remove(node)

        def undone(node: int, move: Move) -> bool:
            above = [parent for parent in final.ancestors(node) if parent < len(start.parents)]
            return move.kind not in ("group", "remove") and above[:1] == start.ancestors(node)[:1]

        return [
            structs.replace(move, evidence=f"{_UNDONE}: {move.evidence}")
            if undone(node, move)
            else move
            for node, move in self._made
        ]

    def _remove_levels(self) -> None:
        if len(self._judge.corpus.tree.leaves) <= proposals.WIDEST:
            self._try(proposals.remove_level(None))
        self._try(proposals.remove_small_branches)
        for depth in range(_LEVELS, 0, -1):
            self._try(proposals.remove_level(depth))

    def _tune(self) -> None:
        """Step each of the learner's settings along its options for as long as that wins."""
        tuning = self._judge.corpus.learner.tuning
        if tuning is None:
            return
        for name, options in tuning.options.items():
            start = tuning.settings[name]
            if not self._climb(name, [value for value in options if value > start]):
                self._climb(name, [value for value in options[::-1] if value < start])

    def _climb(self, name: str, values: list[float]) -> bool:
        """Adopt the values in turn until one loses, and say whether any won."""
        judge, won = self._judge, False
        for value in values:
            assert judge.corpus.learner.tuning
            corpus = replace(
                judge.corpus, learner=judge.corpus.learner.tuning.changed({name: value})
            )
            self._count()
            if judge.challenge(corpus, judge.drafts.__getitem__, _RULE_BAR) is None:
                break
            won = True
        return won

    def _try_single_moves(self) -> None:
        failed: set[tuple[str, int, int]] = set()
        # Groups are numbered as they are made, and each fold made its own.
        shared = len(self._judge.corpus.tree)
        while True:
            patience, guesses = _PATIENCE, joined(self._judge.guesses).fair()
            for change in proposals.single_moves(self.draft, guesses, self._taxonomy):
                if change[:3] in failed or max(change.node, change.other) >= shared:
                    continue
                if self._try(lambda _draft, _likeness, only=change: [only], _SINGLE_BAR):  # type: ignore[misc]
                    break
                failed.add(change[:3])
                patience -= 1
                if not patience:
                    return
            else:
                return

    def _repeat(self, rule: Rule) -> None:
        for _ in range(_ROUNDS):
            if not self._try(rule):
                return

    def _try(self, rule: Rule, bar: float = _RULE_BAR) -> bool:
        judge = self._judge
        [(draft, moves)] = judge.each(lambda fold: self._apply(rule, fold), [_EVERYTHING])
        if not moves:
            return False
        self._count()
        verdict = judge.challenge(judge.corpus, lambda fold: self._apply(rule, fold)[0], bar)
        if verdict is None:
            return False
        self.draft = draft
        together = f"with {len(moves):,} such moves, " if len(moves) > 1 else ""
        gain = (verdict.after - verdict.before) / len(moves)
        self._made += [
            (number, Move(kind, node, source, target, gain, f"{reason}; {together}{verdict}"))
            for (kind, number, _, reason), node, source, target in moves
        ]
        return True

    def _apply(self, rule: Rule, fold: int) -> tuple[Draft, list[tuple[Change, str, str, str]]]:
        """A copy of a fold's tree after the rule, and each change made with the names in it."""
        draft = (self.draft if fold == _EVERYTHING else self._judge.drafts[fold]).copy()
        made = []
        for change in rule(draft, self._likeness(fold)):
            source = draft.parents[change.node]
            target = source if change.kind == "remove" else change.other
            if source >= 0:
                node, former, new = (
                    draft.name(n, self._taxonomy) for n in (change.node, source, target)
                )
                if change.make(draft):
                    made.append((change, node, former, new))
        return draft, made

    def _count(self) -> None:
        self._progress("Trying changes", self._tried, None)
        self._tried += 1
