"""Where versions are kept and one is chosen to serve. It knows nothing of a model's insides.

Every call raises `UnavailableError` when Redis does not answer, and may be repeated later on the
same object. A `Registry` may be shared by threads.
"""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from typing import Any, Final, Self, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from taxostream.errors import InputError, ModelError, TaxostreamError
from taxostream.registry.store import Store

FORMAT: Final = 1
LOG_ENTRIES: Final = 200
ABANDONED_SECONDS: Final = 3600

Json = dict[str, Any]
T = TypeVar("T")


class ConflictError(TaxostreamError):
    """Someone else changed the serving state first, or the lease is lost. Nothing was written."""


class State(Struct, frozen=True):
    """What serves. An empty registry gives `State()`."""

    serving: str | None = None
    previous: str | None = None
    paused: bool = False
    """Automatic publishing is off."""
    note: Json = {}
    """The caller's own, changed atomically with the rest."""
    since: float = 0.0
    """When `serving` last changed, in seconds since the epoch. The registry sets it."""
    revision: str = ""
    """Random, and new with every change. The registry sets it."""


class Stored(Struct, frozen=True):
    """A version in the registry."""

    version: str
    description: Json
    size: int
    sha256: str
    stored_at: float
    whole: bool = True
    """False while it is written or deleted, so that `prune` finds what a crash leaves behind."""

    @property
    def blob(self) -> str:
        return f"{self.version}.{self.sha256[:16]}"


class _Envelope(Struct):
    format: int
    value: msgspec.Raw = msgspec.Raw(b"null")


class Registry:
    """Versions, the serving state, the adjuster's lease, small documents and logs.

    Calls that take `lease` raise `ConflictError` and write nothing unless that token holds the
    lease at the moment of writing.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def store(self, version: str, content: bytes, description: Json) -> None:
        """Keep a version without serving it. Storing it again replaces its description.

        Other content under the same version raises `InputError`.
        """
        digest = hashlib.sha256(content).hexdigest()
        entry = Stored(_checked(version), description, len(content), digest, time.time())

        def enter(entries: list[Stored], whole: bool) -> list[Stored]:
            known = next((e for e in entries if e.version == version), None)
            if known is None:
                return [*entries, replace(entry, whole=whole)]
            if known.sha256 != digest:
                raise InputError(f"version {version}: another model is stored under that name")
            if known.whole:
                new = replace(known, description=description)
            else:
                new = replace(entry, whole=whole)
            return [new if e is known else e for e in entries]

        self._update("versions", Stored, lambda entries: enter(entries, whole=False))
        self._store.put_blob(entry.blob, content)
        self._update("versions", Stored, lambda entries: enter(entries, whole=True))

    def versions(self) -> list[Stored]:
        """Every stored version, in the order of storing."""
        return [e for e in self._read("versions", list[Stored])[1] or [] if e.whole]

    def describe(self, version: str) -> Stored:
        """Raises `InputError` if the version is not stored."""
        for entry in self.versions():
            if entry.version == version:
                return entry
        raise InputError(f"{self._store.place}: no version {version!r}; see `models list`")

    def fetch(self, version: str) -> bytes:
        """Exactly the bytes that were stored, or `ModelError`."""
        entry = self.describe(version)
        content = self._store.get_blob(entry.blob)
        if hashlib.sha256(content).hexdigest() != entry.sha256:
            raise ModelError(
                f"{self._store.place}: version {version} is cut or altered; publish it again"
            )
        return content

    def delete(self, version: str) -> None:
        """Raises `InputError` for the serving version and the one before."""
        self.describe(version)
        if not self._remove(lambda entries: [e for e in entries if e.version == version]):
            raise InputError(f"version {version}: it serves, or is the one before, so it stays")

    def prune(self, keep: int) -> list[str]:
        """Delete all but the newest `keep`, the serving one and the one before; name what went."""

        def old(entries: list[Stored]) -> list[Stored]:
            whole = [e for e in entries if e.whole]
            cutoff = time.time() - ABANDONED_SECONDS
            abandoned = [e for e in entries if not e.whole and e.stored_at < cutoff]
            return whole[: max(0, len(whole) - keep)] + abandoned

        return self._remove(old)

    def state(self) -> State:
        """One small read: cheap enough to poll several times a second."""
        return self._read("state", State)[1] or State()

    def set_state(self, expected: State, new: State, lease: str | None = None) -> State:
        """Replace the state if it is still `expected`, or raise `ConflictError`.

        `new.serving` must be stored. Returns the state as written.
        """
        since = expected.since if new.serving == expected.serving else time.time()
        new = replace(new, since=since, revision=secrets.token_hex(8))
        while True:
            seen, current = self._read("state", State)
            if current and current.revision == new.revision:
                return new  # the write arrived, but its answer did not
            if (current or State()).revision != expected.revision:
                raise ConflictError("the serving version was changed meanwhile; look and try again")
            guards = {"state": seen, "versions": self._store.get("versions")}
            if new.serving is not None:
                self.describe(new.serving)
            if self._write("state", new, guards, lease):
                return new

    def publish(self, version: str, expected: State, lease: str | None = None) -> State:
        """`set_state` so that a stored version serves, and the serving one becomes `previous`."""
        previous = expected.previous if version == expected.serving else expected.serving
        return self.set_state(
            expected, replace(expected, serving=version, previous=previous), lease
        )

    def acquire_lease(self, seconds: float) -> str | None:
        """A new random token that holds the lease for `seconds`; None while another holds it."""
        token = secrets.token_hex(16)
        taken = self._store.swap("lease", _encode(token), {"lease": None}, seconds)
        # The renewal finds a write that arrived although its answer did not.
        return token if taken or self.renew_lease(token, seconds) else None

    def renew_lease(self, token: str, seconds: float) -> bool:
        """False if the lease has expired, whether or not another has taken it."""
        return self._store.swap("lease", _encode(token), {"lease": _encode(token)}, seconds)

    def release_lease(self, token: str) -> None:
        """Does nothing unless `token` holds the lease."""
        self._store.swap("lease", None, {"lease": _encode(token)})

    def document(self, name: str) -> Json | None:
        return self._read(f"document.{_checked(name)}", Json)[1]

    def put_document(self, name: str, document: Json | None, lease: str | None = None) -> None:
        """Replace a small JSON document; None deletes it."""
        self._write(f"document.{_checked(name)}", document, {}, lease)

    def log(self, name: str) -> list[Json]:
        """The last `LOG_ENTRIES` entries, oldest first."""
        entries = self._read(f"log.{_checked(name)}", list[tuple[str, Json]])[1]
        return [entry for _, entry in entries or []]

    def append_log(self, name: str, entry: Json, lease: str | None = None) -> None:
        mark = secrets.token_hex(8)

        def append(entries: list[tuple[str, Json]]) -> list[tuple[str, Json]]:
            if any(known == mark for known, _ in entries):
                return entries
            return [*entries, (mark, entry)][-LOG_ENTRIES:]

        self._update(f"log.{_checked(name)}", tuple[str, Json], append, lease)

    def healthy(self) -> bool:
        """Whether the state can be read now."""
        try:
            self.state()
        except TaxostreamError:
            return False
        return True

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _remove(self, choose: Callable[[list[Stored]], list[Stored]]) -> list[str]:
        while True:
            seen_state, state = self._read("state", State)
            seen, entries = self._read("versions", list[Stored])
            spared = (state.serving, state.previous) if state else ()
            doomed = {e.version: e for e in choose(entries or []) if e.version not in spared}
            if not entries or not doomed:
                return []
            hidden = [replace(e, whole=False) if e.version in doomed else e for e in entries]
            if self._write("versions", hidden, {"state": seen_state, "versions": seen}):
                break
        for entry in doomed.values():
            self._store.delete_blob(entry.blob)
        self._update(
            "versions", Stored, lambda now: [e for e in now if e.whole or e.version not in doomed]
        )
        return list(doomed)

    def _update(
        self, name: str, item: Any, change: Callable[[list[T]], list[T]], lease: str | None = None
    ) -> None:
        """Change a record that is a list of `item`, again whenever another writer came first."""
        while True:
            seen, items = self._read(name, list[item])
            if self._write(name, change(items or []), {name: seen}, lease):
                return

    def _write(
        self, name: str, value: object, guards: dict[str, bytes | None], lease: str | None = None
    ) -> bool:
        fence = {} if lease is None else {"lease": _encode(lease)}
        if self._store.swap(name, None if value is None else _encode(value), guards | fence):
            return True
        if fence and self._store.get("lease") != fence["lease"]:
            raise ConflictError("this adjuster has lost the lease, so it may not write")
        return False

    def _read(self, name: str, kind: type[T]) -> tuple[bytes | None, T | None]:
        """A record as stored, to compare against, and decoded."""
        raw = self._store.get(name)
        if raw is None:
            return None, None
        place = f"{self._store.place}, {name}"
        try:
            envelope = msgspec.json.decode(raw, type=_Envelope)
            if envelope.format > FORMAT:
                raise TaxostreamError(
                    f"{place}: format {envelope.format} is newer than this release reads "
                    f"({FORMAT}); upgrade taxostream"
                )
            return raw, msgspec.json.decode(envelope.value, type=kind)
        except ValueError as error:
            raise TaxostreamError(f"{place}: it is damaged ({error}); restore it") from error


def _encode(value: object) -> bytes:
    return msgspec.json.encode({"format": FORMAT, "value": value})


def _checked(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise InputError(
            f"{name!r} cannot name anything in the registry; use at most 100 letters, digits, "
            "'.', '_' and '-', starting with a letter or digit"
        )
    return name
