"""`nb`, `hft` and `hfw` against scikit-learn and their definitions."""

import numpy as np
import pytest
from model.toy import toy_pages
from scipy.special import xlogy
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import taxostream
from taxostream import Page
from taxostream.model.bayes import Tallies
from taxostream.model.corpus import prepare
from taxostream.model.examples import count_pages
from taxostream.model.learners.hfw import feature_words

PATHS = [["One"], ["Two"], ["Three"]]


def information_gains(counts, targets):
    """In nats, of a word's presence."""
    present = (counts > 0).astype(float)
    members = np.eye(targets.max() + 1)[targets]
    joint = np.stack([(present.T @ members), members.sum(axis=0) - present.T @ members], axis=1)
    joint /= len(targets)

    def entropy(shares):
        return -xlogy(shares, shares).reshape(len(shares), -1).sum(axis=1)

    return entropy(joint.sum(axis=1)) + entropy(joint.sum(axis=2)) - entropy(joint)


@pytest.mark.parametrize("most", [1, 40, 500, 100_000])
def test_nb_is_multinomial_on_the_features_of_most_gain(most):
    """The vocabulary is large enough for ranking to stop early."""
    pages = toy_pages(1, each=50, words=3000, length=30, paths=PATHS)
    corpus = prepare(pages[20:] + toy_pages(2, words=150, length=30, paths=PATHS), None, "nb")
    counts, targets = corpus.examples.counts, corpus.examples.categories
    features, likelihoods, priors = Tallies(corpus.examples, corpus.tree, most).fit([1, 2, 3])

    gains = information_gains(counts, targets)
    np.testing.assert_allclose(np.sort(gains[features]), np.sort(gains)[-most:], atol=1e-6)
    assert len(set(features)) == len(features)
    expected = MultinomialNB().fit(counts[:, features], targets)
    logs = expected.feature_log_prob_
    np.testing.assert_allclose(likelihoods[:, :3], (logs - logs.mean(axis=0)).T, atol=1e-5)
    np.testing.assert_allclose(priors[:3], expected.class_log_prior_, atol=1e-6)


def test_hft_scores_are_liblinears():
    train, test = (toy_pages(seed, words=60, length=4, paths=PATHS) for seed in (1, 2))
    corpus = prepare(train, None, "hft")
    svm = LinearSVC().fit(normalize(corpus.examples.counts), corpus.examples.categories)
    counts = count_pages(
        test, corpus.lookup, len(corpus.vocabulary.hashes), corpus.learner.scoring.weighting
    )
    results = taxostream.train(train, learner="hft").classify(test, explain=True)
    expected = svm.decision_function(normalize(counts)).max(axis=1)
    np.testing.assert_allclose([result.route[0].score for result in results], expected, atol=0.06)


def test_hfw_merges_each_categorys_best_words():
    texts = {"A": ["the the golf golf", "the golf tee"], "B": ["the the vote", "the vote poll"]}
    pages = [Page(text=text, label=[label]) for label in texts for text in texts[label]]
    corpus = prepare([*pages, Page(text="the vote", label=["B"])], None, "hfw")
    best = count_pages(
        [Page(text="golf poll")],
        corpus.lookup,
        len(corpus.vocabulary.hashes),
        corpus.learner.scoring.weighting,
    )
    assert feature_words(corpus.examples, 1).tolist() == sorted(best.indices)
