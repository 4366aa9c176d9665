"""Whatever a producer writes, every partition goes on and every message is accounted for."""

import base64
import gzip
import json
from collections import Counter

import pytest
from bus.support import new_prefix, take, until
from cli.user import SEED, User, lines, model, parsed
from faults import bad_input
from faults.rig import PATIENCE, records
from kafka import KafkaProducer

import taxostream
from taxostream import InputError, Page, codec, limits
from taxostream.bus import Message, open_bus
from taxostream.feedback.events import Review, decode_feedback
from taxostream_services.classifier.messages import send_reviews
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.topics import open_corpus
from taxostream_services.runtime.service import Service

CLIENTS = ["kafka-python", "confluent"]
LAST = bad_input.page(id=b'"last"')
ZALGO = "\u0301\u0323"


@pytest.fixture
def user(tmp_path, kafka_url, redis_url):
    with User(tmp_path, bus=kafka_url, registry=redis_url, prefix=new_prefix()) as user:
        user.run("init", "-", input=lines(SEED))
        yield user


class RawName(str):
    """A header's name that the producer writes as these bytes."""

    def encode(self, *_):
        return super().encode("latin-1")


def produce(user, topic, messages):
    """As someone else's producer would: past the checks of our own, and into one partition."""
    servers = user.settings["bus"].removeprefix("kafka://")
    producer = KafkaProducer(bootstrap_servers=servers, max_request_size=32 << 20)
    name = user.settings["prefix"] + topic
    try:
        futures = [producer.send(name, partition=0, **message) for message in messages]
        return [future.get(PATIENCE).offset for future in futures]
    finally:
        producer.close()


def wrappings():
    """Good events in messages that are odd."""
    odd = [
        {"headers": [(RawName("caf\xe9"), b"1"), ("", b""), ("a\0b", b"\xff")]},
        {"headers": [("a", b"")] * 20_000},
        {"headers": [("large", b"h" * limits.MIB)], "key": b"\xff" * limits.MIB},
        {"timestamp_ms": 0},
    ]
    return [{"value": bad_input.page(id=b'"wrapped-%d"' % n), **more} for n, more in enumerate(odd)]


def sized(cases, size=700_000):
    return [make(size) for make in cases.values()]


def letters(bus):
    found = [json.loads(record.value) for record in records(bus, "dead-letters")]
    return {letter["offset"]: letter for letter in found}


@pytest.mark.parametrize("client", CLIENTS)
def test_nothing_stops_a_partition_of_pages(user, client):
    user.settings |= {"kafka_client": client, "review_share": 1, "review_per_minute": 10_000}
    classifier = user.classifier("--explain", "--top", 3)
    forgiven = [{"value": value} for value in sized(bad_input.FORGIVEN)] + wrappings()
    refused = [{"value": value} for value in sized(bad_input.REFUSED)] + [
        {"value": None, "key": b"a tombstone"},
        {"value": bad_input.EITHER["a huge id"](bad_input.LARGE + 100)},
        {"value": LAST, "key": b"k" * (limits.EVENT_BYTES + 100_000)},
    ]
    rest = [{"value": v} for v in (*sized(bad_input.EITHER), *bad_input.small(), LAST)]
    rest.insert(0, {"value": bad_input.FORGIVEN["one word"](limits.EVENT_BYTES + 1)})
    offsets = produce(user, "pages", [*forgiven, *refused, *rest])
    with user.open().open_bus() as bus:
        until(lambda: classifier.get("/healthz") and not bus.lag("pages", "classifier"), PATIENCE)
        dead, results = letters(bus), records(bus, "results")
    assert dead.keys() >= set(offsets[len(forgiven) :][: len(refused)])
    assert min(dead) == len(forgiven)
    assert len(results) + len(dead) == len(offsets)
    by_id = {json.loads(record.value)["id"]: record for record in results}
    assert json.loads(by_id["last"].value)["category"] == "Sports/Golf"
    assert by_id["wrapped-2"].key == b"\xff" * limits.MIB
    for offset, letter in dead.items():
        original = [*forgiven, *refused, *rest][offset]["value"] or b""
        assert original.startswith(base64.b64decode(letter["payload"]))
        assert 0 < len(letter["reason"]) < 500


def test_nothing_stops_feedback_or_the_run_that_learns_from_it(user):
    user.settings |= {"search_seconds": 1, "publish": "manual"}
    monitor = user.service("run", "monitor")
    values = sized(bad_input.REFUSED | bad_input.FORGIVEN | bad_input.EITHER, 300_000)
    values += [*bad_input.small(), bad_input.page(text=b'"%s"' % (b"a" * limits.EVENT_BYTES))]
    with user.open().open_bus() as bus, user.open().open_registry() as registry:
        taxonomy = records(bus, "feedback")[0].value  # some of the odd ones are taken
        values += [*bad_input.tagged(), taxonomy]
        messages = [*({"value": value} for value in values), *wrappings(), {"value": LAST}]
        offsets = produce(user, "feedback", [{"value": None, "key": b"a tombstone"}, *messages])
        user.run("run", "adjuster", "--once")
        until(lambda: (s := latest_summary(registry)) and s.position > offsets[-1], PATIENCE)
        assert letters(bus).keys() >= set(offsets[: 1 + len(bad_input.REFUSED)])
        assert len(registry.versions()) == 2
    exported = {page["id"] for page in parsed(user.run("feedback", "export").stdout)}
    assert exported > {"last", *(f"wrapped-{n}" for n in range(len(wrappings())))}
    for command in (["status"], ["models", "list"], ["incidents", "list"]):
        assert "\x1b" not in user.run(*command).stdout
    assert monitor.ready()


def test_real_pages_pass_through_kafka_as_pages_feedback_and_reviews(user, data):
    pages = parsed(gzip.decompress((data / "pages.jsonl.gz").read_bytes()).decode())
    html = {page["id"]: page["html"] for page in pages}
    user.classifier()
    user.run("send", "pages", data / "pages.jsonl.gz")
    user.run("send", "feedback", "-", input=lines(p | {"label": "Sports/Golf"} for p in pages))
    with user.open().open_bus() as bus:
        until(lambda: bus.lag("pages", "classifier") == 0, PATIENCE)
        results = [json.loads(record.value) for record in records(bus, "results")]
        assert Counter(result["id"] for result in results) == Counter(html.keys())
        assert bus.end_offsets("dead-letters") == {0: 0}
        with open_corpus(user.open(), bus) as corpus:
            audits = [label for label in corpus.labels() if label.kind == "audit"]
            assert {label.page: corpus.page(label).html for label in audits} == html
    # The sampler picks a share, so each page is put on `review` as a pick would be.
    by_id = {result["id"]: result for result in results}
    picks = [Review(**p, result=by_id[p["id"]], picked="random") for p in pages]
    with Service("classifier", user.open()) as service:
        assert send_reviews(service, picks) == picks
        reviews = [json.loads(record.value) for record in records(service.bus, "review")]
    assert {review["id"]: review["html"] for review in reviews} == html


def test_large_keys_and_headers_count_towards_a_batch_of_the_embedded_bus(tmp_path):
    large = b"k" * limits.MIB
    with open_bus(None, tmp_path) as bus:
        bus.ensure_topics()
        bus.send("review", [Message(b"", large), Message(b"", None, [("h", large)])] * 10)
        with bus.read("review") as reader:
            assert 0 < len(first := reader.poll(0)) < 16
            assert len(take(reader, 20 - len(first))) == 20 - len(first)


def test_piled_accents_are_not_normalised_in_square_time():
    """Each of these would take hours."""
    piles = [Page(text="a" + ZALGO * count) for count in (49_000, 2_000_000, 2_000_001)]
    assert len(set(map(codec.content_id, piles))) == len(piles)
    with pytest.raises(InputError, match="accents"):
        decode_feedback(codec.encode(Page("p", text="a", label=["a" + ZALGO * 4_000])))


def test_a_very_long_page_has_one_id_whatever_its_line_ends():
    one, other = (Page(text=f"é{end}" * 100_000) for end in ("\n", "\r\n"))
    assert codec.content_id(one) == codec.content_id(other)


@pytest.mark.parametrize("odd", ["\ud83d", "\udc00", "\0", "\x1b[2J\n"], ids=ascii)
def test_odd_characters_in_ids_and_names_survive_training_and_saving(odd):
    pages = [
        Page(p.id + odd, text=p.text + odd, label=[f"{n}{odd}x" for n in p.label]) for p in SEED
    ]
    trained = taxostream.train(pages)
    loaded = taxostream.Model.from_bytes(trained.to_bytes())
    assert loaded.version == trained.version and loaded.saw(pages).all()
    assert len(loaded.taxonomy) == len(model().taxonomy)
    answers = [codec.encode(m.classify(pages, top=2, explain=True)) for m in (trained, loaded)]
    assert answers[0] == answers[1]


def test_categories_that_differ_only_in_half_an_emoji_make_no_model_that_cannot_be_loaded():
    pages = [Page(p.id, text=p.text, label=["\ud83d\ud83e"[n % 2]]) for n, p in enumerate(SEED)]
    with pytest.raises(InputError, match="used twice"):
        taxostream.train(pages)


def test_odd_characters_in_ids_and_names_pass_through_an_installation(tmp_path):
    odd = "\ud83d\0\x1b[2J\x7fx"
    rows = [{"id": p.id + odd, "text": p.text, "label": [n + odd for n in p.label]} for p in SEED]
    seed, later = ("\n".join(map(json.dumps, part)).encode() for part in (rows[:300], rows[300:]))
    with User(tmp_path, search_seconds=1, publish="manual") as user:
        shown = user.run("init", "-", input=seed).stdout
        up = user.service("up")
        user.run("send", "pages", "-", input=later)
        user.run("send", "feedback", "-", "--source", "desk\udcff\x1b", input=later)
        assert user.tail("results", 100)[0]["id"].endswith("\ufffd" + odd[1:])
        shown += user.run("run", "adjuster", "--once").stdout
        shown += user.run("feedback", "retract", "--source", "desk\udcff\x1b").stdout
        shown += user.run("status").stdout
        user.run("feedback", "retract", "--id", "\udcff", code=2)
        up.process.terminate()
        assert up.process.wait() == 0
    assert "\x1b" not in shown and "Traceback" not in up.log.read_text()
