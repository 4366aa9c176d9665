"""One topic of the embedded bus: a SQLite file that several processes share."""

import random
import secrets
import sqlite3
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

import msgspec
from filelock import FileLock

from taxostream import limits
from taxostream.bus.port import Headers, Message, Offsets, Record, missing_topic, runs
from taxostream.errors import TaxostreamError

FORMAT: Final = 1
CHUNK_MESSAGES: Final = 100
CHUNK_BYTES: Final = limits.MIB

# A row of `chunks` is a run of one partition's messages as MessagePack, ending before offset
# `next`, so that SQLite works once a run and not once a message. Offsets come from `partitions`,
# and so go on rising when old chunks are deleted.
SCHEMA: Final = (
    "CREATE TABLE topic (identity TEXT, bytes INTEGER)",
    "CREATE TABLE partitions (part INTEGER PRIMARY KEY, next INTEGER)",
    "CREATE TABLE chunks (part INTEGER, next INTEGER, count INTEGER, time REAL, body BLOB)",
    "CREATE UNIQUE INDEX chunks_in_order ON chunks (part, next)",
    "CREATE TABLE commits (part INTEGER, team TEXT, next INTEGER, PRIMARY KEY (part, team))",
    f"PRAGMA user_version = {FORMAT}",
)

_decode = msgspec.msgpack.Decoder(list[tuple[bytes, bytes | None, Headers]]).decode


def file_lock(path: Path) -> FileLock:
    """A lock that the system releases when its process dies."""
    return FileLock(path, thread_local=False, poll_interval=0.001)


class TopicFile:
    """A connection to a topic's file. Threads may share it."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.path = folder.absolute() / f"{name}.sqlite"
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._mutex = threading.RLock()
        # SQLite's own wait for its write lock backs off to seconds, and the switch to WAL does
        # not wait at all, so writers queue here first.
        self._writers = file_lock(self.path.with_suffix(".lock"))

    def create(self, partitions: int) -> None:
        with self._mutex, self.explained(), self._writers, closing(self._connect("rwc")) as db:
            if self._format(db):
                return
            db.execute("PRAGMA journal_mode = WAL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statement in SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO topic VALUES (?, 0)", (secrets.token_hex(16),))
                db.executemany("INSERT INTO partitions VALUES (?, 0)", zip(range(partitions)))

    def identity(self) -> str:
        return str(self._rows("SELECT identity FROM topic")[0][0])

    def ends(self) -> dict[int, int]:
        return dict(self._rows("SELECT part, next FROM partitions"))

    def starts(self) -> dict[int, int]:
        oldest = "SELECT next - count FROM chunks WHERE part = p.part ORDER BY next LIMIT 1"
        return dict(self._rows(f"SELECT part, coalesce(({oldest}), next) FROM partitions p"))

    def committed(self, group: str) -> dict[int, int]:
        return dict(self._rows("SELECT part, next FROM commits WHERE team = ?", group))

    def commit(self, group: str, offsets: Offsets) -> None:
        # Not forced to disk: a commit lost with the power only repeats some messages.
        with self._transaction("NORMAL") as db:
            rows = [(part, group, offset) for part, offset in offsets.items()]
            db.executemany("REPLACE INTO commits VALUES (?, ?, ?)", rows)

    def append(self, messages: Sequence[Message]) -> None:
        """Store all of them durably, or none."""
        chunks = [
            (part, len(run), msgspec.msgpack.encode([(m.value, m.key, m.headers) for m in run]))
            for part, run in _spread(messages, len(self.ends()))
        ]
        with self._transaction("FULL") as db:
            now = time.time()
            for part, count, body in chunks:
                db.execute("UPDATE partitions SET next = next + ? WHERE part = ?", (count, part))
                db.execute(
                    "INSERT INTO chunks SELECT part, next, ?, ?, ? FROM partitions WHERE part = ?",
                    (count, now, body, part),
                )
            db.execute("UPDATE topic SET bytes = bytes + ?", (sum(len(c[2]) for c in chunks),))

    def trim(self, size: int, only_consumed: bool) -> bool:
        """Delete the oldest chunks until at most `size` bytes are left; say whether that worked."""
        if self._rows("SELECT bytes FROM topic")[0][0] <= size:
            return True
        consumed = "next <= (SELECT max(next) FROM commits WHERE part = chunks.part)"
        query = f"SELECT rowid, length(body) FROM chunks WHERE NOT ? OR {consumed} ORDER BY rowid"
        with self._transaction("NORMAL") as db:
            left: int = db.execute("SELECT bytes FROM topic").fetchall()[0][0]
            doomed = []
            with closing(db.execute(query, (only_consumed,))) as rows:
                for row, length in rows:
                    if left <= size:
                        break
                    doomed.append((row,))
                    left -= length
            db.executemany("DELETE FROM chunks WHERE rowid = ?", doomed)
            db.execute("UPDATE topic SET bytes = ?", (left,))
        return left <= size

    def take(self, positions: dict[int, int]) -> list[Record]:
        """One batch of what follows `positions`, which it then advances."""
        behind = [
            # Past the end means that the topic was recreated: start again, as Kafka does.
            (part, positions[part] if positions[part] < end else 0)
            for part, end in self.ends().items()
            if positions.get(part, end) != end
        ]
        random.shuffle(behind)  # so that a backlog in one partition starves no other
        query = "SELECT next, count, time, body FROM chunks WHERE part=? AND next>? ORDER BY next"
        records: list[Record] = []
        reached = {}
        room = limits.BATCH_BYTES
        with self._connection() as db:
            for part, start in behind:
                # A cursor left open would stop checkpoints, and the WAL would grow.
                with closing(db.execute(query, (part, start))) as rows:
                    for end, count, stamp, body in rows:
                        if len(records) + count > limits.POLL_MESSAGES or len(body) > room:
                            break
                        room -= len(body)
                        records += [
                            Record(value, key, headers, part, offset, stamp)
                            for offset, (value, key, headers) in enumerate(
                                _decode(body), end - count
                            )
                            if offset >= start
                        ]
                        reached[part] = end
        positions.update(reached)
        return records

    def close(self) -> None:
        with self._mutex:
            if self._db is not None:
                self._db.close()
                self._db = None

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            cause = getattr(error, "strerror", None) or error
            # SQLite calls most failures on a full disk "disk I/O error".
            raise TaxostreamError(
                f"{self.path}: cannot use it: {cause}; check that its disk has room and that "
                "its folder is writable"
            ) from error

    def _rows(self, query: str, *arguments: object) -> list[tuple[int, int]]:
        with self._connection() as db:
            return db.execute(query, arguments).fetchall()

    @contextmanager
    def _transaction(self, synchronous: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, self._writers, db:
            db.execute(f"PRAGMA synchronous = {synchronous}")
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._mutex, self.explained():
            # Checked every time: writes to a file that was deleted would succeed, and be lost.
            try:
                inode = self.path.stat().st_ino
            except FileNotFoundError:
                raise missing_topic(self.name) from None
            if self._db is None or inode != self._inode:
                self.close()
                self._db = self._connect("rw")
                if not self._format(self._db):
                    raise missing_topic(self.name)
                self._inode = inode
            yield self._db

    def _connect(self, mode: str) -> sqlite3.Connection:
        self._inode = 0
        db = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}",
            uri=True,
            timeout=60,
            isolation_level=None,
            check_same_thread=False,
        )
        db.execute(f"PRAGMA journal_size_limit = {2 * limits.BATCH_BYTES}")
        return db

    def _format(self, db: sqlite3.Connection) -> int:
        found: int = db.execute("PRAGMA user_version").fetchall()[0][0]
        if found > FORMAT:
            raise TaxostreamError(
                f"{self.path}: format {found} is newer than this release reads ({FORMAT}); "
                "upgrade taxostream"
            )
        return found


def _spread(
    messages: Sequence[Message], partitions: int
) -> Iterator[tuple[int, Sequence[Message]]]:
    """Cut into chunks: messages with a key go by its hash, the others round the partitions."""
    by_partition: dict[int | None, list[Message]] = defaultdict(list)
    for message in messages:
        key = message.key if partitions > 1 else None  # one partition has one order
        by_partition[None if key is None else zlib.crc32(key) % partitions].append(message)
    for part, members in by_partition.items():
        chunks = runs(members, CHUNK_MESSAGES, CHUNK_BYTES)
        for turn, run in enumerate(chunks, random.randrange(partitions)):
            yield turn % partitions if part is None else part, run
