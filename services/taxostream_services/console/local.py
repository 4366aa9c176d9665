"""The console's copy of `feedback`, `review` and `drift`, so that showing a page asks no bus."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Final, NamedTuple, TypeVar

from taxostream.errors import UnavailableError
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.events import Incident
from taxostream.feedback.tables import Tables
from taxostream.taxonomy import Taxonomy
from taxostream_services.operations.labels import Reviews
from taxostream_services.operations.topics import catch_up
from taxostream_services.runtime.following import keep_following, news
from taxostream_services.runtime.service import Service

T = TypeVar("T")

_DRIFT_EVENTS: Final = 1_000
_REVIEW_SECONDS: Final = 1.0
_NOT_READ: Final = "the labels have not been read from the bus yet; try again shortly"


class Store(NamedTuple):
    corpus: Corpus
    reviews: Reviews

    @classmethod
    def open(cls, folder: Path) -> "Store":
        tables = Tables(folder, "corpus")
        return cls(Corpus(tables), Reviews(tables))


class _Clerk:
    """A thread with a connection of its own to the tables, which threads may not share."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._open: tuple[object, Store] | None = None

    def run(self, session: "_Session | None", task: Callable[[Store], T]) -> T:
        if session is None:
            raise UnavailableError(_NOT_READ)
        return self._thread.submit(lambda: task(self._store(session))).result()

    def _store(self, session: "_Session") -> Store:
        if self._open is None or self._open[0] is not session:
            before, self._open = self._open, (session, Store.open(session.folder))
            if before:
                before[1].corpus.tables.close()
        return self._open[1]


class _Session(NamedTuple):
    """One spell of following. The next may find other files under the same folder."""

    folder: Path


class Local:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._session: _Session | None = None
        self._reader, self._writer = _Clerk(), _Clerk()
        self.taxonomy = Taxonomy([])
        """The one that labels resolve against, which may be ahead of the serving version's."""
        self.drift: deque[Incident] = deque(maxlen=_DRIFT_EVENTS)
        service.every(1, lambda: keep_following(service, self._follow))

    @property
    def ready(self) -> bool:
        return self._session is not None

    def read(self, task: Callable[[Store], T]) -> T:
        return self._reader.run(self._session, task)

    def change(self, task: Callable[[Store], T]) -> T:
        """Run tasks one at a time, each with every label that was sent before it."""
        if fault := self._service.health.faults()["bus"]:
            raise UnavailableError(f"nothing was done, since the bus is not well: {fault}")

        def up_to_date(store: Store) -> T:
            catch_up(store.corpus, self._service.bus)
            return task(store)

        return self._writer.run(self._session, up_to_date)

    def _follow(self, folder: Path) -> None:
        bus, store = self._service.bus, Store.open(folder)
        session, due = _Session(folder), 0.0
        with closing(store.corpus.tables):
            catch_up(store.corpus, bus)
            start, deleted = store.corpus.position, store.corpus.tables.deleted
            for records, incidents in news(self._service, folder, start, deleted):
                if self._session is session:
                    self.drift.extend(incidents)
                else:
                    self.drift = deque(incidents, _DRIFT_EVENTS)
                if records:
                    store.corpus.apply(records)
                if time.monotonic() >= due:
                    store.reviews.catch_up(bus)
                    due = time.monotonic() + _REVIEW_SECONDS
                self.taxonomy, self._session = store.corpus.taxonomy, session
