"""The compose file's system, watched by a real Prometheus through a drift. Backup comes last."""

import json
import re
import shutil
import subprocess
import time
import urllib.error
from contextlib import closing

import pytest
from bus.support import until
from cli.user import lines, parsed
from deploy.stack import DASHBOARDS, ROOT, SERVICES, Stack, fetch, tool
from loop.support import HURRICANE, POLITICS, SEED, audits, only
from msgspec.structs import replace

from taxostream.bus import Message
from taxostream.feedback.events import Feedback
from taxostream_services.operations.topics import send_events
from taxostream_services.settings import Settings

OURS = ("classifier", "classifier-2", "monitor", "adjuster", "console")
SAMPLE = "python -m taxostream_services.sample"
PRIVATE = "quokka"
"""A word of pages, good and bad, that no log or metric may show."""


@pytest.fixture(scope="module")
def stack(tmp_path_factory, kafka_url, redis_url):
    """The servers are its own. It asks for the others' only to skip where there can be none."""
    tool("prometheus"), tool("wget")
    with closing(Stack(tmp_path_factory.mktemp("stack"), OURS)) as stack:
        stack.start_servers()
        stack.complete("password")
        stack.complete("init")
        stack.start_prometheus()
        for container in OURS:
            stack.start(container)
        for container in (*OURS, "prometheus"):
            until(lambda container=container: stack.healthy(container) or time.sleep(0.3), 180)
        wait_for(stack, f"count(up == 1) == {len(OURS)}")
        yield stack


def now(stack, query):
    return [series["metric"] for series in stack.ask("query", query=query)["result"]]


def wait_for(stack, query):
    return until(lambda: now(stack, query) or time.sleep(0.2), 90)


def firing(name):
    return f'ALERTS{{alertname="Taxostream{name}", alertstate="firing"}}'


def password(stack):
    return (stack.volume("password") / "admin").read_text().strip()


def post(stack, path, body):
    bearer = f"Bearer {password(stack)}"
    return fetch(stack.url("8470") + path, json.dumps(body).encode(), Authorization=bearer)


@pytest.fixture(scope="module")
def story(stack):
    """Steady, drift, repair, recovery, and then bad labels. It gives the alerts at each stage."""
    seen = {"began": time.time()}
    with Settings(bus=f"kafka://127.0.0.1:{stack.ports['19092']}").open_bus() as bus:
        steady = audits(500, 2)
        send_events(bus, "pages", [replace(page, title=PRIVATE) for page in steady])
        send_events(bus, "feedback", steady)
        broken = (f'{{"text": "{PRIVATE}"}}', f"{PRIVATE} is no JSON")
        for topic in ("pages", "feedback"):
            bus.send(topic, [Message(text.encode()) for text in broken])
        wait_for(stack, 'taxostream_feedback_labels_total{kind="audit"} >= 500')
        seen["steady"] = now(stack, firing("Drift"))

        stack.shell(f"{SAMPLE} --pages 900 --seed 3 --after-storm | taxostream send feedback -")
        seen["drift"] = wait_for(stack, firing("Drift"))
        wait_for(stack, 'taxostream_gate_decisions_total{outcome="published"} > 0')
        wait_for(stack, 'min(taxostream_model_loads_total{outcome="loaded"}) > 1')
        later = audits(1100, 4, storm=True)
        stack.shell("taxostream send pages -", input=lines(later).decode())
        send_events(bus, "feedback", later + only(HURRICANE, audits(500, 5)))
        wait_for(stack, f"absent({firing('Drift')}) and on () taxostream_open_incidents == 0")
        seen["recovered"] = stack.ask("alerts")["alerts"]

        golf = only("Sports/Golf", [*SEED, *steady, *audits(900, 3, storm=True)])
        bad = [replace(Feedback.of(page, "correction", "vandal"), label=POLITICS) for page in golf]
        send_events(bus, "feedback", bad)
    for _ in range(2):
        post(stack, "/v1/classify", {"text": PRIVATE})
        post(stack, "/v1/feedback", {"text": PRIVATE, "label": POLITICS})
        time.sleep(1)  # a rate needs two scrapes
    stack.shell("taxostream run adjuster --once")
    seen["held"] = wait_for(stack, firing("CandidateHeld"))
    return seen


def test_the_drift_alert_fires_and_clears(story):
    assert story["steady"] == []
    assert [alert["category"] for alert in story["drift"]] == [HURRICANE]
    left = {a["labels"]["alertname"] for a in story["recovered"] if a["state"] == "firing"}
    assert left == {"TaxostreamLabelsRefused"}


def test_the_held_alert_names_categories_and_sources(story):
    (alert,) = story["held"]
    assert "Sports/Golf" in alert["categories"]
    assert "vandal" in alert["sources"]


def test_every_dashboard_query_returns_data(stack, story):
    queries = [
        target["expr"].replace("$__rate_interval", "1m")
        for board in DASHBOARDS
        for part in (*board["panels"], {"targets": board["annotations"]["list"]})
        for target in part.get("targets", [])
    ]

    def has_numbers(query):
        span = {"start": story["began"], "end": time.time() + 1, "step": 0.5}
        found = stack.ask("query_range", query=query, **span)["result"]
        return any(value != "NaN" for series in found for _, value in series["values"])

    assert len(queries) > 40
    assert [query for query in queries if not has_numbers(query)] == []


def test_every_series_that_an_alert_names_exists(stack, story):
    rules = [rule for group in stack.ask("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    selector = r"\b(?:up|taxostream_\w+)(?:\{[^}]*\})?"
    named = {found for rule in rules for found in re.findall(selector, rule["query"])}
    missing = {found for found in named if not now(stack, f"last_over_time({found}[1h])")}
    assert missing == {'taxostream_http_requests_total{code=~"5.."}'}


def test_every_service_passes_promtool_and_has_its_metrics_documented(stack, story):
    exported = set()
    for container in OURS:
        text = fetch(stack.url(container) + "/metrics")
        check = [tool("promtool"), "check", "metrics"]
        done = subprocess.run(check, input=text, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
        assert PRIVATE not in text
        exported |= set(re.findall(r"# TYPE (taxostream_\w+)", text))
    manual = (ROOT / "docs/metrics.md").read_text()
    assert exported == set(re.findall(r"`(taxostream_\w+)`", manual))


def test_replicas_share_the_pages_and_the_old_version_has_no_series_left(stack, story):
    wait_for(stack, "sum(taxostream_results_total) >= 1600")
    assert len(now(stack, "sum by (instance) (taxostream_results_total) > 0")) == 2
    for name in ("taxostream_model_info", "taxostream_model_age_seconds"):
        versions = [series["version"] for series in now(stack, name)]
        assert (len(versions), len(set(versions))) == (len(OURS), 1)
    wait_for(stack, 'count(taxostream_consumer_lag_messages{topic="feedback"} == 0) == 3')


def test_the_console_wants_the_password_and_no_log_shows_it_or_a_page(stack, story):
    with pytest.raises(urllib.error.HTTPError, match="401"):
        fetch(stack.url("8470"))
    for container in OURS:
        log = stack.log(container)
        assert {entry["service"] for entry in parsed(log)} == {container.partition("-")[0]}
        assert PRIVATE not in log
        assert password(stack) not in log


def test_an_export_starts_another_installation(stack, story):
    exported = stack.shell("taxostream feedback export")
    elsewhere = "unset TAXOSTREAM_BUS TAXOSTREAM_REGISTRY; export TAXOSTREAM_HOME=elsewhere"
    script = (
        f"taxostream taxonomy show --json > taxonomy.json; {elsewhere}; "
        "taxostream init - --taxonomy taxonomy.json >&2 && taxostream feedback export"
    )
    again = stack.shell(script, input=exported)
    labels = [{page["id"]: page["label"] for page in parsed(text)} for text in (exported, again)]
    assert labels[0] == labels[1]
    assert len(labels[0]) > len(SEED) + 2500


def test_a_backup_restores_labels_versions_and_offsets(stack, story):
    def contents():
        versions = json.loads(stack.shell("taxostream models list --json"))
        return versions, stack.shell("taxostream tail feedback --from-start --timeout 0")

    wait_for(stack, 'max(taxostream_consumer_lag_messages{topic="pages"}) == 0')
    stack.stop(*OURS)
    before, secret, seeding = contents(), password(stack), stack.log("init")
    stack.stop("redis")
    stack.kafka.stop()
    volumes = [mount.partition(":")[0] for mount in SERVICES["tar"]["volumes"]]
    archive = stack.tar("-cz", *volumes)
    for volume in ("kafka", "redis", "home"):
        shutil.rmtree(stack.volume(volume))
    stack.tar("-xz", input=archive)

    stack.start_servers()
    stack.complete("password")
    stack.complete("init")
    assert (contents(), password(stack), stack.log("init")) == (before, secret, seeding)
    stack.start("classifier")
    stack.shell("taxostream send pages -", input=lines(SEED[:1]).decode())
    wait_for(stack, "sum(taxostream_results_total) == 1")
