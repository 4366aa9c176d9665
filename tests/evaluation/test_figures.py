import random
import tracemalloc

import msgspec
import numpy as np
import pytest
from evaluation.scripted import judge
from pytest import approx
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

from taxostream.errors import InputError
from taxostream.evaluation.ambiguity import ambiguities
from taxostream.evaluation.figures import Evaluation
from taxostream.taxonomy import Category, Taxonomy

SMALL = Taxonomy.from_labels(["Sports/Golf", "Sports/Tennis", "Arts/Music/Jazz", "News"])
GOLF, TENNIS, JAZZ = "Sports/Golf", "Sports/Tennis", "Arts/Music/Jazz"


@pytest.fixture(params=range(4), scope="module")
def case(request):
    """A ragged tree with pages on inner categories, missing labels and every status."""
    rng = random.Random(request.param)
    paths = ["/".join(rng.choices("abc", k=rng.randint(1, 4))) for _ in range(60)]
    taxonomy = Taxonomy.from_labels(paths)
    ids = list(taxonomy.index)
    inner = [id for id in ids if taxonomy.children(id)]
    rows = []
    for label in rng.choices([*paths, "a/new", "other/new"], k=2_500):
        given = label if label in taxonomy and rng.random() < 0.5 else rng.choice(ids)
        kinds = [(given, "labeled"), (rng.choice(inner), "partial"), (None, "unknown")]
        given, status = rng.choices(kinds, [8, 1, 1])[0]
        rows.append((label, given, rng.random(), status))
    sizes = {id: rng.choice([0, 1, 9, 10, 2_000]) for id in ids}
    return rows, sizes, judge(taxonomy, rows, sizes=sizes)


def columns(rows):
    return [row[0] for row in rows], [row[1] if row[3] == "labeled" else "" for row in rows]


def macro(scores):
    return scores.macro_precision, scores.macro_recall, scores.macro_f1


def reference(truth, predicted, labels=None, average="macro"):
    labels = np.unique(truth) if labels is None else labels
    return metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average=average, zero_division=0
    )[:3]


def ancestors(id, level=None):
    names = id.split("/")[:level] if id else []
    return ["/".join(names[: at + 1]) for at in range(len(names))]


def indicators(rows, level=None):
    sets = [[ancestors(row[side], level) for row in rows] for side in (0, 1)]
    binariser = MultiLabelBinarizer().fit(sets[0] + sets[1])
    return *map(binariser.transform, sets), list(binariser.classes_)


def test_flat_scores_equal_scikit_learns(case):
    rows, _, found = case
    truth, predicted = columns(rows)
    assert found.pages == len(rows)
    assert found.accuracy == approx(metrics.accuracy_score(truth, predicted))
    assert macro(found) == approx(reference(truth, predicted))
    names = ["/".join(score.path) for score in found.per_category]
    assert sorted(names) == sorted(set(truth))
    ours = np.array([(s.precision, s.recall, s.f1) for s in found.per_category])
    assert approx(np.array(reference(truth, predicted, names, None))) == ours.T


def test_hierarchical_scores_are_micro_scores_over_paths(case):
    rows, _, found = case
    truth, predicted, _ = indicators(rows)
    ours = found.hierarchical_precision, found.hierarchical_recall, found.hierarchical_f1
    assert ours == approx(
        metrics.precision_recall_fscore_support(truth, predicted, average="micro")[:3]
    )


def test_levels_equal_scikit_learns_on_cut_paths(case):
    rows, _, found = case
    assert [level.level for level in found.levels] == [1, 2, 3, 4]
    for level in found.levels:
        truth = [ancestors(row[0], level.level)[-1] for row in rows]
        predicted = [
            ancestors(given, level.level)[-1]
            if status == "labeled" or len(ancestors(given)) >= level.level
            else ""
            for _, given, _, status in rows
        ]
        assert level.accuracy == approx(metrics.accuracy_score(truth, predicted))
        assert macro(level) == approx(reference(truth, predicted))
        expected = metrics.f1_score(*indicators(rows, level.level)[:2], average="micro")
        assert level.hierarchical_f1 == approx(expected)
    assert macro(found.levels[-1]) == macro(found)


def test_branches_score_whole_subtrees(case):
    rows, sizes, found = case
    truth, predicted, names = indicators(rows)
    f1 = metrics.f1_score(truth, predicted, average=None)
    path = []
    for branch in found.tree:
        path[branch.level - 1 :] = [branch.name]
        id = "/".join(path)
        assert branch.category == (id if id in sizes else None)
        assert branch.training_pages == sum(n for c, n in sizes.items() if id in ancestors(c))
        assert branch.pages == sum(id in ancestors(row[0]) for row in rows)
        assert branch.f1 == (approx(f1[names.index(id)]) if branch.pages else None)
    assert len(found.tree) == len(sizes) + 3


def test_rare_means_under_ten_training_pages(case):
    rows, sizes, found = case
    truth, predicted = columns(rows)
    for band, is_rare in ((found.rare, True), (found.common, False)):
        chosen = sorted(id for id in set(truth) if (sizes.get(id, 0) < 10) == is_rare)
        assert macro(band) == approx(reference(truth, predicted, chosen))
    assert sum(band.pages for band in found.sizes) == len(rows)


def test_reliability_equals_scikit_learns(case):
    rows, _, found = case
    answered = [row for row in rows if row[1]]
    right = [g in ancestors(t) if status == "partial" else g == t for t, g, _, status in answered]
    confidence = [row[2] for row in answered]
    accuracy, mean = calibration_curve(right, confidence, n_bins=15)
    assert [bin.accuracy for bin in found.reliability] == approx(accuracy)
    assert [bin.confidence for bin in found.reliability] == approx(mean)
    weights = np.histogram(confidence, 15, (0, 1))[0]
    assert found.calibration_error == approx(np.average(abs(accuracy - mean), weights=weights))


def test_json_round_trip(case):
    assert msgspec.json.decode(msgspec.json.encode(case[2]), type=Evaluation) == case[2]


def test_ambiguity_equals_the_confusion_matrix():
    truth, predicted = np.random.default_rng(0).integers([0, -1], [8, 10], (200, 2)).T
    shares = metrics.confusion_matrix(truth, predicted, labels=[*range(10), -1], normalize="true")
    expected = np.triu((shares + shares.T)[:10, :10], 1)
    found = ambiguities(truth, predicted)
    ours = np.zeros((10, 10))
    ours[found.a, found.b] = found.ambiguity
    assert ours == approx(expected)


def test_one_unlucky_page_does_not_lead():
    rows = [(JAZZ, "News"), *[("News", "News")] * 20, *[(GOLF, GOLF), (TENNIS, TENNIS)] * 20]
    rows += [(TENNIS, GOLF, at / 100) for at in range(40)]
    found = judge(SMALL, rows, text="word " * 500)
    first, second = found.ambiguous_pairs
    assert (first.a.category, first.b.category, first.a.mistaken) == (TENNIS, GOLF, 40)
    assert (first.ambiguity, second.ambiguity) == approx((2 / 3, 1))
    assert [page.confidence for page in first.a.examples] == [0.39, 0.38, 0.37]
    assert len(first.a.examples[0].text) < 250

    rows = [(JAZZ, None), *[("News", "News")] * 20, *[(GOLF, None)] * 30, (GOLF, GOLF)]
    assert [score.category for score in judge(SMALL, rows).worst] == [GOLF, JAZZ]


def test_partial_and_unknown_are_wrong_but_covered():
    rows = [(GOLF, GOLF), (GOLF, "Sports", 1, "partial"), ("Sports", "Sports", 1, "partial")]
    found = judge(SMALL, [*rows, (GOLF, None)])
    assert [level.accuracy for level in found.levels] == [0.75, 0.25]
    coverage = {name: (part.share, part.accuracy) for name, part in found.coverage.items()}
    assert coverage == {"labeled": (0.25, 1), "partial": (0.5, 1), "unknown": (0.25, None)}


def test_no_answers_at_all():
    found = judge(SMALL, [(GOLF, None)])
    assert (found.macro_f1, found.hierarchical_f1, found.calibration_error) == (0, 0, None)


def test_missing_labels_count_as_wrong_and_are_named():
    rows = [(GOLF, GOLF), (["Sports", "Golff"], GOLF), ("sports > golff", GOLF), ("Zoo", "News")]
    found = judge(SMALL, rows)
    assert (found.pages, found.categories, found.missing_label_pages) == (4, 3, 3)
    assert [level.accuracy for level in found.levels] == [0.75, 0.25]
    assert [(label.label, label.pages, label.nearest) for label in found.missing_labels] == [
        ("Sports > Golff", 2, [GOLF]),
        ("Zoo", 1, []),
    ]


def test_a_label_that_fits_two_categories_is_not_guessed():
    twins = Taxonomy([Category("1", "Golf"), Category("2", "Golf")])
    found = judge(twins, [("1", "1"), (["Golf"], "1"), (["Golf"], "2")])
    assert found.accuracy == approx(1 / 3)
    assert found.missing_labels[0].nearest == ["1", "2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no pages"),
        ([(GOLF, GOLF), (None, GOLF)], 'page "1" has no label'),
        ([("Sport/Golf", GOLF)], 'none of .* did you mean "Sports/Golf"'),
    ],
)
def test_pages_that_cannot_be_scored(rows, message):
    with pytest.raises(InputError, match=message):
        judge(SMALL, rows)


def test_training_pages_are_counted_and_kept():
    found = judge(SMALL, [(GOLF, GOLF), (GOLF, GOLF), (GOLF, TENNIS)], seen={0})
    assert (found.pages, found.seen_pages, found.unseen.accuracy) == (3, 1, 0.5)
    assert judge(SMALL, [(GOLF, GOLF)], seen={0}).unseen is None


def test_ten_thousand_categories_need_no_square_matrix():
    ids = [f"{at % 100}/{at}" for at in range(10_000)]
    taxonomy = Taxonomy.from_labels(ids)
    tracemalloc.start()
    found = judge(taxonomy, list(zip(ids, [*ids[1:], ids[0]], strict=True)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.categories == 10_000
    assert peak < 10_000**2 / 2
