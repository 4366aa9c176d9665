import numpy as np
import pytest
from loop.support import HURRICANE, OPTIONS, POLITICS, SEED, audits, new_loop, only
from msgspec.structs import replace

import taxostream
from taxostream import Category, InputError, Page, Taxonomy
from taxostream.adjusting import adjuster, gate
from taxostream.adjusting.adjuster import Options, Run, trained_through
from taxostream.adjusting.schedule import LastRun, Schedule
from taxostream.adjusting.weights import MOST_WEIGHT, recency_weights
from taxostream.feedback.events import Retraction, TaxonomyChange
from taxostream.replay import replay
from taxostream.taxonomy.routing import Move
from taxostream_services.sample import sample_pages

STORM = audits(1200, 3, storm=True)
ABC = Taxonomy.from_labels("abc")


def run_on(loop, hold=None):
    run = Run(loop.corpus, loop.serving, list(loop.monitor.incidents.latest.values()), OPTIONS)
    return run, run.decide("request", lambda: 0, hold)


def answers(*rows):
    """From rows of a count, the truth and both models' answers."""
    table = np.array([row for count, *row in rows for _ in range(count)], np.int64)
    return gate.Answers(*table.reshape(-1, 3).T)


SAME = answers((500, 0, 0, 0), (500, 1, 1, 1), (500, 2, 2, 2))


@pytest.mark.parametrize(
    ("rows", "groups", "outcome"),
    [
        ([(5, 0, 1, 0), (50, 1, 1, 1)], [], "published"),
        ([(4, 0, 1, 0), (50, 1, 1, 1)], [], "dropped"),
        ([(4, 0, 1, 0)], [], "held"),
        ([], [], "held"),
        ([(6, 0, 1, 0), (6, 1, 1, 2), (50, 1, 1, 1)], [], "dropped"),
        ([(6, 0, 1, 0), (6, 1, 1, 2), (50, 1, 1, 1)], [["a"]], "published"),
        ([(6, 0, 1, 0), (7, 1, 1, 2), (50, 1, 1, 1)], [["a"]], "dropped"),
    ],
)
def test_a_win_is_a_sign_test_overall_or_within_an_incident(rows, groups, outcome):
    assert gate.judge(ABC, answers(*rows), SAME, answers(), groups).outcome == outcome


@pytest.mark.parametrize(
    ("older", "regressed"),
    [
        ([(15, 0, 0, 1), (25, 0, 0, 0), (9000, 1, 1, 1)], [["a"]]),
        ([(30, 0, 0, 1), (970, 0, 0, 0), (1000, 1, 1, 1)], [[]]),
        ([(30, 0, 0, 1), (25, 0, 1, 0), (970, 0, 0, 0), (1000, 1, 1, 1)], []),
        ([(30, 0, 0, 2), (970, 0, 0, 0), (1000, 1, 1, 1)], []),
    ],
)
def test_a_winner_that_is_clearly_worse_on_older_pages_is_held(older, regressed):
    verdict = gate.judge(ABC, answers((40, 0, 1, 0)), answers(*older), answers(), [])
    assert [found.categories for found in verdict.regressions] == regressed
    assert verdict.outcome == ("held" if regressed else "published")


@pytest.mark.parametrize(("learnt", "outcome"), [(8, "held"), (60, "published")])
def test_new_pages_must_be_won_at_a_far_higher_rate_than_their_like_are_lost(learnt, outcome):
    older = answers((20, 1, 1, 0), (280, 1, 1, 1), (9000, 0, 0, 0))
    fresh = answers((learnt, 0, 1, 0), (100 - learnt, 0, 1, 1))
    assert gate.judge(ABC, fresh, older, fresh, []).outcome == outcome


def test_drift_is_repaired_by_a_candidate_that_never_saw_the_gate_pages(monkeypatch):
    loop, trained, real = new_loop(), [], adjuster.prepare
    loop.deliver(STORM)
    monkeypatch.setattr(
        adjuster, "prepare", lambda pages, *a, **k: trained.append(pages) or real(pages, *a, **k)
    )
    run, decision = run_on(loop)
    model = run.refit(0)
    withheld = {page.id for page in trained[1]} - {page.id for page in trained[0]}
    assert decision.outcome == "published"
    assert decision.gate[0].pages == len(withheld) == pytest.approx(400, abs=50)
    assert withheld < {page.id for page in STORM}
    assert model.manifest.pages == len(SEED) + len(STORM)
    assert trained_through(model, loop.corpus) == loop.corpus.position - 1
    assert model.manifest.lineage.parent == loop.serving.version
    later = only(HURRICANE, audits(1000, 4, storm=True))
    assert np.mean([result.category == HURRICANE for result in model.classify(later)]) > 0.8
    assert run_on(loop, hold="paused")[1].outcome == "held"


def test_nothing_new_is_no_run_and_corrections_alone_cannot_be_judged():
    loop = new_loop()
    assert not run_on(loop)[0].has_news
    loop.deliver([replace(page, kind="correction") for page in STORM])
    decision = run_on(loop)[1]
    assert (decision.outcome, decision.gate[0].pages) == ("held", 0)


@pytest.mark.parametrize("pages", [SEED, sample_pages(1200, 6)], ids=["known", "new"])
def test_bad_labels_are_held_and_their_source_is_named(pages):
    loop, victims = new_loop(), {"Sports/Golf", "Technology/Space"}
    bad = [page for victim in victims for page in only(victim, pages)]
    loop.deliver(audits(900, 2, source="desk"))
    loop.deliver([replace(STORM[0], id=p.id, text=p.text, label=POLITICS, source="x") for p in bad])
    run, decision = run_on(loop)
    assert decision.outcome == "held"
    assert decision.categories[0] == POLITICS
    assert set() < set(decision.categories[1:]) <= victims
    assert next(iter(decision.sources)) == "x"
    assert not run.overtaken(loop.corpus)
    loop.deliver([Retraction(source="x")])
    assert run.overtaken(loop.corpus)
    assert not run_on(loop)[1].regressions


def test_following_a_taxonomy_takes_no_label_past_the_gate():
    loop = new_loop()
    old = loop.serving.taxonomy
    edited = Taxonomy([*old, Category("9", "Curling", "Sports")])
    loop.deliver([*STORM, replace(STORM[0], id=SEED[0].id), TaxonomyChange(edited.to_json())])
    run, decision = run_on(loop)
    model = run.refit(0)
    assert (decision.trigger, decision.outcome) == ("taxonomy", "published")
    assert model.sizes.tolist() == [*loop.serving.sizes.tolist(), 0]
    assert trained_through(model, loop.corpus) == trained_through(loop.serving, loop.corpus)
    assert model.classify([Page(text="curling")])[0].category == "9"


def test_nor_does_it_when_the_serving_version_came_from_a_file():
    loop = new_loop()
    loop.serving = taxostream.train(SEED, threads=1)
    edited = Taxonomy([*loop.serving.taxonomy, Category("9", "Curling", "Sports")])
    loop.deliver([*STORM, TaxonomyChange(edited.to_json())])
    model = run_on(loop)[0].refit(0)
    assert model.sizes.tolist() == [*loop.serving.sizes.tolist(), 0]
    assert trained_through(model, loop.corpus) == -1


@pytest.mark.parametrize(
    ("trigger", "labels", "searches"),
    [("schedule", 150, 0), ("schedule", 600, 1), ("incident", 150, 1)],
)
def test_a_scheduled_run_searches_once_the_corpus_has_grown_and_moves_are_kept(
    monkeypatch, trigger, labels, searches
):
    loop, calls, real = new_loop(), [], adjuster.adjust
    move = Move("move", "Golf", "Sports", "News", 0.01, "an earlier search")
    searched = real(SEED, moves=[move], threads=1)
    loop.serving = searched.with_lineage(loop.serving.manifest.lineage)
    loop.deliver(audits(labels, 2))
    monkeypatch.setattr(adjuster, "adjust", lambda *a, **k: calls.append(a) or real(*a, **k))
    run = Run(loop.corpus, loop.serving, [], Options(threads=1))
    run.decide(trigger, lambda: 0, None)
    assert len(calls) == searches
    assert run.refit(0).manifest.moves[0] == move


def test_a_category_of_heavier_pages_takes_more_of_the_doubtful_ones():
    def claimed(weight):
        weights = [weight if "/".join(page.label) == HURRICANE else 1 for page in SEED]
        results = taxostream.train(SEED, weights=weights, threads=1).classify(STORM)
        return sum(result.category == HURRICANE for result in results)

    assert claimed(0.25) < claimed(1) < claimed(4)


def test_only_recent_labels_of_a_drifted_category_weigh_more():
    loop = new_loop()
    loop.deliver(only(HURRICANE, STORM)[:20] + only(POLITICS, STORM))
    labels = list(loop.corpus.labels())
    weights = recency_weights(labels, loop.incidents)
    heavy = [label for label, weight in zip(labels, weights, strict=True) if weight > 1]
    assert {(label.category, label.kind) for label in heavy} == {(HURRICANE, "audit")}
    assert max(weights) <= MOST_WEIGHT


def test_the_schedule():
    loop, schedule, known = new_loop(), Schedule(interval=1000, cooldown=100), len(SEED)

    def due(now, last):
        return schedule.due(loop.corpus, loop.monitor.incidents.open(), known, last, now)

    last = LastRun(0, known)
    assert due(5000, last) is None
    loop.deliver(audits(150, 2))
    assert (due(999, last), due(1000, last)) == (None, "schedule")
    storm = only(HURRICANE, STORM)
    loop.deliver(storm[:60])
    assert (due(99, last), due(100, last)) == (None, "incident")
    last = LastRun(100, loop.corpus.position - 1, [incident.id for incident in loop.incidents])
    loop.deliver(storm[60:71])
    assert due(500, last) is None
    loop.deliver(storm[71:80])
    assert due(500, last) == "incident"
    loop.deliver([Retraction(SEED[0].id)])
    assert due(500, last) == "retraction"


def test_replay_beats_the_frozen_model_and_never_sees_a_label_early():
    stream = sample_pages(600, 2) + sample_pages(1800, 3, after_storm=True)
    prompt, late, never = (
        replay(SEED, stream, options=OPTIONS, every=800, **labels)
        for labels in ({}, {"label_delay": 500}, {"label_rate": 0})
    )
    found = prompt.findings
    assert [result.id for result in prompt.results] == [page.id for page in stream]
    assert 600 < found.incidents[0].at == late.findings.incidents[0].at - 500
    assert found.incidents[0].paths[0] == ["Weather", "Hurricane"]
    assert found.incidents[0].closed_at
    assert found.adaptive.accuracy > late.findings.adaptive.accuracy > found.frozen.accuracy
    assert (never.findings.adaptive, never.findings.decisions) == (found.frozen, [])
    first = next(decision for decision in found.decisions if decision.outcome == "published")
    assert [result.model for result in prompt.results].index(first.version) == first.at
    with pytest.raises(InputError, match="label"):
        replay(SEED, [Page("1", text="no label")])
