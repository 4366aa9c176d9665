"""Series stay bounded and current, and logs keep quiet about pages and passwords."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from bus.support import until
from loop.support import audits

from taxostream import Result, Taxonomy
from taxostream.bus import Record
from taxostream.drift.summary import CategoryFigures, Confusion, Summary
from taxostream.feedback.events import Incident
from taxostream_services.classifier.tally import Tally as ClassifierTally
from taxostream_services.monitor import run_monitor
from taxostream_services.monitor.tally import Tally as MonitorTally
from taxostream_services.operations.topics import send_events
from taxostream_services.runtime.health import Health
from taxostream_services.runtime.metrics import ServiceMetrics
from taxostream_services.runtime.service import Service
from taxostream_services.settings import Settings

IDS = [f"c{number:05}" for number in range(10_000)]


def samples(metrics):
    return [sample for family in metrics.registry.collect() for sample in family.samples]


def series(metrics, name):
    found = (sample for sample in samples(metrics) if sample.name == f"taxostream_{name}")
    return {next(iter(sample.labels.values())): sample.value for sample in found}


def summary(recalls, drifting=()):
    categories = {
        id: CategoryFigures(
            "drifting" if id in drifting else "steady",
            *(100, recall, recall - 0.05, recall + 0.05, 0.9, None),
            *([Confusion("other", 1, 1 - recall)], None),
        )
        for id, recall in recalls.items()
    }
    incidents = [Incident(id, "opened", "recall", [id], 0.9, 0.5, 30, "v", "") for id in drifting]
    count = len(recalls)
    return Summary(0, "v", 0, "steady", 1, 0.9, count, count, 0, categories, {}, [], incidents)


def test_of_ten_thousand_categories_the_worst_are_exported_and_retired_ones_go():
    metrics = ServiceMetrics(Health())
    tally, bad = MonitorTally(metrics), IDS[-50:]
    recalls = dict.fromkeys(IDS, 0.9) | dict.fromkeys(bad, 0.2)
    tally.show(summary(recalls, drifting=[IDS[5000]]))
    assert {*bad, IDS[5000]} <= series(metrics, "category_recall_ratio").keys()
    assert set(bad) <= series(metrics, "category_ambiguity").keys()

    tally.show(summary(recalls, drifting=dict.fromkeys(IDS)))
    assert set(bad) <= series(metrics, "category_drifting").keys()
    assert len(samples(metrics)) < 550

    tally.show(summary({"heir": 0.9}))
    assert {sample.labels.get("category") for sample in samples(metrics)} == {"heir", None}


def test_a_flat_taxonomy_of_ten_thousand_is_counted_whole_in_few_series():
    metrics = ServiceMetrics(Health())
    tally = ClassifierTally(metrics)

    def classify(ids):
        fields = {"status": "labeled", "confidence": 0.5, "model": "v"}
        results = [Result(id=id, category=id, path=[id], path_ids=[id], **fields) for id in ids]
        records = [Record(b"", timestamp=time.time())] * len(ids)
        tally.count(records, results, [], Taxonomy.from_labels([[id] for id in ids]))
        return series(metrics, "category_results_total")

    counts = classify(IDS)
    assert (len(counts), sum(counts.values())) == (101, len(IDS))
    assert classify(["heir"]).keys() == {"heir", "(other)"}


def test_whatever_fails_readiness_shows_as_a_check():
    metrics = ServiceMetrics(health := Health())
    health.well("bus")
    health.failing("sending", "the topic is gone")
    assert series(metrics, "check_ok") == {"bus": 1, "sending": 0}


def test_lag_on_feedback_grows_while_the_monitor_is_stuck_without_a_model(tmp_path):
    with ThreadPoolExecutor() as pool, Service("monitor", Settings(home=tmp_path)) as service:
        service.bus.ensure_topics()
        pool.submit(run_monitor, service)
        send_events(service.bus, "feedback", audits(7, 1))
        until(lambda: series(service.metrics, "consumer_lag_messages") == {"feedback": 7})
        assert series(service.metrics, "check_ok")["model"] == 0


def test_a_crash_is_logged_without_its_message_and_a_url_without_its_password():
    script = """
import logging, sys, threading
from taxostream_services.runtime.logs import start_logging
start_logging("test", "debug")
page = sys.argv[1]
logging.getLogger("taxostream").warning("no answer from %s", f"redis://user:{page}@here/0")
logging.getLogger("kafka").error("cannot send %s", page)
thread = threading.Thread(target=int, args=[page])
thread.start()
thread.join()
{}[page]
"""
    done = subprocess.run([sys.executable, "-c", script, "quokka"], capture_output=True, text=True)
    url, thread, main = map(json.loads, done.stderr.splitlines())
    assert (done.returncode, url["message"]) == (1, "no answer from redis://here/0")
    assert thread["trace"].endswith("ValueError")
    assert "line 11" in main["trace"]
    assert "quokka" not in done.stderr
