import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from bus.support import take, until

from taxostream.bus import BusOptions, Message, open_bus
from taxostream.errors import TaxostreamError, UnavailableError

WRITER = """
import sys
from pathlib import Path
from taxostream.bus import Message, open_bus
bus = open_bus(None, Path(sys.argv[1]))
bus.ensure_topics()
for n in range(30):
    bus.send("feedback", [Message(f"{sys.argv[2]} {n}".encode())])
assert not {"kafka", "redis"} & sys.modules.keys()
"""
LOAD = [Message(b"x" * 1000)] * 50


@pytest.fixture
def bus(tmp_path):
    options = BusOptions(retention_bytes=100_000, timeout=0.1, partitions=2)
    with open_bus(None, tmp_path, options) as bus:
        bus.ensure_topics()
        yield bus


def test_processes_create_and_write_at_once(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, w]) for w in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    with open_bus(None, tmp_path) as bus, bus.read("feedback") as reader:
        values = [record.value.decode() for record in take(reader, 120)]
    for writer in "abcd":
        assert [v for v in values if v[0] == writer] == [f"{writer} {n}" for n in range(30)]


def test_retention_bounds_the_disk_and_spares_feedback(bus, tmp_path):
    for _ in range(40):
        bus.send("review", LOAD)
        bus.send("feedback", LOAD)
    assert bus.end_offsets("review") == {0: 2000}
    assert (bus.lag("review", "g"), bus.lag("feedback", "g")) == (100, 2000)
    with bus.read("review") as reader:
        assert [record.offset for record in reader.poll()] == list(range(1900, 2000))
    bus.close()
    assert sum(path.stat().st_size for path in tmp_path.glob("bus/*review*")) < 300_000


def test_a_page_without_a_result_is_never_dropped(bus):
    bus.send("pages", LOAD * 3)
    with pytest.raises(UnavailableError, match="run a classifier"):
        bus.send("pages", LOAD)
    with bus.consume("pages", "g") as consumer:
        assert len(take(consumer, 150)) == 150
        consumer.commit()
    bus.send("pages", LOAD)
    assert bus.lag("pages", "g") == 50


def test_a_commit_after_a_rebalance_is_refused(bus):
    bus.send("pages", [Message(b"x")] * 200)
    with bus.consume("pages", "g") as first:
        take(first, 200)
        with bus.consume("pages", "g") as second:
            again = until(lambda: first.poll(0) or second.poll(0))
            assert not first.commit()
            assert bus.lag("pages", "g") == len(again) == 100


def test_a_deleted_topic_is_noticed(bus, tmp_path):
    identity = bus.identity("feedback")
    shutil.rmtree(tmp_path / "bus")
    with pytest.raises(TaxostreamError, match="no such topic"):
        bus.send("feedback", LOAD)
    with open_bus(None, tmp_path) as other:
        other.ensure_topics()
    assert bus.identity("feedback") != identity


def test_newer_and_damaged_files_are_refused(bus, tmp_path):
    with closing(sqlite3.connect(tmp_path / "bus/taxostream.pages.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    for call in (bus.ensure_topics, lambda: bus.send("pages", LOAD)) * 2:
        with pytest.raises(TaxostreamError, match="format 2 is newer"):
            call()
    (tmp_path / "bus/taxostream.drift.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(TaxostreamError, match=r"drift\.sqlite: cannot use it"):
        bus.end_offsets("drift")
