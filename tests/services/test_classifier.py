"""The classifier as a process."""

import base64
import json
import signal

import msgspec
import pytest
from bus.support import new_prefix, take, until
from cli.user import SEED, lines, model, parsed
from kafka import KafkaAdminClient

import taxostream
from taxostream import Page, limits
from taxostream.bus import Message
from taxostream_services.runtime.metrics import MOST_CATEGORY_SERIES, OTHER_CATEGORIES
from taxostream_services.sample import sample_pages


def test_no_page_is_lost_to_a_kill_and_a_new_version(either):
    user, pages = either, sample_pages(20_000, 9)
    first = user.report("init", user.file("seed.jsonl", lines(SEED)))["version"]
    with user.open().open_registry() as registry:
        versions = {first: taxostream.Model.from_bytes(registry.fetch(first))}
    versions[model(2).version] = model(2)
    victim, survivor = user.classifier(), user.classifier()
    sender = user.start("send", "pages", "-", "--json")
    sent = 0

    def send(count):
        nonlocal sent
        sender.stdin.write(lines(pages[sent : sent + count]))
        sender.stdin.flush()
        sent += count

    until(lambda: victim.ready() and survivor.ready(), 180)
    until(lambda: (sent < 8_000 and send(2)) or (victim.results() and survivor.results()))
    before = victim.results()
    send(8_000)
    until(lambda: victim.results() > before)
    victim.process.kill()
    assert victim.process.wait() == -signal.SIGKILL
    send(1_000)
    user.publish(model(2))
    survivor.logged(f"serving version {model(2).version}")
    assert json.loads(sender.communicate(lines(pages[sent:]))[0])["sent"] == len(pages)

    with user.open().open_bus() as bus:
        until(lambda: bus.lag("pages", "classifier") == 0, 120)
        results = user.tail("results", sum(bus.end_offsets("results").values()))
    assert {result["id"] for result in results} == {page.id for page in pages}
    assert {result["model"] for result in results} == versions.keys()
    expected = {
        (result["id"], version): result
        for version, trained in versions.items()
        for result in msgspec.to_builtins(trained.classify(pages))
    }
    assert results == [expected[result["id"], result["model"]] for result in results]
    assert 0 < survivor.results() <= len(results) - before
    assert survivor.series("taxostream_model_info") == {model(2).version: 1}
    assert survivor.series("taxostream_model_age_seconds").keys() == {model(2).version}
    survivor.process.terminate()
    assert survivor.process.wait() == 0


def test_workers_share_the_pages_and_stop_together(embedded):
    user, pages = embedded, sample_pages(500, 9)
    user.publish(model())
    workers = user.classifier("--workers", 2)
    until(lambda: workers.log.read_text().count("serving version") == 2, 180)
    user.run("send", "pages", user.file("pages.jsonl", lines(pages)))
    assert {result["id"] for result in user.tail("results", 500)} == {page.id for page in pages}
    workers.process.terminate()
    assert workers.process.wait(30) == 0
    assert [e["message"] for e in parsed(workers.log.read_text())].count("stopped") == 3


def test_bad_messages_are_set_aside_and_the_rest_keep_key_and_headers(either):
    user = either
    user.publish(model())
    page = b'{"id": 0, "text": "private birdie \\ud83d", "label": {"of": "the producer"}}'
    good = Message(page, b"key", [("trace", b"7")])
    huge_id = b'{"id": "%s"}' % (b"x" * (limits.EVENT_BYTES - 20))
    bad = [b"", b"\xff private", b"[" * 9_000, b'{"text": "private"}', huge_id]
    classifier = user.classifier("--top", 2, "--explain")
    with user.open().open_bus() as bus:
        bus.send("pages", [*(Message(value, b"key") for value in bad), good])
        with bus.read("results") as reader:
            (record,) = take(reader, 1)
    assert (record.key, list(record.headers)) == (good.key, good.headers)
    (expected,) = model().classify([Page(0, text="private birdie \ufffd")], top=2, explain=True)
    assert json.loads(record.value) == msgspec.to_builtins(expected)

    letters = sorted(user.tail("dead-letters", len(bad)), key=lambda letter: letter["offset"])
    payloads = [base64.b64decode(letter["payload"]) for letter in letters]
    assert payloads[:-1] == bad[:-1]
    assert len(payloads[-1]) > limits.MIB and huge_id.startswith(payloads[-1])
    assert '"id"' in letters[3]["reason"]
    counts = {"unreadable": 3, "no_id": 1, "too_large": 1}
    until(lambda: classifier.series("taxostream_dead_letters_total") == counts)
    until(lambda: classifier.series("taxostream_consumer_lag_messages") == {"pages": 0})
    assert "private" not in classifier.log.read_text()


def test_a_dead_letter_is_cut_to_fit_a_topic_that_others_made(embedded, kafka_url):
    user, prefix = embedded, new_prefix()
    user.settings = {"bus": kafka_url, "prefix": prefix, "partitions": 1}
    with KafkaAdminClient(bootstrap_servers=kafka_url.removeprefix("kafka://")) as admin:
        admin.create_topics({prefix + "dead-letters": {"num_partitions": 1}})
    user.publish(model())
    with user.open().open_bus() as bus:
        bus.send("pages", [Message(b"x" * 2 * limits.MIB), Message(lines(SEED[:1]))])
        user.classifier()
        until(lambda: bus.lag("pages", "classifier") == 0, 180)
    assert 0 < len(user.tail("dead-letters", 1)[0]["payload"]) < limits.MIB


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_waits_for_a_first_version_and_can_be_stopped_meanwhile(embedded, number):
    classifier = embedded.classifier()
    classifier.logged("no version is published")
    assert (classifier.get("/healthz")[0], classifier.get("/readyz")[0]) == (200, 503)
    if number == signal.SIGTERM:
        embedded.run("init", "-", input=lines(SEED))
        until(classifier.ready, 180)
        taken = classifier.logged("metrics on")["port"]
        clash = embedded.run("run", "classifier", "--metrics-port", taken, code=1)
        assert f"port {taken}" in clash.stderr
    classifier.process.send_signal(number)
    assert classifier.process.wait() == 0


def test_a_bad_version_leaves_the_old_one_serving(embedded):
    user = embedded
    user.publish(model())
    classifier = user.classifier()
    until(classifier.ready, 180)
    with user.open().open_registry() as registry:
        registry.store("cut", model(2).to_bytes()[:-9], {})
        registry.publish("cut", registry.state())
    classifier.logged("version cut is refused")
    user.run("send", "pages", "-", input=lines(SEED[:1]))
    assert user.tail("results", 1)[0]["model"] == model().version
    assert classifier.series("taxostream_model_loads_total") == {"loaded": 1, "refused": 1}
    assert user.classifier().logged("last good local copy")["version"] == model().version


def test_metrics_add_up_and_their_series_are_bounded(embedded):
    user = embedded
    words = [a + b + "o" for a in "bcdfghjklmnp" for b in "bcdfghjklmnp"]
    pages = [Page(f"{word}{n}", text=word, label=word) for word in words for n in range(3)]
    trained = taxostream.train(pages)
    user.publish(trained)
    classifier = user.classifier()
    user.run("send", "pages", "-", input=lines([*pages, Page("empty")]))
    until(
        lambda: sum(classifier.series("taxostream_category_results_total").values()) == len(pages)
    )
    categories = classifier.series("taxostream_category_results_total")
    assert len(categories) == MOST_CATEGORY_SERIES + 1 and categories[OTHER_CATEGORIES]
    until(lambda: classifier.results() == len(pages) + 1)
    total = sum(result.confidence for result in trained.classify(pages))
    assert classifier.series("taxostream_result_confidence_sum")[None] == pytest.approx(total)
    latency = classifier.series("taxostream_result_latency_seconds_bucket")
    assert latency["300.0"] == len(pages) + 1

    user.publish(model())
    classifier.logged(f"serving version {model().version}")
    user.run("send", "pages", "-", input=lines(SEED))
    left = {"News", "Sports", "Technology", "Weather", OTHER_CATEGORIES}
    until(lambda: classifier.series("taxostream_category_results_total").keys() == left)
