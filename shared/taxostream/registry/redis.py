"""The registry in Redis."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Final, cast
from urllib.parse import urlsplit

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from taxostream.errors import InputError, TaxostreamError, UnavailableError
from taxostream.limits import MIB
from taxostream.registry.store import Store

CHUNK_BYTES: Final = MIB - 64
"""A large value stalls the server, and exactly 1 MiB falls into its allocator's next size."""

# KEYS: the record, then those expected. ARGV: its value, its life in ms, then the values expected.
# No record is empty, so the empty string stands for "none".
SWAP: Final = """
for i = 2, #KEYS do
    if (redis.call('GET', KEYS[i]) or '') ~= ARGV[i + 1] then return 0 end
end
if ARGV[1] == '' then redis.call('DEL', KEYS[1])
elseif ARGV[2] == '' then redis.call('SET', KEYS[1], ARGV[1])
else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1
"""


class RedisStore(Store):
    """A string a record; a hash of numbered chunks a blob."""

    def __init__(self, url: str, prefix: str) -> None:
        self._prefix = prefix
        try:
            parts = urlsplit(url)
            if not parts.hostname or not (parts.path.strip("/") or "0").isdecimal():
                raise ValueError
            # A password with a bare '/', '?' or '#' would be taken for the host, and be shown.
            if "@" in parts.path + parts.fragment or url.count("@") != parts.netloc.count("@"):
                raise ValueError
            self._redis = redis.Redis.from_url(
                url,
                socket_connect_timeout=2,
                socket_timeout=3,
                retry=Retry(ConstantBackoff(0.05), retries=1),
            )
            self._redis.connection_pool.make_connection()  # checks the options; does not connect
        except (ValueError, TypeError, redis.RedisError):
            # Neither the URL nor the cause is shown: both may hold the password.
            raise InputError(
                "the registry's URL is not valid; write redis://host:6379/0, or rediss:// for TLS, "
                "with a password percent-encoded as in redis://:p%40ss@host"
            ) from None
        self.place = f"Redis at {parts.netloc.rpartition('@')[2]}"
        self._swap = self._redis.register_script(SWAP)

    def get(self, name: str) -> bytes | None:
        with self._explained():
            return cast(bytes | None, self._redis.get(self._prefix + name))

    def swap(
        self,
        name: str,
        value: bytes | None,
        expected: Mapping[str, bytes | None],
        seconds: float | None = None,
    ) -> bool:
        keys = [self._prefix + key for key in (name, *expected)]
        life = b"" if seconds is None else b"%d" % math.ceil(seconds * 1000)
        with self._explained():
            return bool(self._swap(keys, [v or b"" for v in (value, life, *expected.values())]))

    def put_blob(self, name: str, content: bytes) -> None:
        with self._explained():
            for number, start in enumerate(range(0, len(content), CHUNK_BYTES)):
                self._redis.hset(
                    self._blob(name), str(number), content[start : start + CHUNK_BYTES]
                )

    def get_blob(self, name: str) -> bytes:
        chunks = (self._redis.hget(self._blob(name), str(number)) for number in count())
        with self._explained():
            return b"".join(cast(Iterator[bytes], iter(chunks.__next__, None)))

    def delete_blob(self, name: str) -> None:
        with self._explained():
            self._redis.unlink(self._blob(name))

    def close(self) -> None:
        self._redis.close()

    def _blob(self, name: str) -> str:
        return f"{self._prefix}model.{name}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise TaxostreamError(
                f"{self.place}: it refused the user or password; check the registry's URL"
            ) from None
        except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError) as error:
            raise UnavailableError(
                f"{self.place}: not available ({error}); check that it runs, and the registry's URL"
            ) from error
        except redis.RedisError as error:
            # Redis repeats the arguments of a command it does not know, and they may be a login.
            cause = str(error).partition(", with args")[0]
            raise TaxostreamError(f"{self.place}: it refused the request: {cause}") from None
