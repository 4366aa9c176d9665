import random
from itertools import product

import numpy as np
import pytest
import safetensors.numpy
from model.toy import toy_pages
from msgspec.structs import replace

import taxostream
from taxostream import InputError, Taxonomy
from taxostream.model.corpus import prepare
from taxostream.model.training import thread_pool
from taxostream.model.validation import Guesses
from taxostream.progress import silent
from taxostream.search.auto import Search
from taxostream.search.budget import never
from taxostream.search.draft import Draft
from taxostream.search.judge import Judge, Verdict, compare
from taxostream.search.likeness import Likeness
from taxostream.search.proposals import Change, remove_level
from taxostream.search.strays import find_strays
from taxostream.taxonomy.routing import RoutingTree

EIGHT = [[f"{top}branch", f"{top}{leaf}topic"] for top, leaf in product("abcd", "xy")]
MANY = [[f"{top}branch", f"{top}{leaf}topic"] for top, leaf in product("abcdef", "qrstuvwxyz")]
HARD = {"length": 5, "words": 60}


def hung(pages, parents):
    """The same pages in a taxonomy with some leaves under other parents."""
    return [replace(p, label=[parents.get(p.label[1], p.label[0]), p.label[1]]) for p in pages]


def score(model, pages):
    return taxostream.evaluate(model, pages).macro_f1


@pytest.mark.parametrize("seed", range(20))
def test_any_sequence_of_moves_keeps_every_category_once_as_a_leaf(seed):
    chance = random.Random(seed)
    start = RoutingTree.from_taxonomy(Taxonomy.from_labels([*EIGHT, ["a", "b", "c"]]), {"abranch"})
    draft, made = Draft(start), 0
    for _ in range(300):
        one, other = (chance.randrange(len(draft.parents)) for _ in range(2))
        move = chance.choice([draft.move, draft.demote, draft.group, draft.promote, draft.remove])
        before = draft.copy()
        done = move(one) if move in (draft.promote, draft.remove) else move(one, other)
        made += done
        assert done == (draft.parents != before.parents)
        assert draft.tree().leaves.keys() == start.leaves.keys()
        assert len(draft.tree()) == len(draft.below(0))
    assert made


@pytest.mark.parametrize("learner", ["linear", "nb"])
def test_a_scrambled_tree_of_eight_topics_is_repaired_to_the_score_of_the_good_one(learner):
    """A topic is a sport and a sex. Each scrambled node has two topics that share neither."""
    topics = list(product(["golf", "chess", "polo", "judo"], ["men", "women"]))
    train, test = (
        [replace(p, label=[p.label[0], "-".join(p.label)]) for p in toy_pages(seed, paths=topics)]
        for seed in (1, 2)
    )
    scramble = {"-".join(topic): f"node{n}" for topic, n in zip(topics, "01102332", strict=True)}
    good = score(taxostream.train(train, learner=learner), test)
    train, test = hung(train, scramble), hung(test, scramble)
    assert score(taxostream.train(train, learner=learner), test) < good - 0.1
    assert score(taxostream.adjust(train, learner=learner), test) >= good - 0.01


@pytest.mark.parametrize("strays", [0, 8])
def test_misplaced_leaves_are_found_from_two_pages_each(strays):
    wrong = {leaf: MANY[(at * 7 + 10) % 60][0] for at, (_, leaf) in enumerate(MANY[::7][:strays])}
    corpus = prepare(hung(toy_pages(1, each=2, paths=MANY), wrong), None, "linear")
    draft, taxonomy = Draft(corpus.tree), corpus.examples.taxonomy
    found = {
        draft.name(stray.leaf, taxonomy): draft.name(stray.parent, taxonomy)
        for stray in find_strays(draft, Likeness(corpus.examples), 0)
    }
    assert found == {f"{parent} > {leaf}": f"{leaf[0]}branch" for leaf, parent in wrong.items()}


def test_luck_seldom_passes_for_a_gain():
    chance, truth = np.random.default_rng(0), np.arange(600, dtype=np.int32) % 12

    def guesses(right):
        answers = np.where(chance.random(600) < right, truth, chance.integers(12, size=600))
        return Guesses(truth, truth * 0, truth, answers[:, None], truth, truth, truth >= 0)

    surprises = [compare(guesses(0.6), guesses(0.6)).surprise for _ in range(100)]
    assert 0.75 < np.std(surprises) < 1.25
    assert compare(guesses(0.6), guesses(0.8)).surprise > 4


def test_without_time_it_trains_the_tree_as_given():
    pages = toy_pages(1, paths=EIGHT, **HARD)
    stopped, trained = taxostream.adjust(pages, budget=0), taxostream.train(pages)
    assert not stopped.manifest.adjustment.finished
    assert (stopped.tree, stopped.manifest.scores) == (trained.tree, trained.manifest.scores)


def test_a_search_is_reproducible_and_its_result_can_be_trained_again():
    pages = hung(toy_pages(1, each=3, paths=MANY), {"aqtopic": "bbranch", "cqtopic": "dbranch"})
    one, other = taxostream.adjust(pages), taxostream.adjust(pages[::-1], threads=1)
    assert one.manifest.moves == other.manifest.moves
    again = taxostream.train(pages, tree=one.tree, settings=one.manifest.settings)
    arrays = [safetensors.numpy.load(model.to_bytes()) for model in (one, other, again)]
    for name in ("weights.values", "weights.bias"):
        assert arrays[0][name].tobytes() == arrays[1][name].tobytes() == arrays[2][name].tobytes()


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize("paths", [[["A"]], [["A"], ["B"]], [["A", "x"], ["A", "y"], ["B", "z"]]])
@pytest.mark.parametrize("each", [1, 2, 6])
def test_the_smallest_corpora(method, paths, each):
    pages = toy_pages(1, each=each, paths=paths)
    results = taxostream.adjust(pages, method=method).classify(pages)
    assert [result.path for result in results] == [page.label for page in pages]


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="auto, paper"):
        taxostream.adjust(toy_pages(1), method="best")


def test_a_stopped_search_keeps_what_had_won():
    pages = toy_pages(1, paths=list(product(["golf", "polo"], ["men", "women"])))
    pages = [
        replace(
            p, label=[f"node{(len(p.label[1]) == 3) == ('g' in p.label[0])}", "-".join(p.label)]
        )
        for p in pages
    ]
    tried = []
    whole = taxostream.adjust(pages, progress=lambda *step: tried.append(step))
    last, seen = max(step for step in tried if step[0] == "Trying changes"), []
    stopped = taxostream.adjust(
        pages, stop=lambda: last in seen, progress=lambda *step: seen.append(step)
    )
    assert (whole.manifest.adjustment.finished, stopped.manifest.adjustment.finished) == (
        True,
        False,
    )
    assert stopped.manifest.moves == whole.manifest.moves != []


@pytest.mark.parametrize("flattened", [False, True])
def test_a_move_that_left_no_trace_says_so(flattened):
    corpus = prepare(toy_pages(1, each=5, paths=EIGHT), None, "linear")
    with thread_pool(1) as pool:
        judge = Judge(corpus, 0, pool, never)
        judge.challenge = lambda *_: Verdict(0.5, 0.6, 3.0, 0.0)
        search = Search(judge, 0, silent)
        leaf = corpus.tree.leaves["abranch/axtopic"]
        search._try(lambda *_: [Change("move", leaf, 2, "a reason")])
        if flattened:
            search._try(remove_level(None))
    marked = [move.node for move in search.moves() if "superseded" in move.evidence]
    assert marked == ["abranch > axtopic"] * flattened
