import json
import sys

import msgspec
import pytest

import taxostream
from taxostream import Page
from taxostream_services.cli import main

ODD = "[bold]爵士\x1b[2J"
TOPICS = {
    ("Sports", "Golf"): "putt birdie fairway",
    ("Sports", "Tennis"): "racket serve deuce",
    ("Arts", ODD): "saxophone swing bebop",
}
TRAIN = [
    Page(f"{path[1]}{at}", text=f"{text} w{at}", label=list(path))
    for path, text in TOPICS.items()
    for at in range(12)
]
TEST = [
    TRAIN[0],
    Page("right", text="racket serve", label="Sports/Tennis"),
    Page("wrong", text="birdie fairway", label=["Arts", ODD]),
    Page("misspelt", text="birdie putt", label="Sports > Golff"),
]


@pytest.fixture(scope="module")
def model():
    return taxostream.train(TRAIN)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model.save("pages.model")

    def run(*flags, pages=TEST):
        (tmp_path / "test.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(pages))
        command = ["taxostream", "evaluate", "pages.model", "test.jsonl", *flags]
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capfd.readouterr()

    return run


def test_json_is_the_librarys_evaluation(run, model, tmp_path):
    code, out, err = run("--json", "--report", "out/report.html")
    found = json.loads(out)
    assert (code, found["pages"], found["accuracy"], found["seen_pages"]) == (0, 4, 0.5, 1)
    assert found == json.loads(msgspec.json.encode(taxostream.evaluate(model, TEST)))
    assert "1 of 4 pages" in err
    assert "pages.model on test.jsonl" in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_summary_puts_caveats_before_scores(run):
    code, out, _ = run()
    assert code == 0
    assert out.index("trained on the ids of 1 of 4") < out.index("Accuracy")
    assert 'did you mean "Sports/Golf"' in out
    assert "[bold]爵士" in out
    assert "\x1b" not in out


def test_a_threshold_reaches_the_model(run):
    torn = [Page("torn", text="putt birdie racket serve", label="Sports/Golf")]
    for least, labelled in (("0", 1), ("0.95", 0)):
        _, out, _ = run("--json", "--min-confidence", least, pages=torn)
        assert json.loads(out)["coverage"]["labeled"]["pages"] == labelled


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        ([], "test.jsonl: it has no pages"),
        ([TEST[1], Page("bare", text="putt")], "test.jsonl, line 2: the page has no label"),
        ([TEST[3]], "none of the pages' labels"),
    ],
)
def test_bad_pages_exit_with_2_and_write_nothing(run, tmp_path, pages, message):
    code, out, err = run("--report", "report.html", pages=pages)
    assert (code, out) == (2, "")
    assert message in err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("name", ["pages.model", "test.jsonl"])
def test_the_report_never_replaces_an_input(run, tmp_path, name):
    code, _, err = run("--report", str(tmp_path / name))
    assert code == 2
    assert name in err
    assert b"<html" not in (tmp_path / name).read_bytes()
