"""What both sides of the registry must do."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from bus.support import new_prefix, until
from msgspec.structs import replace

from taxostream.errors import InputError, ModelError, TaxostreamError, UnavailableError
from taxostream.registry import ConflictError, State, open_registry, port


@pytest.fixture(params=["folder", "redis"])
def connect(request, tmp_path):
    url = request.getfixturevalue("redis_url") if request.param == "redis" else None
    prefix = new_prefix()
    return lambda: open_registry(url, tmp_path, prefix)


@pytest.fixture
def registry(connect):
    with connect() as registry:
        yield registry


def store(registry, *versions):
    for version in versions:
        registry.store(version, version.encode(), {})


def names(registry):
    return [entry.version for entry in registry.versions()]


def test_an_empty_registry(registry):
    assert (registry.state(), registry.versions(), registry.log("gate")) == (State(), [], [])
    assert registry.document("monitor") is None
    assert registry.healthy()
    for call in (registry.fetch, registry.delete, lambda v: registry.publish(v, State())):
        with pytest.raises(InputError, match="no version 'v1'"):
            call("v1")


def test_a_stored_version_comes_back_whole_and_does_not_serve(registry, connect):
    content = random.Random(0).randbytes(3_500_000)
    registry.store("v1", content, {"held": "régression"})
    with connect() as other:
        assert other.fetch("v1") == content
        assert other.describe("v1").description == {"held": "régression"}
        assert other.state().serving is None
    registry.store("v1", content, {"held": False})
    with pytest.raises(InputError, match="another model"):
        registry.store("v1", b"other", {})
    assert [(e.size, e.description) for e in registry.versions()] == [(3_500_000, {"held": False})]


def test_an_altered_version_is_refused_until_it_is_stored_again(registry):
    store(registry, "v1")
    registry._store.put_blob(registry.describe("v1").blob, b"v2")
    with pytest.raises(ModelError, match="cut or altered"):
        registry.fetch("v1")
    store(registry, "v1")
    assert registry.fetch("v1") == b"v1"


@pytest.mark.parametrize("name", ["", "../x", "a/b", ".x", "a b", "a\n", "*", "x" * 101])
def test_unsafe_names_are_refused(registry, name):
    for call in (lambda n: registry.store(n, b"x", {}), registry.document, registry.log):
        with pytest.raises(InputError, match="cannot name"):
            call(name)


def test_the_state_changes_only_from_the_state_that_was_seen(registry):
    store(registry, "v1", "v2")
    first = registry.publish("v1", State())
    second = registry.publish("v2", first)
    assert (second.serving, second.previous) == ("v2", "v1")
    paused = registry.set_state(second, replace(second, paused=True))
    assert paused == registry.state()
    assert paused.since == second.since > 0
    resumed = registry.set_state(paused, replace(paused, paused=False))
    for stale in (State(), first, second):  # `second` reads the same as `resumed`
        with pytest.raises(ConflictError):
            registry.publish("v1", stale)
    assert registry.publish("v2", resumed).previous == "v1"


def test_one_of_many_publishers_wins_and_no_append_is_lost(registry, connect):
    def race(version):
        with connect() as own:
            store(own, version)
            own.append_log("gate", {"version": version})
            try:
                return own.publish(version, State()).serving
            except ConflictError:
                return None

    versions = [f"v{n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(filter(None, pool.map(race, versions))) == [registry.state().serving]
    assert sorted(names(registry)) == sorted(e["version"] for e in registry.log("gate")) == versions


def test_the_serving_version_and_the_one_before_are_never_deleted(registry):
    store(registry, "v1", "v2", "v3", "v4", "v5")
    registry.publish("v2", registry.publish("v1", State()))
    blob = registry.describe("v3").blob
    assert registry.prune(keep=1) == ["v3", "v4"]
    assert registry._store.get_blob(blob) == b""
    registry.delete("v5")
    for version in ("v1", "v2"):
        with pytest.raises(InputError, match="stays"):
            registry.delete(version)
    assert (registry.prune(keep=0), names(registry)) == ([], ["v1", "v2"])


def test_a_half_written_version_is_invisible_and_later_pruned(registry, monkeypatch):
    def die(name, content):
        raise UnavailableError

    monkeypatch.setattr(registry._store, "put_blob", die)
    with pytest.raises(UnavailableError):
        store(registry, "v1")
    with pytest.raises(InputError):
        registry.publish("v1", State())
    assert (names(registry), registry.prune(keep=0)) == ([], [])
    monkeypatch.setattr(port, "ABANDONED_SECONDS", -1)
    assert registry.prune(keep=5) == ["v1"]


def test_a_stale_leader_cannot_write(registry):
    store(registry, "v1")
    stale = registry.acquire_lease(60)
    assert registry.acquire_lease(60) is None
    assert registry.renew_lease(stale, 0.05)
    fresh = until(lambda: registry.acquire_lease(60))
    assert not registry.renew_lease(stale, 60)
    registry.release_lease(stale)
    for write in (
        lambda: registry.publish("v1", State(), stale),
        lambda: registry.put_document("status", {}, stale),
        lambda: registry.append_log("gate", {}, stale),
    ):
        with pytest.raises(ConflictError, match="lease"):
            write()
    assert registry.publish("v1", State(), fresh).serving == "v1"
    registry.release_lease(fresh)
    expired = registry.acquire_lease(0.01)
    time.sleep(0.03)
    assert expired not in (None, stale, fresh)
    assert not registry.renew_lease(expired, 60)


def test_documents_and_a_bounded_log(registry, monkeypatch):
    registry.put_document("monitor", {"recall": [0.5], "name": "a\nb"})
    assert registry.document("monitor") == {"recall": [0.5], "name": "a\nb"}
    registry.put_document("monitor", None)
    assert registry.document("monitor") is None
    monkeypatch.setattr(port, "LOG_ENTRIES", 3)
    for n in (1, 2, 3, 3):
        registry.append_log("gate", {"n": n})
    assert registry.log("gate") == [{"n": 2}, {"n": 3}, {"n": 3}]


def test_every_write_is_safe_to_repeat(registry, monkeypatch):
    """The Redis client sends a command again when the answer was lost."""
    swap = registry._store.swap
    monkeypatch.setattr(registry._store, "swap", lambda *a: (swap(*a), swap(*a))[1])
    lease = registry.acquire_lease(60)
    store(registry, "v1", "v2")
    registry.append_log("gate", {"n": 1}, lease)
    assert lease
    assert registry.publish("v1", State(), lease) == registry.state()
    registry.delete("v2")
    assert (names(registry), registry.log("gate")) == (["v1"], [{"n": 1}])


@pytest.mark.parametrize(
    ("record", "cause"), [(b'{"format": 2, "other": 1}', "format 2 is newer"), (b"{", "damaged")]
)
def test_a_newer_or_damaged_record_is_refused(registry, record, cause):
    registry._store.swap("state", record, {})
    with pytest.raises(TaxostreamError, match=cause):
        registry.set_state(State(), State(paused=True))
    assert not registry.healthy()
