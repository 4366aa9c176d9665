"""What both sides of the bus promise. It carries bytes and knows nothing of pages.

Every call that needs the server raises `UnavailableError` when it does not answer, and may be
repeated later on the same object. A missing topic or a refused permission is a `TaxostreamError`.
A `Bus` may be shared by threads; a `Reader` or `Consumer` belongs to one thread at a time.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Final, Literal, Self, TypeVar

from msgspec import Struct

from taxostream import limits
from taxostream.errors import InputError, TaxostreamError

FEEDBACK: Final = "feedback"
TOPICS: Final = ("pages", "results", FEEDBACK, "review", "drift", "dead-letters")
PARALLEL_TOPICS: Final = ("pages", "results")
"""The others have one partition, and so one order."""

HEADER_BYTES: Final = 64 << 10
"""Room for a message's key and headers, on top of `limits.EVENT_BYTES`."""

Headers = Sequence[tuple[str, bytes | None]]
Offsets = Mapping[int, int]
"""For each partition, the offset of the next message. Offsets rise, not always by one."""


class Message(Struct, gc=False):
    """What is sent. Messages with the same key keep their order."""

    value: bytes
    key: bytes | None = None
    headers: Headers = ()


class Record(Message, gc=False):
    """What is read. A null value reads as empty; `timestamp` is in seconds since the epoch."""

    partition: int = 0
    offset: int = 0
    timestamp: float = 0.0


M = TypeVar("M", bound=Message)


class BusOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """Settings of the bus. Each side ignores those of the other."""

    prefix: str = "taxostream."
    partitions: int = 12
    """Of `pages` and `results`, when they are created: the most consumers that share the work."""
    timeout: float = 10.0
    """Seconds to wait for Kafka, or for room in `pages`, before `UnavailableError`."""
    session_timeout: float = 10.0
    """Seconds until Kafka gives a dead consumer's partitions to the others."""
    retention_bytes: int = 1024 * limits.MIB
    """What each embedded topic but `feedback` keeps."""
    client: Literal["kafka-python", "confluent"] = "kafka-python"
    kafka: Mapping[str, str | int | bool] = {}
    """`security_protocol`, `sasl_*` and `ssl_*`, under kafka-python's names for either client."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{0,200}", self.prefix):
            raise InputError(
                f"topic prefix {self.prefix!r}: use at most 200 letters, digits, '.', '_' and '-'"
            )
        for name in ("partitions", "timeout", "session_timeout", "retention_bytes"):
            if not getattr(self, name) > 0:
                raise InputError(f"bus setting {name}: it must be above 0")

    def __repr__(self) -> str:
        return f"BusOptions(prefix={self.prefix!r}, ...)"  # `kafka` holds passwords

    def partitions_of(self, topic: str) -> int:
        return self.partitions if topic in PARALLEL_TOPICS else 1


class Closing(ABC):
    @abstractmethod
    def close(self) -> None:
        """Let go of connections and partitions. It commits nothing and may be repeated."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Reader(Closing):
    """Reads one topic, each partition in order."""

    @abstractmethod
    def poll(self, timeout: float = 1.0) -> list[Record]:
        """The next records, as soon as there is one; none after about `timeout` seconds.

        It returns at most `limits.POLL_MESSAGES` records, of at most `limits.BATCH_BYTES` in
        all unless there is only one. While Kafka is down it returns nothing and raises
        nothing, so ask `Bus.healthy`; to catch up, read until `Bus.end_offsets`.
        """


@dataclass(frozen=True, slots=True)
class Batch:
    records: list[Record]
    commit: Callable[[], bool]


class Consumer(Reader):
    """One member of a group. The members share a topic, and each record reaches at least one."""

    @abstractmethod
    def commit(self) -> bool:
        """Mark everything polled so far as done, so never poll on past a batch that failed.

        False means that it was not recorded (a rebalance, or the server is away) and the records
        may come again, here or to another member. Carry on either way.
        """

    def batches(self, stopped: Callable[[], bool], timeout: float = 0.2) -> Iterator[Batch]:
        """Yield batches that hold records, until `stopped()`, which is asked before each poll."""
        while not stopped():
            if records := self.poll(timeout):
                yield Batch(records, self.commit)


class Bus(Closing):
    """The topics of one installation. Callers name them without the prefix, as in `TOPICS`."""

    def __init__(self, options: BusOptions) -> None:
        self.options = options

    @abstractmethod
    def ensure_topics(self) -> None:
        """Create those of `TOPICS` that are missing; with none missing, it needs no right to.

        Raises `InputError` if `feedback` has several partitions, compaction or expiry.
        """

    def send(self, topic: str, messages: Sequence[Message]) -> None:
        """Return once every message is stored durably.

        A message that is too large raises `InputError` before any is sent. After any other error
        some may have been stored, and nothing stays queued: send them all again.
        """
        name = self._name(topic)
        for message in messages:
            size = len(message.value)
            if message.headers or len(message.key or b"") > HEADER_BYTES:
                extra = len(message.key or b"") + _header_bytes(message.headers)
                size += max(0, extra - HEADER_BYTES)
            if size > limits.EVENT_BYTES:
                raise InputError(
                    f"{name}: an event of {size:,} bytes is over the limit of "
                    f"{limits.EVENT_BYTES:,}; shorten it"
                )
        if messages:
            self._send(name, messages)

    @abstractmethod
    def consume(self, topic: str, group: str) -> Consumer:
        """Join `group` (the prefix is added) at its committed offsets, or else the earliest."""

    @abstractmethod
    def read(self, topic: str, start: Offsets | None = None) -> Reader:
        """Read without a group, from `start`; a partition it leaves out, from the earliest kept.

        For new messages only, pass `end_offsets(topic)`.
        """

    @abstractmethod
    def end_offsets(self, topic: str) -> dict[int, int]:
        """For every partition, the offset after its last message: 0 if it never had one."""

    def lag(self, topic: str, group: str) -> int:
        """How many of the messages still kept `group` has not committed."""
        starts, committed = self._start_offsets(topic), self._committed(topic, group)
        return sum(
            max(0, end - max(starts.get(part, 0), committed.get(part, 0)))
            for part, end in self.end_offsets(topic).items()
        )

    @abstractmethod
    def identity(self, topic: str) -> str:
        """A text that changes when the topic is recreated, and differs between clusters.

        Keep it beside stored offsets: under another identity they mean nothing.
        """

    def healthy(self) -> bool:
        """Whether `pages` can be reached now. It asks the server, so keep it off hot paths."""
        try:
            self.end_offsets("pages")
        except TaxostreamError:
            return False
        return True

    @abstractmethod
    def _send(self, name: str, messages: Sequence[Message]) -> None: ...

    @abstractmethod
    def _start_offsets(self, topic: str) -> dict[int, int]: ...

    @abstractmethod
    def _committed(self, topic: str, group: str) -> dict[int, int]: ...

    def _name(self, topic: str) -> str:
        if topic not in TOPICS:
            raise InputError(f"no topic {topic!r}; choose one of {', '.join(TOPICS)}")
        return self.options.prefix + topic


def missing_topic(name: str) -> TaxostreamError:
    return TaxostreamError(f"{name}: there is no such topic; run `taxostream init` first")


def runs(messages: Sequence[M], count: int, size: int) -> Iterator[Sequence[M]]:
    """Cut into runs of at most `count` messages and `size` bytes, or of one message."""
    sizes = [
        len(m.value) + len(m.key or b"") + (_header_bytes(m.headers) if m.headers else 0)
        for m in messages
    ]
    totals = list(accumulate(sizes))
    start = before = 0
    while start < len(messages):
        end = min(start + count, max(start + 1, bisect_right(totals, before + size)))
        yield messages[start:end]
        start, before = end, totals[end - 1]


def _header_bytes(headers: Headers) -> int:
    return sum([len(name.encode()) + len(value or b"") + 8 for name, value in headers])
