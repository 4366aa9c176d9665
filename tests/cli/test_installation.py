"""`init`, `send`, `tail` and `models`."""

from cli.user import SEED, lines, model, parsed

import taxostream
from taxostream import Page
from taxostream.bus import Message
from taxostream_services.sample import sample_pages


def everything(user, topic):
    return parsed(user.run("tail", topic, "--from-start", "--timeout", 0).stdout)


def test_init_seeds_once_and_refuses_other_data(user):
    first = user.report("init", user.file("seed.jsonl", lines(SEED)))
    events = everything(user, "feedback")
    assert events[0]["taxostream"] == "taxonomy"
    assert [(e["id"], e["kind"]) for e in events[1:]] == [(page.id, "seed") for page in SEED]
    assert user.report("models", "show")["lineage"]["trained_through"] == len(SEED)

    user.publish(model(2))
    again = user.report("init", "seed.jsonl")
    assert (again["published"], again["labels"], again["version"]) == (False, 0, model(2).version)
    for other in (sample_pages(400, 2), SEED[:-1], SEED[:3]):
        assert "nothing was changed" in user.run("init", "-", input=lines(other), code=2).stderr
    assert everything(user, "feedback") == events
    assert user.report("models", "list")["previous"] == first["version"]


def test_an_interrupted_init_is_completed(user):
    user.run("init", user.file("seed.jsonl", lines(SEED)))
    whole = everything(user, "feedback")
    user.settings["prefix"] = "interrupted."
    user.settings["home"] = user.folder / "other"
    with user.open().open_bus() as bus:
        bus.ensure_topics()
        bus.send("feedback", [Message(lines([event]).strip()) for event in whole[:101]])
    assert user.report("init", "seed.jsonl")["labels"] == len(SEED) - 100
    assert everything(user, "feedback") == whole


def test_init_writes_nothing_for_bad_data(user):
    twin = Page(SEED[0].id, text="another page", label=SEED[0].label)
    assert "two pages" in user.run("init", "-", input=lines([*SEED, twin]), code=2).stderr
    assert "taxostream init" in user.run("send", "pages", "-", input=lines(SEED), code=1).stderr


def test_send_names_each_refused_record_and_sends_the_rest(user):
    user.publish(model())
    given = b'{"text": "putt", "label": "Sports/Golf"}\nnonsense\n{"id": 7, "text": "ace"}\n'
    assert "line 2" in user.run("send", "pages", "-", input=given, code=2).stderr
    assert {e["text"]: "label" in e for e in everything(user, "pages")} == {"putt": 0, "ace": 0}
    done = user.run("send", "feedback", "-", "--source", "desk", input=given, code=2)
    assert 'line 3: it has no "label"' in done.stderr
    assert [(e["text"], e["source"]) for e in everything(user, "feedback")[1:]] == [
        ("putt", "desk")
    ]


def test_tail_writes_one_json_line_an_event(user):
    with user.open().open_bus() as bus:
        bus.ensure_topics()
        bus.send("drift", [Message(b'{\n"a": 1\n}'), Message(b"\xff"), Message(b"")])
    assert user.tail("drift", 3) == [{"a": 1}, {"unreadable": "\ufffd"}, {"unreadable": ""}]
    assert user.run("tail", "drift", "--timeout", 0.3).stdout == ""


def test_publish_rollback_and_resume(user):
    user.run("models", "rollback", code=2)
    user.run("models", "publish", user.file("cut", model().to_bytes()[:-9]), code=2)
    assert user.report("models", "list")["versions"] == []
    old, new = model(1).version, model(2).version
    user.publish(model(1))
    user.publish(model(2))
    assert user.report("models", "rollback") == {"serving": old, "previous": None, "paused": True}
    user.run("models", "rollback", code=2)
    rows = [line.split()[:2] for line in user.run("models", "list").stdout.split("\n")]
    assert rows[1:3] == [[old, "serving"], [new, "stored"]]
    assert user.report("models", "resume")["paused"] is False
    assert user.report("models", "publish", new)["serving"] == new
    user.publish(taxostream.train([page for page in SEED if page.label[0] != "News"]))
    assert "another taxonomy" in user.run("models", "rollback", code=2).stderr
