"""Producing and consuming with confluent-kafka, which does the work of each message in C."""

import logging
import secrets
from collections.abc import Sequence
from operator import methodcaller
from typing import Any, Final

from taxostream import limits
from taxostream.bus.kafka_client import (
    MESSAGE_BYTES,
    PRODUCE_BATCH_BYTES,
    ClientConsumer,
    ClientProducer,
    Cluster,
)
from taxostream.bus.port import Message, Offsets, Record
from taxostream.errors import InputError, TaxostreamError

try:
    import confluent_kafka
    from confluent_kafka import KafkaError, KafkaException, TopicPartition
except ImportError:
    raise InputError(
        "the Kafka client 'confluent' is not installed; run `pip install confluent-kafka`"
    ) from None

SECURITY_NAMES: Final = {
    "security_protocol": "security.protocol",
    "sasl_mechanism": "sasl.mechanism",
    "sasl_plain_username": "sasl.username",
    "sasl_plain_password": "sasl.password",
    "sasl_kerberos_service_name": "sasl.kerberos.service.name",
    "ssl_cafile": "ssl.ca.location",
    "ssl_certfile": "ssl.certificate.location",
    "ssl_keyfile": "ssl.key.location",
    "ssl_password": "ssl.key.password",
    "ssl_crlfile": "ssl.crl.location",
    "ssl_ciphers": "ssl.cipher.suites",
}
REFUSALS: Final = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.INVALID_SESSION_TIMEOUT,
)

# Called as a method, a failed `headers` may return a broken list and raise at some later call.
_headers = methodcaller("headers")


def _connect(kind: Any, cluster: Cluster, settings: dict[str, object]) -> Any:
    security = dict(cluster.security)
    check = "https" if security.pop("ssl_check_hostname", True) else "none"
    common = {
        "bootstrap.servers": cluster.servers,
        "client.id": "taxostream",
        "socket.timeout.ms": max(cluster.timeout_ms, 2000),
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "message.max.bytes": MESSAGE_BYTES,
        "allow.auto.create.topics": False,
        "ssl.endpoint.identification.algorithm": check,
        "logger": logging.getLogger("kafka.confluent"),
    }
    try:
        return kind(common | {SECURITY_NAMES[k]: v for k, v in security.items()} | settings)
    except KafkaException as error:
        raise InputError(f"Kafka settings: {error.args[0].str()}") from error


def _explain(cluster: Cluster, name: str, error: Any) -> TaxostreamError:
    if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
        return cluster.too_large(name)
    return (cluster.refused if error.code() in REFUSALS else cluster.unavailable)(error.str())


class Producer(ClientProducer):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._failure: Any = None
        settings = {
            "enable.idempotence": True,
            "linger.ms": 50,  # `flush` does not wait for it
            "batch.size": PRODUCE_BATCH_BYTES,
            "partitioner": "murmur2_random",  # a key goes where other clients send it
            "sticky.partitioning.linger.ms": 0,
            "delivery.report.only.error": True,
            "on_delivery": self._report,
        }
        self._producer = _connect(confluent_kafka.Producer, cluster, settings)

    def send(self, name: str, messages: Sequence[Message]) -> None:
        produce = self._producer.produce
        try:
            for message in messages:
                if message.headers:
                    produce(name, message.value, message.key, headers=list(message.headers))
                else:
                    produce(name, message.value, message.key)
            waiting = self._producer.flush(self._cluster.timeout)
        except KafkaException as error:
            raise _explain(self._cluster, name, error.args[0]) from error
        if self._failure is not None:
            raise _explain(self._cluster, name, self._failure)
        if waiting:
            raise self._cluster.unavailable(f"{waiting} messages were not acknowledged")

    def close(self) -> None:
        self._producer.purge()
        self._producer.flush(0)
        del self._producer

    def _report(self, error: object, _: object) -> None:
        if self._failure is None:
            self._failure = error


class Consumer(ClientConsumer):
    def __init__(self, cluster: Cluster, name: str, group: str | None, start: Offsets) -> None:
        self._cluster = cluster
        self._name = name
        settings: dict[str, object] = {
            "group.id": group or f"{name}.{secrets.token_hex(4)}",  # required, even if unused
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "earliest",
            "fetch.max.bytes": limits.BATCH_BYTES,
            "queued.max.messages.kbytes": 2 * limits.BATCH_BYTES // 1000,
            "fetch.wait.max.ms": 100,
            "fetch.queue.backoff.ms": 10,
            "session.timeout.ms": cluster.session_ms,
            "heartbeat.interval.ms": cluster.heartbeat_ms,
        }
        self._consumer = _connect(confluent_kafka.Consumer, cluster, settings)
        self._grouped = group is not None
        if self._grouped:
            self._consumer.subscribe([name])
        else:
            self._consumer.assign([TopicPartition(name, p, offset) for p, offset in start.items()])

    def fetch(self, timeout: float) -> list[Record]:
        # Asked for many, it waits until it has them all: wait for one, and take what else is there.
        first = self._consumer.poll(timeout)
        if first is None:
            return []
        records = []
        for m in [first, *self._consumer.consume(limits.POLL_MESSAGES - 1, 0)]:
            error = m.error()
            if error is None:
                stamp = m.timestamp()[1] / 1000
                try:
                    headers = _headers(m) or ()
                except (SystemError, UnicodeDecodeError):  # a name is not UTF-8: it gives none
                    headers = ()
                value = m.value() or b""
                records.append(Record(value, m.key(), headers, m.partition(), m.offset(), stamp))
            elif not records and (error.fatal() or self._stops(error.code())):
                raise _explain(self._cluster, self._name, error)
        return records

    def assigned(self) -> set[int]:
        return {each.partition for each in self._consumer.assignment()}

    def commit(self, offsets: Offsets) -> bool:
        marks = [TopicPartition(self._name, part, offset) for part, offset in offsets.items()]
        try:
            done = self._consumer.commit(offsets=marks, asynchronous=False)
        except KafkaException as error:
            if error.args[0].code() in REFUSALS:
                raise _explain(self._cluster, self._name, error.args[0]) from error
            return False
        return not any(each.error for each in done)

    def close(self) -> None:
        self._consumer.close()

    def _stops(self, code: int) -> bool:
        """A reader needs no right to the group that it had to name."""
        return code in REFUSALS and (self._grouped or code != KafkaError.GROUP_AUTHORIZATION_FAILED)
