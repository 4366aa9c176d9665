"""Tang, Zhang and Liu's search, and its incremental judge."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model.toy import PATHS, toy_pages
from msgspec.structs import replace

import taxostream
from taxostream import InputError, Page, Taxonomy
from taxostream.model.corpus import prepare
from taxostream.model.learners.nb import FEATURES
from taxostream.search.paper import run_passes, search
from taxostream.search.paper_judge import Candidate, Judge
from taxostream.taxonomy.routing import RoutingTree


def muddle(seed):
    """A random tree, with inner pages, empty categories, wordless pages, weights and many ties."""
    chance, paths = random.Random(seed), [[]]
    for number in range(chance.randint(3, 40)):
        paths.append([*chance.choice([[], *paths]), f"c{number}"])
    pages = [Page(id="first", text="w0", label=paths[1])]
    for number in range(chance.randint(10, 150)):
        at = chance.randrange(1, len(paths))
        words = [f"w{at + chance.randrange(12)}" for _ in range(chance.randrange(9))]
        pages.append(Page(id=number, text=" ".join(words), label=paths[at]))
    weights = [chance.uniform(0.1, 3) for _ in pages]
    return prepare(pages, Taxonomy.from_labels(paths[1:]), "nb", weights=weights)


def candidates(judge):
    draft = judge.draft
    for node in draft.below(0)[1:]:
        yield Candidate("promote", node, draft.parents[node])
        for sibling in set(draft.children[draft.parents[node]]) - {node}:
            yield from (Candidate("group", node, sibling), Candidate("demote", node, sibling))


@settings(max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([3, 15, 500]), st.randoms(use_true_random=False))
def test_any_moves_score_as_a_full_refit_and_keep_every_leaf(seed, features, chance):
    corpus = muddle(seed)
    judge = Judge(corpus.examples, corpus.tree, features)
    for _ in range(20):
        kind = chance.choice(["promote", "demote", "group"])
        valid = [c for c in candidates(judge) if c.kind == kind and judge.is_valid(c)]
        if not valid:
            continue
        tried, candidate = chance.choice(valid), chance.choice(valid)
        judge.gain(tried)
        expected = judge.score() + judge.gain(candidate)
        judge.make(candidate)
        tree = judge.draft.tree()
        assert Judge(corpus.examples, tree, features).score() == judge.score()
        assert expected == pytest.approx(judge.score(), abs=1e-13)
        assert tree.leaves.keys() == corpus.tree.leaves.keys()


def test_ambiguity_is_the_share_sent_each_way():
    texts = {"A": ["aa"] * 3 + ["bb"], "B": ["bb"] * 4 + ["aa"], "C": ["cc"] * 4}
    pages = [Page(text=text, label=[name]) for name in texts for text in texts[name]]
    corpus = prepare(pages, None, "nb")
    judge, leaves = Judge(corpus.examples, corpus.tree, FEATURES), corpus.tree.leaves
    assert judge.most_ambiguous(leaves["A"]) == (leaves["B"], pytest.approx(1 / 4 + 1 / 5))
    assert judge.most_ambiguous(leaves["C"]) == (leaves["A"], 0)


def scrambled_tree(taxonomy, seed):
    """Two levels, like the taxonomy, but no topic has its own sibling."""
    chance, ids = random.Random(seed), ["/".join(path) for path in PATHS]
    while any(
        taxonomy.path(a)[0] == taxonomy.path(b)[0] for a, b in zip(ids[::2], ids[1::2], strict=True)
    ):
        chance.shuffle(ids)
    return RoutingTree([-1, 0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4], [None] * 5 + ids)


def recall(train, tree, test):
    return taxostream.evaluate(taxostream.train(train, learner="nb", tree=tree), test).macro_recall


def eight_topics(seed):
    """A large and a small topic in each branch. A page uses a few of its sibling's words too."""
    pages = []
    for at, path in enumerate(PATHS):
        each = 40 if at % 2 else 400
        own, other = (
            toy_pages(seed, each, 6, 8, [path]),
            toy_pages(seed, each, 6, 2, [PATHS[at ^ 1]]),
        )
        pages += [replace(a, text=f"{a.text} {b.text}") for a, b in zip(own, other, strict=True)]
    return pages


@pytest.fixture(scope="module")
def topics():
    return eight_topics(1), eight_topics(2)


@pytest.mark.parametrize("seed", range(4))
def test_a_scrambled_tree_of_eight_topics_is_repaired(topics, seed):
    train, test = topics
    bad = scrambled_tree(Taxonomy.from_labels(PATHS), seed)
    repaired, _ = search(prepare(train, None, "nb", bad))
    good = recall(train, None, test)
    assert recall(train, bad, test) < good - 0.03
    assert recall(train, repaired, test) >= good - 0.01


@pytest.fixture(scope="module")
def corpus(topics):
    return prepare(topics[0], None, "nb", scrambled_tree(Taxonomy.from_labels(PATHS), 0))


def test_the_gains_are_those_of_the_model_that_serves(topics, corpus):
    tree, moves = search(corpus)
    before, after = (recall(topics[0], each, topics[0]) for each in (corpus.tree, tree))
    assert min(move.gain for move in moves) > 0
    assert sum(move.gain for move in moves) == pytest.approx(after - before, abs=0.003)
    assert all("macro-recall on the training pages rose" in move.evidence for move in moves)


@pytest.mark.parametrize("seed", range(8))
def test_passes_alternate_and_end_where_no_neighbour_is_better(seed):
    corpus = muddle(seed)
    judge = Judge(corpus.examples, corpus.tree, 5)
    passes = list(run_passes(judge, corpus.examples.taxonomy))
    assert all(move.kind == "promote" for moves in passes[::2] for move in moves)
    assert all(move.kind != "promote" for moves in passes[1::2] for move in moves)
    assert passes[-2:] == [[], []]
    for candidate in filter(judge.is_valid, candidates(judge)):
        if (
            candidate.kind == "promote"
            or judge.most_ambiguous(candidate.node)[0] == candidate.other
        ):
            assert judge.gain(candidate) < 1e-12


def test_the_shallowest_node_is_checked_first_and_again_after_a_move_beside_it():
    corpus, checked = muddle(3), []

    class Watched(Judge):
        def is_valid(self, candidate):
            checked.append((len(self.draft.ancestors(candidate.node)), candidate.node))
            return super().is_valid(candidate)

        def make(self, candidate):
            super().make(candidate)
            checked.append(set(self.draft.below(self.draft.parents[candidate.node])[1:]))

    assert next(run_passes(Watched(corpus.examples, corpus.tree, 5), corpus.examples.taxonomy))
    for at, (entry, following) in enumerate(itertools.pairwise(checked)):
        if isinstance(entry, set):
            assert entry <= {later[1] for later in checked[at:] if isinstance(later, tuple)}
        elif isinstance(following, tuple):
            assert entry[0] <= following[0]


def test_stopping_gives_the_tree_so_far(corpus):
    _, all_moves = search(corpus)
    assert search(corpus, stop=lambda: True) == (corpus.tree, [])
    lengths = []
    for steps in range(0, 200, 8):
        answers = itertools.chain([False] * steps, itertools.repeat(True))
        tree, moves = search(corpus, stop=answers.__next__)
        assert moves == all_moves[: len(moves)]
        assert (tree == corpus.tree) == (not moves)
        lengths.append(len(moves))
    assert len(np.unique(lengths)) > 2


def test_one_pass_only_promotes_and_none_is_refused(corpus):
    assert {move.kind for move in search(corpus, passes=1)[1]} == {"promote"}
    with pytest.raises(InputError, match="passes is 0"):
        search(corpus, passes=0)
