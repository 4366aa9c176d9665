"""An installation on real Kafka and Redis, under a steady load whose every id is accounted for."""

import base64
import json
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from bus.support import take, until
from cli.user import SEED, User, lines

from taxostream import Model, Page, codec
from taxostream.bus import Message
from taxostream.errors import TaxostreamError
from taxostream.feedback.events import Feedback
from taxostream.model.manifest import Lineage
from taxostream_services.operations.topics import local_folder
from taxostream_services.sample import sample_pages
from taxostream_services.versions import store_model

SERVICES = ("classifier", "monitor", "adjuster")
PATIENCE = 180
TEXTS = sample_pages(5_000, 77)


def megabytes(service):
    resident = int(Path(f"/proc/{service.process.pid}/statm").read_text().split()[1])
    return resident * 4096 / 1e6


def assert_flat(samples):
    """The last quarter of the samples is within 5% of the second; the first is a warm-up."""
    quarter, grown = len(samples) // 4, []
    for name, sizes in zip(SERVICES, zip(*samples, strict=True), strict=True):
        early, late = median(sizes[quarter : 2 * quarter]), median(sizes[-quarter:])
        print(f"{name}: {early:.1f} MB, then {late:.1f} MB; at most {max(sizes):.1f} MB")
        grown += [name] if late > 1.05 * early else []
    assert not grown


def faults(service):
    """The checks that `/readyz` names as failing."""
    status, body = service.get("/readyz")
    found = {part for part, word in json.loads(body)["checks"].items() if word != "ok"}
    assert status == (503 if found else 200)
    return found


def attempt(action):
    """The outcome of `action`, or None while a server is away."""
    try:
        return action()
    except TaxostreamError:
        return None


def records(bus, topic, start=None):
    """All that `topic` has after the offsets `start`."""
    ends = bus.end_offsets(topic)
    with bus.read(topic, start) as reader:
        return take(reader, sum(ends.values()) - sum((start or {}).values()))


class Load(threading.Thread):
    """Five times a second: 49 pages, a broken one and a label. What fails is sent again."""

    def __init__(self, bus):
        super().__init__(daemon=True)
        self.bus, self.ended, self.turn = bus, threading.Event(), threading.RLock()
        self.pages, self.labels = 0, [page.id for page in SEED]

    def run(self):
        while not self.ended.wait(0.2):
            with self.turn:
                numbers = range(self.pages, self.pages + 50)
                self._send("pages", [self._page(number) for number in numbers])
                self.pages = numbers.stop
                page = TEXTS[len(self.labels) % len(TEXTS)]
                self.label([Feedback(f"label-{self.pages}", text=page.text, label=page.label)])

    def label(self, events):
        with self.turn:
            self._send("feedback", [Message(codec.encode(event)) for event in events])
            self.labels += [event.id for event in events]

    def _page(self, number):
        page = codec.encode(Page(number, text=TEXTS[number % len(TEXTS)].text))
        return Message(page if number % 50 else b"%d" % number, b"%d" % number)

    def _send(self, topic, messages):
        while not attempt(lambda: self.bus.send(topic, messages) or True):
            if self.ended.wait(0.2):
                return


class Rig(ExitStack):
    PASSWORD = "s3cr3t-word"

    def __init__(self, folder, kafka, redis):
        super().__init__()
        self.kafka, self.redis = kafka, redis
        self.user = User(
            folder,
            bus=kafka.url,
            registry=redis.url.replace("//", f"//:{self.PASSWORD}@"),
            metrics_port=0,
            console_port=0,
            partitions=4,
            session_timeout=4,
            search_seconds=1,
            adjust_cooldown=0,
        )
        self.services, self.answers, self._read = {}, Counter(), {}
        self._accounted = 0
        self.versions = Counter()
        """Of the results between the last two counts."""

    def __enter__(self):
        with ExitStack() as stack:
            user = stack.enter_context(self.user)
            self.bus = stack.enter_context(user.open().open_bus())
            self.registry = stack.enter_context(user.open().open_registry())
            version = user.report("init", "-", input=lines(SEED))["version"]
            self.first = Model.from_bytes(self.registry.fetch(version))
            self.local = local_folder(user.open(), self.bus)
            for name in SERVICES:
                self.start(name)
            self.load = Load(stack.enter_context(user.open().open_bus()))
            self.load.start()
            stack.callback(self.load.join)
            stack.callback(self.load.ended.set)
            self.ready()
            self.push(stack.pop_all())
        return self

    def start(self, name, **settings):
        """`name` is a service's, with a number after a space for a second one."""
        usual = self.user.settings
        self.user.settings = usual | settings
        self.services[name] = self.user.service("run", name.split()[0])
        self.user.settings = usual
        return self.services[name]

    def kill(self, name):
        process = self.services[name].process
        assert process.poll() is None, self.services[name].log.read_text()
        process.kill()
        process.wait()
        del self.services[name]

    def stop(self, name):
        process = self.services.pop(name).process
        process.terminate()
        assert process.wait(PATIENCE) == 0

    def ready(self):
        for service in self.services.values():
            until(lambda service=service: time.sleep(0.1) or service.ready(), PATIENCE)

    def publish(self):
        """Publish the first model as a new version, and wait until every service has it."""
        state = self.registry.state()
        through = self.first.manifest.lineage.trained_through
        model = self.first.with_lineage(Lineage(state.revision, through))
        store_model(self.registry, model, "file")
        self.registry.publish(model.version, state)
        for service in self.services.values():
            service.logged(f"serving version {model.version}")
        return model.version

    def memory(self):
        return [megabytes(self.services[name]) for name in SERVICES]

    def flowing(self, name="classifier"):
        """Wait until that classifier has given more results."""
        service = self.services[name]
        before = service.results()
        until(lambda: time.sleep(0.1) or service.results() > before, PATIENCE)

    def count_pages(self):
        """Pause the load, and check that each page so far has a result or a dead letter."""
        with self.load.turn:
            until(lambda: attempt(lambda: self.bus.lag("pages", "classifier")) == 0, PATIENCE)
            before = self.answers.total()
            results = [json.loads(record.value) for record in self._new("results")]
            letters = [json.loads(record.value) for record in self._new("dead-letters")]
            sent = self.load.pages
        broken = [int(base64.b64decode(letter["payload"])) for letter in letters]
        assert all(result["id"] % 50 for result in results)
        assert not any(number % 50 for number in broken)
        self.answers.update([*(result["id"] for result in results), *broken])
        assert self.answers.keys() == set(range(sent))
        self.versions = Counter(result["model"] for result in results)
        new, self._accounted = sent - self._accounted, sent
        return f"{new:,} pages, none lost, {self.answers.total() - before - new:,} answered again"

    def count_labels(self):
        """Pause the load, and check that the monitor and the adjuster hold each label once."""
        with self.load.turn:
            end = self.bus.end_offsets("feedback")[0]
            sent = list(self.load.labels)
            position = "SELECT CAST(value AS INTEGER) FROM marks WHERE name = 'position'"
            for name in ("monitor", "corpus"):
                until(lambda name=name: self._column(name, position) == [end], PATIENCE)
                assert self._column(name, "SELECT page FROM labels ORDER BY offset") == sent
            scored = "SELECT page FROM scores JOIN labels USING (offset) ORDER BY offset"
            audits = self._column("monitor", scored)
            assert audits == sent[len(sent) - len(audits) :]
        return f"{len(sent):,} labels so far, each once"

    def count(self, title):
        self.ready()
        print(f"\n{title}: {self.count_pages()}; {self.count_labels()}")
        for log in self.user.folder.glob("*.log"):
            assert '"trace"' not in (written := log.read_text()), written[-3000:]
            assert self.PASSWORD not in written and "KafkaConnection node_id" not in written

    def _new(self, topic):
        found = records(self.bus, topic, self._read.get(topic))
        self._read.setdefault(topic, {}).update({r.partition: r.offset + 1 for r in found})
        return found

    def _column(self, name, query):
        uri = f"{(self.local / f'{name}-1.sqlite').as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as db:
                return [value for (value,) in db.execute(query)]
        except sqlite3.OperationalError:
            return None
