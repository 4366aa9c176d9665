import traceback

import pytest
import redis
from bus.support import Redis, certificate, new_prefix

from taxostream.errors import InputError, TaxostreamError, UnavailableError
from taxostream.registry import State, open_registry

SECRET = "s3cr3t-word"


def shown(caught):
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "url",
    [
        "localhost:6379",
        f"http://:{SECRET}@h",
        f"redis://:{SECRET}@",
        f"redis://:{SECRET}@h:port",
        f"redis://:{SECRET}@h/zero",
        f"redis://u:{SECRET}/x@h/0",
        f"redis://{SECRET}#x@h/0",
        f"redis://:{SECRET}@h/0?unknown=1",
    ],
)
def test_a_bad_url_is_refused_and_not_shown(url, tmp_path):
    with pytest.raises(InputError, match="redis://host:6379/0") as caught:
        open_registry(url, tmp_path)
    assert SECRET not in shown(caught)


def test_keys_carry_the_prefix_and_models_are_in_chunks(redis_url, tmp_path):
    prefix = new_prefix()
    with open_registry(redis_url, tmp_path, prefix) as registry, redis.from_url(redis_url) as raw:
        registry.store("v1", bytes(2 << 20), {})
        (key,) = raw.keys(f"{prefix}model.*")
        assert sorted(map(len, raw.hvals(key))) == [128, (1 << 20) - 64, (1 << 20) - 64]
    with open_registry(redis_url, tmp_path, new_prefix()) as other:
        assert other.versions() == []


def test_tls_and_a_password(redis_url, tmp_path):
    cert, key = certificate(tmp_path)
    config = {"tls-cert-file": cert, "tls-key-file": key, "tls-auth-clients": "no"}
    with Redis(config | {"requirepass": SECRET}) as server:
        url = server.url.replace("//", f"//:{SECRET}@")
        with open_registry(f"{url}?ssl_ca_certs={cert}", tmp_path) as registry:
            registry.store("v1", b"model", {})
            assert registry.fetch("v1") == b"model"
        for wrong, cause in (
            (url, "certificate verify failed"),
            (f"{url.replace('@', 'x@')}?ssl_ca_certs={cert}", "user or password"),
        ):
            with pytest.raises(TaxostreamError, match=cause) as caught:
                open_registry(wrong, tmp_path).state()
            assert SECRET not in shown(caught)


def test_the_same_object_carries_on_after_a_crash_and_after_a_wipe(redis_url, tmp_path):
    with (
        Redis({"appendfsync": "always"}) as server,
        open_registry(server.url, tmp_path) as registry,
    ):
        registry.store("v1", b"model", {})
        lease = registry.acquire_lease(60)
        state = registry.publish("v1", State(), lease)
        server.kill()
        assert not registry.healthy()
        with pytest.raises(UnavailableError, match=f"Redis at 127.0.0.1:{server.port}"):
            registry.fetch("v1")
        server.start()
        assert (registry.state(), registry.fetch("v1")) == (state, b"model")
        server.restart(empty=True)
        assert registry.state() == State()
        assert not registry.renew_lease(lease, 60)
