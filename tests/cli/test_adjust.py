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
    assert first.manifest.moves[0].evidence in user.run("taxonomy", "show", "first").stdout

    report = user.report("adjust", data, "--out", "second", "--from", "first", "--budget", 0)
    assert (report["moves"], report["adjustment"]["finished"]) == ([], False)
    assert taxostream.load(user.folder / "second").tree == first.tree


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
