"""Records into pages, and results into messages."""

from operator import attrgetter

from taxostream import codec
from taxostream.bus import Message, Record
from taxostream.errors import InputError
from taxostream.events import Page, Result
from taxostream.feedback.events import Review
from taxostream_services.runtime.dead_letters import Refusal
from taxostream_services.runtime.service import Service

_NO_ID = 'the page has no "id", so its result could not be matched to it; add one'


def read_pages(records: list[Record]) -> tuple[list[Record], list[Page], list[Refusal]]:
    """The records that hold a page, those pages, and the other records."""
    try:
        pages = list(map(codec.decoder(Page).decode, map(attrgetter("value"), records)))
        if all(map(attrgetter("id"), pages)):
            return records, pages, []
    except codec.REFUSALS:
        pass
    readable, pages, refusals = [], [], []
    for record in records:
        try:
            page = codec.decode_unlabelled(record.value)
        except InputError as error:
            refusals.append(Refusal(record, "unreadable", str(error)))
            continue
        if page.id == "":
            refusals.append(Refusal(record, "no_id", _NO_ID))
        else:
            readable.append(record)
            pages.append(page)
    return readable, pages, refusals


def send_results(service: Service, records: list[Record], results: list[Result]) -> list[Refusal]:
    """Send each result under its page's key and headers; return those too large for the bus."""
    messages = [
        Message(value, record.key, record.headers)
        for record, value in zip(records, map(codec.encode, results), strict=True)
    ]
    try:
        service.send("results", messages)
    except InputError as error:
        if len(records) == 1:
            return [Refusal(records[0], "too_large", f"its result cannot be sent: {error}")]
        half = len(records) // 2
        first = send_results(service, records[:half], results[:half])
        return first + send_results(service, records[half:], results[half:])
    return []


def send_reviews(service: Service, reviews: list[Review]) -> list[Review]:
    """Send them and return those sent: one that is too large for the bus is passed over."""
    try:
        if reviews:
            service.send("review", [Message(codec.encode(review)) for review in reviews])
    except InputError:
        return [r for r in reviews if send_reviews(service, [r])] if reviews[1:] else []
    return reviews
