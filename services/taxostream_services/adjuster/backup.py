"""A local copy of what serves, from which the leading adjuster restores an emptied registry."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from taxostream import codec, load
from taxostream.adjusting.decision import Decision
from taxostream.atomic import write_atomically
from taxostream.errors import ModelError, TaxostreamError
from taxostream.feedback.events import Rollback
from taxostream.registry import Registry, State
from taxostream_services.operations.runs import decisions, record_decision
from taxostream_services.versions import fetch_model, store_model

log = logging.getLogger(__name__)

_KEPT_DECISIONS = 20


class _Copy(Struct):
    state: State = State()
    origins: dict[str, str] = {}
    """Of the versions whose files are beside it."""
    decisions: list[Decision] = []


class Backup:
    """The serving version, the one before, the pause flag and the latest decisions."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "backup"
        self._index = self._folder / "state.json"

    def keep(self, registry: Registry, state: State) -> None:
        """Copy a state in which a version serves, unless the copy is of that state."""
        if (earlier := self._read()).state.revision == state.revision:
            return
        origins = {}
        for version in filter(None, (state.serving, state.previous)):
            try:
                if not self._file(version).exists():
                    fetch_model(registry, version).save(self._file(version))
                origins[version] = str(registry.describe(version).description.get("origin", ""))
            except ModelError:
                continue  # the services report a damaged version, and nobody wants it back
        if not origins:  # the services go on with the version that they had
            origins, state = earlier.origins, replace(state, since=earlier.state.since)
        made = decisions(registry)[-_KEPT_DECISIONS:]
        write_atomically(self._index, codec.encode(_Copy(state, origins, made)))
        for file in self._folder.glob("*.model"):
            if file.stem not in origins:
                file.unlink(missing_ok=True)

    def exists(self) -> bool:
        return self._read().state.serving is not None

    def restore(self, registry: Registry, rollbacks: Sequence[Rollback], lease: str) -> None:
        """Fill an empty registry, if there is a copy.

        `rollbacks` are all of those on `feedback`: one may have come after the copy was made.
        """
        copy = self._read()
        if copy.state.serving is None:
            return
        missed = {event.version for event in rollbacks if event.since >= copy.state.since}
        versions = [version for version in copy.origins if version not in missed]
        if not versions:
            raise TaxostreamError(
                "the registry is empty, and the local copy has only versions that were rolled "
                "back; run `taxostream models publish`"
            )
        for version in reversed(versions):
            store_model(registry, load(self._file(version)), copy.origins[version])
        previous = versions[1] if versions[1:] and not missed else None
        state = State(versions[0], previous, copy.state.paused or bool(missed), copy.state.note)
        registry.set_state(State(), state, lease)
        if not decisions(registry):
            for decision in copy.decisions:
                record_decision(registry, decision, lease)
        log.warning("the registry was empty; version %s is restored", versions[0])

    def _file(self, version: str) -> Path:
        return self._folder / f"{version}.model"

    def _read(self) -> _Copy:
        try:
            return msgspec.json.decode(self._index.read_bytes(), type=_Copy)
        except (OSError, msgspec.DecodeError):
            return _Copy()
