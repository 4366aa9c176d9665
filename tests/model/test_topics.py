"""Topic inference against gensim's, and the checks on stored topics."""

import numpy as np
import pytest
from gensim.models import LdaModel
from gensim.utils import FakeDict
from model.toy import toy_pages
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

import taxostream
from taxostream import Model, ModelError
from taxostream.model import file
from taxostream.model.lda import CompiledLda
from taxostream.model.learners.hft import EFFORT
from taxostream.model.svm import Solver
from taxostream.model.topics import topic_counts
from taxostream.taxonomy.routing import RoutingTree


class Ones(np.random.RandomState):
    """Stands in for the random numbers that gensim starts each page from."""

    def gamma(self, shape, scale, size):
        return np.ones(size)


def corpus(words=300):
    """Pages from none to two thousand words long, mixed from six topics."""
    chance = np.random.default_rng(0)
    topics = chance.dirichlet(np.full(words, 0.05), 6)
    mixes = chance.dirichlet(np.full(6, 0.3), 120) @ topics
    lengths = [0, 1, 2000, *chance.integers(2, 150, 117)]
    counts = csr_array(chance.multinomial(lengths, mixes).astype(np.float32))
    rows = counts.tolil()
    return counts, [list(zip(*row, strict=True)) for row in zip(rows.rows, rows.data, strict=True)]


def pair(topics):
    counts, bags = corpus()
    ours = CompiledLda(counts, topics, [0])
    theirs = LdaModel(num_topics=topics, id2word=FakeDict(counts.shape[1]), eval_every=None)
    theirs.random_state = Ones()
    return ours, theirs, bags


@pytest.mark.parametrize("topics", [10, 16, 37])
def test_inference_is_gensims_started_from_ones(topics):
    ours, theirs, bags = pair(topics)
    ours.update(range(len(bags)))
    theirs.expElogbeta = ours.expElogbeta
    found, expected = ours.inference(range(len(bags))), theirs.inference(bags, True)
    shares = [amounts / amounts.sum(axis=1, keepdims=True) for amounts, _ in (found, expected)]
    assert shares[1].max() > 0.9
    np.testing.assert_allclose(*shares, atol=1e-3)
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-2, atol=0.05)


def test_training_finds_the_topics_that_gensim_alone_does():
    ours, theirs, bags = pair(10)
    theirs.state.sstats[:], theirs.expElogbeta = ours.state.sstats, ours.expElogbeta.copy()
    ours.update(range(len(bags)))
    theirs.update(bags, passes=ours.passes)
    np.testing.assert_allclose(ours.get_topics(), theirs.get_topics(), atol=2e-3)


def test_a_node_has_as_many_topics_as_children_and_at_least_ten():
    tree = RoutingTree([-1, 0, 0, 1, *[2] * 12], [None, None, None, *"abcdefghijklm"])
    assert topic_counts(tree).tolist() == [10, 0, 12] + [0] * 13


@pytest.fixture(scope="module")
def stored():
    return taxostream.train(toy_pages(1, each=8), learner="hcl").to_bytes()


def with_first(value):
    return lambda array: np.append(value, array[1:]).astype(array.dtype)


@pytest.mark.parametrize("name", ["starts", "words", "chances", "slopes"])
@pytest.mark.parametrize(
    "spoil",
    [None, lambda a: a[:-1], lambda a: a.astype(np.float64), with_first(1e9), with_first(-1e9)],
    ids=["missing", "short", "type", "high", "low"],
)
def test_topics_that_do_not_fit_the_model_are_refused(stored, name, spoil):
    manifest, arrays, _ = file.parse(stored)
    array = arrays.pop(f"topics.{name}")
    if spoil:
        arrays[f"topics.{name}"] = spoil(array)
    with pytest.raises(ModelError, match=r"its array topics\."):
        Model.from_bytes(file.dump(manifest, arrays))


def test_words_out_of_order_are_refused(stored):
    manifest, arrays, _ = file.parse(stored)
    arrays["topics.words"] = with_first(arrays["topics.words"][1])(arrays["topics.words"])
    with pytest.raises(ModelError, match="out of order"):
        Model.from_bytes(file.dump(manifest, arrays))


def test_the_svms_converge_on_topic_vectors():
    """Shares are dense and nearly collinear with the bias, unlike the words it was made for."""
    chance = np.random.default_rng(0)
    targets = chance.integers(4, size=3000).astype(np.int32)
    shares = np.array([chance.dirichlet(0.1 + 0.3 * (np.arange(10) % 4 == t)) for t in targets])
    svm = Solver(csr_array(shares.astype(np.float32)), np.ones(3000, np.float32), EFFORT, 0)
    fit = svm.fit(np.arange(3000, dtype=np.int32), targets, 4)
    scores = shares @ csr_array((fit.values, (fit.features, fit.children))) + fit.biases
    expected = LinearSVC(dual=False, tol=1e-8).fit(shares, targets).decision_function(shares)
    np.testing.assert_allclose(scores, expected, atol=0.1)
