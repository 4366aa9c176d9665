"""What an edited taxonomy changes, and how it keeps the ids of the one before."""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from taxostream.taxonomy.names import fold, path_id
from taxostream.taxonomy.tree import Category, Taxonomy


class Change(Struct, frozen=True):
    """What happened to one category. `before` and `after` are paths; for a merge, its heir's."""

    kind: Literal["added", "renamed", "moved", "retired", "merged"]
    id: str
    before: list[str]
    after: list[str]


def difference(old: Taxonomy, new: Taxonomy) -> list[Change]:
    """Every change, matched by id. What only moves along with an ancestor has not changed."""
    changes = []
    for category in new:
        id = category.id
        if id not in old:
            changes.append(Change("added", id, [], new.path(id)))
            continue
        was = old.categories[old.index[id]]
        if was.name != category.name:
            changes.append(Change("renamed", id, old.path(id), new.path(id)))
        if was.parent != category.parent:
            changes.append(Change("moved", id, old.path(id), new.path(id)))
    for id in old.index:
        if (heir := new.merged.get(id)) is not None and heir in new:
            changes.append(Change("merged", id, old.path(id), new.path(heir)))
        elif id not in new:
            changes.append(Change("retired", id, old.path(id), []))
    return changes


def succeeding(old: Taxonomy, edited: Taxonomy, derived_ids: Collection[str] = ()) -> Taxonomy:
    """`edited` with the ids of `old`, and with every former id either merged or retired.

    `derived_ids` are those that the file did not give. Such a category is the one of `old` with
    the same name under the same parent; else the only one left with that name (a move); else
    the only one left with the same children (a rename). A renamed leaf needs its id in the file.
    """
    ids = {id: id for id in edited.index if id not in derived_ids}
    claimed = {*ids, *edited.merged, *edited.retired}
    places = {(c.parent, fold(c.name)): c.id for c in reversed(old.categories)}

    def match_in_place() -> None:
        for category in edited:
            if category.id not in ids and (category.parent is None or category.parent in ids):
                parent = None if category.parent is None else ids[category.parent]
                id = places.get((parent, fold(category.name)))
                if id is not None and id not in claimed:
                    ids[category.id] = id
                    claimed.add(id)

    def traits(taxonomy: Taxonomy, id: str) -> list[object]:
        below = frozenset(fold(taxonomy.path(child)[-1]) for child in taxonomy.children(id))
        return [fold(taxonomy.path(id)[-1]), below or None]

    match_in_place()
    for trait in (1, 0):
        gone = [(traits(old, id)[trait], id) for id in old.index if id not in claimed]
        come = [(traits(edited, id)[trait], id) for id in edited.index if id not in ids]
        counts = Counter(key for key, _ in gone), Counter(key for key, _ in come)
        sole = {key: id for key, id in gone if key and counts[0][key] == counts[1][key] == 1}
        for key, id in come:
            if key in sole:
                ids[id] = sole[key]
                claimed.add(sole[key])
        match_in_place()

    # A retired id is free: a category that comes back under its old path gets its labels back.
    taken = {*claimed, *old.index, *old.merged}
    for id in edited.index:
        if id not in ids:
            fresh, number = path_id(edited.path(id)), 1
            while fresh in taken:
                number += 1
                fresh = f"{path_id(edited.path(id))} ({number})"
            ids[id] = fresh
            taken.add(fresh)

    present = set(ids.values())
    merged = {was: heir for was, heir in old.merged.items() if was not in present}
    merged |= {was: ids.get(heir, heir) for was, heir in edited.merged.items()}
    retired = {*old.index, *old.retired, *edited.retired} - present - merged.keys()
    categories = (Category(ids[c.id], c.name, c.parent and ids[c.parent]) for c in edited)
    return Taxonomy(categories, merged, retired)
