import pytest

from taxostream import Category, InputError, Taxonomy
from taxostream.taxonomy.routing import RoutingTree

TAXONOMY = Taxonomy.from_labels([["A", "x"], ["A", "y"], ["B", "x"], ["C"]])


def routes(tree):
    return {
        category: [tree.categories[node] for node in tree.route(leaf)[:-1]]
        for category, leaf in tree.leaves.items()
    }


def test_it_starts_as_the_taxonomy_with_a_leaf_for_pages_on_an_inner_category():
    tree = RoutingTree.from_taxonomy(TAXONOMY, {"A", "A/x"})
    assert routes(tree) == {"A/x": ["A"], "A/y": ["A"], "A": ["A"], "B/x": ["B"], "C": []}
    assert routes(RoutingTree.flat(TAXONOMY, {"A"})) == {category: [] for category in tree.leaves}


def test_children_are_ranges_in_whatever_order_nodes_come():
    tree = RoutingTree([-1, 3, 0, 0, 3, -1], [None, "A/x", "C", None, "B/x", "gone"])
    assert tree.categories == [None, "C", None, "A/x", "B/x"]
    assert [list(tree.children(node)) for node in range(5)] == [[1, 2], [], [3, 4], [], []]
    assert [tree.name(node, TAXONOMY) for node in (0, 2, 3)] == ["(root)", "(x + x)", "A > x"]


@pytest.mark.parametrize("categories", [[None, "C", "C"], [None, "C", None]])
def test_each_leaf_needs_its_own_category(categories):
    with pytest.raises(InputError, match="each leaf"):
        RoutingTree([-1, 0, 0], categories)


def test_following_an_edited_taxonomy_keeps_the_moves():
    moved = RoutingTree([-1, 0, 0, 0, 1, 2, 2], [None, "A", "B", "C", "A/x", "A/y", "B/x"])
    kept = [category for category in TAXONOMY if category.id != "A/x"]
    edited = Taxonomy([*kept, Category("z", "z", "C"), Category("w", "w", "B")])
    assert routes(moved.following(edited, {"C"})) == {
        "A/y": ["B"],
        "B/x": ["B"],
        "w": ["B"],
        "z": ["C"],
        "C": [],
    }
    assert moved.following(TAXONOMY, ()) == moved
