"""The registry in the home folder, shared by the processes of one machine."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from taxostream.atomic import write_atomically
from taxostream.errors import TaxostreamError
from taxostream.registry.store import Store


class FolderStore(Store):
    """A file a record, replaced atomically, so only writers take the lock.

    A record's first line is the time at which it expires, or empty.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.place = str(folder)

    def get(self, name: str) -> bytes | None:
        content = self._content(self._folder / name)
        if content is None:
            return None
        expiry, _, value = content.partition(b"\n")
        return None if expiry.isdigit() and int(expiry) <= time.time_ns() else value

    def swap(
        self,
        name: str,
        value: bytes | None,
        expected: Mapping[str, bytes | None],
        seconds: float | None = None,
    ) -> bool:
        with self._explained(), FileLock(self._folder / ".lock"):
            if any(self.get(other) != content for other, content in expected.items()):
                return False
            if value is None:
                (self._folder / name).unlink(missing_ok=True)
            else:
                expiry = b"" if seconds is None else b"%d" % (time.time_ns() + seconds * 1e9)
                write_atomically(self._folder / name, expiry + b"\n" + value)
            return True

    def put_blob(self, name: str, content: bytes) -> None:
        write_atomically(self._blob(name), content)

    def get_blob(self, name: str) -> bytes:
        return self._content(self._blob(name)) or b""

    def delete_blob(self, name: str) -> None:
        blob = self._blob(name)
        with self._explained():
            # The pattern also takes the draft that a killed writer leaves.
            for path in (blob, *blob.parent.glob(f".{blob.name}.*")):
                path.unlink(missing_ok=True)

    def close(self) -> None:
        """Nothing stays open."""

    def _blob(self, name: str) -> Path:
        return self._folder / "models" / f"{name}.model"

    def _content(self, path: Path) -> bytes | None:
        with self._explained():
            try:
                return path.read_bytes()
            except FileNotFoundError:
                return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TaxostreamError(f"{self.place}: cannot use it: {error.strerror}") from error
