import random
from statistics import median

import pytest
from loop.support import HURRICANE, POLITICS, SEED, audits, new_loop, only, records
from msgspec.structs import replace

import taxostream
from taxostream import Page, Taxonomy
from taxostream.drift import evidence
from taxostream.drift.baselines import pooled
from taxostream.drift.evidence import Rate, Trial
from taxostream.drift.incidents import OPERATOR, RECOVERED, RETRACTED
from taxostream.drift.monitor import Monitor
from taxostream.drift.summary import summarise, worst
from taxostream.feedback.events import Feedback, Retraction, TaxonomyChange
from taxostream.feedback.tables import Tables

STORM = only(HURRICANE, audits(1500, 3, storm=True, source="desk"))


def labels_to_alarm(chance, usual, recall, most):
    trials = []
    for count in range(1, most + 1):
        trials = [Trial(count, "a", chance.random() < recall, usual), *trials[:399]]
        if evidence.strongest_fall(trials.copy, evidence.RECALL_TESTS).strength >= 1:
            return count
    return None


def summary(loop, now=0):
    return summarise(loop.monitor, loop.serving.version, list(loop.serving.tree.leaves), now)


def states(loop):
    return {(i.signal, i.state, i.reason, *i.categories) for i in loop.incidents}


def test_a_sharp_fall_is_seen_soon_and_a_mild_one_later():
    chance, usual = random.Random(0), Rate(256, 320)
    assert median(labels_to_alarm(chance, usual, 0.4, 300) for _ in range(200)) <= 30
    assert median(labels_to_alarm(chance, usual, 0.6, 1000) for _ in range(20)) <= 150


@pytest.mark.parametrize("pages", [3, 10, 300])
def test_a_baseline_that_was_lucky_raises_no_alarm(pages):
    chance = random.Random(pages)
    for _ in range(40):
        usual = Rate(sum(chance.random() < 0.7 for _ in range(pages)), pages)
        assert labels_to_alarm(chance, usual, 0.7, 150) is None


def test_drift_names_the_category_its_partner_and_example_pages():
    loop = new_loop()
    loop.deliver(audits(1000, 2))
    assert not loop.incidents
    assert summary(loop).state == "steady"
    loop.deliver(STORM)
    assert states(loop) == {
        ("recall", "opened", None, HURRICANE),
        ("ambiguity", "opened", None, HURRICANE, POLITICS),
    }
    for incident in loop.incidents:
        assert (incident.after < incident.before) == (incident.signal == "recall")
        assert incident.labels < 30
        assert set(incident.examples) & {page.id for page in STORM}
    found = summary(loop)
    figures = found.categories[HURRICANE]
    assert (found.state, figures.state, worst(found, 1)) == ("drifting", "drifting", [HURRICANE])
    assert figures.low < figures.recall < figures.high < figures.baseline
    assert figures.confusions[0].category == POLITICS
    assert found.categories[POLITICS].precision < 0.7
    assert found.history[-1].accuracy < found.history[0].accuracy


def test_another_mix_of_categories_is_no_drift():
    loop = new_loop()
    loop.deliver(audits(600, 2))
    found = summary(loop).categories
    loop.deliver(only(min(found, key=lambda id: found[id].recall), audits(6000, 4)))
    assert not loop.incidents


def test_only_audits_of_pages_that_the_model_never_saw_count_and_each_once():
    loop = new_loop()
    loop.deliver([replace(page, kind="correction") for page in STORM])
    loop.deliver([Feedback.of(replace(page, label=POLITICS)) for page in SEED])
    loop.deliver(audits(10, 2) * 3)
    found = summary(loop)
    assert (found.audits, found.state, loop.incidents) == (10, "not enough labels", [])
    assert {figures.state for figures in found.categories.values()} == {"not enough labels"}
    assert found.labels_wanted == 20 * found.answerable - 10


def test_old_labels_do_not_pass_for_health():
    loop = new_loop()
    loop.deliver(audits(600, 2))
    assert (summary(loop).state, summary(loop, 31 * 86_400).state) == (
        "steady",
        "not enough labels",
    )


def test_an_incident_closes_on_recovery_and_not_on_a_version_that_is_no_better():
    loop = new_loop()
    loop.deliver(STORM[:40])
    # Wrong labels in its corpus give this version a low held-out recall for the category.
    noise = [replace(page, label=HURRICANE) for page in audits(400, 9)]
    good, loop.serving = loop.serving, taxostream.train([*SEED, *noise], threads=1)
    usual = loop.monitor.baselines[HURRICANE]
    loop.deliver([])
    assert loop.monitor.baselines[HURRICANE] == usual
    loop.serving = good
    loop.deliver(STORM[40:])
    assert {incident.state for incident in loop.incidents} == {"opened"}
    loop.deliver(only(HURRICANE, audits(1500, 5)))
    assert ("recall", "closed", RECOVERED, HURRICANE) in states(loop)
    assert (len(loop.incidents), loop.monitor.incidents.open()) == (4, [])
    loop.serving = taxostream.train([*SEED, *noise], threads=1)
    loop.deliver([])
    assert loop.monitor.baselines[HURRICANE] == usual, "nor does it sink without an incident"


def test_an_incident_closes_when_its_labels_are_retracted_but_not_for_one():
    loop = new_loop()
    loop.deliver([*STORM, Retraction(STORM[0].id)])
    loop.deliver([Retraction(STORM[1].id)])
    assert len(loop.monitor.incidents.open()) == 2
    loop.deliver([Retraction(source="desk")])
    assert ("recall", "closed", RETRACTED, HURRICANE) in states(loop)
    assert (loop.monitor.incidents.open(), summary(loop).audits) == ([], 0)


def test_an_operator_closing_an_incident_accepts_the_new_level():
    loop = new_loop()
    loop.deliver(STORM[:60])
    opened, end = list(loop.incidents), loop.corpus.position - 1
    closed = [replace(i, state="closed", reason=OPERATOR, offset=end) for i in opened]
    loop.monitor.absorb([*closed, *opened])
    loop.deliver(STORM[60:])
    assert (loop.incidents, loop.monitor.incidents.open()) == (opened, [])


def test_restarts_change_nothing(tmp_path):
    model = taxostream.train(SEED, threads=1)
    topic = records([TaxonomyChange(model.taxonomy.to_json()), *audits(50, 2), *STORM[:30]])
    steady = Monitor(Tables())
    steady.observe(topic, model, 0)
    for start in range(0, len(topic), 3):
        restarted = Monitor(Tables(tmp_path, "monitor"))
        restarted.observe(topic[max(0, start - 2) : start + 3], model, 0)
    assert restarted.unsent() == steady.unsent() != []


def test_rare_categories_rise_until_their_pool_has_enough():
    taxonomy = Taxonomy.from_labels([f"{top}/{leaf}" for top in "ab" for leaf in range(5)])
    pages = {f"a/{leaf}": 25 for leaf in range(5)} | {"b/0": 500, "b/1": 2}
    assert pooled(taxonomy, pages) == {f"a/{leaf}": "a" for leaf in range(5)} | {"b/1": ""}


def test_rare_categories_raise_an_incident_together_but_a_flood_of_one_does_not():
    def page(id, category, words):
        return Feedback(id, text=f"word{words} other{words}", label=["Rare", f"n{category}"])

    seed = [Page(f"{c}-{n}", text=f"word{c} other{c}", label=["Rare", f"n{c}"])
            for c in range(40) for n in range(4)]  # fmt: skip
    loop = new_loop(seed=seed)
    loop.deliver([page(f"flood{n}", 0, n % 2) for n in range(200)])
    assert not loop.incidents
    loop.deliver([page(f"new{c}", c, c + 1) for c in range(1, 30)])
    (incident,) = loop.incidents
    assert (incident.pool, summary(loop).pools["Rare"].state) == ("Rare", "drifting")
    assert len(incident.categories) > 5
