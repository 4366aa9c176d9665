"""`feedback`, `incidents`, `taxonomy apply`, `run adjuster --once`, `status` and `replay`."""

import json
import time

import pytest
from cli.user import lines, model, parsed
from loop.support import HURRICANE, POLITICS, SEED, audits, only
from msgspec.structs import replace

from taxostream import InputError, Page, Result
from taxostream.feedback.events import Incident, Review
from taxostream_services.cli.feedback import _moment
from taxostream_services.operations.topics import send_events
from taxostream_services.sample import sample_pages
from taxostream_services.versions import fetch_model

STORM = audits(900, 3, storm=True)


@pytest.fixture
def running(user):
    user.settings = {"search_seconds": 0, "metrics_port": 0}
    user.first = user.report("init", "-", input=lines(SEED))["version"]
    return user


def put(user, topic, events):
    with user.open().open_bus() as bus:
        send_events(bus, topic, events)


def once(user):
    return user.report("run", "adjuster", "--once")["decision"]


def test_id_and_label_are_enough_for_a_page_on_review(running):
    result = Result(0, "unknown", None, [], [], 0, "v")
    reviews = [Review(way, text=way, result=result, picked=way) for way in ("random", "uncertain")]
    put(running, "review", reviews)
    given = "id,label\nrandom,Sports/Golf\nuncertain,Sports/Golf\nunseen,Sports/Golf\n"
    done = running.run("send", "feedback", running.file("labels.csv", given), code=2)
    assert 'line 4: page "unseen" is not on review' in done.stderr
    assert parsed(running.run("feedback", "export").stdout)[len(SEED) :] == [
        {"id": "random", "text": "random", "label": ["Sports", "Golf"], "kind": "audit"},
        {"id": "uncertain", "text": "uncertain", "label": ["Sports", "Golf"], "kind": "correction"},
    ]


def test_bad_labels_are_held_named_and_retracted(running):
    user, before = running, running.run("feedback", "export").stdout
    bad = [replace(page, label=POLITICS) for page in only("Sports/Golf", SEED)]
    user.run("send", "feedback", "-", "--source", "rogue", input=lines(bad))
    assert "rogue" in user.run("run", "adjuster", "--once").stdout
    status = user.report("status")
    assert (status["serving"], list(status["held"]["sources"])) == (user.first, ["rogue"])
    assert "held" in user.run("models", "list").stdout
    user.run("feedback", "retract", "--source", "rogue", "--since", "2999-01-01", code=2)
    assert user.report("feedback", "retract", "--id", bad[0].id) == {"retracted": 1, "learnt": 0}
    rest = user.report("feedback", "retract", "--source", "rogue", "--since", "1h")
    assert rest["retracted"] == len(bad) - 1
    user.run("feedback", "export", "--out", "corpus.jsonl")
    assert (user.folder / "corpus.jsonl").read_text() == before
    assert once(user)["outcome"] == "dropped"
    assert user.report("status")["held"] is None


def test_a_rollback_pauses_publishing_until_resume(running):
    user = running
    put(user, "feedback", STORM)
    decision = once(user)
    assert user.report("models", "show")["decision"] == decision
    assert decision["outcome"] == "published"
    assert once(user) is None
    user.run("models", "rollback")
    assert once(user)["reason"].startswith("publishing is paused; it wins")
    assert "paused" in user.run("status").stdout
    user.run("models", "resume")
    user.settings |= {"publish": "manual", "keep_versions": 1}
    held = once(user)
    assert held["outcome"] == "held"
    user.run("models", "publish", held["version"])
    states = [(v["version"], v["state"]) for v in user.report("models", "list")["versions"]]
    assert states == [(user.first, "previous"), (held["version"], "serving")]


def test_a_model_from_elsewhere_is_not_replaced_by_one_that_lacks_its_pages(user):
    user.settings = {"search_seconds": 0, "metrics_port": 0}
    user.publish(model())
    put(user, "feedback", only(HURRICANE, STORM))
    decision = once(user)
    assert decision["outcome"] == "held"
    assert "not in the corpus; it wins" in decision["reason"]


def test_an_edited_taxonomy_is_served_with_the_same_ids(running):
    user, edited = running, running.report("taxonomy", "show")
    kept = [c for c in edited["categories"] if c["id"] not in ("Sports/Tennis", "News/Courts")]
    next(c for c in kept if c["id"] == "Sports/Golf")["name"] = "Club sports"
    kept.append({"id": "77", "name": "Curling", "parent": "Sports"})
    merged = {"Sports/Tennis": "Sports/Golf"}
    file = user.file("edited.json", json.dumps({"categories": kept, "merged": merged}))
    shown = user.run("taxonomy", "apply", file, "--dry-run").stdout
    assert f"{len(only('Sports/Tennis', SEED))} follow" in shown
    report = user.report("taxonomy", "apply", file)
    assert [c["kind"] for c in report["changes"]] == ["renamed", "added", "retired", "merged"]
    with user.open().open_registry() as registry:
        served = fetch_model(registry, registry.state().serving)
    tennis, curling = served.classify([only("Sports/Tennis", STORM)[0], Page(text="curling")])
    assert (tennis.category, tennis.path[-1]) == ("Sports/Golf", "Club sports")
    assert (curling.category, curling.model) == ("77", report["version"])
    assert user.report("taxonomy", "apply", file) == {"changes": [], "version": served.version}
    for command in (["rollback"], ["publish", user.first]):
        assert "another taxonomy" in user.run("models", *command, code=2).stderr
    other = user.file("other.txt", "Food > Soup\n")
    assert "no stored label fits" in user.run("taxonomy", "apply", other, code=2).stderr


def test_an_operator_sees_and_closes_an_incident(running):
    put(running, "drift", [Incident("i1", "opened", "recall", [HURRICANE], 0.9, 0.3, 20, "v", "")])
    assert f"recall of {HURRICANE} was 0.90" in running.run("status").stdout
    running.run("incidents", "close", "i1")
    running.run("incidents", "close", "i1", code=2)
    assert "closed by an operator" in running.run("incidents", "list").stdout
    assert running.report("status")["quality"] == "not enough labels"


def test_times_as_people_write_them():
    assert _moment("2027-01-02T10:15") == _moment("2027-01-02T11:15+01:00") == 1798884900
    assert _moment("20270102") == _moment("1798848000")
    assert _moment("2h") == pytest.approx(time.time() - 7200, abs=60)
    for wrong in ("2027", "yesterday", ""):
        with pytest.raises(InputError):
            _moment(wrong)


def test_replay_writes_results_and_a_report_in_which_names_stay_text(user):
    def marked(pages):
        return lines(replace(page, label=[page.label[0], f"<b>{page.label[1]}"]) for page in pages)

    stream = sample_pages(300, 2) + sample_pages(900, 3, after_storm=True)
    files = user.file("seed.jsonl", marked(SEED)), user.file("stream.jsonl", marked(stream))
    found = user.report("replay", *files, "--results", "out.jsonl", "--report", "out.html")
    assert found["incidents"][0]["paths"][0] == ["Weather", "<b>Hurricane"]
    assert found["incidents"][0]["at"] > 300
    results = parsed((user.folder / "out.jsonl").read_text())
    assert [result["id"] for result in results] == [page.id for page in stream]
    report = (user.folder / "out.html").read_text()
    assert "&lt;b&gt;Hurricane" in report
    assert "<b>Hurricane" not in report
