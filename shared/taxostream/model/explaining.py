"""The route that a page took, and which of its own words decided each step."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.events import Page, Step
from taxostream.model.arrays import Floats, Ints
from taxostream.model.features import Bag, count, token_features, weigh
from taxostream.model.layout import Layout
from taxostream.model.scorer import Scorer
from taxostream.model.topics import Mixer, explained, infer, slope, topic_score
from taxostream.model.weights import Weights
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import Packed, Tokens, new_tokens, tokenise, words
from taxostream.text.wide import borrow_all, get

_WORDS: Final = 5


@inlined
def _weight(weights: Weights, feature: int, node: int) -> float:
    low, high = weights.starts[feature], weights.starts[feature + 1]
    while low < high:
        middle = (low + high) >> 1
        if weights.nodes[middle] == node:
            return float(weights.values[middle] * weights.scale[node])
        low, high = (middle + 1, high) if weights.nodes[middle] < node else (low, middle)
    return 0.0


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


@kernel
def _explain(
    packed: Packed,
    page: int,
    tokens: Tokens,
    layout: Layout,
    weights: Weights,
    bag: Bag,
    mixer: Mixer | None,
    steps: Ints,
) -> tuple[Floats, Ints]:
    """For each step its score, and the tokens that added most to it (-1 where there are few)."""
    tokens, layout, weights, bag = borrow_all((tokens, layout, weights, bag))
    length = tokenise(packed, page, tokens)
    size = count(layout.lookup, tokens, length, layout.weighting.title_share, bag)
    weigh(bag.features, bag.values, 0, size, layout.idf, layout.weighting)
    # Until the end, a feature's tally is its place in the bag. The place after those is "no stem".
    for at in range(size):
        bag.tally[bag.features[at]] = at
    bag.tally[-1] = size
    scores, parts = np.empty(len(steps), np.float32), np.zeros(size + 1, np.float32)
    chosen, merits = np.full((len(steps), _WORDS), -1, np.int32), np.zeros(_WORDS, np.float32)
    for step in range(len(steps)):
        node, parent, child = steps[step, 0], steps[step, 1], steps[step, 2]
        scores[step] = weights.bias[node]
        for at in range(size):
            parts[at] = bag.values[at] * _weight(weights, bag.features[at], node)
            scores[step] += parts[at]
        if mixer is not None:
            scores[step] += _credit_topics(mixer, bag, size, parent, child, parts)
        merits[:] = 0
        for token in range(length):
            word, stem = token_features(layout.lookup, tokens, token)
            if word < 0:
                continue
            # The first word with a feature takes all the credit for it.
            merit = parts[get(bag.tally, word)] + parts[get(bag.tally, stem)]
            parts[get(bag.tally, word)] = parts[get(bag.tally, stem)] = 0
            for place in range(_WORDS):
                if merit > merits[place]:
                    merits[place], merit = merit, merits[place]
                    chosen[step, place], token = token, chosen[step, place]
    for at in range(size):
        bag.tally[bag.features[at]] = 0
    return scores, chosen


def routes(
    pages: Sequence[Page],
    packed: Packed,
    leaves: Ints,
    scorer: Scorer,
    weights: Weights,
    tree: RoutingTree,
    taxonomy: Taxonomy,
) -> list[list[Step]]:
    """A step for each choice on the way to each page's leaf. An only child is no choice."""
    found, tokens = [], new_tokens(packed)
    known: dict[int, tuple[Ints, list[str]]] = {}
    with scorer.room() as room:
        for at, leaf in enumerate(leaves.tolist()):
            if leaf not in known:
                known[leaf] = _choices(leaf, tree, taxonomy)
            choices, names = known[leaf]
            scores, chosen = _explain(
                packed, at, tokens, scorer.layout, weights, room.bag, room.mixer, choices
            )
            own = words(pages[at])
            steps = zip(names, scores.tolist(), chosen.tolist(), strict=True)
            found.append(
                [Step(name, round(s, 3), [own[t] for t in top if t >= 0]) for name, s, top in steps]
            )
    return found


def _choices(leaf: int, tree: RoutingTree, taxonomy: Taxonomy) -> tuple[Ints, list[str]]:
    """The nodes chosen among siblings, each with its parent and its place among them.

    Each is named after the last only child below it.
    """
    nodes: list[tuple[int, int, int]] = []
    ends = []
    for node in tree.route(leaf):
        parent = tree.parents[node]
        if len(tree.children(parent)) > 1 or not nodes:
            nodes.append((node, parent, node - tree.first_child[parent]))
            ends.append(node)
        ends[-1] = node
    return np.array(nodes, np.int32).reshape(-1, 3), [tree.name(node, taxonomy) for node in ends]
