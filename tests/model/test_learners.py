"""What holds for every learner."""

import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from model.toy import PATHS, toy_pages
from msgspec.structs import replace

import taxostream
from taxostream import Model, Page, Taxonomy
from taxostream.model.learners import NAMES
from taxostream.taxonomy.routing import RoutingTree

TRAIN, TEST = toy_pages(1), toy_pages(2, each=10)


@pytest.fixture(scope="module", params=NAMES)
def learner(request):
    return request.param


@pytest.fixture(scope="module")
def model(learner):
    return taxostream.train(TRAIN, learner=learner)


def arrays(model):
    return {name: a.tobytes() for name, a in safetensors.numpy.load(model.to_bytes()).items()}


def accuracy(model, pages):
    return np.mean([r.path == p.label for r, p in zip(model.classify(pages), pages, strict=True)])


def test_learns_plain_topics(model, learner):
    assert model.manifest.learner == learner
    assert accuracy(model, TEST) >= 0.95
    assert model.manifest.scores.accuracy >= 0.95


def test_a_stored_model_answers_alike(model):
    stored = Model.from_bytes(model.to_bytes())
    assert stored.classify(TEST, top=3, explain=True) == model.classify(TEST, top=3, explain=True)


def test_an_answer_does_not_depend_on_its_batch(model):
    pages = [*TEST, *toy_pages(3, each=1, length=400), *toy_pages(4, each=1, length=1)]
    together = model.classify(pages, top=10)
    assert [model.classify([page], top=10)[0] for page in pages[::-1]] == together[::-1]


def test_the_same_pages_and_seed_give_the_same_arrays(model, learner):
    assert arrays(taxostream.train(TRAIN[::-1], learner=learner, threads=1)) == arrays(model)


def test_confidences_are_shares_of_one(model):
    for result in model.classify(TEST, top=10):
        shares = [alternative.confidence for alternative in result.alternatives]
        assert result.alternatives[0].category == result.category
        assert shares[0] == result.confidence > 0
        assert min(shares) >= 0
        assert sum(shares) <= 1 + 1e-5


def test_a_page_without_a_known_word_is_unknown(model):
    results = model.classify([Page(text="qqq zzz"), Page()], explain=True)
    assert [(r.status, r.category, r.route) for r in results] == [("unknown", None, [])] * 2


def test_a_route_names_words_of_the_page_that_speak_for_each_step(model):
    page = next(page for page in TEST if page.label == ["Arts", "Music"])
    branch, leaf = model.classify([page], explain=True)[0].route
    assert (branch.node, leaf.node) == ("Arts", "Arts > Music")
    assert {*branch.words, *leaf.words} <= set(page.text.split())
    assert branch.words[0].startswith(("arts", "music"))
    assert any(word.startswith("music") for word in leaf.words)


def test_an_inner_category_with_pages_is_an_answer(learner):
    paths = [["Arts"], ["Arts", "Music"], ["Lone", "Only", "Child"]]
    model = taxostream.train(toy_pages(1, paths=paths), learner=learner)
    assert accuracy(model, toy_pages(2, paths=paths)) >= 0.95
    assert all(
        result.route for result in model.classify(toy_pages(2, 1, paths=paths), explain=True)
    )


def test_categories_without_pages_take_none(learner):
    taxonomy = Taxonomy.from_labels([["Aaa", "One"], ["Aaa", "Two"], ["Arts", "Bare"], *PATHS])
    assert accuracy(taxostream.train(TRAIN, taxonomy, learner=learner), TEST) >= 0.95


def test_a_node_may_have_more_children_than_lanes(learner):
    paths = [[f"Topic{letter}"] for letter in "abcdefghijklmnopqrst"]
    taxonomy = Taxonomy.from_labels(paths)
    pages = toy_pages(1, each=10, paths=paths)
    model = taxostream.train(pages, taxonomy, learner=learner, tree=RoutingTree.flat(taxonomy))
    # LDA need not find a topic for each of twenty categories.
    assert accuracy(model, toy_pages(2, each=5, paths=paths)) >= 0.6
    assert accuracy(model, toy_pages(2, each=5, paths=paths[16:])) >= 0.5


@pytest.mark.parametrize(
    "pages",
    [
        [Page(id=1, text="golf", label=["A"])],
        [Page(id=1, text="golf", label=["A"]), Page(id=2, text="vote", label=["B"])],
        [Page(id=n, text="golf", label=["A"]) for n in range(3)]
        + [Page(id=n, label=["B", n]) for n in "xy"],
    ],
    ids=["one page", "two pages", "a branch without words"],
)
def test_the_smallest_corpora(learner, pages):
    model = Model.from_bytes(taxostream.train(pages, learner=learner).to_bytes())
    result = model.classify([Page(text="golf " * 20)], explain=True)[0]
    assert result.path == ["A"]


def test_pages_that_all_have_the_same_words(learner):
    pages = [Page(id=n, text="same words", label=["AB"[n % 2]]) for n in range(300)]
    model = Model.from_bytes(taxostream.train(pages, learner=learner).to_bytes())
    assert 0.25 < model.classify(pages[:1])[0].confidence < 0.75


def test_a_word_on_half_of_all_pages_can_decide(learner):
    pages = toy_pages(1, each=200, words=2, paths=[["Allow"], ["Block"]])
    assert accuracy(taxostream.train(pages, learner=learner), pages) == 1


def test_weights_count_within_a_category(learner):
    """Two categories claim the same pages, and one of them with little weight."""
    shared = toy_pages(5, paths=[["Shared"]])
    for light, heavy in ("AB", "BA"):
        pages = toy_pages(6, paths=[["A"], ["B"]])
        pages += [replace(p, id=f"{p.id}{c}", label=[c]) for c in (light, heavy) for p in shared]
        weights = [1.0] * 60 + [0.01] * 30 + [1.0] * 30
        model = taxostream.train(pages, learner=learner, weights=weights)
        assert {result.category for result in model.classify(shared)} == {heavy}


def test_serving_needs_no_gensim(tmp_path):
    taxostream.train(TRAIN, learner="hcl").save(tmp_path / "model")
    script = (
        "import sys, taxostream;"
        "taxostream.load(sys.argv[1]).warm();"
        "taxostream.train([taxostream.Page(text='golf', label=['A'])], learner='nb');"
        "sys.exit('gensim' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model"]).returncode == 0
