import subprocess
import sys

import pytest
from cli.user import lines
from model.toy import toy_pages
from msgspec.structs import replace

import taxostream

# Both nodes have all four words, so no word tells them apart.
CROSSED = [
    replace(page, label=[f"node{(ord(top) + ord(leaf)) % 2}", top + leaf])
    for top in "ab"
    for leaf in "xy"
    for page in toy_pages(1, paths=[[f"{top}word", f"{leaf}word"]])
]


def test_adjust_says_what_changed_and_a_later_search_starts_there(user):
    data = user.file("pages.jsonl", lines(CROSSED))
    out = user.run("adjust", data, "--out", "first").stdout
    before, after = (float(row.split()[-1]) for row in out.split("MACRO-F1\n")[1].split("\n")[:2])
    assert after > before + 0.1
    first = taxostream.load(user.folder / "first")
    shown = user.run("taxonomy", "show", "first").stdout
    assert all(part[1:] in shown for part in first.manifest.moves[0].evidence.split("; "))

    out = user.run("adjust", data, "--out", "second", "--from", "first", "--budget", 0).stdout
    assert all(said in out for said in ("budget ran out", "No move beat", "changed: none"))
    second = taxostream.load(user.folder / "second")
    assert (second.tree, second.manifest.moves) == (first.tree, first.manifest.moves)


# The command, with a Ctrl-C each time that a stage is reported.
PRESSING = """
import contextlib, signal, sys
from taxostream_services.cli import adjust, main

def progress(stage, done, total):
    if (stage, done) in presses:
        signal.raise_signal(signal.SIGINT)

presses = eval(sys.argv.pop())
signal.signal(signal.SIGINT, signal.default_int_handler)
adjust.showing_progress = lambda: contextlib.nullcontext(progress)
main()
"""


@pytest.mark.parametrize(
    ("presses", "written"),
    [
        ([("Trying changes", 1)], True),
        ([("Trying changes", 1), ("Training", 0)], False),
        ([("Counting words", 0)], False),
    ],
)
def test_one_ctrl_c_during_the_search_keeps_the_best_tree_so_far(user, presses, written):
    args = ["adjust", user.file("pages.jsonl", lines(CROSSED)), "--out", "model", repr(presses)]
    ended = subprocess.run(
        [sys.executable, "-c", PRESSING, *args], cwd=user.folder, capture_output=True, text=True
    )
    assert (ended.returncode, (user.folder / "model").exists()) == (130, written), ended.stderr
    if written:
        assert "The search was stopped" in ended.stdout
        assert not taxostream.load(user.folder / "model").manifest.adjustment.finished


def test_a_tree_that_costs_the_learner_is_not_called_a_gain(capsys):
    from taxostream.model.manifest import Adjustment
    from taxostream_services.cli.adjust import _show_scores

    model = taxostream.train(CROSSED)
    _show_scores(model, Adjustment("paper", replace(model.manifest.scores, macro_f1=1.0), True))
    assert "worse for `linear`" in capsys.readouterr().out


def test_from_keeps_the_ids_of_a_taxonomy_file(user):
    taxonomy = taxostream.Taxonomy(
        [taxostream.Category("7", "Golf"), taxostream.Category("8", "Go")]
    )
    pages = toy_pages(1, each=5, paths=[["Golf"], ["Go"]])
    user.file("first", taxostream.train(pages, taxonomy, learner="nb").to_bytes())
    user.run("adjust", user.file("a.jsonl", lines(pages)), "--out", "second", "--from", "first")
    second = taxostream.load(user.folder / "second")
    assert (second.taxonomy, second.manifest.learner) == (taxonomy, "nb")

    more = user.file("b.jsonl", lines(toy_pages(1, each=5, paths=[["Polo"]])))
    assert "--taxonomy" in user.run("adjust", more, "--out", "x", "--from", "first", code=2).stderr
