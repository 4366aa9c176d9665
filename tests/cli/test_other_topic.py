"""Offsets that the registry or a model file keeps of another `feedback` topic mean nothing."""

import shutil

import pytest
from bus.support import until
from cli.user import lines
from loop.support import HURRICANE, SEED, audits, only

import taxostream
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.versions import fetch_model

FEWER = SEED[:700]
"""With the labels that a test sends, they end before the offset of the first installation."""


@pytest.fixture
def first(user):
    user.settings = {"search_seconds": 0, "metrics_port": 0}
    return user.report("init", "-", input=lines(SEED))["version"]


def recreate(user):
    shutil.rmtree(user.folder / ".taxostream/bus")
    assert not user.report("init", "-", input=lines(FEWER))["published"]


def move(user):
    with user.open().open_registry() as registry:
        model = fetch_model(registry, registry.state().serving)
    user.settings["home"] = user.folder / "other"
    user.run("init", "-", input=lines(FEWER))
    user.publish(model)


def send(user, labels):
    user.run("send", "feedback", "-", "--source", "desk", input=lines(labels))


def monitored(user):
    """The summary of a monitor that has read all of `feedback`, and stopped."""
    with user.open().open_bus() as bus, user.open().open_registry() as registry:
        end, monitor = bus.end_offsets("feedback")[0], user.service("run", "monitor").process
        summary = until(lambda: (s := latest_summary(registry)) and s.position == end and s, 180)
    monitor.terminate()
    monitor.wait()
    return summary


def once(user):
    return user.report("run", "adjuster", "--once")["decision"]


@pytest.mark.parametrize("change", [recreate, move])
def test_labels_before_a_version_s_offset_are_judged(user, first, change):
    change(user)
    send(user, audits(300, 2))
    assert user.report("status")["serving"] == first
    audited, decision = monitored(user).audits, once(user)
    assert (audited, decision and decision["gate"][0]["pages"]) == (300, pytest.approx(100, abs=30))
    user.run("models", "publish", first)
    assert user.report("feedback", "retract", "--source", "desk") == {"retracted": 300, "learnt": 0}


def test_the_adjuster_s_versions_and_last_run_are_of_one_topic(user, first):
    send(user, audits(400, 3, storm=True))
    assert once(user)["outcome"] == "published"
    assert user.report("feedback", "retract", "--id", SEED[0].id)["learnt"] == 1
    recreate(user)
    send(user, audits(300, 2))
    assert once(user)["gate"][0]["pages"] == pytest.approx(100, abs=30)


def test_following_a_taxonomy_does_not_adopt_the_offset(user, first):
    recreate(user)
    with user.open().open_registry() as registry:
        old = fetch_model(registry, first).taxonomy
    edited = taxostream.Taxonomy([*old, taxostream.Category("9", "Curling", "Sports")])
    user.run("taxonomy", "apply", user.file("edited.json", lines([edited.to_json()])))
    lineage = user.report("models", "show")["lineage"]
    assert (lineage["parent"], lineage["trained_through"]) == (first, None)


def test_the_monitor_s_last_summary_is_of_one_topic(user, first):
    send(user, only(HURRICANE, audits(900, 3, storm=True)))
    incident = monitored(user).incidents[0]
    recreate(user)
    status = user.report("status")
    assert (status["lag"]["monitor"], status["incidents"]) == (len(FEWER) + 1, [])
    user.run("incidents", "close", incident.id, code=2)
