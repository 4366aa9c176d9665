"""Setting aside a message that cannot be used, so that the rest go on."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from taxostream import codec, limits
from taxostream.bus import Message, Record
from taxostream.errors import InputError
from taxostream_services.runtime.service import Service

log = logging.getLogger(__name__)

_REASON_CHARACTERS = 2_000
_PAYLOAD_BYTES = (limits.EVENT_BYTES - 8 * _REASON_CHARACTERS) * 3 // 4
"""What fits in an event as base64, beside a reason whose every character is escaped."""
_SHORT_PAYLOAD_BYTES = 256 << 10
"""What fits a topic that someone else made with Kafka's default limit."""


class Refusal(NamedTuple):
    """`kind` labels the metric and the log. `reason` may quote the message, so it does neither."""

    record: Record
    kind: Literal["unreadable", "no_id", "too_large", "bad_feedback"]
    reason: str


class DeadLetter(Struct):
    """An event of `dead-letters`."""

    topic: str
    partition: int
    offset: int
    reason: str
    payload: bytes


def send_dead_letters(service: Service, topic: str, refusals: Sequence[Refusal]) -> None:
    """Return once the bus has acknowledged a dead letter for each refused record of `topic`."""
    name = service.settings.prefix + topic

    def send(most: int) -> None:
        letters = (
            DeadLetter(name, r.partition, r.offset, reason[:_REASON_CHARACTERS], r.value[:most])
            for r, _, reason in refusals
        )
        service.send("dead-letters", [Message(codec.encode(letter)) for letter in letters])

    try:
        send(_PAYLOAD_BYTES)
    except InputError:
        send(_SHORT_PAYLOAD_BYTES)
    for kind, count in Counter(refusal.kind for refusal in refusals).items():
        service.metrics.dead_letters.labels(kind).inc(count)
        log.warning("%d of %s went to dead-letters: %s", count, name, kind, extra={"count": count})
