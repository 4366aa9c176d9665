"""Local tables in SQLite. They hold nothing that reading the topics again would not bring back."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec
from filelock import FileLock

from taxostream import codec
from taxostream.errors import TaxostreamError

T = TypeVar("T")

FORMAT: Final = 1
"""Part of each file's name, so that a release with other tables builds its own."""

_WAIT_SECONDS: Final = 120


class Tables:
    """One database, in `folder` or else in memory. Processes may share it; threads may not."""

    def __init__(self, folder: Path | None = None, name: str = "") -> None:
        self.topic = folder.name if folder else ""
        """The `feedback` topic whose offsets they hold, which their folder is named for."""
        path = None if folder is None else folder / f"{name}-{FORMAT}.sqlite"
        self._path, self._place = path, str(path or ":memory:")
        with self._explained():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._place, _WAIT_SECONDS, isolation_level=None)
            if path:
                with FileLock(f"{path}.lock"):  # switching to WAL ignores the timeout
                    self._db.execute("PRAGMA journal_mode = WAL")
                self._db.execute("PRAGMA synchronous = NORMAL")
        self._opened = self._inode()
        self.define("CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value BLOB)")

    def define(self, schema: str) -> None:
        with self.writing():
            for statement in schema.split(";"):
                self.run(statement)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, and no other writer meanwhile. An inner one joins the outer."""
        yield from self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every query inside sees the same moment."""
        yield from self._transaction("BEGIN")

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """The rows of a statement."""
        try:
            return self._db.execute(sql, values).fetchall()
        except UnicodeEncodeError:
            return self.run(sql, [codec.encodable(v) if isinstance(v, str) else v for v in values])
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def deleted(self) -> bool:
        """Whether the file is gone, or another has its name. Writes would succeed, and be lost."""
        return self._inode() != self._opened

    def mark(self, name: str, kind: type[T], default: T) -> T:
        """A small value kept by name."""
        rows = self.run("SELECT value FROM marks WHERE name = ?", [name])
        return msgspec.json.decode(rows[0][0], type=kind) if rows else default

    def set_mark(self, name: str, value: object) -> None:
        self.run("REPLACE INTO marks VALUES (?, ?)", [name, codec.encode(value)])

    def close(self) -> None:
        self._db.close()

    def _inode(self) -> int | None:
        with suppress(OSError):
            return self._path.stat().st_ino if self._path else None
        return None

    def _transaction(self, begin: str) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        self.run(begin)
        try:
            yield
            self.run("COMMIT")
        finally:
            self._db.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> TaxostreamError:
        return TaxostreamError(
            f"{self._place}: cannot use it: {error}; check the disk, or delete the file to have "
            "it rebuilt"
        )
