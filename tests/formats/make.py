"""Write the fixtures of this release's format: `python tests/formats/make.py`.

Run it once, when a format number rises. The fixtures of a released format never change. All text
in them comes from the built-in sample, which is model-written.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from bus.support import until
from cli.user import User, lines
from formats.reading import answers, contents
from loop.support import SEED, audits

import taxostream
from taxostream import Page
from taxostream.bus import TOPICS, Message
from taxostream.model.file import FORMAT
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.topics import send_events
from taxostream_services.sample import sample_pages

FOLDER = Path(__file__).with_name(str(FORMAT))
PAGES = [
    *(Page(page.id, text=page.text) for page in sample_pages(20, 8)),
    Page(7, "The Open", html="<p>A birdie <b>putt</b></p>", url="https://example.org/golf", ts=1),
    Page("no known word", text="Zzyzx"),
]


def write_json(name, value):
    (FOLDER / name).write_text(json.dumps(value, indent=1) + "\n")


def make_models():
    (FOLDER / "pages.jsonl").write_bytes(lines(PAGES))
    for learner, pages in (("linear", 400), ("hcl", 120)):
        model = taxostream.train(sample_pages(pages, 1), learner=learner)
        model.save(FOLDER / f"{learner}.model")
        (FOLDER / f"{learner}.jsonl").write_bytes(lines(answers(model, PAGES)))


def live(user):
    """Leave some of everything: incidents, a decision, a rollback, and work not yet done."""
    user.run("init", "-", input=lines(SEED))
    with user.open().open_bus() as bus, user.open().open_registry() as registry:
        services = [user.classifier("--top", 2, "--explain"), user.service("run", "monitor")]
        send_events(bus, "pages", PAGES)
        bus.send("pages", [Message(b"not JSON", b"key", [("trace", b"7")])])
        send_events(bus, "feedback", [*audits(500, 3, storm=True), *audits(1, 7, label="Gollf")])
        user.run("feedback", "retract", "--id", SEED[0].id)
        end = bus.end_offsets("feedback")[0]
        until(lambda: (s := latest_summary(registry)) and s.position == end and s.incidents)
        until(lambda: bus.lag("pages", "classifier") == 0)
        user.run("run", "adjuster", "--once")
        user.run("models", "rollback")
        user.run("run", "adjuster", "--once")
        for service in services:
            service.process.terminate()
            assert service.process.wait() == 0
        send_events(bus, "pages", [Page("waiting", text=PAGES[0].text)])


def make_events(user):
    """For each topic, up to three events for each set of fields."""
    with user.open().open_bus() as bus:
        for topic in TOPICS:
            kinds = {}
            with bus.read(topic) as reader:
                while records := reader.poll(0):
                    for value in (r.value for r in records if r.value.startswith(b"{")):
                        kinds.setdefault(tuple(json.loads(value)), []).append(value + b"\n")
            chosen = [value for values in kinds.values() for value in values[:3]]
            (FOLDER / "events" / f"{topic}.jsonl").write_bytes(b"".join(chosen))


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    (FOLDER / "events").mkdir(parents=True)
    make_models()
    settings = {"partitions": 2, "search_seconds": 2, "review_share": 0.5, "metrics_port": 0}
    with tempfile.TemporaryDirectory() as scratch, User(Path(scratch), **settings) as user:
        live(user)
        make_events(user)
        with tarfile.open(FOLDER / "home.tar.xz", "w:xz") as archive:
            archive.add(user.folder / ".taxostream", ".taxostream", filter=anonymous)
        write_json("home.json", contents(user))
