"""What every side of the bus must do."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from bus.support import new_prefix, take, until

from taxostream import limits
from taxostream.bus import BusOptions, Message, open_bus
from taxostream.errors import InputError, TaxostreamError

MEMBER = """
import sys, time
from pathlib import Path
from taxostream.bus import BusOptions, open_bus
url, home, prefix, client = sys.argv[1:]
bus = open_bus(url, Path(home), BusOptions(prefix=prefix, client=client, session_timeout=2))
consumer = bus.consume("pages", "g")
next(consumer.batches(lambda: False))
print("holding", flush=True)
time.sleep(120)
"""


@pytest.fixture(params=["embedded", "kafka-python", "confluent"])
def side(request):
    if request.param == "embedded":
        return "", "kafka-python"
    return request.getfixturevalue("kafka_url"), request.param


@pytest.fixture
def empty(side, tmp_path):
    url, client = side
    options = BusOptions(prefix=new_prefix(), partitions=4, client=client, timeout=30)
    with open_bus(url, tmp_path, options) as bus:
        yield bus


@pytest.fixture
def bus(empty):
    empty.ensure_topics()
    return empty


def numbered(stop, start=0):
    return [Message(b"%d" % n, b"%d" % n) for n in range(start, stop)]


def numbers(records):
    return [int(record.value) for record in records]


def test_a_message_arrives_whole(bus):
    headers = [("trace", b"\0\xff"), ("trace", b""), ("é", b"2")]
    before = time.time()
    bus.send("drift", [Message(b"\xff\0", b"key", headers), Message(b"", None, [("null", None)])])
    bus.send("drift", [])
    with bus.read("drift") as reader:
        first, second = take(reader, 2)
        assert reader.poll(0) == []
    assert (first.value, first.key, list(first.headers)) == (b"\xff\0", b"key", headers)
    assert (second.value, second.key, second.partition, second.offset) == (b"", None, 0, 1)
    assert [(name, value or b"") for name, value in second.headers] == [("null", b"")]
    assert before - 1 <= first.timestamp <= time.time() + 1


def test_topics_are_missing_until_ensured_and_then_kept(empty):
    for call in (
        lambda: empty.send("pages", numbered(1)),
        lambda: empty.consume("pages", "g"),
        lambda: empty.read("pages"),
        lambda: empty.identity("pages"),
    ):
        with pytest.raises(TaxostreamError, match="taxostream init"):
            call()
    assert not empty.healthy()
    with pytest.raises(InputError, match="choose one of"):
        empty.read("../pages")
    empty.ensure_topics()
    empty.send("feedback", numbered(3))
    identity = empty.identity("feedback")
    empty.ensure_topics()
    assert empty.healthy()
    assert empty.end_offsets("feedback") == {0: 3}
    assert empty.end_offsets("pages") == dict.fromkeys(range(4), 0)
    assert empty.identity("feedback") == identity != empty.identity("pages")


def test_feedback_has_one_order_and_reads_from_any_offset(bus):
    bus.send("feedback", [m if n % 2 else Message(m.value) for n, m in enumerate(numbered(250))])
    with bus.read("feedback") as whole, bus.read("feedback", {0: 130}) as rest:
        assert [(r.offset, int(r.value)) for r in take(whole, 250)] == [(n, n) for n in range(250)]
        assert numbers(take(rest, 120)) == list(range(130, 250))


def test_reading_from_the_end_gives_only_what_is_new(bus):
    bus.send("results", numbered(20))
    with bus.read("results", bus.end_offsets("results")) as reader:
        bus.send("results", numbered(40, 20))
        assert sorted(numbers(take(reader, 20))) == list(range(20, 40))


def test_a_key_keeps_its_order_and_keyless_messages_are_spread(bus):
    bus.send("pages", [Message(b"%d" % n, b"k%d" % (n % 5)) for n in range(1000)])
    with bus.read("pages") as reader:
        records = take(reader, 1000)
    for key in range(5):
        assert numbers(r for r in records if r.key == b"k%d" % key) == list(range(key, 1000, 5))
    bus.send("results", [Message(b"x")] * 1000)
    assert all(bus.end_offsets("results").values())


def test_the_largest_event_passes_and_a_larger_one_stops_the_whole_send(bus):
    largest = Message(b"x" * limits.EVENT_BYTES, b"key", [("h", b"v" * 60_000)])
    for too_large in (Message(largest.value + b"x"), Message(largest.value, b"k" * 70_000)):
        with pytest.raises(InputError, match="over the limit"):
            bus.send("pages", [Message(b"small"), too_large])
    bus.send("pages", [largest])
    assert sum(bus.end_offsets("pages").values()) == 1
    with bus.read("pages") as reader:
        assert take(reader, 1)[0].value == largest.value


def test_batches_are_bounded_and_a_commit_covers_only_what_was_polled(bus, side, monkeypatch):
    bus.send("pages", [Message(b"x")] * 22_500)
    with bus.read("pages") as reader:
        sizes = []
        until(lambda: sizes.append(len(reader.poll(0.1))) or sum(sizes) == 22_500)
    assert max(sizes) <= limits.POLL_MESSAGES

    bus.send("review", [Message(b"x" * 100_000)] * 30)
    with bus.consume("review", "g") as consumer:
        # Lowered once the client is set up, so that it fetches more than one batch may hold.
        monkeypatch.setattr(limits, "BATCH_BYTES", 250_000 if side[0] else 1_050_000)
        records = until(consumer.poll)
        assert sum(len(record.value) for record in records) <= limits.BATCH_BYTES
        assert consumer.commit()
    assert bus.lag("review", "g") == 30 - len(records)


def test_a_group_starts_at_the_earliest_and_resumes_after_its_commit(bus):
    bus.send("pages", numbered(50))
    assert bus.lag("pages", "g") == 50
    with bus.consume("pages", "g") as consumer:
        assert sorted(numbers(take(consumer, 50))) == list(range(50))
        assert consumer.commit()
        bus.send("pages", numbered(60, 50))
        take(consumer, 10)
    assert (bus.lag("pages", "g"), bus.lag("pages", "another")) == (10, 60)
    with bus.consume("pages", "g") as consumer:
        assert sorted(numbers(take(consumer, 10))) == list(range(50, 60))


def test_members_share_the_work_although_they_poll_briefly_and_work_long(bus):
    seen = [[], []]
    latest = [set(), set()]
    finished = False

    def member(index):
        with bus.consume("pages", "g") as consumer:
            while not finished:
                records = consumer.poll(0.01)
                time.sleep(0.4)
                seen[index] += numbers(records)
                latest[index] = {record.partition for record in records}
                consumer.commit()

    sent = []

    def shared():
        sent.extend(batch := numbered(len(sent) + 40, len(sent)))
        bus.send("pages", batch)
        time.sleep(0.1)
        return len(latest[0]) == len(latest[1]) == 2 and not latest[0] & latest[1]

    with ThreadPoolExecutor() as pool:
        try:
            members = [pool.submit(member, 0)]
            bus.send("pages", numbered(1))
            until(lambda: seen[0])
            members.append(pool.submit(member, 1))  # a rebalance while the first has work in hand
            until(shared)
            until(lambda: bus.lag("pages", "g") == 0)
        finally:
            finished = True
        for each in members:
            each.result()
    assert {*seen[0], *seen[1]} == set(range(len(sent)))


def test_what_a_killed_member_held_goes_to_another(bus, side, tmp_path):
    bus.send("pages", numbered(100))
    url, client = side
    command = [sys.executable, "-c", MEMBER, url, tmp_path, bus.options.prefix, client]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as member:
        try:
            assert member.stdout.readline() == b"holding\n"
        finally:
            member.kill()
    with bus.consume("pages", "g") as consumer:
        assert sorted(numbers(take(consumer, 100))) == list(range(100))


def test_threads_may_share_a_bus(bus):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bus.send("feedback", numbered(n + 10, n)), range(0, 200, 10)))
    with bus.read("feedback") as reader:
        assert sorted(numbers(take(reader, 200))) == list(range(200))
