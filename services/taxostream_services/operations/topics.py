"""Reading the topics that have one order, and the local tables that they fill."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from taxostream import codec
from taxostream.bus import Bus, Message, Record
from taxostream.errors import InputError, UnavailableError
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.events import Incident
from taxostream.feedback.tables import Tables
from taxostream_services.settings import Settings


def feedback_topic(bus: Bus) -> str:
    """A name for this `feedback` topic, to keep beside its offsets. A recreated one has another."""
    return hashlib.sha256(bus.identity("feedback").encode()).hexdigest()[:16]


def local_folder(settings: Settings, bus: Bus) -> Path:
    """Where local state is kept. `Tables.topic` is its name."""
    return settings.home.expanduser() / "local" / feedback_topic(bus)


def read_to_end(bus: Bus, topic: str, start: int = 0) -> Iterator[list[Record]]:
    """Batches of a topic with one partition, from `start` until at least its present end."""
    end = bus.end_offsets(topic)[0]
    if start >= end:
        return
    with bus.read(topic, {0: start}) as reader:
        heard = time.monotonic()
        while start < end:
            if records := reader.poll():
                yield records
                start, heard = records[-1].offset + 1, time.monotonic()
            elif topic != "feedback" and not bus.lag(topic, "uncommitted"):
                return  # all that it held has expired
            elif time.monotonic() - heard > bus.options.timeout:
                raise UnavailableError(f"{topic}: the bus stopped answering; try again")


def catch_up(corpus: Corpus, bus: Bus) -> None:
    for records in read_to_end(bus, "feedback", corpus.position):
        corpus.apply(records)


def open_tables(settings: Settings, bus: Bus) -> "closing[Tables]":
    """The tables that all processes with this home folder share."""
    return closing(Tables(local_folder(settings, bus), "corpus"))


@contextmanager
def open_corpus(settings: Settings, bus: Bus) -> Iterator[Corpus]:
    """The corpus as of now."""
    with open_tables(settings, bus) as tables:
        corpus = Corpus(tables)
        catch_up(corpus, bus)
        yield corpus


def incidents_in(records: Sequence[Record]) -> list[Incident]:
    """The events among records of `drift`. Whatever else someone wrote there is passed over."""
    events = []
    for record in records:
        with suppress(InputError):
            events.append(codec.decode(record.value, Incident))
    return events


def send_events(bus: Bus, topic: str, events: Sequence[object]) -> None:
    bus.send(topic, [Message(codec.encode(event)) for event in events])
