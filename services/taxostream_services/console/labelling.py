"""The review queue: which page each labeller gets, and sending and undoing their labels.

What is labelled is read from the corpus, so it holds across restarts and other senders. Only who
is looking at what, and what they skipped, is in memory.
"""

import secrets
import time
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from taxostream import Page, codec
from taxostream.bus import Bus
from taxostream.errors import InputError
from taxostream.feedback.corpus import Labelled
from taxostream.feedback.events import Feedback, Retraction, Review
from taxostream.registry import ConflictError
from taxostream.taxonomy.names import quoted
from taxostream_services.console.local import Local, Store
from taxostream_services.operations.labels import retract, submit
from taxostream_services.operations.topics import catch_up

MOST_COUNTED: Final = 1_000
_HOLD_SECONDS: Final = 600.0
_SKIP_SECONDS: Final = 86_400.0
_UNDO_EVENTS: Final = 50_000
"""How far back on `feedback` a labeller's last label is looked for."""


class Turn(NamedTuple):
    """What one labeller sees. `offset` is that of `review`."""

    offset: int
    review: Review | None
    waiting: int
    skipped: int
    last: tuple[Labelled, Page] | None
    """What an undo would withdraw."""


@dataclass
class _Seat:
    holding: int = -1
    seen: float = 0.0
    skipped: set[int] = field(default_factory=set)


class Queue:
    """A labeller is a `source`. Seats are touched only inside `Local.read`, so by one thread."""

    def __init__(self, bus: Bus, local: Local) -> None:
        self._bus, self._local = bus, local
        self._seats: dict[str, _Seat] = {}

    def waiting(self) -> int:
        """The pages on `review` that have no label, counted up to `MOST_COUNTED`."""
        return len(self._local.read(lambda store: _unlabelled(store, MOST_COUNTED)))

    def turn(self, source: str) -> Turn:
        """The page that `source` holds, or else the newest that nobody holds."""

        def choose(store: Store) -> Turn:
            seat = self._seat(source)
            since = seat.seen - _HOLD_SECONDS
            held = {s.holding for s in self._seats.values() if s is not seat and s.seen > since}
            with store.corpus.tables.reading():
                found = _unlabelled(store, MOST_COUNTED + len(seat.skipped) + len(held))
                free = [at for at in found if at not in held and at not in seat.skipped]
                if seat.holding in held or not _unlabelled(store, 1, seat.holding):
                    seat.holding = free[0] if free else -1
                review, label = _review(store, seat.holding), _last(store, source)
                last = (label, store.corpus.page(label)) if label else None
            skipped = len(seat.skipped.intersection(found))
            return Turn(
                seat.holding, review, min(len(found) - skipped, MOST_COUNTED), skipped, last
            )

        return self._local.read(choose)

    def skip(self, source: str, offset: int) -> None:
        def pass_over(_: Store) -> None:
            seat = self._seat(source)
            seat.skipped.add(offset)
            seat.holding = -1

        self._local.read(pass_over)

    def unskip(self, source: str) -> None:
        self._local.read(lambda _: self._seat(source).skipped.clear())

    def leave(self, source: str) -> None:
        self._local.read(lambda _: self._seats.pop(source, None))

    def label(self, source: str, offset: int, label: str) -> Feedback:
        """Label the page at `offset` of `review`, unless it has a label by now."""

        def send(store: Store) -> Feedback:
            store.reviews.catch_up(self._bus)
            review = _review(store, offset)
            if review is None:
                raise ConflictError("that page has left the queue or changed, so nothing was sent")
            for standing in store.corpus.matching(Retraction(review.id)):
                raise ConflictError(
                    f"that page was labelled {quoted(standing.category)} meanwhile, by "
                    f"{quoted(standing.source or 'no source')}, so nothing was sent"
                )
            if not label.strip():
                raise InputError("no category was chosen, so nothing was sent")
            category = store.corpus.taxonomy.resolve(label)
            # With an event of its own, a label can be given again after an undo.
            given = Feedback(review.id, label=category, source=source, event=secrets.token_hex(8))
            sent = submit(self._bus, store.reviews, given)
            catch_up(store.corpus, self._bus)
            return sent

        return self._local.change(send)

    def undo(self, source: str, offset: int) -> None:
        """Retract the last label of `source`, if that is at `offset`, and give its page back."""

        def withdraw(store: Store) -> str:
            last = _last(store, source)
            if last is None or last.offset != offset:
                raise ConflictError("that is no longer your last label, so nothing was undone")
            retract(self._bus, store.corpus, Retraction(last.page, source, offset=offset))
            catch_up(store.corpus, self._bus)
            return last.page

        def hand_back(store: Store) -> None:
            for (at,) in store.corpus.tables.run(
                "SELECT offset FROM reviews WHERE page = ?", [page]
            ):
                self._seat(source).holding = at

        page = self._local.change(withdraw)
        self._local.read(hand_back)

    def _seat(self, source: str) -> _Seat:
        now = time.monotonic()
        self._seats = {
            name: seat
            for name, seat in self._seats.items()
            if now - seat.seen < (_SKIP_SECONDS if seat.skipped else _HOLD_SECONDS)
        }
        seat = self._seats.setdefault(source, _Seat())
        seat.seen = now
        return seat


def _unlabelled(store: Store, most: int, only: int | None = None) -> list[int]:
    """Offsets of `review`, newest first."""
    where = "1" if only is None else f"offset = {only:d}"
    rows = store.corpus.tables.run(
        f"""SELECT offset FROM reviews WHERE {where}
        AND NOT EXISTS (SELECT 1 FROM labels WHERE labels.page = reviews.page AND current)
        ORDER BY offset DESC LIMIT ?""",
        [most],
    )
    return [offset for (offset,) in rows]


def _review(store: Store, offset: int) -> Review | None:
    rows = store.corpus.tables.run("SELECT event FROM reviews WHERE offset = ?", [offset])
    return codec.decode(rows[0][0], Review) if rows else None


def _last(store: Store, source: str) -> Labelled | None:
    rows = store.corpus.tables.run(
        """SELECT offset, page, category, kind, source, at, size FROM labels
        WHERE offset >= ? AND source = ? AND retracted_by IS NULL ORDER BY offset DESC LIMIT 1""",
        [store.corpus.position - _UNDO_EVENTS, source],
    )
    return Labelled(*rows[0]) if rows else None
