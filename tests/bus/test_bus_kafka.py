"""What is particular to Kafka. One broker of its own has SASL, TLS and ACLs, and is crashed."""

import logging
import threading
from pathlib import Path

import confluent_kafka
import pytest
from bus.support import Kafka, certificate, free_ports, new_prefix, take, until
from kafka import KafkaAdminClient
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType
from kafka.admin import ACLResourcePatternType as Pattern
from msgspec.structs import replace

from taxostream.bus import BusOptions, Message, open_bus
from taxostream.bus.kafka import KEEP_FOREVER
from taxostream.errors import InputError, TaxostreamError, UnavailableError

CLIENTS = ["kafka-python", "confluent"]
SECRET = "s3cr3t-word"


def connect(url, **options):
    return open_bus(url, Path("unused"), BusOptions(**{"prefix": new_prefix()} | options))


@pytest.fixture(scope="module")
def admin(kafka_url):
    with KafkaAdminClient(bootstrap_servers=kafka_url.removeprefix("kafka://")) as client:
        yield client


@pytest.mark.parametrize(
    "url",
    [
        "localhost:9092",
        "http://h",
        "kafka://",
        "kafka://h:x",
        "kafka://a,",
        f"kafka://u:{SECRET}@h",
    ],
)
def test_a_bad_url_is_refused_and_not_shown(url):
    with pytest.raises(InputError, match="kafka://host:9092") as caught:
        connect(url)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "options",
    [
        {"prefix": "a/b"},
        {"partitions": 0},
        {"kafka": {"acks": 1}},
        {"kafka": {"sasl_plain_password": SECRET}},
        {"kafka": {"security_protocol": "SASL_PLAINTEXT", "ssl_cafile": "ca.pem"}},
        {"kafka": {"security_protocol": "SASL_SSL"}},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError):
        connect("kafka://127.0.0.1", **options)


def test_an_absent_broker_is_unavailable_and_leaves_no_threads():
    threads = set(threading.enumerate())
    with connect(f"kafka://127.0.0.1:{free_ports(1)[0]}", timeout=0.4) as bus:
        assert not bus.healthy()
        with pytest.raises(UnavailableError, match=r"Kafka at 127\.0\.0\.1"):
            bus.send("pages", [Message(b"x")])
    until(lambda: set(threading.enumerate()) <= threads, seconds=10)


def test_checksums_are_computed_in_c():
    from kafka.record import util

    assert util.crc32c_c is not None


@pytest.mark.parametrize(
    ("partitions", "settings", "named"),
    [
        (2, {}, "partitions=2"),
        (1, {"cleanup.policy": "compact"}, "cleanup.policy=compact"),
        (1, {"retention.ms": "1000"}, "retention.ms=1000"),
        (1, {"retention.bytes": "1000"}, "retention.bytes=1000"),
    ],
)
def test_a_feedback_topic_that_loses_labels_is_refused(
    kafka_url, admin, partitions, settings, named
):
    with connect(kafka_url) as bus:
        topic = {"num_partitions": partitions, "configs": KEEP_FOREVER | settings}
        admin.create_topics({bus.options.prefix + "feedback": topic}, wait_for_metadata=True)
        with pytest.raises(InputError, match=f"with {named} it would lose"):
            bus.ensure_topics()


@pytest.mark.parametrize("client", CLIENTS)
def test_a_delivery_that_the_broker_refuses_raises(kafka_url, admin, client, caplog):
    with connect(kafka_url, client=client, partitions=1) as bus:
        admin.create_topics([bus.options.prefix + "pages"], wait_for_metadata=True)
        bus.ensure_topics()
        assert "max.message.bytes" in caplog.text
        with pytest.raises(InputError, match=r"max\.message\.bytes"):
            bus.send("pages", [Message(b"x" * 2_000_000)])
        bus.send("pages", [Message(b"x")])
        assert bus.end_offsets("pages") == {0: 1}


def test_a_recreated_topic_has_another_identity(kafka_url, admin):
    with connect(kafka_url, partitions=1) as bus:
        bus.ensure_topics()
        identity = bus.identity("feedback")
        admin.delete_topics([bus.options.prefix + "feedback"])
        until(lambda: bus.options.prefix + "feedback" not in admin.list_topics())
        bus.ensure_topics()
        assert bus.identity("feedback") != identity


@pytest.mark.parametrize("client", CLIENTS)
def test_compressed_and_null_messages_of_other_producers_are_read(kafka_url, client):
    with connect(kafka_url, client=client, partitions=1) as bus:
        bus.ensure_topics()
        servers = kafka_url.removeprefix("kafka://")
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            producer = confluent_kafka.Producer(
                {"bootstrap.servers": servers, "compression.type": codec}
            )
            producer.produce(bus.options.prefix + "pages", b"x" * 5000, partition=0)
            producer.produce(bus.options.prefix + "pages", None, partition=0)
            assert producer.flush(30) == 0
        with bus.read("pages") as reader:
            assert [record.value for record in take(reader, 8)] == [b"x" * 5000, b""] * 4


@pytest.fixture(scope="module")
def secured(kafka_url, tmp_path_factory):
    """The broker, and options for a user who may use the topics `app.*` but create none."""
    folder = tmp_path_factory.mktemp("tls")
    cert, key = certificate(folder)
    (folder / "both.pem").write_text(key.read_text() + cert.read_text())
    config = {
        "listener.security.protocol.map": "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": cert,
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": (
            "org.apache.kafka.common.security.plain.PlainLoginModule required "
            f'username="admin" password="{SECRET}" user_admin="{SECRET}" user_app="{SECRET}";'
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:admin;User:ANONYMOUS",
    }
    login = {
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(cert),
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": "admin",
        "sasl_plain_password": SECRET,
    }
    rights = [
        (ResourceType.TOPIC, ACLOperation.READ),
        (ResourceType.TOPIC, ACLOperation.WRITE),
        (ResourceType.TOPIC, ACLOperation.DESCRIBE_CONFIGS),
        (ResourceType.GROUP, ACLOperation.READ),
    ]
    with Kafka(config) as broker:
        with KafkaAdminClient(bootstrap_servers=f"127.0.0.1:{broker.port}", **login) as client:
            patterns = [
                (ResourcePattern(kind, "app.", Pattern.PREFIXED), op) for kind, op in rights
            ]
            client.create_acls(
                [ACL("User:app", "*", op, ACLPermissionType.ALLOW, on) for on, op in patterns]
            )
        options = BusOptions(prefix="app.", partitions=1, kafka=login, timeout=30)
        with open_bus(broker.url, folder, options) as bus:
            bus.ensure_topics()
        yield broker, replace(options, kafka=login | {"sasl_plain_username": "app"})


def as_user(secured, **changes):
    broker, options = secured
    return open_bus(broker.url, Path("unused"), replace(options, **changes))


@pytest.mark.parametrize("client", CLIENTS)
def test_it_works_over_sasl_and_tls_without_the_right_to_create(secured, client, caplog):
    caplog.set_level(logging.DEBUG)
    with as_user(secured, client=client) as bus:
        bus.ensure_topics()
        start = bus.end_offsets("pages")
        bus.send("pages", [Message(b"page text")])
        with bus.read("pages", start) as reader, bus.consume("pages", "g") as consumer:
            assert take(reader, 1)[0].value == take(consumer, 1)[0].value == b"page text"
            assert consumer.commit()
        assert bus.lag("pages", "g") == 0
        assert SECRET not in caplog.text + repr(bus.options)
        assert "page text" not in caplog.text


def test_a_missing_right_is_named(secured):
    with (
        as_user(secured, prefix="app.new.") as bus,
        pytest.raises(TaxostreamError, match=r"cannot create app\.new\."),
    ):
        bus.ensure_topics()
    with as_user(secured, prefix="other.") as bus, pytest.raises(TaxostreamError, match="permiss"):
        bus.end_offsets("pages")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"sasl_plain_password": SECRET + "!"}, "SASL and TLS settings"),
        ({"ssl_cafile": None}, "SASL and TLS settings"),
        ({"ssl_cafile": "missing.pem"}, "TLS"),
    ],
)
def test_a_wrong_login_or_unknown_certificate_is_refused(secured, change, error, caplog):
    with (
        as_user(secured, kafka=secured[1].kafka | change, timeout=1) as bus,
        pytest.raises(TaxostreamError, match=error) as caught,
    ):
        bus.ensure_topics()
    assert SECRET not in str(caught.value) + caplog.text


def test_the_same_objects_carry_on_after_a_crash(secured):
    broker = secured[0]
    threads = set(threading.enumerate())
    buses = [as_user(secured, client=client, timeout=2, session_timeout=2) for client in CLIENTS]

    def sent(bus, value):
        try:
            bus.send("drift", [Message(value)])
        except UnavailableError:
            return False
        return True

    with as_user(secured) as patient:
        patient.send("review", [Message(b"before")])
    consumers = [bus.consume("review", bus.options.client) for bus in buses]
    for bus, consumer in zip(buses, consumers, strict=True):
        until(lambda bus=bus: sent(bus, b"before"))
        take(consumer, 1)

    broker.kill()
    for bus, consumer in zip(buses, consumers, strict=True):
        assert not sent(bus, b"refused")
        assert not bus.healthy()
        assert not consumer.commit()
        assert consumer.poll(0.1) == []

    broker.start()
    for bus in buses:
        until(bus.healthy)
        until(lambda bus=bus: sent(bus, b"after"))
    with as_user(secured) as patient:
        patient.send("review", [Message(b"after")])
        with patient.read("drift") as reader:
            values = {record.value for record in take(reader, patient.end_offsets("drift")[0])}
    assert values == {b"before", b"after"}, "a send that failed stayed queued"
    for bus, consumer in zip(buses, consumers, strict=True):
        until(lambda c=consumer: b"after" in [record.value for record in c.poll(0.1)])
        consumer.close()
        bus.close()
    until(lambda: set(threading.enumerate()) <= threads, seconds=10)


def test_both_clients_send_a_key_to_the_same_partition(kafka_url):
    prefix, keyed = new_prefix(), [Message(b"x", b"key-%d" % number) for number in range(60)]
    for client in CLIENTS:
        with connect(kafka_url, prefix=prefix, client=client, partitions=5) as bus:
            bus.ensure_topics()
            bus.send("pages", keyed)
    with connect(kafka_url, prefix=prefix) as bus, bus.read("pages") as reader:
        places = {(record.key, record.partition) for record in take(reader, 120)}
    assert len(places) == 60
    assert len({partition for _, partition in places}) == 5
