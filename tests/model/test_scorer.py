"""The compiled path against plain statements of what it computes."""

import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from model.toy import toy_pages
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import taxostream
from taxostream import Page, limits
from taxostream.model import layout, scorer
from taxostream.model.corpus import prepare
from taxostream.model.examples import count_pages
from taxostream.model.features import packed_batches
from taxostream.model.svm import Effort, Solver
from taxostream.model.vocabulary import collect
from taxostream.text import pack

PATHS = [
    *([f"Top{a}", f"Mid{a}{b}", f"Low{a}{b}{c}"] for a, b, c in product("xyz", "pq", "uvw")),
    *(["Wide", f"{number}child"] for number in range(85)),
    ["Topx"],
    ["Lone", "Only"],
]


@pytest.mark.parametrize("dense_bytes", [0, 2_000, 1 << 30], ids=["patches", "both", "rows"])
def test_the_beam_has_true_costs_and_every_leaf_within_reach_of_the_best(dense_bytes, monkeypatch):
    monkeypatch.setattr(layout, "_DENSE_BYTES", dense_bytes)
    corpus = prepare(toy_pages(1, each=6, length=6, paths=PATHS), None, "linear")
    tree, scoring = corpus.tree, corpus.learner.scoring
    weights = corpus.learner.fit(corpus.examples, tree, 0)
    pages = toy_pages(2, each=1, length=5, paths=PATHS)
    pages += [Page(text=f"{a.text} {b.text}") for a, b in zip(pages, pages[::-1], strict=True)]
    ranking = scorer.Scorer(corpus.lookup, weights, tree, scoring).rank(pack(pages))

    counts = count_pages(
        pages, corpus.lookup, len(corpus.vocabulary.hashes), scoring.weighting
    ).toarray()
    vectors = normalize(np.where(counts > 0, 1 + np.log(counts.clip(1)), 0) * weights.idf)
    matrix = csr_array(
        (weights.values, weights.nodes, weights.starts), (counts.shape[1], len(tree))
    )
    scores = vectors @ matrix * weights.scale + weights.bias
    is_choice = np.array([len(tree.children(max(parent, 0))) > 1 for parent in tree.parents])
    steps = is_choice * np.maximum(scoring.margin - scores, 0) ** 2 + weights.toll
    costs = np.full(scores.shape, np.inf)
    for leaf in tree.leaves.values():
        costs[:, leaf] = steps[:, tree.route(leaf)].sum(axis=1)
    cheapest = np.sort(costs)[:, : scorer.BEAM]
    assert len(tree) - len(tree.leaves) <= 12  # After that many steps the reach is 0.125.
    near = cheapest < cheapest[:, :1] + 0.125
    assert near[:, 1].any() and np.isfinite(ranking.costs).all()
    np.testing.assert_allclose(ranking.costs[near], cheapest[near], atol=1e-4)
    np.testing.assert_allclose(
        np.take_along_axis(costs, ranking.leaves, 1), ranking.costs, atol=1e-4
    )


@pytest.mark.parametrize("learner", ["linear", "nb", "hcl"])
def test_pages_that_walk_in_turn_do_not_disturb_each_other(learner, monkeypatch):
    monkeypatch.setattr(layout, "_DENSE_BYTES", 2_000)
    model = taxostream.train(toy_pages(1, each=4, length=6, paths=PATHS), learner=learner)
    pages = toy_pages(2, each=1, length=5, paths=PATHS)
    for at in (0, 1, 20, 21, 22, 60, len(pages) + 6):
        pages.insert(at, Page(text="" if at % 2 else "unheard"))
    together = model.classify(pages, top=10)
    assert together == [model.classify([page], top=10)[0] for page in pages]
    assert [result.status for result in together].count("unknown") >= 7


def test_the_best_leaf_is_found_however_many_steps_it_takes():
    """Four hundred branches promise alike, and only the last but one keeps the promise."""
    pages = [
        Page(text=f"{top}x {top}y{low}", label=[f"{top:03}", low])
        for top in range(400)
        for low in "ab"
    ]
    corpus = prepare(pages, None, "linear")
    tree, weights = corpus.tree, corpus.learner.fit(corpus.examples, corpus.tree, 0)
    best, bias = tree.leaves["398/b"], np.zeros_like(weights.bias)
    bias[best] = 1
    weights = weights._replace(scale=0 * weights.scale, bias=bias, toll=0 * weights.toll)
    ranking = scorer.Scorer(corpus.lookup, weights, tree, corpus.learner.scoring).rank(pack(pages))
    assert set(ranking.leaves[:, 0]) == {best}


@pytest.mark.parametrize(("handicap", "is_opened"), [(0.4, True), (0.5, False)])
def test_with_a_full_beam_only_a_branch_within_reach_is_opened(handicap, is_opened):
    labels = [["Best"], ["Rival", "a"], ["Rival", "b"], *([f"Poor{at}"] for at in range(12))]
    pages = [Page(text=" ".join(label), label=label) for label in labels]
    corpus = prepare(pages, None, "linear")
    tree, weights = corpus.tree, corpus.learner.fit(corpus.examples, corpus.tree, 0)
    rival, toll = tree.leaves["Rival/a"], np.full_like(weights.toll, 2)
    toll[[tree.leaves["Best"], tree.parents[rival], rival]] = 0, handicap, 0
    weights = weights._replace(scale=0 * weights.scale, bias=0 * weights.bias + 1, toll=toll)
    ranking = scorer.Scorer(corpus.lookup, weights, tree, corpus.learner.scoring).rank(pack(pages))
    assert (ranking.leaves[0, 1] == rival) == is_opened


def test_ctrl_c_interrupts_an_explanation_and_the_model_works_on():
    model, pages = taxostream.train(toy_pages(1)), toy_pages(2, each=10, length=2000)
    wanted, interrupts = model.classify(pages, explain=True), 0
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for milliseconds in range(1, 20):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, milliseconds / 1000)
                for _ in range(1000):
                    model.classify(pages, explain=True)
            except KeyboardInterrupt:
                interrupts += 1
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert interrupts and model.classify(pages, explain=True) == wanted


def test_the_svms_are_liblinears():
    chance = np.random.default_rng(0)
    vectors = csr_array(normalize(random_array((400, 60), density=0.2, rng=chance)), dtype="f")
    targets = (vectors @ chance.normal(size=(60, 19))).argmax(axis=1).astype(np.int32)
    costs = chance.uniform(0.2, 3, 400).astype(np.float32)
    svm = Solver(vectors, costs, Effort(bias=0.3, passes=500, tolerance=1e-4, smallest=0.0), 0)
    for _ in range(2):  # The second fit finds the room as the first did.
        fit = svm.fit(np.arange(400, dtype=np.int32), targets, 19)
    found = csr_array((fit.values, (fit.children, fit.features)), (19, 60)).toarray()
    for child in np.unique(targets):
        expected = LinearSVC(intercept_scaling=0.3, dual=False, tol=1e-8)
        expected.fit(vectors, targets == child, costs)
        np.testing.assert_allclose(found[child], expected.coef_[0], atol=5e-3)
        np.testing.assert_allclose(fit.biases[child], expected.intercept_[0], atol=5e-3)


def test_threads_may_share_a_model():
    model, pages = taxostream.train(toy_pages(1)), toy_pages(2, each=100)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: model.classify(pages, top=2), range(12)))
    assert answers == [model.classify(iter(pages), top=2)] * 12


def test_past_the_limit_the_rarest_words_go(monkeypatch):
    """More words than the census starts with room for."""
    rare = [Page(text=" ".join(f"{n:x}{page}" for n in range(4096))) for page in "ghijklmnopqrstuv"]
    pages = [*rare, *[Page(text="golfing")] * 2]
    assert len(collect(packed_batches(pages), stems=False).hashes) == 16 * 4096 + 1
    monkeypatch.setattr(limits, "FEATURES", 2)
    kept = collect(packed_batches(pages), stems=True)
    assert set(kept.hashes) == set(collect(packed_batches(pages[-1:]), stems=True).hashes)


def test_endless_new_words_do_not_grow_the_census(monkeypatch):
    pages = [Page(text="golf " + " ".join(f"{n}x{at}" for n in range(2000))) for at in range(300)]
    golf = collect(packed_batches([Page(text="golf")]), stems=False).hashes[0]
    monkeypatch.setattr(limits, "FEATURES", 1000)
    monkeypatch.setattr(limits, "BATCH_PAGES", 10)
    kept, peak = with_peak(lambda: collect(packed_batches(pages), stems=False))
    assert (len(kept.hashes), kept.hashes[0]) == (1000, golf)
    assert peak < 16 * limits.MIB


def test_long_pages_are_not_all_copied_at_once(monkeypatch):
    model = taxostream.train(toy_pages(1))
    markup = "<!--" + "x" * 50_000 + "-->"
    pages = [Page(page.id, text=page.text, html=markup) for page in toy_pages(2)[:100]] * 10
    wanted = model.classify(pages)
    monkeypatch.setattr(limits, "BATCH_BYTES", limits.MIB)
    found, peak = with_peak(lambda: model.classify(pages))
    assert found == wanted
    assert peak < 16 * limits.MIB


def with_peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
