"""Setting aside a message that cannot be used, so that the rest go on."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from taxostream import codec, limits
from taxostream.bus import Message, Record
from taxostream_services.runtime.service import Service

log = logging.getLogger(__name__)

_REASON_CHARACTERS = 2_000
_PAYLOAD_BYTES = (limits.EVENT_BYTES - 8 * _REASON_CHARACTERS) * 3 // 4
"""What fits in an event as base64, beside a reason whose every character is escaped."""


class Refusal(NamedTuple):
    """`kind` labels the metric and the log. `reason` may quote the message, so it does neither."""

    record: Record
    kind: Literal["unreadable", "no_id", "too_large"]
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
    letters = (
        DeadLetter(
            name, r.partition, r.offset, reason[:_REASON_CHARACTERS], r.value[:_PAYLOAD_BYTES]
        )
        for r, _, reason in refusals
    )
    service.send("dead-letters", [Message(codec.encode(letter)) for letter in letters])
    for kind, count in Counter(refusal.kind for refusal in refusals).items():
        service.metrics.dead_letters.labels(kind).inc(count)
        log.warning("%d of %s went to dead-letters: %s", count, name, kind, extra={"count": count})
