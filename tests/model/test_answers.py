"""Results in the editors' taxonomy, and their confidences."""

import copy
import pickle
import random

import numpy as np
import pytest
from model.toy import PATHS, toy_pages
from msgspec.structs import replace

import taxostream
from taxostream import Category, InputError, Page, Taxonomy
from taxostream.taxonomy.routing import RoutingTree


def vague_pages(seed, paths=PATHS):
    """So short that some tell only their branch, and some nothing."""
    chance = random.Random(seed)
    pages = toy_pages(seed, each=60, paths=paths)
    return [replace(page, text=" ".join(chance.sample(page.text.split(), 2))) for page in pages]


PAGES = vague_pages(2)


@pytest.fixture(scope="module")
def model():
    return taxostream.train(vague_pages(1))


def test_the_answer_backs_off_to_the_deepest_ancestor_that_is_certain_enough(model):
    plain, careful = model.classify(PAGES, top=10), model.classify(PAGES, min_confidence=0.7)
    assert {result.status for result in careful} == {"labeled", "partial", "unknown"}
    for best, answer in zip(plain, careful, strict=True):
        branch = sum(a.confidence for a in best.alternatives or () if a.path[0] == best.path[0])
        if best.confidence >= 0.7:
            assert answer == replace(best, alternatives=None)
        elif branch >= 0.7:
            assert (answer.status, answer.path) == ("partial", best.path[:1])
            assert answer.confidence == pytest.approx(branch, abs=1e-5)
            assert best.category in answer.reason
        else:
            assert (answer.status, answer.category, answer.path_ids) == ("unknown", None, [])
            assert answer.reason


def test_top_and_explain_change_no_answer(model):
    for top, listed in ((1, 1), (3, 3), (99, len(PATHS))):
        results = model.classify(PAGES, top=top, explain=True)
        assert [replace(r, alternatives=None, route=None) for r in results] == model.classify(PAGES)
        assert {len(r.alternatives) for r in results if r.category} == {listed}


def test_a_parent_with_pages_is_never_less_certain_than_its_child():
    paths = [["Arts"], ["Arts", "Music"], ["Arts", "Film"], ["Sport"]]
    model = taxostream.train(vague_pages(1, paths))
    for result in model.classify(vague_pages(2, paths), top=10):
        shares = {a.category: a.confidence for a in result.alternatives}
        if shares:
            assert 1 >= shares["Arts"] >= shares["Arts/Music"] + shares["Arts/Film"] - 1e-5


def test_confidence_follows_how_often_labels_agree():
    def noisy(seed):
        pages, chance = toy_pages(seed, each=300), np.random.default_rng(seed)
        others = [PATHS[at] for at in chance.integers(len(PATHS), size=len(pages))]
        return [
            replace(page, label=other) if chance.random() < 0.4 else page
            for page, other in zip(pages, others, strict=True)
        ]

    figures = taxostream.evaluate(taxostream.train(noisy(1)), noisy(2))
    assert figures.accuracy < 0.75
    assert figures.calibration_error < 0.06


def test_paths_are_the_editors_whatever_the_routing_tree():
    taxonomy = Taxonomy.from_labels(PATHS)
    leaves = list(RoutingTree.flat(taxonomy).leaves)
    tree = RoutingTree([-1, 0, 0, *(1 + at % 2 for at in range(len(leaves)))], [None] * 3 + leaves)
    model, pages = taxostream.train(toy_pages(1), tree=tree), toy_pages(2, each=2)
    assert model.tree == tree
    assert [result.path for result in model.classify(pages)] == [page.label for page in pages]


def test_awkward_taxonomies():
    paths = [
        ["Audio/Video", "A > B"],
        ["Audio/Video", "News"],
        ["Sport", "News"],
        ["100%"],
        [f"Level{depth}" for depth in range(40)],
    ]
    texts = ["cable", "broadcast", "scores", "percent", "deep"]
    pages = [Page(id=text, text=text, label=path) for text, path in zip(texts, paths, strict=True)]
    results = taxostream.train(pages).classify(pages)
    assert [result.path for result in results] == paths
    assert results[0].path_ids == ["Audio%2FVideo", "Audio%2FVideo/A > B"]


def test_a_category_without_pages_is_predicted_from_its_name():
    given = Taxonomy.from_labels(PATHS)
    model = taxostream.train(toy_pages(1), Taxonomy([*given, Category("9", "Sculpture", "Arts")]))
    assert model.classify([Page(text="sculptures in bronze")])[0].path_ids == ["Arts", "9"]


def test_changing_a_result_changes_no_other(model):
    [result] = model.classify(PAGES[:1])
    with pytest.raises(TypeError, match="copy"):
        result.path.clear()
    own = copy.deepcopy(result)
    assert own == result == pickle.loads(pickle.dumps(result))
    own.path.clear()
    assert model.classify(PAGES[:1])[0].path


def test_it_knows_which_pages_it_saw():
    model = taxostream.train([Page(id=7, text="a", label="A"), Page(text="b", label="B")])
    asked = [Page(id="7"), Page(text="b"), Page(id=8, text="a")]
    assert model.saw(asked).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("pages", "options", "cause"),
    [
        ([], {}, "no pages"),
        ([Page(id="p", text="a")], {}, 'page "p" has no label'),
        ([Page(id="p", text="a", label=7)], {}, "must be an id or a list"),
        ([{"text": "a"}], {}, "Page objects"),
        ([Page(text="...", label="A")], {}, "no page has a word"),
        ([Page(text="a", label="Art")], {"taxonomy": Taxonomy.from_labels(PATHS)}, "did you mean"),
        (PAGES, {"learner": "svm"}, "no learner"),
        (PAGES, {"weights": [1.0]}, "one for each page"),
        (PAGES, {"settings": {"cost": -1}}, "give one from"),
        (PAGES, {"seed": -1}, "seed"),
    ],
)
def test_training_says_what_is_wrong(pages, options, cause):
    with pytest.raises(InputError, match=cause):
        taxostream.train(pages, **options)


@pytest.mark.parametrize(
    ("name", "least"), [("directory", 0.365), ("dmoz", 0.795), ("newsgroups", 0.84)]
)
def test_real_pages_get_right_answers_and_true_confidences(data, name, least):
    model = taxostream.train(taxostream.read_pages(data / name / "train.jsonl.gz"))
    figures = taxostream.evaluate(model, taxostream.read_pages(data / name / "test.jsonl.gz"))
    assert figures.macro_f1 >= least
    assert figures.calibration_error <= 0.05
