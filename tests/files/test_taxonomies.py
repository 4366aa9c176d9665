import io
import json
import re

import pytest

from taxostream.errors import InputError
from taxostream.files import format_taxonomy, read_taxonomy, read_taxonomy_file
from taxostream.taxonomy import Category, Taxonomy

PATHS = [["Sports"], ["Sports", "Golf"], ["Food, Drink"], ["Food, Drink", "Tea/Café"]]
NESTED = [
    {"id": 1, "name": "Sports", "children": [{"id": 2, "name": "Golf"}]},
    {"id": 3, "name": "Food, Drink", "children": [{"id": 4, "name": "Tea/Café"}]},
]
WITH_IDS = {
    "table.csv": 'id,parent,name\n2,1,Golf\n1,,Sports\n3,,"Food, Drink"\n4,3,Tea/Café\n',
    "export.csv": "\ufeffMine\r\nName;Parent ID;ID\r\nSports;NULL;1\r\nGolf;1.0;2\r\n\r\n"
    "Food, Drink;0;3\r\nTea/Café;food, drink;4\r\n",
    "tiers.tsv": "ID\tTier 1\tTier 2\n1\tSports\n2\tSports\tGolf\n3\tFood, Drink\n"
    "4\tFood, Drink\tTea/Café\n",
    "numbered.txt": "# Version 1\n1 - Sports\n2 - Sports > Golf\n3 - Food, Drink\n"
    "4 - Food, Drink > Tea/Café\n",
    "numbered.xlsx": {"Sheet": [[n, *path] for n, path in enumerate(PATHS, 1)]},
    "nested.json": json.dumps(NESTED),
    "wrapped.json": json.dumps({"version": 2, "categories": NESTED}),
}
WITHOUT_IDS = {
    "arrows.txt": "Sports > Golf\nFood, Drink > Tea/Café\n",
    "slashes.txt": "Sports\nSports/Golf\nFood, Drink/Tea%2FCafé\n",
    "outline.txt": "Sports\n  Golf\nFood, Drink\n  Tea/Café\n  ",
    "paths.csv": 'path\nSports > Golf\n"Food, Drink > Tea/Café"\n',
    "bare.csv": 'Sports > Golf\n"Food, Drink > Tea/Café"\n',
    "names.tsv": "name\tparent\nSports\nGolf\tSports\nFood, Drink\nTea/Café\tFood, Drink\n",
    "names.json": json.dumps({"Sports": {"Golf": {}}, "Food, Drink": ["Tea/Café"]}),
    "nested.json": re.sub(r'"id": \d, ', "", json.dumps(NESTED)),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_forms_with_ids(save, name):
    found = read_taxonomy_file(save(name, WITH_IDS[name]))
    assert [found.taxonomy.path(c.id) for c in found.taxonomy] == PATHS
    assert list(found.taxonomy.index) == ["1", "2", "3", "4"]
    assert found.has_ids


@pytest.mark.parametrize("name", WITHOUT_IDS)
def test_forms_without_ids(save, name):
    found = read_taxonomy_file(save(name, WITHOUT_IDS[name]))
    assert set(found.taxonomy) == set(Taxonomy.from_labels(PATHS))
    assert not found.has_ids


def test_iab_codes_give_the_parent(save):
    content = "IAB Code\tTier\tIAB Category\nIAB90\tTier 1\tKites\nIAB90-1\tTier 2\tBox/Delta\n"
    assert read_taxonomy(save("t.tsv", content)).path("IAB90-1") == ["Kites", "Box/Delta"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "id,parent,name,merged\n1,,Sports,7|8\n"),
        ("t.json", '[{"id": 1, "name": "Sports", "merged": [7, "8"]}]'),
    ],
)
def test_a_category_absorbs_former_ids(save, name, content):
    assert read_taxonomy(save(name, content)).merged == {"7": "1", "8": "1"}


def test_what_is_written_reads_back():
    categories = [Category("b", "name"), Category("0", "a > b/c"), Category("c", "x y", "b")]
    taxonomy = Taxonomy([*categories, Category("d", "x", "0")], {"old": "c"}, ["gone"])
    assert read_taxonomy(io.BytesIO(format_taxonomy(taxonomy))) == taxonomy


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,parent,name\n1,2,A\n2,1,B\n", 'line 3: category "2" is in a cycle'),
        ("t.csv", "id,parent,name\n1,,A\n1,,B\n", 'line 3: the id "1" is used twice'),
        ("t.csv", "id,parent,name\n1,9,A\n", 'line 2: category "1" has the parent "9"'),
        ("t.csv", "id,parent,name\n1,,A\n,1,B\n", "line 3: category"),
        ("t.csv", "id,under,name\n1,,A\n2,1,B\n", "line 1: no column is called parent"),
        ("t.csv", "id,parent,name,merged\n1,,A,2\n2,,B\n", 'line 2: the merged id "2"'),
        ("t.csv", "1,,A\n2,1,B\n", "no header row"),
        ("t.txt", "1 - A\n2 - B\nC\n", "line 3: unlike the others"),
        ("t.txt", "\n", "no categories"),
        ("t.json", '[\n{"id":1,"name":"A"},\n{"id":1,"name":"B"}]', "line 3: the id"),
        ("t.json", '[{"name":"A","kids":[{"name":"B"}]}]', '"kids" seems to hold categories'),
        ("t.json", '{"1": "A"}', "could be an id or a name"),
        ("t.json", '[\n{"name"', "line 2: not valid JSON"),
        pytest.param("t.json", "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_what_is_refused_names_place_and_cause(save, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_taxonomy(save(name, content))


def test_iab_as_published(data):
    found = read_taxonomy_file(data / "taxonomies" / "iab-content-3.1.tsv")
    assert len(found.taxonomy) == 704
    assert [notice.line for notice in found.notices] == [232, 520]
    assert read_taxonomy(io.BytesIO(format_taxonomy(found.taxonomy))) == found.taxonomy


def test_google_as_published_and_without_ids(data, save):
    path = data / "taxonomies" / "google-product-with-ids.en-US.txt"
    found = read_taxonomy_file(path)
    assert (len(found.taxonomy), found.derived_ids, found.notices) == (5_595, set(), [])
    bare = read_taxonomy(save("t.txt", re.sub(rb"(?m)^\d+ - ", b"", path.read_bytes())))
    assert [bare.path(c.id) for c in bare] == [found.taxonomy.path(c.id) for c in found.taxonomy]
