"""The route that a page took, and which of its own words decided each step."""

import sys
from functools import cache, partial
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.events import Step
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.features import Bag, count, fetch_words, weigh
from taxostream.model.layout import Layout
from taxostream.model.scorer import Scorer
from taxostream.model.scores import weight
from taxostream.model.topics import Mixer, explained, infer, slope, topic_score
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import Packed, Tokens, new_tokens, tokenise
from taxostream.text.spelling import add_line, locate, spelt
from taxostream.text.wide import Bytes, borrow_all, get, put

_WORDS: Final = 5
_LONG_WORD: Final = 32
"""In bytes. Few batches average more."""


class _Steps(NamedTuple):
    """The choices of a batch, page after page."""

    starts: Longs
    """Where each page's start."""
    seats: Ints
    """Of the node that was chosen."""
    parents: Ints
    """Its parent, as a node."""
    ranks: Ints
    """Its place among its siblings."""
    scores: Floats


@inlined
def _credit_topics(
    mixer: Mixer, bag: Bag, size: int, parent: int, child: int, parts: Floats
) -> np.float32:
    """Share out what topics add to a node's score among the words that they explain."""
    topics = mixer.shapes.topics[parent]
    if not topics:
        return np.float32(0)
    for word in range(infer(mixer, parent, bag.features, bag.values, size)):
        for topic in range(topics):
            part = slope(mixer, parent, child, topic) * explained(mixer, parent, word, topic)
            parts[mixer.places[word]] += part
    return topic_score(mixer, parent, child)


@inlined
def _find_owners(tokens: Tokens, length: int, bag: Bag, owners: Ints) -> None:
    """For each feature in the bag the first token with it, which takes all the credit for it.

    The bag is in that order, so the next feature to look for is known.
    """
    at = 0
    for token in range(length):
        for feature in (get(tokens.word, token), get(tokens.stem, token)):
            if at < len(owners):
                put(owners, at, token)
                at += feature == get(bag.features, at)


@inlined
def _best_tokens(parts: Floats, owners: Ints, merits: Floats, chosen: Ints) -> int:
    """Fill `chosen` with the tokens that add most, and say how many add anything."""
    merits[:], merit = 0, np.float32(0)
    for at in range(len(owners)):
        merit, token = merit + parts[at], owners[at]
        if at + 1 < len(owners) and owners[at + 1] == token:
            continue
        if merit > merits[-1]:
            for place in range(_WORDS):
                if merit > merits[place]:
                    merits[place], merit = merit, merits[place]
                    chosen[place], token = token, chosen[place]
        merit = np.float32(0)
    return int(np.count_nonzero(merits))


@kernel
def _explain(
    packed: Packed,
    tokens: Tokens,
    layout: Layout,
    bag: Bag,
    mixer: Mixer | None,
    steps: _Steps,
    text: Bytes,
) -> int:
    """Fill in each step's score, and write a line with the words that added most to it."""
    packed, tokens, layout, bag, steps = borrow_all((packed, tokens, layout, bag, steps))
    written = 0
    merits, chosen = np.empty(_WORDS, np.float32), np.empty(_WORDS, np.int32)
    for page in range(len(packed.bounds)):
        length = tokenise(packed, page, tokens)
        fetch_words(layout.lookup, tokens, length)
        size = count(layout.lookup, tokens, length, layout.weighting.title_share, bag)
        weigh(bag.features, bag.values, 0, size, layout.idf, layout.weighting)
        parts, owners = np.empty(size, np.float32), np.empty(size, np.int32)
        _find_owners(tokens, length, bag, owners)
        places = locate(tokens, length)
        for step in range(steps.starts[page], steps.starts[page + 1]):
            seat = steps.seats[step]
            score = layout.bias[seat]
            for at in range(size):
                parts[at] = bag.values[at] * weight(layout, get(bag.features, at), seat)
                score += parts[at]
            if mixer is not None:
                parent, child = steps.parents[step], steps.ranks[step]
                score += _credit_topics(mixer, bag, size, parent, child, parts)
            steps.scores[step] = score
            best = chosen[: _best_tokens(parts, owners, merits, chosen)]
            written = add_line(text, written, tokens, places, best)
    return written


class Explainer:
    def __init__(self, scorer: Scorer, tree: RoutingTree, taxonomy: Taxonomy) -> None:
        self._scorer = scorer
        self._choices = cache(partial(_choices, tree, taxonomy))
        self._parents, self._first_child = (
            np.array(tree.parents, np.int32),
            np.array(tree.first_child, np.int32),
        )
        self._seats = np.zeros(len(tree), np.int32)
        self._seats[scorer.layout.nodes] = np.arange(len(scorer.layout.nodes))

    def routes(self, packed: Packed, leaves: Ints) -> list[list[Step]]:
        """A step for each choice on the way to each page's leaf. An only child is no choice."""
        nodes: list[int] = []
        names: list[str] = []
        starts = [0]
        for chosen, called in map(self._choices, leaves.tolist()):
            nodes += chosen
            names += called
            starts.append(len(nodes))
        at = np.array(nodes, np.int32)
        parents, scores = self._parents[at], np.empty(len(at), np.float32)
        ranks = at - self._first_child[parents]
        steps = _Steps(np.array(starts), self._seats[at], parents, ranks, scores)
        with self._scorer.room() as room:
            layout, tokens = self._scorer.layout, new_tokens(packed)
            explain = partial(_explain, packed, tokens, layout, room.bag, room.mixer, steps)
            words = spelt(explain, _WORDS * _LONG_WORD * len(nodes))
        found = list(map(Step, names, scores.astype(float).round(3).tolist(), words))
        return [found[start:end] for start, end in pairwise(starts)]


def _choices(tree: RoutingTree, taxonomy: Taxonomy, leaf: int) -> tuple[list[int], list[str]]:
    """The nodes chosen among siblings, and their names: that of the last only child below each."""
    nodes: list[int] = []
    ends = []
    for node in tree.route(leaf):
        if len(tree.children(tree.parents[node])) > 1 or not nodes:
            nodes.append(node)
            ends.append(node)
        ends[-1] = node
    return nodes, [sys.intern(tree.name(node, taxonomy)) for node in ends]
