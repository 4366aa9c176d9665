"""Giving, retracting and exporting labels."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from taxostream import codec
from taxostream.bus import Bus
from taxostream.errors import InputError
from taxostream.feedback.corpus import Corpus, Labelled
from taxostream.feedback.events import Feedback, Retraction, Review, checked
from taxostream.feedback.tables import Tables
from taxostream.files.pages import has_content
from taxostream.taxonomy import LabelError
from taxostream.taxonomy.names import quoted
from taxostream_services.operations.topics import catch_up, read_to_end, send_events

KEPT_REVIEWS: Final = 100_000


class Reviews:
    """The latest pages of `review` by id, as a local table."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        tables.define(
            """CREATE TABLE IF NOT EXISTS reviews
            (offset INTEGER PRIMARY KEY, page TEXT UNIQUE, event BLOB)"""
        )

    def catch_up(self, bus: Bus) -> None:
        topic = f"position in {bus.identity('review')}"
        if not (position := self.tables.mark(topic, int, 0)):
            self.tables.run("DELETE FROM reviews")  # of a topic that has been recreated
        position = max(position, bus.end_offsets("review")[0] - KEPT_REVIEWS)
        for records in read_to_end(bus, "review", position):
            with self.tables.writing():
                for record in records:
                    with suppress(InputError):
                        row = [record.offset, str(codec.decode(record.value, Review).id)]
                        self.tables.run("REPLACE INTO reviews VALUES (?,?,?)", [*row, record.value])
                end = records[-1].offset + 1
                self.tables.run("DELETE FROM reviews WHERE offset < ?", [end - KEPT_REVIEWS])
                self.tables.set_mark(topic, end)

    def find(self, id: str | int) -> Review | None:
        rows = self.tables.run("SELECT event FROM reviews WHERE page = ?", [str(id)])
        return codec.decode(rows[0][0], Review) if rows else None


def needs_content(label: Feedback) -> bool:
    """Whether it is an id and a label alone."""
    return bool(label.label) and label.id != "" and not has_content(label)


def filled(label: Feedback, reviews: Reviews) -> Feedback:
    """`label` with its page from `review`, or InputError. An uncertain pick is no audit."""
    page = reviews.find(label.id)
    if page is None:
        raise InputError(
            f'page {quoted(str(label.id))} is not on review; send its "title", "text", "html" or '
            '"url" with the label'
        )
    kind = "correction" if page.picked == "uncertain" else label.kind
    return replace(label, title=page.title, text=page.text, html=page.html, url=page.url, kind=kind)


def submit(bus: Bus, reviews: Reviews, label: Feedback) -> Feedback:
    """Send one label, and return it as sent."""
    if needs_content(label):
        reviews.catch_up(bus)
        label = filled(label, reviews)
    send_events(bus, "feedback", [checked(label)])
    return label


def retract(bus: Bus, corpus: Corpus, retraction: Retraction) -> list[Labelled]:
    """Withdraw labels and return them, or raise InputError if there are none."""
    if retraction.id is None and retraction.source is None:
        raise InputError("say which labels to retract: a page's id, or a source")
    catch_up(corpus, bus)
    found = corpus.matching(retraction)
    if not found:
        raise InputError("no standing label fits, so nothing was retracted; see `feedback export`")
    if retraction.id is not None:
        retraction = replace(retraction, offset=found[0].offset)
    send_events(bus, "feedback", [retraction])
    return found


def export(corpus: Corpus) -> Iterator[Feedback]:
    """Each page under its latest label, oldest first, as `train` and `send feedback` read it."""
    with corpus.tables.reading():
        taxonomy = corpus.taxonomy
        for label in corpus.labels():
            page = corpus.page(label)
            with suppress(LabelError):  # only an id tells two categories with one path apart
                if taxonomy.resolve(path := taxonomy.path(label.category)) == label.category:
                    page.label = path
            yield Feedback.of(page, label.kind, label.source)
