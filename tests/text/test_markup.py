import gzip
import html
import json
from collections import Counter
from html.entities import html5

import pytest
from selectolax.lexbor import LexborHTMLParser

from taxostream.events import Page
from taxostream.text import words

INLINE = (
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp "
    "small span strike strong sub sup time tt u var wbr"
)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>one</p><p>t<B>w</B>o<br/>three<my-tag>four<blockquote>5", "one two three four 5"),
        ("<!DOCTYPE html><?xml x?>a<!-- <p>no</p> > -->b <!-->c<!-- x --!> d", "ab c d"),
        ("a<script>if (a</b) '</scripts>'</SCRIPT >b<style\n>p{}</style>c", "a b c"),
        ("<template><p>no</p></template><iframe>no</iframe><noscript>yes</noscript>", "yes"),
        ("<a title='1 > 0' href = \"x>y\" it's>link</a>", "link"),
        ("1 < 2 <3 a<", "1 2 3 a"),
        ("body<TITLE>R&amp;D <b></title><title>no</title>", "r d b body"),
        ("<svg><title>no</title><style/><text>label</text></svg><title>yes</title>", "yes label"),
        ("<title>never closed<p>body", "never closed body"),
        (
            '<meta content="caf&eacute; > x" NAME=Description><meta name=author content=no>',
            "café x",
        ),
        ("<meta name='descriptions' content='no'><meta name = 'description' content=yes>", "yes"),
        (
            "caf&#233; caf&#xE9 &#138;a co&shy;op a&nbspb AT&T &no; &#; &#x",
            "café café ša coop a b at t no x",
        ),
        ("a&#0;b&#xD800;c&#" + "9" * 5000 + ";d", "a b c d"),
        ("&lt;script&gt;shown", "script shown"),
        ("a<!-- never closed", "a"),
        ("a<script>never closed", "a"),
        ("a<p class='never closed>b", "a"),
    ],
    ids=range(17),
)
def test_markup(markup, expected):
    assert words(Page(html=markup)) == expected.split()


def test_every_named_entity():
    markup = " ".join(f"x&{name}y" for name in html5)
    assert words(Page(html=markup)) == words(Page(text=html.unescape(markup)))


@pytest.mark.parametrize(
    "piece",
    ["<div>", "<font ", "<!--", "<script>", "<a b='", "<title>", "<meta a ", "</", "&", "<a  '"],
)
def test_a_million_broken_pieces_finish(piece):
    """Anything quadratic would outlast the suite's timeout."""
    assert words(Page(html="start " + piece * 1_000_000)) == ["start"]


def visible_text(node):
    for child in node.iter(include_text=True):
        if child.tag == "-text":
            yield child.text_content
        elif child.tag in INLINE.split():
            yield from visible_text(child)
        elif child.tag != "-comment":
            yield " "
            if child.tag not in ("script", "style", "template", "iframe", "noembed", "title"):
                yield from visible_text(child)
            yield " "


def test_real_pages_have_the_words_that_selectolax_finds(data):
    same = pages = 0
    with gzip.open(data / "pages.jsonl.gz") as lines:
        for line in lines:
            markup = json.loads(line)["html"]
            tree = LexborHTMLParser(markup)
            title = tree.css_first("title:not(svg title)")
            descriptions = [
                m.attributes.get("content") for m in tree.css("meta[name=description i]")
            ]
            text = next(filter(None, descriptions), "") + " " + "".join(visible_text(tree.root))
            theirs = Counter(words(Page(title=title and title.text(), text=text)))
            ours = Counter(words(Page(html=markup)))
            pages += 1
            same += ours == theirs
    # One page has markup inside a <textarea>, which a browser shows and we skip.
    assert same >= pages - 1 > 0
