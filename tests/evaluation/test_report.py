import base64
import hashlib

import pytest
from evaluation.scripted import judge
from selectolax.lexbor import LexborHTMLParser

from taxostream import limits
from taxostream.reports.evaluation import evaluation_report
from taxostream.reports.moves import steps
from taxostream.reports.plots import plot
from taxostream.taxonomy import Taxonomy, path_id
from taxostream.taxonomy.routing import Move

MARKUP = '"><img src=x></script> $\\frac{$ {{ 7 * 7 }} 高尔夫'


def parsed(found, subject="pages.model"):
    return LexborHTMLParser(evaluation_report(found, subject).decode())


@pytest.fixture(scope="module")
def page():
    taxonomy = Taxonomy.from_labels([["Sports", MARKUP], ["Sports", "Golf"], ["Untested"]])
    odd, golf = path_id(["Sports", MARKUP]), "Sports/Golf"
    rows = [(odd, golf), *[(golf, golf)] * 9, ([MARKUP], golf)]
    moves = [Move("group", MARKUP, MARKUP, MARKUP, 0.0123, MARKUP)]
    content = {"title": MARKUP, "text": "half \ud83d", "url": "javascript:alert(1)"}
    return parsed(judge(taxonomy, rows, moves=moves, seen={0}, **content), MARKUP)


def test_users_text_stays_text(page):
    assert not page.css("img")
    for place in ("title", "h1", ".tree bdi", ".pair summary", ".example b", "td.text"):
        assert any(MARKUP in node.text() for node in page.css(place)), place
    assert any(MARKUP in tile.attributes["title"] for tile in page.css(".map a"))


def test_the_page_is_self_contained(page):
    assert not page.css("[src], link")
    ids = [node.id for node in page.css("[id]")]
    assert len(ids) == len(set(ids))
    assert {link.attributes["href"] for link in page.css("a")} <= {f"#{id}" for id in ids}
    (script,) = page.css("script")
    digest = base64.b64encode(hashlib.sha256(script.text().encode()).digest()).decode()
    assert digest in page.css_first("meta[http-equiv]").attributes["content"]


def test_the_tree_is_coloured_by_f1(page):
    rows = [(row.css_first("bdi").text(), row.css_first("b")) for row in page.css(".row[id]")]
    assert [(name, f1.text(), f1.attributes["class"]) for name, f1 in rows] == [
        ("Sports", "0.952", "f4"),
        ("Golf", "0.900", "f4"),
        (MARKUP, "0.000", "f0"),
        (MARKUP, "0.000", "f0"),
        ("Untested", "–", "untested"),
    ]


def test_plots_moves_and_caveats_are_there(page):
    assert len(page.css("svg")) == 3
    assert "+0.0123" in page.text()
    seen, missing = (note.text() for note in page.css(".caveat"))
    assert "1 of 11 pages" in seen
    assert "lacks 1 label" in missing


@pytest.mark.filterwarnings("error")
def test_plot_labels_stay_text():
    svg = LexborHTMLParser(plot(MARKUP, lambda axes: axes.set_xlabel(MARKUP)))
    assert MARKUP in [text.text() for text in svg.css("text")]
    assert svg.css_first("svg").attributes["aria-label"] == MARKUP


@pytest.mark.parametrize("is_answered", [True, False])
def test_one_page_in_the_deepest_tree(is_answered):
    id = "/".join(["a"] * limits.TAXONOMY_DEPTH)
    page = parsed(judge(Taxonomy.from_labels([id]), [(id, id if is_answered else None)]))
    assert len(page.css(".row[id]")) == limits.TAXONOMY_DEPTH
    assert page.css_first(".value").text() == ("100.0%" if is_answered else "0.0%")


def test_what_moves_have_in_common_is_said_once():
    moves = [
        Move("move", "A > x", "A", "B", 0.25, "like B; both won"),
        Move("promote", "A > x", "B", "(root)", 0.25, "like none; both won"),
        Move("remove", "A", "(root)", "(root)", 0.125, "it won"),
    ]
    both = [
        ("move", "A > x", "to B", "like B"),
        ("promote", "A > x", "from B to the top level", "like none"),
    ]
    assert steps(moves) == [("Both won", 0.5, both), ("It won", 0.125, [("remove", "A", "", "")])]
