from taxostream import Category, Taxonomy
from taxostream.taxonomy.difference import difference, succeeding

OLD = Taxonomy.from_labels(["Sports/Golf", "Sports/Polo", "Games/Chess", "Games/Go"])


def edited(old, *paths):
    """As from a file of paths, which has no ids."""
    file = Taxonomy.from_labels(paths)
    return succeeding(old, file, set(file.index))


def changes(old, new):
    return {(change.kind, change.id) for change in difference(old, new)}


def test_every_kind_of_change_is_found_by_id():
    categories = [
        Category("Sports", "Sport"),
        Category("Sports/Golf", "Golf", "Sports"),
        Category("Games/Chess", "Chess", "Sports"),
        Category("9", "Darts", "Sports"),
    ]
    new = succeeding(OLD, Taxonomy(categories, {"Sports/Polo": "Sports/Golf"}))
    assert changes(OLD, new) == {
        ("renamed", "Sports"),
        ("moved", "Games/Chess"),
        ("added", "9"),
        ("merged", "Sports/Polo"),
        ("retired", "Games"),
        ("retired", "Games/Go"),
    }
    assert new.resolve(["Sports", "Polo"]) == new.resolve(["Sport", "Golf"]) == "Sports/Golf"
    later = succeeding(new, Taxonomy(categories))
    assert later == new, "former ids are remembered though the next file omits them"


def test_a_file_without_ids_keeps_them_through_moves_and_renamed_branches():
    paths = ("Athletics/Golf", "Athletics/Polo", "Games/Chess", "Go")
    new = edited(OLD, *paths)
    assert changes(OLD, new) == {("renamed", "Sports"), ("moved", "Games/Go")}
    assert edited(new, *paths) == new


def test_a_leaf_with_another_name_is_not_guessed_to_be_a_rename():
    new = edited(OLD, "Sports/Golf", "Sports/Darts", "Games/Chess", "Games/Go")
    assert changes(OLD, new) == {("retired", "Sports/Polo"), ("added", "Sports/Darts")}
    assert edited(new, "Sports/Golf", "Sports/Polo", "Games/Chess", "Games/Go").index == OLD.index


def test_a_new_category_never_takes_the_id_of_one_that_moved_away():
    moved = edited(OLD, "Sports/Golf", "Games/Polo", "Games/Chess", "Games/Go")
    new = edited(moved, "Sports/Golf", "Sports/Polo", "Games/Polo", "Games/Chess", "Games/Go")
    assert changes(moved, new) == {("added", "Sports/Polo (2)")}
    assert new.path("Sports/Polo") == ["Games", "Polo"]
