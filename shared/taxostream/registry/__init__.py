"""The registry of versions: Redis, or the home folder."""

from pathlib import Path

from taxostream.registry.port import ConflictError, Registry, State, Stored

__all__ = ["ConflictError", "Registry", "State", "Stored", "open_registry"]


def open_registry(url: str | None, home: Path, prefix: str = "taxostream.") -> Registry:
    """Redis for `redis://` and `rediss://`, with `prefix` before each key; else a folder in `home`.

    A bad URL raises `InputError`. Nothing connects before the first call, so a service can start
    while Redis is down.
    """
    if url:
        from taxostream.registry.redis import RedisStore

        return Registry(RedisStore(url, prefix))
    from taxostream.registry.folder import FolderStore

    return Registry(FolderStore(home / "registry"))
