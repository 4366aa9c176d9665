"""The bus on Apache Kafka: everything that does not depend on the client library."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Final

from taxostream import limits
from taxostream.bus import kafka_python
from taxostream.bus.kafka_admin import Admin
from taxostream.bus.kafka_client import MESSAGE_BYTES, ClientConsumer, ClientProducer, Cluster
from taxostream.bus.port import (
    FEEDBACK,
    TOPICS,
    Bus,
    BusOptions,
    Consumer,
    Message,
    Offsets,
    Reader,
    Record,
    runs,
)
from taxostream.errors import InputError

KEEP_FOREVER: Final = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}

log = logging.getLogger(__name__)


class KafkaBus(Bus):
    _new_producer: Callable[[Cluster], ClientProducer]
    _new_consumer: Callable[[Cluster, str, str | None, Offsets], ClientConsumer]

    def __init__(self, url: str, options: BusOptions) -> None:
        super().__init__(options)
        self._cluster = Cluster(url, options)
        self._admin = Admin(self._cluster)
        self._producer: ClientProducer | None = None
        self._sending = threading.RLock()
        self._seen: set[str] = set()
        self._new_producer, self._new_consumer = kafka_python.Producer, kafka_python.Consumer
        if options.client == "confluent":
            from taxostream.bus import kafka_confluent

            self._new_producer = kafka_confluent.Producer
            self._new_consumer = kafka_confluent.Consumer

    def ensure_topics(self) -> None:
        missing: dict[str, dict[str, object]] = {}
        for topic in TOPICS:
            name = self._name(topic)
            if self._admin.exists(name):
                self._check(topic)
            else:
                settings = {"max.message.bytes": str(MESSAGE_BYTES)}
                missing[name] = {
                    "num_partitions": self.options.partitions_of(topic),
                    "configs": settings | KEEP_FOREVER if topic == FEEDBACK else settings,
                }
        if missing:
            self._admin.create(missing)

    def consume(self, topic: str, group: str) -> Consumer:
        name = self._name(topic)
        self._admin.partitions(name)  # a client would wait for a missing topic in silence
        return KafkaConsumer(
            self._new_consumer(self._cluster, name, self.options.prefix + group, {})
        )

    def read(self, topic: str, start: Offsets | None = None) -> Reader:
        firsts = self._start_offsets(topic)
        offsets = {part: max(first, (start or {}).get(part, 0)) for part, first in firsts.items()}
        return KafkaReader(self._new_consumer(self._cluster, self._name(topic), None, offsets))

    def end_offsets(self, topic: str) -> dict[int, int]:
        return self._admin.offsets(self._name(topic), end=True)

    def identity(self, topic: str) -> str:
        return self._admin.topic_id(self._name(topic))

    def close(self) -> None:
        self._drop_producer()
        self._admin.close()

    def _start_offsets(self, topic: str) -> dict[int, int]:
        return self._admin.offsets(self._name(topic), end=False)

    def _committed(self, topic: str, group: str) -> dict[int, int]:
        return self._admin.committed(self._name(topic), self.options.prefix + group)

    def _send(self, name: str, messages: Sequence[Message]) -> None:
        with self._sending:
            if name not in self._seen:
                self._admin.partitions(name)
                self._seen.add(name)
            if self._producer is None:
                self._producer = self._new_producer(self._cluster)
            try:
                # A producer queues without bound, so it gets one run at a time.
                for run in runs(messages, limits.POLL_MESSAGES, limits.BATCH_BYTES):
                    self._producer.send(name, run)
            except BaseException:
                self._drop_producer()
                raise

    def _drop_producer(self) -> None:
        with self._sending:
            producer, self._producer = self._producer, None
            self._seen.clear()
            if producer is not None:
                producer.close()

    def _check(self, topic: str) -> None:
        name = self._name(topic)
        settings = self._admin.settings(name)
        if int(settings.get("max.message.bytes", MESSAGE_BYTES)) < MESSAGE_BYTES:
            log.warning(
                "%s takes events of at most %s bytes; for the largest pages, set its "
                "max.message.bytes to %d",
                *(name, settings["max.message.bytes"], MESSAGE_BYTES),
            )
        if topic != FEEDBACK:
            return
        if not settings:
            raise self._cluster.refused(f"DescribeConfigs on {name}, to see that it keeps labels")
        found = settings | {"partitions": str(len(self._admin.partitions(name)))}
        needed = KEEP_FOREVER | {"partitions": "1"}
        if wrong := [key for key, value in needed.items() if found.get(key, value) != value]:
            raise InputError(
                f"{name}: with {', '.join(f'{key}={found[key]}' for key in wrong)} it would lose "
                f"labels or their order; it needs {', '.join(f'{k}={needed[k]}' for k in wrong)}"
            )


class KafkaReader(Reader):
    def __init__(self, client: ClientConsumer) -> None:
        self._client = client
        self._fetched: deque[Sequence[Record]] = deque()
        self._open = True

    def poll(self, timeout: float = 1.0) -> list[Record]:
        if not self._fetched:
            records = self._client.fetch(timeout)
            self._fetched.extend(runs(records, limits.POLL_MESSAGES, limits.BATCH_BYTES))
        return list(self._fetched.popleft()) if self._fetched else []

    def close(self) -> None:
        if self._open:
            self._open = False
            self._client.close()


class KafkaConsumer(KafkaReader, Consumer):
    """Commits the offsets of the records handed out, never the client's, which may be ahead."""

    def __init__(self, client: ClientConsumer) -> None:
        super().__init__(client)
        self._polled: dict[int, int] = {}
        self._done: dict[int, int] = {}

    def poll(self, timeout: float = 1.0) -> list[Record]:
        records = super().poll(timeout)
        self._polled |= {record.partition: record.offset + 1 for record in records}
        if self._done and not records:
            self._record()  # or a failed commit would show as lag until more messages came
        return records

    def commit(self) -> bool:
        self._done |= self._polled
        self._polled = {}
        return self._record()

    def _record(self) -> bool:
        assigned = self._client.assigned()
        complete = assigned >= self._done.keys()
        self._done = {part: offset for part, offset in self._done.items() if part in assigned}
        if self._done and not self._client.commit(self._done):
            return False
        self._done = {}
        return complete
