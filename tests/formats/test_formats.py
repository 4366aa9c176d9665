"""Every release opens what each earlier format stored. `make.py` wrote the numbered folders."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from bus.support import until
from cli.user import User, parsed
from formats.reading import answers, contents

import taxostream
from taxostream import Page, Result, codec
from taxostream.bus import sqlite_topic
from taxostream.feedback import tables
from taxostream.feedback.events import Incident, Review, decode_feedback
from taxostream.model import file
from taxostream.registry import port
from taxostream_services.runtime.dead_letters import DeadLetter

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"))
KINDS = {
    "pages": Page,
    "results": Result,
    "review": Review,
    "drift": Incident,
    "dead-letters": DeadLetter,
}


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def holds(found, stored):
    """Whether `found` has all that was stored. Later fields may be added, and floats may round."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return abs(found - stored) < 2e-3 if isinstance(stored, float) else found == stored


def test_the_present_format_has_fixtures():
    newest = max(module.FORMAT for module in (file, port, sqlite_topic, tables))
    assert {folder.name for folder in FOLDERS} == {str(n + 1) for n in range(newest)}


@pytest.mark.parametrize("learner", ["linear", "hcl"])
def test_a_model_gives_its_stored_answers(folder, learner):
    pages = [
        codec.decode(line, Page) for line in (folder / "pages.jsonl").read_bytes().splitlines()
    ]
    results = answers(taxostream.load(folder / f"{learner}.model"), pages)
    stored = parsed((folder / f"{learner}.jsonl").read_text())
    for result, answer in zip(json.loads(codec.encode(results)), stored, strict=True):
        assert holds(result, answer), (result, answer)


@pytest.mark.parametrize("topic", [*KINDS, "feedback"])
def test_events_are_read_and_lose_no_field(folder, topic):
    stored = (folder / "events" / f"{topic}.jsonl").read_bytes().splitlines()
    assert stored
    for line in stored:
        event = decode_feedback(line) if topic == "feedback" else codec.decode(line, KINDS[topic])
        assert holds(json.loads(codec.encode(event)), json.loads(line))


def test_a_home_folder_opens_and_the_services_go_on_from_it(folder, tmp_path):
    with tarfile.open(folder / "home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = json.loads((folder / "home.json").read_text())
    with User(tmp_path, metrics_port=0) as user, user.open().open_bus() as bus:
        assert contents(user) == stored
        shutil.rmtree(tmp_path / ".taxostream/registry")
        user.service("run", "adjuster").logged(f"version {stored['state'][0]} is restored")
        monitor = user.service("run", "monitor")
        user.classifier()
        until(lambda: bus.lag("pages", "classifier") == 0, 180)
        assert sum(bus.end_offsets("results").values()) == stored["messages"]["results"] + 1
        opened = len(stored["open incidents"])
        until(lambda: sum(monitor.series("taxostream_open_incidents").values()) == opened, 180)
