"""Changes worth trying: rules for a whole level of the tree, and single moves from confusions."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from typing import Literal, NamedTuple

import numpy as np

from taxostream.evaluation.ambiguity import ambiguities
from taxostream.model.validation import Guesses
from taxostream.search.draft import Draft
from taxostream.search.likeness import Likeness
from taxostream.search.strays import find_strays
from taxostream.taxonomy import Taxonomy

WIDEST = 512
"""No removal gives a node more children than this: a page is scored against every one."""
_SMALL_BRANCH = 6
_ALIKE = 0.1
_PAIRS = 20


class Change(NamedTuple):
    kind: Literal["promote", "demote", "group", "move", "remove"]
    node: int
    other: int
    """The new parent; for `group`, the partner."""
    reason: str

    def make(self, draft: Draft) -> bool:
        if self.kind == "remove":
            parent = draft.parents[self.node]
            width = len(draft.children[parent]) + len(draft.children[self.node]) - 1
            return width <= WIDEST and draft.remove(self.node)
        return (draft.group if self.kind == "group" else draft.move)(self.node, self.other)


Rule = Callable[[Draft, Likeness], list[Change]]


def rehang_strays(seed: int) -> Rule:
    def rule(draft: Draft, likeness: Likeness) -> list[Change]:
        return [
            _move(
                draft,
                stray.leaf,
                stray.parent,
                f"its pages ({stray.pages:,}) are more like those of the new parent"
                f" (misplaced with a chance of {min(stray.chance, 0.99):.0%})",
            )
            for stray in find_strays(draft, likeness, seed)
        ]

    return rule


def remove_level(depth: int | None) -> Rule:
    """Remove the inner nodes at one depth, or at all of them."""
    reason = (
        "a flat tree does better" if depth is None else f"level {depth} loses more than it helps"
    )

    def rule(draft: Draft, _: Likeness) -> list[Change]:
        nodes = [node for node in _inner(draft) if depth in (None, len(draft.ancestors(node)))]
        return [Change("remove", node, 0, reason) for node in nodes]

    return rule


def remove_small_branches(draft: Draft, _: Likeness) -> list[Change]:
    """Remove the lowest inner nodes that have few leaves."""
    return [
        Change("remove", node, 0, "it has too few leaves to be worth a step")
        for node in _inner(draft)
        if len(draft.below(node)) - 1 == len(draft.children[node]) <= _SMALL_BRANCH
    ]


def group_alike(depth: int) -> Rule:
    """Group the siblings at one depth that are each other's nearest."""

    def rule(draft: Draft, likeness: Likeness) -> list[Change]:
        changes = []
        for parent in [0, *_inner(draft)]:
            siblings = list(draft.children[parent])
            if len(draft.ancestors(parent)) + 1 != depth or not 4 <= len(siblings) <= WIDEST:
                continue
            centroids = likeness.of_nodes(draft, siblings)
            # What all the siblings share says nothing about a pair, so it is taken out.
            dots = (centroids @ centroids.T).toarray()
            dots += dots.mean() - dots.mean(axis=0) - dots.mean(axis=1, keepdims=True)
            lengths = np.sqrt(np.maximum(dots.diagonal(), 1e-9))
            cosines = dots / np.outer(lengths, lengths) - 2 * np.eye(len(siblings))
            nearest = cosines.argmax(axis=1)
            for one, other in enumerate(nearest):
                if one < other and nearest[other] == one and cosines[one, other] > _ALIKE:
                    reason = f"they are each other's nearest (cosine {cosines[one, other]:.2f})"
                    changes.append(Change("group", siblings[one], siblings[other], reason))
        return changes

    return rule


def single_moves(draft: Draft, guesses: Guesses, taxonomy: Taxonomy) -> Iterator[Change]:
    """Moves that address the commonest mistakes, the most promising of each kind first."""
    leaves = np.full(len(taxonomy) + 1, -1)
    for node in draft.below(0):
        if not draft.children[node]:
            leaves[taxonomy.index[str(draft.categories[node])]] = node
    answered = guesses.beams[:, 0] >= 0
    truth, predicted = leaves[guesses.truth[answered]], leaves[guesses.beams[answered, 0]]
    parents = np.array(draft.parents)
    kinds = (
        _removals(draft, truth, predicted),
        _reunions(draft, truth, predicted),
        _reunions(draft, parents[truth], parents[predicted]),
    )
    return filter(None, chain.from_iterable(zip_longest(*kinds)))


def _inner(draft: Draft) -> list[int]:
    return [node for node in draft.below(0)[1:] if draft.children[node]]


def _move(draft: Draft, node: int, parent: int, reason: str) -> Change:
    former = draft.parents[node]
    if parent == draft.parents[former]:
        return Change("promote", node, parent, reason)
    return Change("demote" if draft.parents[parent] == former else "move", node, parent, reason)


def _removals(draft: Draft, truth: np.ndarray, predicted: np.ndarray) -> Iterator[Change]:
    """The inner nodes at which most pages go astray."""
    lost: Counter[int] = Counter()
    for (right, wrong), pages in Counter(
        zip(truth.tolist(), predicted.tolist(), strict=True)
    ).items():
        missed = set(draft.ancestors(right)) - set(draft.ancestors(wrong))
        lost.update(dict.fromkeys(sorted(missed), pages))
    for node, pages in lost.most_common(_PAIRS):
        yield Change("remove", node, 0, f"{pages:,} held-out pages missed the way into it")


def _reunions(draft: Draft, truth: np.ndarray, predicted: np.ndarray) -> Iterator[Change]:
    """Bring the most ambiguous pairs of nodes together."""
    pairs = ambiguities(truth, predicted)
    for one, other, ambiguity in zip(pairs.a[:_PAIRS], pairs.b, pairs.ambiguity, strict=False):
        reason = f"it was confused with a node there (ambiguity {ambiguity:.2f})"
        if draft.parents[one] == draft.parents[other]:
            reason = f"the two were confused (ambiguity {ambiguity:.2f})"
            yield Change("group", int(one), int(other), reason)
        elif one and other:
            yield _move(draft, int(one), draft.parents[other], reason)
            yield _move(draft, int(other), draft.parents[one], reason)
