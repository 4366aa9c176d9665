"""Producing and consuming with kafka-python, the default client."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
    errors,
)
from kafka.net.compat import KafkaNetClient
from kafka.partitioner import murmur2
from kafka.record import default_records, memory_records

from taxostream import limits
from taxostream.bus.kafka_client import (
    MESSAGE_BYTES,
    PRODUCE_BATCH_BYTES,
    ClientConsumer,
    ClientProducer,
    Cluster,
)
from taxostream.bus.port import Message, Offsets, Record
from taxostream.errors import InputError

# At DEBUG it logs its settings, password included, and every message it sends.
if logging.getLogger("kafka").level == logging.NOTSET:
    logging.getLogger("kafka").setLevel(max(logging.WARNING, logging.getLogger().level))


class _Forgiving(bytearray):
    """Bytes whose slices decode as the broker and Java clients decode a header's name."""

    def __getitem__(self, at: Any) -> Any:
        part = super().__getitem__(at)
        return _Forgiving(part) if isinstance(at, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _RecordBatch(default_records.DefaultRecordBatch):  # type: ignore[misc]
    """The client's own raises at a header name that is not UTF-8, and never gets past it."""

    _buffer: bytearray

    def __next__(self) -> Any:
        try:
            return _read_record(self)
        except errors.CorruptRecordError:
            self._buffer = _Forgiving(self._buffer)
            return _read_record(self)


_read_record = default_records.DefaultRecordBatch.__next__
memory_records.DefaultRecordBatch = _RecordBatch


@contextmanager
def explained(cluster: Cluster) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        if isinstance(error, errors.AuthorizationError | errors.PolicyViolationError):
            raise cluster.refused(error) from error
        raise cluster.unavailable(error) from error


def connect(kind: Any, cluster: Cluster, **settings: object) -> Any:
    """Make a producer, consumer or admin client, which connects at once."""
    networks = []

    def network(**config: object) -> Any:
        networks.append(KafkaNetClient(**config))
        return networks[-1]

    try:
        with explained(cluster):
            return kind(
                bootstrap_servers=cluster.servers,
                client_id="taxostream",
                bootstrap_timeout_ms=cluster.timeout_ms // 2,
                request_timeout_ms=cluster.timeout_ms,
                reconnect_backoff_max_ms=1000,
                kafka_client=network,
                **cluster.security,
                **settings,
            )
    except BaseException as error:
        # A client that fails to connect leaves its thread and sockets behind.
        for each in networks:
            each.close()
        if isinstance(error, OSError):
            raise InputError(f"Kafka settings: cannot use the TLS files: {error}") from error
        raise


class Producer(ClientProducer):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer = connect(
            KafkaProducer,
            cluster,
            acks="all",
            enable_idempotence=True,
            linger_ms=50,  # `flush` does not wait for it
            batch_size=PRODUCE_BATCH_BYTES,
            max_request_size=MESSAGE_BYTES,
            max_block_ms=cluster.timeout_ms,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )

    def send(self, name: str, messages: Sequence[Message]) -> None:
        send = self._producer.send
        with explained(self._cluster):
            try:
                count = len(self._producer.partitions_for(name))
                futures = [
                    send(
                        name,
                        m.value,
                        m.key,
                        # It reads a header with a null value, but will not send one.
                        [(k, v or b"") for k, v in m.headers] if m.headers else None,
                        # Its own choice, for which it would list the partitions anew each time.
                        None if m.key is None else (murmur2(m.key) & 0x7FFF_FFFF) % count,
                    )
                    for m in messages
                ]
                self._producer.flush(self._cluster.timeout)
                for future in futures:  # `flush` only logs a failed delivery
                    if not future.succeeded():
                        future.get(self._cluster.timeout)
            except errors.MessageSizeTooLargeError as error:
                raise self._cluster.too_large(name) from error

    def close(self) -> None:
        # `close` flushes first, and gives up without closing if that times out.
        self._producer.flush = lambda timeout: None
        self._producer.close(timeout=0)


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's I/O thread, where a commit would raise: it only takes note."""

    joining = True

    def on_partitions_revoked(self, revoked: object) -> None:
        self.joining = True

    def on_partitions_assigned(self, assigned: object) -> None:
        self.joining = False


class Consumer(ClientConsumer):
    def __init__(self, cluster: Cluster, name: str, group: str | None, start: Offsets) -> None:
        self._cluster = cluster
        self._name = name
        self._membership = _Membership()
        self._consumer = connect(
            KafkaConsumer,
            cluster,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            max_poll_records=limits.POLL_MESSAGES,
            fetch_max_bytes=limits.BATCH_BYTES,
            fetch_max_wait_ms=100,
            session_timeout_ms=cluster.session_ms,
            heartbeat_interval_ms=cluster.heartbeat_ms,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        if group is None:
            self._membership.joining = False
            self._consumer.assign([TopicPartition(name, part) for part in start])
            for part, offset in start.items():
                self._consumer.seek(TopicPartition(name, part), offset)
        else:
            self._consumer.subscribe([name], listener=self._membership)

    def fetch(self, timeout: float) -> list[Record]:
        # A join that ends between two polls is dropped, so short polls may never complete one.
        wait = max(timeout, 1.0) if self._membership.joining else timeout
        with explained(self._cluster):
            try:
                fetched = self._consumer.poll(wait * 1000)
            except errors.RetriableError:
                return []
        return [
            Record(r.value or b"", r.key, r.headers, r.partition, r.offset, r.timestamp / 1000)
            for records in fetched.values()
            for r in records
        ]

    def assigned(self) -> set[int]:
        return {each.partition for each in self._consumer.assignment()}

    def commit(self, offsets: Offsets) -> bool:
        marks = {
            TopicPartition(self._name, part): OffsetAndMetadata(offset, "", -1)
            for part, offset in offsets.items()
        }
        try:
            self._consumer.commit(marks, timeout_ms=self._cluster.timeout_ms // 2)
        except errors.AuthorizationError as error:
            raise self._cluster.refused(error) from error
        except errors.KafkaError:
            return False
        return True

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=1000)
