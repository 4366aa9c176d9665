"""The embedded bus: a SQLite file a topic, shared by the processes of one machine."""

import math
import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Final
from urllib.parse import quote

from filelock import BaseFileLock, Timeout

from taxostream.bus.port import (
    FEEDBACK,
    TOPICS,
    Bus,
    BusOptions,
    Consumer,
    Message,
    Offsets,
    Reader,
    Record,
)
from taxostream.bus.sqlite_topic import TopicFile, file_lock
from taxostream.errors import UnavailableError

IDLE_SECONDS: Final = 0.005
REBALANCE_SECONDS: Final = 0.2


class SqliteBus(Bus):
    def __init__(self, folder: Path, options: BusOptions) -> None:
        super().__init__(options)
        self._folder = folder
        self._files = {name: TopicFile(folder, name) for name in map(self._name, TOPICS)}

    def ensure_topics(self) -> None:
        for topic in TOPICS:
            self._files[self._name(topic)].create(self.options.partitions_of(topic))

    def consume(self, topic: str, group: str) -> Consumer:
        return SqliteConsumer(TopicFile(self._folder, self._name(topic)), group)

    def read(self, topic: str, start: Offsets | None = None) -> Reader:
        file = TopicFile(self._folder, self._name(topic))
        return SqliteReader(file, {part: (start or {}).get(part, 0) for part in file.ends()})

    def end_offsets(self, topic: str) -> dict[int, int]:
        return self._files[self._name(topic)].ends()

    def identity(self, topic: str) -> str:
        return self._files[self._name(topic)].identity()

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _start_offsets(self, topic: str) -> dict[int, int]:
        return self._files[self._name(topic)].starts()

    def _committed(self, topic: str, group: str) -> dict[int, int]:
        return self._files[self._name(topic)].committed(group)

    def _send(self, name: str, messages: Sequence[Message]) -> None:
        file = self._files[name]
        if name != self._name(FEEDBACK):
            # A page waits for its result, so a full topic holds the sender back instead.
            only_consumed = name == self._name("pages")
            deadline = time.monotonic() + self.options.timeout
            while not file.trim(self.options.retention_bytes, only_consumed):
                if time.monotonic() > deadline:
                    raise UnavailableError(
                        f"{name}: it is full of pages that wait for a result; run a classifier, "
                        "or raise the bus setting retention_bytes"
                    )
                time.sleep(0.05)
        file.append(messages)


class SqliteReader(Reader):
    def __init__(self, file: TopicFile, positions: dict[int, int]) -> None:
        self._file = file
        self._positions = positions

    def poll(self, timeout: float = 1.0) -> list[Record]:
        deadline = time.monotonic() + timeout
        while not (records := self._take()) and time.monotonic() < deadline:
            time.sleep(IDLE_SECONDS)
        return records

    def close(self) -> None:
        self._file.close()

    def _take(self) -> list[Record]:
        return self._file.take(self._positions)


class SqliteConsumer(SqliteReader, Consumer):
    """A member is a file lock, and so is its hold on a partition.

    The system releases both when the process dies, so there are no heartbeats and no clock to
    trust. Each member counts the living ones and takes every n-th partition once it is free.
    """

    def __init__(self, file: TopicFile, group: str) -> None:
        super().__init__(file, {})
        self._group = group
        self._partitions = len(file.ends())
        self._folder = file.path.with_name(f"{file.name}.group-{quote(group, safe='')}")
        self._held: dict[int, BaseFileLock] = {}
        self._uncommitted: dict[int, int] = {}
        self._balanced_at = -math.inf
        self._roll_call = file_lock(self._folder / "roll-call")
        self._member_path = self._folder / f"{secrets.token_hex(8)}.member"
        self._member = file_lock(self._member_path)
        with file.explained(), self._roll_call:
            self._member.acquire()

    def commit(self) -> bool:
        offsets = {part: end for part, end in self._uncommitted.items() if part in self._held}
        if offsets:
            self._file.commit(self._group, offsets)
        complete = len(offsets) == len(self._uncommitted)
        self._uncommitted.clear()
        return complete

    def close(self) -> None:
        for lock in (*self._held.values(), self._member):
            lock.release()
        self._held.clear()
        super().close()

    def _take(self) -> list[Record]:
        if time.monotonic() - self._balanced_at > REBALANCE_SECONDS:
            with self._file.explained():
                self._rebalance()
            self._balanced_at = time.monotonic()
        before = dict(self._positions)
        records = super()._take()
        self._uncommitted.update(self._positions.items() - before.items())
        return records

    def _rebalance(self) -> None:
        with self._roll_call:
            others = [path for path in self._folder.glob("*.member") if path != self._member_path]
            members = sorted([self._member_path, *filter(_alive, others)])
        share = set(range(members.index(self._member_path), self._partitions, len(members)))
        for part in self._held.keys() - share:
            del self._positions[part]
            self._held.pop(part).release()
        for part in share - self._held.keys():
            if lock := _try_lock(self._folder / f"{part}.partition"):
                self._positions[part] = self._file.committed(self._group).get(part, 0)
                self._held[part] = lock
                self._uncommitted.pop(part, None)


def _try_lock(path: Path) -> BaseFileLock | None:
    lock = file_lock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _alive(member: Path) -> bool:
    """Whether the member's process still holds its lock. If not, its file is cleared away."""
    lock = _try_lock(member)
    if lock:
        lock.release()
        member.unlink(missing_ok=True)
    return lock is None
