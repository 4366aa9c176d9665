import random
from collections import Counter
from statistics import mean

import pytest

from taxostream import Page, Result
from taxostream.feedback.review import ReviewSampler


def picks(sampler, pages, batch, seconds=0.0):
    chance, found = random.Random(1), []
    for start in range(0, pages, batch):
        some = [Page(at, text="words") for at in range(start, start + batch)]
        results = [Result(p.id, "labeled", "a", [], [], chance.random(), "v") for p in some]
        found += sampler.pick(some, results, seconds * start / pages)
    return found


@pytest.mark.parametrize("batch", [1, 70, 2000])
def test_half_the_share_is_random_and_half_the_least_certain(batch):
    found = picks(ReviewSampler(0.04, 10_000, seed=0), 28_000, batch)
    assert len({review.id for review in found}) == len(found)
    confidences = {
        way: [review.result.confidence for review in found if review.picked == way]
        for way in ("random", "uncertain")
    }
    assert len(confidences["random"]) == pytest.approx(560, rel=0.15)
    assert len(confidences["uncertain"]) == 560
    assert mean(confidences["random"]) == pytest.approx(0.5, abs=0.05)
    assert mean(confidences["uncertain"]) < 0.03


def test_a_flood_of_pages_stays_within_the_rate():
    found = picks(ReviewSampler(0.5, 60, seed=0), 50_000, 500, seconds=120)
    assert all(85 <= count <= 90 for count in Counter(r.picked for r in found).values())


def test_a_share_of_zero_picks_nothing():
    assert picks(ReviewSampler(0, 60), 1000, 100) == []
