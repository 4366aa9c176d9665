"""A topic model at each node that chooses, and LDA inference for one page.

This is the variational step of Hoffman, Blei and Bach (2010) with gensim's constants. gensim starts
each page from random numbers; starting from ones makes a page's topics depend on nothing else.
"""

from typing import Final, NamedTuple

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.lanes import LANES, load, spread, store
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text.wide import borrow_all, get, put

FEWEST_TOPICS: Final = 10
FAINTEST: Final = 1e-15
"""A smaller chance is stored as 0: it changes no result, and its products would be slow."""

SPARE_CELLS: Final = np.zeros(LANES, np.float32)

_ROUNDS: Final = 50
_SETTLED: Final = 1e-3
_EPSILON: Final = np.finfo(np.float32).eps
_F: Final = np.float32


class Topics(NamedTuple):
    """A child's score is its bias plus its slopes times the shares of its parent's topics."""

    starts: Longs
    """Where each node's words start."""
    words: Ints
    """Features, ascending within a node."""
    chances: Floats
    """Node after node, `[word, topic]`: gensim's `expElogbeta`. Then `SPARE_CELLS`."""
    slopes: Floats
    """Node after node, `[child, topic]`. A child's sum to 0."""


class Shapes(NamedTuple):
    """By node: its topics, and where its chances and slopes start. The last entries are totals."""

    topics: Longs
    chances: Longs
    slopes: Longs


class Mixer(NamedTuple):
    """Topic models with scratch space for one thread. Rows are padded to whole lanes."""

    model: Topics
    shapes: Shapes
    places: Ints
    """For each word of the page that the node knows, its place in the page."""
    rows: Ints
    """And its place among the node's words."""
    counts: Floats
    ratios: Floats
    """The count over the word's chance under the page's topics."""
    by_word: Floats
    by_topic: Floats
    """The page's chances twice, so that both of a round's products run along lanes."""
    pulls: Floats
    """exp E[log share] of each topic, as the last round used it."""
    sums: Floats
    amounts: Floats
    """Hoffman's gamma: the prior plus the words that each topic explains."""


def topic_counts(tree: RoutingTree) -> Longs:
    """He et al.'s rule: as many topics as children, and at least ten. An only child needs none."""
    children = np.diff(tree.first_child)
    return np.where(children > 1, np.maximum(children, FEWEST_TOPICS), 0)


def shapes_of(starts: Longs, topics: Longs, children: Longs) -> Shapes:
    chances, slopes = (np.append(0, np.cumsum(n * topics)) for n in (np.diff(starts), children))
    return Shapes(topics, chances, slopes)


def tree_shapes(starts: Longs, tree: RoutingTree) -> Shapes:
    return shapes_of(starts, topic_counts(tree), np.diff(tree.first_child))


def new_mixer(model: Topics, shapes: Shapes, features: int) -> Mixer:
    words, topics = np.diff(model.starts) + LANES, shapes.topics + LANES
    sizes = [words.max()] * 2 + [(words * topics).max()] * 2 + [topics.max()] * 3
    places, rows = np.zeros((2, features + 1), np.int32)
    return Mixer(model, shapes, places, rows, *(np.zeros(size, np.float32) for size in sizes))


@inlined
def _padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@inlined
def _exp_digamma(x: np.float32) -> np.float32:
    """To five digits and without a branch or a call, so that a loop over topics is vectorised.

    digamma(x) is digamma(x + 3) less three reciprocals, and exp(-s) is 1 / exp(s / 32) ** 32.
    """
    later = (x + _F(1)) * (x + _F(2))
    part = min((later + x * (_F(2) * x + _F(3))) / (x * later), _F(40)) * _F(1 / 32)
    power = _F(1 / 24) + part * (_F(1 / 120) + part * _F(1 / 720))
    power = _F(1) + part * (_F(1) + part * (_F(1 / 2) + part * (_F(1 / 6) + part * power)))
    for _ in range(5):
        power *= power
    middle = x + _F(2.5)
    inverse = _F(1) / middle
    return (middle + inverse * (_F(1 / 24) - _F(37 / 5760) * inverse * inverse)) / power


@inlined
def _find_words(mixer: Mixer, node: int, features: Ints, counts: Floats, size: int) -> int:
    """List the page's words that the node knows, and say how many there are.

    Their binary searches take each step together, so that no read waits for another.
    """
    words, rows, known = mixer.model.words[mixer.model.starts[node] :], mixer.rows, 0
    left = mixer.model.starts[node + 1] - mixer.model.starts[node]
    size = size if left else 0
    for at in range(size):
        rows[at] = 0
    while left > 1:
        half = left >> 1
        left -= half
        for at in range(size):
            rows[at] += half & (get(words, get(rows, at) + half) - get(features, at) - 1) >> 63
    for at in range(size):
        row = get(rows, at)
        put(mixer.places, known, at)
        put(rows, known, row)
        mixer.counts[np.uint64(known)] = counts[at]
        known += get(words, row) == get(features, at)
    store(mixer.counts, known, spread(0))
    return known


@inlined
def _gather(mixer: Mixer, node: int, known: int) -> None:
    """Copy out the known words' chances. Padding keeps whatever it held, which is never used."""
    topics, first = mixer.shapes.topics[node], mixer.shapes.chances[node]
    width, length = _padded(topics), _padded(known)
    for block in range(0, width, LANES):
        for word in range(known):
            chances = load(mixer.model.chances, first + get(mixer.rows, word) * topics + block)
            store(mixer.by_word, word * width + block, chances)
    for block in range(0, length, LANES):
        for topic in range(topics):
            source, target = np.uint64(block * width + topic), np.uint64(topic * length + block)
            for lane in range(np.uint64(LANES)):
                mixer.by_topic[target + lane] = mixer.by_word[source + lane * np.uint64(width)]


@kernel
def infer(mixer: Mixer, node: int, features: Ints, counts: Floats, size: int) -> int:
    """Fill `amounts` for the first `size` features, and give the number that the node knows."""
    mixer, features, counts = borrow_all((mixer, features, counts))
    known, topics = _find_words(mixer, node, features, counts, size), mixer.shapes.topics[node]
    _gather(mixer, node, known)
    width, length, prior = _padded(topics), _padded(known), _F(1 / topics)
    amounts, pulls, sums, ratios = mixer.amounts, mixer.pulls, mixer.sums, mixer.ratios
    for topic in range(width):
        amounts[topic] = 1
    total = _F(topics)
    for _ in range(_ROUNDS):
        shrink = _F(1) / _exp_digamma(total)
        for topic in range(width):
            pulls[topic] = _exp_digamma(amounts[topic]) * shrink
        for block in range(0, length, LANES):
            chances = spread(_EPSILON)
            for topic in range(topics):
                chances += load(mixer.by_topic, topic * length + block) * pulls[topic]
            store(ratios, block, chances)
        for word in range(length):
            ratios[word] = mixer.counts[word] / ratios[word]
        for block in range(0, width, LANES):
            even = odd = spread(0)  # Two sums, so that neither waits for the other.
            for word in range(0, known, 2):
                even += load(mixer.by_word, word * width + block) * ratios[word]
                odd += load(mixer.by_word, (word + 1) * width + block) * ratios[word + 1]
            store(sums, block, (even + odd) * load(pulls, block) + prior)
        change = total = _F(0)
        for topic in range(topics):
            change += abs(sums[topic] - amounts[topic])
            amounts[topic] = sums[topic]
            total += sums[topic]
        if change < _SETTLED * topics:
            break
    return known


@inlined
def explained(mixer: Mixer, node: int, word: int, topic: int) -> np.float32:
    """After `infer`: how much of a known word's count a topic explains."""
    chance = mixer.by_word[word * _padded(mixer.shapes.topics[node]) + topic]
    return _F(chance * mixer.pulls[topic] * mixer.ratios[word])


@inlined
def slope(mixer: Mixer, node: int, child: int, topic: int) -> np.float32:
    """`child` counts from the node's first."""
    at = mixer.shapes.slopes[node] + child * mixer.shapes.topics[node] + topic
    return _F(mixer.model.slopes[np.uint64(at)])


@inlined
def topic_score(mixer: Mixer, node: int, child: int) -> np.float32:
    """After `infer`: a child's score, without its bias."""
    score = total = _F(0)
    for topic in range(mixer.shapes.topics[node]):
        score += slope(mixer, node, child, topic) * mixer.amounts[topic]
        total += mixer.amounts[topic]
    return score / total
