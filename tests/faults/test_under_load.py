"""Each fault strikes one installation under load, and then its pages and labels are counted."""

import os
import random
import shutil
import signal
import time

import pytest
from bus.support import until
from faults.disks import FileSizeLimit, SmallDisk
from faults.rig import PATIENCE, SERVICES, assert_flat, attempt, faults
from loop.support import audits

from taxostream.registry import State
from taxostream_services.operations import rollout
from taxostream_services.operations.runs import decisions, request_run
from taxostream_services.versions import fetch_model

pytestmark = pytest.mark.timeout(2400)


def test_swaps(rig, long):
    samples = []
    for _ in range(200 if long else 12):
        version = rig.publish()
        samples.append(rig.memory())
    rig.count(f"{len(samples)} swaps")
    for service in rig.services.values():
        assert service.series("taxostream_model_info").keys() == {version}
    assert_flat(samples)


def test_soak(rig, long):
    samples = []
    for second in range(1200 if long else 4):
        if second % 60 == 30:
            request_run(rig.registry)
        time.sleep(1)
        samples.append(rig.memory())
    rig.count(f"a soak of {len(samples)} s with {len(decisions(rig.registry))} runs")
    assert_flat(samples)


def test_kills(rig, long):
    """The console takes part since it writes to the adjuster's tables."""
    names = (*SERVICES, "console")
    chance, kills = random.Random(0), 50 if long else len(names)
    rig.start("console")
    for number in range(kills):
        name = names[number % len(names)]
        request_run(rig.registry)
        if number % 5 != 4:  # every fifth may still be starting
            until(rig.services[name].ready, PATIENCE)
            if name == "classifier":
                rig.flowing()
        time.sleep(chance.uniform(0, 3 if long else 0.5))
        rig.kill(name)
        rig.start(name)
    rig.count(f"{kills} kills")
    rig.stop("console")


def test_classifiers_join_and_leave(rig, long):
    leavings = [rig.stop, rig.kill] * 3 if long else [rig.stop]
    for leave in leavings:
        rig.start("classifier 2")
        rig.flowing("classifier 2")
        leave("classifier 2")
        rig.flowing()
    rig.count(f"{len(leavings)} joined and left")


def test_the_broker_restarts_and_is_gone(rig, long):
    if long:
        rig.kafka.restart()
        rig.count("the broker restarted")
    before = rig.memory()
    rig.kafka.kill()
    back = time.monotonic() + (60 if long else 0)
    for service in rig.services.values():
        until(lambda service=service: "bus" in faults(service))
        assert service.get("/healthz")[0] == 200
    time.sleep(max(0, back - time.monotonic()))
    growth = [round(now - then, 1) for now, then in zip(rig.memory(), before, strict=True)]
    rig.kafka.start()
    rig.count(f"the broker was killed and gone, and memory grew by {growth} MB")
    assert max(growth) < 30


def test_redis_is_down_while_a_classifier_starts(rig):
    version = rig.publish()
    rig.count_pages()
    rig.redis.kill()
    until(lambda: faults(rig.services["classifier"]) == {"registry"})
    rig.flowing()
    rig.stop("classifier")
    assert rig.start("classifier").logged("last good local copy")["version"] == version
    rig.flowing()
    shown = rig.services["classifier"].get("/readyz")[1]
    assert rig.PASSWORD not in shown + rig.user.run("models", "list", code=1).stderr
    rig.redis.start()
    rig.count("Redis was down")
    assert rig.versions.keys() == {version}


def test_redis_comes_back_empty_after_a_rollback_that_the_adjuster_missed(rig):
    good, bad = rig.publish(), rig.publish()
    index = rig.local / "backup" / "state.json"
    until(lambda: f'"serving":"{bad}"' in index.read_text())
    rig.kill("adjuster")
    rollout.rollback(rig.bus, rig.registry)
    until(lambda: rig.services["classifier"].series("taxostream_model_info") == {good: 1})
    rig.count_pages()
    rig.redis.restart(empty=True)
    assert until(lambda: attempt(rig.registry.state)) == State()
    rig.start("adjuster").logged(f"version {good} is restored")
    rig.count("Redis came back empty")
    assert rig.versions.keys() == {good}
    assert rig.registry.state().paused
    assert [entry.version for entry in rig.registry.versions()] == [good]
    rollout.resume(rig.registry)


@pytest.mark.parametrize("what", ["folder", "files"])
def test_local_state_is_deleted(rig, what):
    if what == "folder":
        shutil.rmtree(rig.local.rename(rig.user.folder / "deleted"))
    else:
        for file in sorted(rig.local.glob("*.sqlite*"), reverse=True):
            file.unlink(missing_ok=True)
    rig.count(f"the local {what} went")


def test_a_damaged_version_is_refused_and_the_old_one_serves(rig):
    good = rig.publish()
    rig.count_pages()
    stored = rig.first.to_bytes()
    damaged = {
        "cut short": stored[:-9],
        "altered": stored[:-1] + bytes([stored[-1] ^ 1]),
        "format 9": stored.replace(rb"\"format\":1", rb"\"format\":9"),
    }
    for number, (cause, content) in enumerate(damaged.items()):
        rig.registry.store(f"bad-{number}", content, {})
        rig.registry.publish(f"bad-{number}", rig.registry.state())
        for service in rig.services.values():
            assert cause in service.logged(f"version bad-{number} is refused")["message"]
        rig.flowing()
    rig.count("damaged versions")
    assert rig.versions.keys() == {good}
    rig.redis.restart(empty=True)
    assert until(lambda: attempt(lambda: rig.registry.state().serving)) == good


def test_an_adjuster_with_a_full_disk_says_so_and_lets_another_lead(rig, long):
    rig.stop("adjuster")
    with (SmallDisk if long else FileSizeLimit)(rig.user.folder / "small") as disk:
        stricken = rig.start("adjuster 2", home=disk.folder)
        try:
            stricken.logged("this adjuster leads")
            other = rig.start("adjuster")
            until(lambda: list(disk.folder.glob("last-good/*.model")) and stricken.ready())
            disk.fill(stricken.process)
            assert "check the disk" in stricken.logged("corpus-1.sqlite")["message"]
            other.logged("this adjuster leads")
            disk.free(stricken.process)
            rig.count("an adjuster's disk was full")
        finally:
            rig.stop("adjuster 2")


def test_of_two_adjusters_one_that_stalls_in_its_search_publishes_nothing(rig):
    """It is frozen for longer than its lease, and than Kafka waits for a consumer."""
    first = rig.publish()
    stalled, other = rig.services["adjuster"], rig.start("adjuster 2", home="elsewhere")
    until(other.ready, PATIENCE)
    rig.count_pages()
    assert stalled.series("taxostream_adjuster_leading") == {None: 1}
    earlier = len(stalled.log.read_text())
    rig.load.label(audits(900, 3, storm=True))
    until(lambda: "a run begins" in stalled.log.read_text()[earlier:], PATIENCE)
    os.kill(stalled.process.pid, signal.SIGSTOP)
    try:
        second = other.logged("candidate published")["version"]
    finally:
        os.kill(stalled.process.pid, signal.SIGCONT)
    stalled.logged("changed during a run")
    rig.services["classifier"].logged(f"serving version {second}")
    rig.stop("adjuster 2")
    rig.count("an adjuster stalled")
    assert rig.versions.keys() <= {first, second}
    assert fetch_model(rig.registry, second).manifest.lineage.parent == first
    assert [d.version for d in decisions(rig.registry) if d.parent == first][-1] == second
