"""The whole loop, with each service as a process."""

import base64
import os
import shutil
import signal

import pytest
from bus.support import Redis, until
from cli.user import lines, model, parsed
from loop.support import HURRICANE, POLITICS, SEED, audits, only

from taxostream.drift.incidents import Incidents
from taxostream.registry import ConflictError
from taxostream_services.adjuster.leading import Leader
from taxostream_services.operations import rollout
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.runs import decisions
from taxostream_services.operations.topics import open_corpus, send_events
from taxostream_services.runtime.metrics import AdjusterMetrics
from taxostream_services.runtime.service import Service
from taxostream_services.versions import fetch_model

QUICK = {"adjust_cooldown": 0, "search_seconds": 2, "metrics_port": 0, "partitions": 2}
STORM = audits(900, 3, storm=True)


def start(user):
    user.settings |= QUICK
    return user.report("init", "-", input=lines(SEED))["version"]


def test_drift_is_noticed_repaired_and_rolled_out(either):
    user = either
    first = start(user)
    classifier, monitor, *adjusters = (
        user.service("run", name) for name in ("classifier", "monitor", "adjuster", "adjuster")
    )
    with user.open().open_bus() as bus, user.open().open_registry() as registry:

        def audit(events):
            send_events(bus, "feedback", events)
            end = bus.end_offsets("feedback")[0]
            return until(lambda: (s := latest_summary(registry)) and s.position >= end and s, 180)

        until(lambda: all(service.ready() for service in (classifier, *adjusters)), 180)
        healthy = audits(500, 2)
        assert audit([*healthy, *audits(1, 7, label="Sports/Gollf")]).state == "steady"
        (letter,) = user.tail("dead-letters", 1)
        assert 'did you mean "Sports/Golf"' in letter["reason"]
        assert b"Gollf" in base64.b64decode(letter["payload"])

        send_events(bus, "pages", STORM)
        assert audit(STORM).state == "drifting"
        until(lambda: monitor.series("taxostream_category_drifting") == {HURRICANE: 1})
        assert monitor.series("taxostream_category_recall_ratio")[HURRICANE] < 0.6
        second = until(lambda: (v := registry.state().serving) != first and v, 180)

        # Open incidents outlive the monitor, and even its tables.
        monitor.process.kill()
        monitor.process.wait()
        for file in user.folder.glob(".taxostream/local/*/monitor-*"):
            file.unlink()
        monitor = user.service("run", "monitor")
        until(lambda: monitor.series("taxostream_open_incidents") == {"recall": 1, "ambiguity": 1})

        classifier.logged(f"serving version {second}")
        later = only(HURRICANE, audits(1100, 4, storm=True))[:90]
        send_events(bus, "pages", later)
        results = {r["id"]: r for r in user.tail("results", len(STORM) + len(later))}
        assert results.keys() == {page.id for page in (*STORM, *later)}
        assert {results[page.id]["model"] for page in later} == {second}
        assert sum(results[page.id]["category"] == HURRICANE for page in later) > 0.8 * len(later)

        # Checked now: the next labels bring another run if they arrive before the incidents close.
        assert [d.outcome for d in decisions(registry)] == ["published"]
        audit(later + only(HURRICANE, audits(500, 5)))
        events = user.tail("drift", 4)
        assert [event["state"] for event in events] == ["opened"] * 2 + ["closed"] * 2
        assert {tuple(e["categories"]) for e in events} == {(HURRICANE,), (HURRICANE, POLITICS)}
        assert bus.end_offsets("dead-letters") == {0: 1}

    leading = [service.series("taxostream_adjuster_leading")[None] for service in adjusters]
    assert sorted(leading) == [0, 1]
    leader, other = adjusters if leading[0] else adjusters[::-1]
    assert leader.series("taxostream_gate_decisions_total")["published"] == 1
    leader.process.terminate()
    assert leader.process.wait() == 0
    other.logged("this adjuster leads")
    status = user.report("status")
    assert (status["serving"], status["incidents"], status["faults"]) == (second, [], [])
    assert status["monitor_running"]


def test_an_emptied_registry_is_restored_but_never_a_version_that_was_rolled_back(
    embedded, redis_url
):
    user = embedded
    with Redis() as redis:
        user.settings["registry"] = redis.url
        first = start(user)
        user.publish(model(2))
        adjuster = user.service("run", "adjuster")
        with user.open().open_bus() as bus, user.open().open_registry() as registry:

            def restored():
                return registry.healthy() and (state := registry.state()).serving and state

            until(lambda: list(user.folder.glob(".taxostream/local/*/backup/state.json")), 180)
            redis.restart(empty=True)
            state = until(restored)
            assert (state.serving, state.previous, state.paused) == (model(2).version, first, False)

            # The adjuster misses this rollback, so its copy still says that the version serves.
            adjuster.process.kill()
            adjuster.process.wait()
            rollout.rollback(bus, registry)
            redis.restart(empty=True)
            user.service("run", "adjuster")
            state = until(restored, 180)
            assert (state.serving, state.previous, state.paused) == (first, None, True)
            assert [entry.version for entry in registry.versions()] == [first]


def test_an_adjuster_that_lost_the_lease_during_its_run_publishes_nothing(embedded):
    first = start(embedded)
    with Service("adjuster", embedded.open()) as service:
        registry, metrics = service.registry, AdjusterMetrics(service.metrics.registry)
        send_events(service.bus, "feedback", STORM)
        with open_corpus(service.settings, service.bus) as corpus:
            leader = Leader(service, metrics, corpus, Incidents(corpus.tables), "expired")
            holder = registry.acquire_lease(600)
            with pytest.raises(ConflictError, match="lost the lease"):
                leader.run("request", registry.state(), fetch_model(registry, first))
            assert (registry.state().serving, decisions(registry)) == (first, [])
            leader.token = holder
            leader.run("request", registry.state(), fetch_model(registry, first))
            assert registry.state().previous == first


def test_up_restarts_a_service_and_takes_its_children_with_it(embedded):
    user = embedded
    start(user)
    user.settings["review_share"] = 0.2
    up = user.service("up", "--top", 2)

    def entries(text):
        written = parsed(up.log.read_text().rpartition("\n")[0])
        return [entry for entry in written if entry["message"].startswith(text)]

    user.run("send", "pages", "-", input=lines(STORM[:200]))
    assert len(user.tail("results", 1)[0]["alternatives"]) == 2
    assert user.tail("review", 1)[0]["result"]["model"]
    up.logged("this adjuster leads")
    os.kill(up.logged("started the monitor")["pid"], signal.SIGKILL)
    until(lambda: len(entries("started the monitor")) == 2)
    until(lambda: sum(entry["service"] == "monitor" for entry in entries("serving version")) >= 1)
    shutil.rmtree(user.folder / ".taxostream/local")
    until(lambda: list(user.folder.glob(".taxostream/local/*/monitor-1.sqlite")))
    up.process.kill()
    until(lambda: len(entries("stopped")) == 4)
