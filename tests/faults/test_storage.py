"""A disk that takes no more, and a writer that dies between two writes to the registry."""

import contextlib
import itertools
import os
import subprocess
from pathlib import Path

import pytest
from bus.support import new_prefix, until
from cli.user import COMMAND, SEED, User, lines, model
from faults.disks import FileSizeLimit, SmallDisk
from faults.rig import faults

from taxostream.bus import Message
from taxostream.progress import silent
from taxostream.registry import Registry
from taxostream.registry.redis import RedisStore
from taxostream_services.sample import sample_pages
from taxostream_services.seeding import initialise
from taxostream_services.versions import fetch_model, store_model

# Root writes to a read-only folder unless it gives up this capability.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
WRITERS = [
    "train more.jsonl --out out/pages.model",
    "evaluate other.model more.jsonl --report out/report.html",
    "models publish other.model",
    "send pages more.jsonl",
    "send feedback more.jsonl",
]


@pytest.fixture
def user(tmp_path, long):
    with contextlib.ExitStack() as stack:
        disk = stack.enter_context(SmallDisk(tmp_path / "disk")) if long else None
        user = stack.enter_context(User(disk.folder if disk else tmp_path))
        user.disk = disk
        user.file("more.jsonl", lines(sample_pages(400, 5)))
        user.file("other.model", model(2).to_bytes())
        (user.folder / "out").mkdir()
        user.file("out/pages.model", "earlier")
        user.file("out/report.html", "earlier")
        with user.open().open_bus() as bus, user.open().open_registry() as registry:
            initialise(bus, registry, SEED, model().taxonomy, progress=silent)
        yield user


def contents(user):
    with user.open().open_bus() as bus, user.open().open_registry() as registry:
        serving = fetch_model(registry, registry.state().serving).version
        ends = [bus.end_offsets(topic) for topic in ("pages", "feedback")]
    return serving, ends, {path.name: path.read_bytes() for path in user.folder.glob("out/*")}


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_command_that_cannot_write_says_where_and_changes_nothing(user, fault):
    before, prefix = contents(user), []
    if fault == "read-only":
        subprocess.run(["chmod", "-R", "a-w", user.folder], check=True)
        prefix = UNPRIVILEGED
    elif user.disk:
        user.disk.fill(None)
    else:
        prefix = ["prlimit", "--fsize=8192"]
    for command in WRITERS:
        done = subprocess.run(
            [*prefix, COMMAND, *command.split()], cwd=user.folder, capture_output=True, text=True
        )
        said = done.stderr.strip().splitlines()[-1]
        print(f"\n{fault}: {command}: {said}", end="")
        assert done.returncode in (1, 2) and "Traceback" not in done.stderr, done.stderr
        assert "cannot" in said and ("out/" in said or ".taxostream/" in said)
    subprocess.run(["chmod", "-R", "u+w", user.folder], check=True)
    if fault == "full" and user.disk:
        user.disk.free(None)
    assert contents(user) == before


def test_results_that_cannot_be_written_are_an_error(tmp_path):
    with User(tmp_path) as user, Path("/dev/full").open("wb") as full:
        process = user.start("classify", user.file("m", model().to_bytes()), stdout=full)
        said = process.communicate(lines(SEED[:1]))[1].decode()
    assert process.returncode == 1 and "No space left" in said and "Traceback" not in said


def test_a_full_disk_does_not_cost_the_last_good_copy(tmp_path):
    with User(tmp_path) as user:
        user.publish(model())
        first = user.classifier()
        (copy,) = until(lambda: list(tmp_path.glob(".taxostream/last-good/*.model")), 180)
        first.process.kill()
        second = user.classifier()
        FileSizeLimit(tmp_path).fill(second.process)
        second.logged("serving version")
        second.process.terminate()
        assert second.process.wait() == 0
    assert copy.read_bytes() == model().to_bytes()


def test_nothing_is_committed_until_its_dead_letters_are_stored(user):
    path = user.folder / ".taxostream/bus/taxostream.dead-letters.sqlite"
    aside = path.rename(path.with_name("aside"))
    with user.open().open_bus() as bus:
        bus.send("pages", [Message(b"nonsense", b"k"), Message(lines(SEED[:1]), b"k")])
        classifier = user.classifier()
        classifier.logged("trying again")
        assert faults(classifier) == {"sending"}
        classifier.process.terminate()
        assert classifier.process.wait() == 0
        assert bus.lag("pages", "classifier") == 2
        aside.rename(path)
        user.classifier()
        until(lambda: bus.lag("pages", "classifier") == 0)
    assert "not valid JSON" in user.tail("dead-letters", 1)[0]["reason"]


class Died(BaseException):
    pass


class Mortal(RedisStore):
    """Real Redis, for a writer that ends once it has made `left` writes; a blob ends halfway."""

    left = 0

    def swap(self, *args):
        self.left -= 1
        if self.left < 0:
            raise Died
        return super().swap(*args)

    def put_blob(self, name, content):
        self.left -= 1
        super().put_blob(name, content if self.left >= 0 else content[: len(content) // 2])
        if self.left < 0:
            raise Died


def test_a_publisher_that_dies_at_any_write_leaves_a_whole_version_serving(redis_url):
    def publish(registry, trained):
        store_model(registry, trained, "adjuster")
        registry.publish(trained.version, registry.state())

    for writes in itertools.count():
        prefix = new_prefix()
        mortal = Mortal(redis_url, prefix)
        mortal.left = writes
        with Registry(RedisStore(redis_url, prefix)) as registry, Registry(mortal) as dying:
            publish(registry, model())
            with contextlib.suppress(Died):
                publish(dying, model(2))
                break
            assert registry.state().serving == model().version
            for entry in registry.versions():
                assert fetch_model(registry, entry.version).version == entry.version
            publish(registry, model(2))
            assert registry.fetch(registry.state().serving) == model(2).to_bytes()
    assert writes == 4
