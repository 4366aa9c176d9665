import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taxostream import limits
from taxostream.errors import InputError
from taxostream.files import read_pages
from taxostream.taxonomy import Category, LabelError, Taxonomy

CATEGORIES = [
    Category("2", "Golf", "1"),
    Category("1", "Sports"),
    Category("3", "Music"),
    Category("4", "AC/DC", "3"),
    Category("5", "Cafés"),
    Category("6", "Golf", "5"),
    Category("7", "a > b", "6"),
]
TAXONOMY = Taxonomy(CATEGORIES, merged={"8": "9", "9": "2", "Old/Name": "4"}, retired=["10"])


def paths(labels):
    taxonomy = Taxonomy.from_labels(labels)
    return [taxonomy.path(taxonomy.resolve(label)) for label in labels]


def test_parents_come_first_and_the_rest_keep_their_order():
    assert list(TAXONOMY.index) == ["1", "2", "3", "4", "5", "6", "7"]
    assert TAXONOMY.parents == [-1, 0, -1, 2, -1, 4, 5]
    assert TAXONOMY.path("7") == ["Cafés", "Golf", "a > b"]
    assert TAXONOMY.path_ids("7") == ["5", "6", "7"]
    assert TAXONOMY.children(None) == ["1", "3", "5"]
    assert TAXONOMY.children("2") == []
    assert "2" in TAXONOMY
    assert "9" not in TAXONOMY


def test_json_keeps_everything():
    assert Taxonomy.from_json(json.loads(json.dumps(TAXONOMY.to_json()))) == TAXONOMY
    assert Taxonomy(CATEGORIES) != TAXONOMY
    with pytest.raises(InputError, match="not a taxonomy"):
        Taxonomy.from_json({"categories": [{"id": 1}]})


@pytest.mark.parametrize(
    ("label", "id"),
    [
        ("2", "2"),
        (" 2 ", "2"),
        ("2.0", "2"),
        (["Sports", "Golf"], "2"),
        ("Sports > Golf", "2"),
        ("sports>GOLF ", "2"),
        ("/Sports / Golf/", "2"),
        (unicodedata.normalize("NFD", "CAFÉS/Golf"), "6"),
        ("Music > AC/DC", "4"),
        ("Music/AC/DC", "4"),
        ("Music/AC%2FDC", "4"),
        ("Cafés > Golf > a > b", "7"),
        ("Cafés/Golf/a > b", "7"),
        ("8", "2"),
        (["old", "name"], "4"),
    ],
)
def test_resolve(label, id):
    assert TAXONOMY.resolve(label) == id


def test_an_unknown_label_gets_the_nearest_name():
    with pytest.raises(LabelError) as caught:
        TAXONOMY.resolve("Sport/Golf")
    assert str(caught.value) == 'no category "Sport/Golf"; did you mean "Sports/Golf"?'
    assert caught.value.nearest == ["2"]


@pytest.mark.parametrize(
    ("label", "cause"), [("10", "retired"), ([], "no category"), (["x" * 10**6], "too long")]
)
def test_labels_that_name_nothing(label, cause):
    with pytest.raises(LabelError, match=cause):
        TAXONOMY.resolve(label)


def test_an_exact_spelling_wins_and_any_other_is_ambiguous():
    taxonomy = Taxonomy([Category("1", "IT"), Category("2", "It")])
    assert [taxonomy.resolve(name) for name in ("IT", "It")] == ["1", "2"]
    with pytest.raises(LabelError, match='several categories; use the id "1" or "2"'):
        taxonomy.resolve("it")


def test_a_renamed_category_answers_to_both_names():
    taxonomy = Taxonomy([Category("Sports", "Sport"), Category("Sports/Golf", "Golfing", "Sports")])
    assert taxonomy.resolve(["Sports", "Golf"]) == "Sports/Golf"
    assert taxonomy.resolve(["Sport", "Golfing"]) == "Sports/Golf"


def chain(depth):
    return [Category(str(n), "x", str(n - 1) if n else None) for n in range(depth)]


@pytest.mark.parametrize(
    ("categories", "merged", "cause"),
    [
        ([Category("a", "A", "b"), Category("b", "B", "a")], {}, "cycle"),
        ([Category("a", "A", "a")], {}, "cycle"),
        ([Category("a", "A"), Category("a", "B")], {}, "used twice"),
        ([Category("a", "A", "z")], {}, 'parent "z"'),
        ([Category("a", " ")], {}, "an id and a name"),
        (chain(limits.TAXONOMY_DEPTH + 1), {}, "limit of 64"),
        (chain(20_000)[::-1], {}, "limit of 64"),
        (chain(1), {"0": "0"}, "former id"),
        (chain(1), {"x": "y"}, "no category"),
        (chain(1), {"x": "y", "y": "x"}, "no category"),
    ],
)
def test_what_is_no_tree_is_refused(categories, merged, cause):
    with pytest.raises(InputError, match=cause):
        Taxonomy(categories, merged)


def test_the_limits_are_reachable(monkeypatch):
    assert len(Taxonomy(chain(limits.TAXONOMY_DEPTH)).path("63")) == 64
    monkeypatch.setattr(limits, "TAXONOMY_SIZE", 3)
    assert len(Taxonomy(chain(3))) == 3
    with pytest.raises(InputError, match="limit is 3"):
        Taxonomy(chain(4))


def test_derived_ids_escape_and_read_back():
    taxonomy = Taxonomy.from_labels([["Music", "AC/DC"], ["100%2F"], ["Music", "a > b"]])
    assert list(taxonomy.index) == ["100%252F", "Music", "Music/a > b", "Music/AC%2FDC"]
    assert Taxonomy.from_labels(taxonomy.index) == taxonomy


def test_spellings_are_one_category_under_the_commonest():
    labels = ["SPORTS > golf", ["Sports", "Golf"], "Sports/Golf", " sports >  Golf"]
    assert list(Taxonomy.from_labels(labels).index) == ["Sports", "Sports/Golf"]


def test_the_other_labels_say_whether_a_slash_separates():
    assert paths(["TV/Film", "TV/Film > Drama", "A > B"])[:2] == [["TV/Film"], ["TV/Film", "Drama"]]
    assert paths(["TV/Film", "A/B"])[0] == ["TV", "Film"]
    assert paths(["Music/AC/DC", ["Music", "AC/DC"]]) == [["Music", "AC/DC"]] * 2
    assert paths(["HTML > <select>", ">50"]) == [["HTML", "<select>"], [">50"]]


names = st.text("aAé/>% 2Fß\u0301", min_size=1, max_size=7).filter(lambda s: s.strip("/> "))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(names | st.lists(names, min_size=1, max_size=3), max_size=8))
def test_every_label_resolves_whatever_the_order(labels):
    taxonomy = Taxonomy.from_labels(labels)
    assert taxonomy == Taxonomy.from_labels(labels[::-1])
    assert all(taxonomy.resolve(label) in taxonomy for label in labels)
    assert all(taxonomy.resolve(taxonomy.path(id)) == id for id in taxonomy.index)


def test_a_typo_finds_its_category_among_thousands(data):
    labels = [page.label for page in read_pages(data / "directory" / "train.jsonl.gz")]
    taxonomy = Taxonomy.from_labels(labels)
    found = []
    for label in labels[::200]:
        with pytest.raises(LabelError) as caught:
            taxonomy.resolve([*label[:-1], label[-1][:-1] + "q" + label[-1][-1]])
        found.append(taxonomy.resolve(label) in caught.value.nearest)
    assert sum(found) >= 0.95 * len(found)


def test_full_and_half_width_letters_are_spellings():
    labels = ["TV", "TV", "ＴＶ", "ゴルフ", "ゴルフ", "ｺﾞﾙﾌ", "x2", "x²"]
    taxonomy = Taxonomy.from_labels(labels)
    assert list(map(taxonomy.resolve, labels)) == ["TV"] * 3 + ["ゴルフ"] * 3 + ["x2", "x²"]
