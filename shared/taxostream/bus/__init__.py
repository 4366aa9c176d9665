"""The bus that events travel on: Kafka, or SQLite in the home folder."""

from pathlib import Path

from taxostream.bus.port import (
    TOPICS,
    Batch,
    Bus,
    BusOptions,
    Consumer,
    Message,
    Offsets,
    Reader,
    Record,
)

__all__ = [
    "TOPICS",
    "Batch",
    "Bus",
    "BusOptions",
    "Consumer",
    "Message",
    "Offsets",
    "Reader",
    "Record",
    "open_bus",
]


def open_bus(url: str | None, home: Path, options: BusOptions | None = None) -> Bus:
    """Kafka for `kafka://host:9092[,host:9092]`; without a URL, the embedded bus in `home`.

    A bad URL raises `InputError`. Nothing connects before the first call, so a service can start
    while Kafka is down.
    """
    if url:
        from taxostream.bus.kafka import KafkaBus

        return KafkaBus(url, options or BusOptions())
    from taxostream.bus.sqlite import SqliteBus

    return SqliteBus(home / "bus", options or BusOptions())
