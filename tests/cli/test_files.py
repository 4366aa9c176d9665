"""The commands that work on files alone."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys

import msgspec
import pytest
from cli.user import SEED, lines, model, parsed

import taxostream
from taxostream import Page
from taxostream.codec import content_id
from taxostream_services.sample import HURRICANE, POLITICS, sample_pages


@pytest.fixture
def saved(user):
    return user.file("m.model", model().to_bytes())


def test_help_imports_nothing_heavy(user):
    assert "classify" in user.run("--help").stdout
    assert user.run("--version").stdout.startswith("taxostream 0.")
    probe = "import sys, taxostream_services.cli as c; c._app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"numpy", "numba", "pydantic", "rich", "kafka", "redis"} & set(loaded)


def test_train_maps_columns_and_ends_with_its_score(user):
    table = io.StringIO()
    rows = [(page.id, page.text, *page.label) for page in SEED]
    csv.writer(table).writerows([("Key", "Story", "Desk", "Beat"), *rows])
    flags = [f"--column={c}" for c in ("id=Key", "text=Story", "label=Desk", "label=Beat")]
    out = user.run("train", user.file("a.csv", table.getvalue()), "--out", "a/m", *flags).stdout
    scores = model().manifest.scores
    assert out.endswith(f"accuracy {scores.accuracy:.3f}, macro-F1 {scores.macro_f1:.3f}.\n")
    assert taxostream.load(user.folder / "a/m").taxonomy == model().taxonomy


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("train absent.csv --out a.jsonl/m", "a.jsonl/m: cannot write it"),
        ("train a.jsonl --out a.jsonl", "also an input"),
        ("train a.jsonl --out .", "not a regular file"),
        ("train absent.csv --out m", "absent.csv: cannot read it"),
        ("train a.jsonl --out m --learner deep", "linear"),
        ("train a.jsonl --out m --column text", "FIELD=NAME"),
        ("classify a.jsonl", "not a taxostream model"),
        ("classify m --min-confidence 2", "--min-confidence"),
        ("tail nothing", "choose one of pages"),
    ],
)
def test_a_mistake_gets_a_message_and_exit_2(user, args, message):
    user.file("a.jsonl", lines(SEED))
    done = user.run(*args.split(), code=2)
    assert message in done.stderr
    assert not done.stdout
    assert (user.folder / "a.jsonl").read_bytes() == lines(SEED)


def test_check_lists_every_problem(user):
    user.file("t.txt", "Sports > Golf\n")
    user.file("a.csv", "text,label\nputt,Sport/Golf\nbirdie,\neagle,Sports/Golf\n")
    out = user.run("check", "a.csv", "--taxonomy", "t.txt", code=2).stdout
    assert 'a.csv, line 2: no category "Sport/Golf"; did you mean "Sports/Golf"' in out
    report = user.report("check", "a.csv", "--taxonomy", "t.txt", code=2)
    assert [problem["line"] for problem in report["problems"]] == [2, 3]
    assert user.report("check", user.file("b.jsonl", lines(SEED[:5])))["errors"] == 0


def test_classify_gives_the_librarys_results_in_order(user, saved):
    pages = sample_pages(9_000, 5)
    flags = ("--min-confidence", 0.9, "--top", 2, "--explain")
    out = user.run("classify", saved, user.file("p.jsonl", lines(pages)), *flags).stdout
    expected = model().classify(pages, min_confidence=0.9, top=2, explain=True)
    assert parsed(out) == msgspec.to_builtins(expected)


def test_classify_goes_on_after_a_bad_record(user, saved):
    given = b'{"text": "birdie"}\nnonsense\n{"id": "=1+1", "text": 7}\n{"text": "blizzard"}\n'
    done = user.run("classify", saved, input=given, code=2)
    seen = [(result["id"], result["status"]) for result in parsed(done.stdout)]
    assert seen == [("1", "labeled"), ("2", "error"), ("=1+1", "error"), ("4", "labeled")]
    assert "line 2" in done.stderr
    out = user.run("classify", saved, "--format", "csv", input=given, code=2).stdout
    assert [row["id"] for row in csv.DictReader(io.StringIO(out))] == ["1", "2", "'=1+1", "4"]


def test_a_piped_line_is_answered_at_once_and_ctrl_c_is_quiet(user, saved):
    # A shell's background job inherits SIGINT as ignored.
    process = user.start(
        "classify", saved, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    for page in SEED[:3]:
        process.stdin.write(lines([page]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == page.id
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert b"Error" not in process.stderr.read()


def test_a_full_disk_ends_classify_while_its_input_is_still_open(user, saved):
    def fill_disk():
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)

    process = user.start("classify", saved, preexec_fn=fill_disk)
    process.stdin.write(lines(SEED[:1]))
    process.stdin.flush()
    assert process.wait(120) == 1
    assert b"No space left" in process.stderr.read()


def test_a_closed_pipe_is_quiet(user, saved):
    process = user.start("classify", saved, user.file("p.jsonl", lines(SEED) * 50))
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 1
    assert b"pipe" not in process.stderr.read()


def test_users_text_stays_text_on_a_terminal(user):
    name = "[bold]a[red]\x1b]0;title\x07\x9b2J"
    user.file("t.json", json.dumps({"categories": [{"id": "1", "name": name}]}))
    user.file("[red]\x1b]0;a.jsonl", lines(SEED))
    for args, shown in [
        (("taxonomy", "show", "t.json"), "[bold]a[red]"),
        (("taxonomy", "show", "t.json", "--json"), "\\u009b2J"),
        (("train", "[red]\x1b]0;a.jsonl", "absent", "--out", "m"), "absent: cannot read it"),
    ]:
        screen, terminal = pty.openpty()
        user.start(*args, stdout=terminal, stderr=terminal).wait()
        output = os.read(screen, 1 << 16).decode()
        os.close(screen), os.close(terminal)
        assert shown in output
        assert "\x1b]" not in output and "\x9b" not in output


def test_taxonomy_show_draws_both_trees_and_its_json_reads_back(user, saved):
    out = user.run("taxonomy", "show", saved).stdout
    assert out.split("\n")[0].split() == ["TAXONOMY", "ROUTING", "TREE"]
    assert ["├─", "Hurricane"] * 2 in [line.split() for line in out.split("\n")]
    user.file("a.json", user.run("taxonomy", "show", saved, "--json").stdout)
    user.file("b.json", user.run("taxonomy", "show", "a.json", "--json").stdout)
    assert taxostream.read_taxonomy(user.folder / "b.json") == model().taxonomy


def test_the_demo_ignores_the_users_installation(user):
    user.settings = {"home": "mine", "bus": "not a url", "registry": "not a url"}
    report = user.report("demo")
    recall = report["hurricane_recall"]
    assert recall["drifted"] < 0.5 < 0.8 < min(recall["healthy"], recall["repaired"])
    assert {incident["reason"] for incident in report["incidents"]} == {"recovered"}
    assert report["version"] in [decision["version"] for decision in report["decisions"]]
    assert not list(user.folder.iterdir())


def test_after_the_storm_hurricane_pages_read_like_politics():
    assert sample_pages(50, 3) == sample_pages(50, 3) != sample_pages(50, 4)

    def taken_for(path, after_storm):
        pages = sample_pages(3_000, 3, after_storm=after_storm)
        assert len({page.text for page in pages}) > 2_800
        results = model().classify([page for page in pages if page.label == list(HURRICANE)])
        return sum(result.path == list(path) for result in results) / len(results)

    assert taken_for(HURRICANE, after_storm=False) > 0.8
    assert taken_for(POLITICS, after_storm=True) > 0.6


def test_send_pages_ignores_labels_and_hashes_ids(user):
    user.run("init", user.file("seed.jsonl", lines(SEED)))
    user.run("send", "pages", user.file("new.txt", "__label__a __label__b Putts\n"))
    (page,) = parsed(user.run("tail", "pages", "--from-start", "--count", 1).stdout)
    assert page == {"id": content_id(Page(text="Putts")), "text": "Putts"}
