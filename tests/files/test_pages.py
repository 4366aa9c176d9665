import csv
import gzip
import io
import json
import os
import re
import tracemalloc

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taxostream import limits
from taxostream.codec import content_id
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.files import Problem, read_batches, read_pages, source
from taxostream.taxonomy import Taxonomy

TEXT = "Où boire un café crème à Genève, près du théâtre"
WANTED = [("1", TEXT, "Food/Cafés"), ("2", "Putts", "Sports")]
CSV = f'id,text,label\n1,"{TEXT}",Food > Cafés\n2,Putts,Sports\n'
OBJECTS = [
    {"id": 1, "text": TEXT, "label": ["Food", "Cafés"]},
    {"id": "2", "text": "Putts", "label": "Sports"},
]
JSONL = "".join(json.dumps(page) + "\n" for page in OBJECTS)
SHEET = [["Pages"], [], [None, "ID", "Text", "Tier 1", "Tier 2"]]
SHEET += [[None, 1, TEXT, "Food", "Cafés"], [], [None, 2, "Putts", "Sports"]]
FORMS = {
    "plain.jsonl": JSONL,
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "windows.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "keys.jsonl": JSONL.replace('"text"', '"Text "'),
    "mongo.jsonl": JSONL.replace('{"id"', '{"_id": {"$oid": "f"}, "ID": 9, "id"'),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2),
    "jq.json": "\n".join(json.dumps(page, indent=2) for page in OBJECTS),
    "plain.csv": CSV,
    "nameless": CSV,
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "excel.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac.csv": CSV.replace("\n", "\r"),
    "ansi.csv": CSV.encode("cp1252"),
    "unicode.txt": CSV.encode("utf-16"),
    "titled.csv": f"Pages;;\n;;\n ID ;Body;Category\n1;{TEXT};Food/Cafés\n;;\n2;Putts;Sports;\n",
    "levels.tsv": f"id\ttext\tlevel_2\tlevel_1\n1\t{TEXT}\tCafés\tFood\n2\tPutts\t\tSports",
    "sub.tsv": f"id\ttext\tCategory\tSubcategory\n1\t{TEXT}\tFood\tCafés\n2\tPutts\tSports",
    "pandas.csv": f""",id,text,label\n0,1,"{TEXT}","['Food', 'Cafés']"\n1,2,Putts,['Sports']""",
    "joined.csv": CSV.replace("\n2", "\nid,text,label\n2"),
    "book.xlsx": {"Notes": [["Read me"]], "Pages": SHEET},
}


def meaning(pages):
    taxonomy = Taxonomy.from_labels(page.label for page in pages)
    return [(str(page.id), page.text, taxonomy.resolve(page.label)) for page in pages]


def records(origin, **options):
    batches = read_batches(origin, **options)
    return [pair for b in batches for pair in zip(b.lines, b.records, strict=True)]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pages(save, name):
    assert meaning(read_pages(save(name, FORMS[name]), labelled=True)) == WANTED


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["text", "l1", "l2"], ["a", "Sports", "Golf"], ["b", "Sports"]]:
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "p.xlsx")
    assert [page.label for page in read_pages(tmp_path / "p.xlsx")] == [["Sports", "Golf"]] * 2


def test_fasttext(save):
    pages = read_pages(save("p.txt", "__label__A __label__A/B one two\n\nthree __label__C\n"))
    assert [(page.text, page.label) for page in pages] == [("one two", "A/B"), ("three", "C")]
    assert pages[0].id == content_id(Page(text="one two"))


@pytest.mark.parametrize(
    "content", ["n,a,b,top,sub\n1,x,y,A,B\n", '{"n":"1","a":"x","b":"y","top":"A","sub":"B"}']
)
def test_columns_can_be_mapped(save, content):
    columns = {"id": "N", "text": ["a", "b"], "label": ["top", "sub"]}
    assert read_pages(save("p", content), columns=columns) == [
        Page("1", text="x\ny", label=["A", "B"])
    ]


def test_a_very_long_cell_and_a_late_accent(save):
    content = f'text,label\n{"a" * 3_000_000},A\n"{TEXT}",B\n'.encode("cp1252")
    pages = read_pages(save("p.csv", content))
    assert (len(pages[0].text), pages[1].text) == (3_000_000, TEXT)


BAD = [
    ("p.jsonl", JSONL + '\n{"text":5}', 'p.jsonl, line 4: "text" is a whole number'),
    ("p.jsonl", '{"text":"a"}', "line 1: the page has no label"),
    ("p.jsonl", '{"text":"a","label":[" "]}', "line 1: the page has no label"),
    ("p.jsonl", '{"body":"a","label":"A"}', "no page has a title, text"),
    ("p.jsonl", "", "it has no pages"),
    ("p.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "cut or damaged"),
    ("p.json", json.dumps(OBJECTS, indent=1)[:-2], "line 14: not valid JSON"),
    ("p.csv", CSV + "3,a,b,Sports\n", "line 4: the row has 4 cells and the header 3"),
    ("p.csv", CSV + '3,"open,A\n4,b,A\n', "line 4: a quotation mark is out of place"),
    ("p.csv", CSV.encode() + b"3,\xff,A\n", "line 4: it has bytes that are not UTF-8"),
    ("p.csv", "text,l1,l2\na,,Golf\n", 'line 2: level 1 is blank above "Golf"'),
    ("p.csv", "text,Text,label\na,b,A\n", "line 1: the columns"),
    ("p.csv", "text,label\na,['A' 'B']\n", "line 2: the label"),
    ("p.csv", "x,y\na,b\n", "no header row"),
    ("p.csv", "id,words,label\n1,a,A\n", "map the columns"),
    ("p.txt", "__label__A __label__B text", 'line 1: the page has the labels "B" and "A"'),
    ("p.xlsx", {"train": SHEET, "test": SHEET}, 'the sheets "train" and "test"'),
    ("p.xlsx", b"PK\x03\x04 cut", "cannot open it as a workbook"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[bad[2] for bad in BAD])
def test_what_is_refused_names_place_and_cause(save, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_pages(save(name, content), labelled=True)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot read it: No such file"):
        read_pages(tmp_path / "none.csv")


def test_labels_are_checked_against_a_taxonomy(save):
    taxonomy = Taxonomy.from_labels(["Food/Cafés", "Sport"])
    with pytest.raises(InputError) as caught:
        read_pages(save("p.csv", CSV), taxonomy=taxonomy)
    assert str(caught.value) == 'p.csv, line 3: no category "Sports"; did you mean "Sport"?'


def test_bad_records_keep_their_place_and_the_rest_go_on():
    long = b'{"text":"' + b"a" * 2 * limits.EVENT_BYTES + b'"}'
    lines = [b"junk", b'{"id":0}', b"", b'{"id":"x","text":1}', long, b'{"text":"\xff"}', b"{}"]
    found = records(io.BytesIO(b"\n".join(lines)), to_classify=True)
    assert [(line, type(r), r.id) for line, r in found] == [
        (1, Problem, None),
        (2, Page, 0),
        (4, Problem, "x"),
        (5, Problem, None),
        (6, Problem, None),
        (7, Page, "7"),
    ]
    assert "8 MiB" in found[3][1].reason


def test_answers_merge_in_input_order():
    (batch,) = read_batches(io.BytesIO(b'{"id":1}\n[\n{"id":3}\n'))
    assert batch.merge(["a", "b"], lambda problem: problem.line) == ["a", 2, "b"]


def test_a_subclass_gets_its_own_fields(save):
    class Sourced(Page):
        source: str = ""

    (batch,) = read_batches(save("f.csv", "id,label,Source\n1,A,desk\n"), Sourced)
    assert batch.pages == [Sourced("1", label="A", source="desk")]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("header", "row"), [(b"", b'{"text":"a"}\n'), (b"text\n", b"a\n"), (b"", b"__label__A a\n")]
)
def test_a_piped_line_comes_out_at_once(header, row):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", buffering=0) as pipe:
        batches = read_batches(stream, to_classify=True)
        pipe.write(header)
        for _ in range(3):
            pipe.write(row)
            assert [page.text for page in next(batches).pages] == ["a"]


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [("", '{"text":"%s"}\n', ""), ("text\n", "%s\n", ""), ("[", '{"text":"%s"},', "]")],
)
def test_memory_does_not_grow_with_the_input(save, monkeypatch, start, row, end):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 1 << 16)
    name = save("p", start + row % ("a" * 4_000) * 2_000 + end)
    tracemalloc.start()
    count = sum(len(batch.pages) for batch in read_batches(name, to_classify=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2_000
    assert peak < 2 * limits.MIB


class Trickle(io.RawIOBase):
    """Hands over a few bytes at a time, as a pipe may."""

    def __init__(self, content, step):
        self.content, self.step = io.BytesIO(content), step

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[: self.step])


texts = st.text('ab é猫😀,;"\t\n\r\u2028\\', min_size=1).map(lambda text: f"x{text}x")


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(texts, min_size=1, max_size=5), st.sampled_from(",;\t|l["), st.integers(1, 40))
def test_any_text_survives_any_format_in_any_pieces(cells, form, step):
    out = io.StringIO()
    if form == "l":
        out.writelines(json.dumps({"text": cell}, ensure_ascii=False) + "\r\n" for cell in cells)
    elif form == "[":
        json.dump([{"text": cell} for cell in cells], out, ensure_ascii=False, indent=1)
    else:
        csv.writer(out, delimiter=form).writerows([("id", "text"), *enumerate(cells)])
    assert [page.text for page in read_pages(Trickle(out.getvalue().encode(), step))] == cells


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from([f for f in FORMS.values() if isinstance(f, str)]), st.data())
def test_damage_gives_records_or_input_error(content, data):
    payload = content.encode()
    at = data.draw(st.integers(0, len(payload)))
    payload = payload[:at] + data.draw(st.binary(max_size=3)) + payload[at + 2 :]
    try:
        lines = [line for line, _ in records(io.BytesIO(payload))]
    except InputError as error:
        assert str(error).startswith("standard input")
    else:
        assert lines == sorted(lines)


@pytest.mark.parametrize(
    ("name", "count"), [("directory/train", 19_737), ("chinese/train", 3_815), ("pages", 250)]
)
def test_the_real_sets(data, name, count):
    assert len(read_pages(data / f"{name}.jsonl.gz")) == count


@pytest.mark.parametrize("key", ["text", "Text"])
@pytest.mark.parametrize("label", [{"a": 1}, [["a"]], True])
def test_a_page_to_classify_may_have_anything_as_its_label(save, key, label):
    name = save("p.jsonl", json.dumps({"id": "1", key: "Putts", "label": label}))
    assert records(name, to_classify=True) == [(1, Page("1", text="Putts"))]
    assert isinstance(records(name)[0][1], Problem)


def test_content_under_another_key_is_noticed(save):
    notices = []
    records(
        save("p.jsonl", '{"id":1,"body":"Putts"}\n' * 3), to_classify=True, notify=notices.append
    )
    assert [str(notice) for notice in notices] == [
        'p.jsonl, line 1: none of "body" is title, text, html or url; map the keys'
    ]


def test_a_damaged_first_line_is_not_taken_for_utf16(save):
    (batch,) = read_batches(save("p.jsonl", b"\xff\xfe bad\n" + JSONL.encode()))
    assert ([problem.line for problem in batch.problems], meaning(batch.pages)) == ([1], WANTED)


def test_a_mistyped_key_is_noticed(save):
    notices = []
    read_pages(save("p.jsonl", JSONL), columns={"title": "headlin"}, notify=notices.append)
    assert [(n.line, n.reason.partition(";")[0]) for n in notices] == [(1, 'no key "headlin"')]


def test_fasttext_under_a_title_is_still_fasttext(save):
    with pytest.raises(InputError, match="line 1: the page has no label"):
        read_pages(save("p.txt", "Export\n__label__Sports Putts\n"), labelled=True)
