"""The few operations that a side of the registry provides. `Registry` builds the rest on them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping


class Store(ABC):
    """Small records changed by compare-and-set, and large blobs. Every write is safe to repeat.

    Names are checked by the caller and are safe as file names and keys.
    """

    place: str
    """Where this is, for messages. It holds no password."""

    @abstractmethod
    def get(self, name: str) -> bytes | None:
        """The record, or None if it is absent or has expired."""

    @abstractmethod
    def swap(
        self,
        name: str,
        value: bytes | None,
        expected: Mapping[str, bytes | None],
        seconds: float | None = None,
    ) -> bool:
        """Atomically set a record (None deletes it) if the `expected` records are as given.

        With `seconds`, the record expires after that long.
        """

    @abstractmethod
    def put_blob(self, name: str, content: bytes) -> None: ...

    @abstractmethod
    def get_blob(self, name: str) -> bytes:
        """Whatever is there of the blob, which may be nothing."""

    @abstractmethod
    def delete_blob(self, name: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
