"""The editors' tree of categories."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import msgspec

from taxostream import limits
from taxostream.errors import InputError
from taxostream.taxonomy.derive import spell_paths, split_labels
from taxostream.taxonomy.names import Names, PathFinder, fold, path_id, quoted, readings

_MEMO_SIZE = 100_000
_MEMO_LABEL = 1_000
"""Labels remembered, and the longest one, so that a stream of junk cannot fill memory."""


class Category(msgspec.Struct, frozen=True, gc=False):
    """A category. Its id never changes, though its name and parent may."""

    id: str
    name: str
    parent: str | None = None


class LabelError(InputError):
    """A label names no category, or several. `nearest` has the ids that it may have meant."""

    def __init__(self, message: str, nearest: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.nearest = list(nearest)


class _Stored(msgspec.Struct, omit_defaults=True):
    categories: list[Category]
    merged: dict[str, str] = {}
    retired: list[str] = []


class Taxonomy:
    """An immutable tree of categories, or InputError if they do not make one.

    `merged` maps each former id to the category that absorbed it. `retired` has the former ids
    that nothing absorbed.
    """

    def __init__(
        self,
        categories: Iterable[Category],
        merged: Mapping[str, str] = MappingProxyType({}),
        retired: Iterable[str] = (),
    ) -> None:
        ordered, faults = arrange(list(categories))
        if faults:
            raise InputError(faults[0][1])
        self.categories = tuple(ordered)
        """Parents before children, otherwise as given."""
        self.index = {category.id: at for at, category in enumerate(ordered)}
        self.parents = [-1 if c.parent is None else self.index[c.parent] for c in ordered]
        self.retired = frozenset(retired)
        for id in (*merged, *sorted(self.retired)):
            if id in self.index:
                raise InputError(f"{quoted(id)} is both a category and a former id; drop one")
        self.merged = {old: self._heir(old, merged) for old in sorted(merged)}
        self._memo: dict[str | Names, str] = {}

    @classmethod
    def from_labels(cls, labels: Iterable[str | Sequence[str]]) -> Self:
        """The taxonomy that `labels` imply, the same in whatever order they come."""
        counts = Counter(label if isinstance(label, str) else tuple(label) for label in labels)
        paths: Counter[Names] = Counter()
        for label, names in split_labels(counts).items():
            paths[names] += counts[label]
        return cls(
            Category(path_id(names), names[-1], path_id(names[:-1]) or None)
            for names in spell_paths(paths)
        )

    @classmethod
    def from_json(cls, stored: object) -> Self:
        """The inverse of `to_json`."""
        try:
            parts = msgspec.convert(stored, _Stored)
        except msgspec.ValidationError as error:
            raise InputError(f"not a taxonomy: {error}") from None
        return cls(parts.categories, parts.merged, parts.retired)

    def to_json(self) -> dict[str, Any]:
        """The whole taxonomy as plain dicts, lists and strings."""
        stored = _Stored(list(self.categories), self.merged, sorted(self.retired))
        return dict(msgspec.to_builtins(stored))

    def __len__(self) -> int:
        return len(self.categories)

    def __iter__(self) -> Iterator[Category]:
        return iter(self.categories)

    def __contains__(self, id: object) -> bool:
        return id in self.index

    def __eq__(self, other: object) -> bool:
        """The same categories in the same order, and the same former ids."""
        if not isinstance(other, Taxonomy):
            return NotImplemented
        return all(
            getattr(self, part) == getattr(other, part)
            for part in ("categories", "merged", "retired")
        )

    def __hash__(self) -> int:
        return hash(self.categories)

    def __repr__(self) -> str:
        return f"<Taxonomy of {len(self):,} categories>"

    def path(self, id: str) -> list[str]:
        """The names from the top level down to `id`."""
        return [category.name for category in self._lineage(id)]

    def path_ids(self, id: str) -> list[str]:
        """The ids from the top level down to `id`."""
        return [category.id for category in self._lineage(id)]

    def children(self, id: str | None) -> list[str]:
        """The ids directly under `id`, or those of the top level for None."""
        return list(self._children[id])

    def resolve(self, label: str | Sequence[str]) -> str:
        """The id that a label means, or LabelError. A label is an id, names, `A > B` or `A/B`."""
        key = label if isinstance(label, str) else tuple(label)
        id = self._memo.get(key)
        if id is None:
            id = self._find(key)
            if len(self._memo) < _MEMO_SIZE and len(repr(key)) <= _MEMO_LABEL:
                self._memo[key] = id
        return id

    def _find(self, label: str | Names) -> str:
        text = label if isinstance(label, str) else path_id(label)
        if len(text) > limits.LABEL_CHARACTERS:
            raise LabelError(f"no category {quoted(text)}: it is too long to be a label")
        if isinstance(label, str) and self.merged.get(label, label) in self.index:
            return self.merged.get(label, label)
        found = self._finder.find(label)
        if not found:
            # An id made of a path outlives the path, so it also answers to the former names.
            spellings = [text, *map(path_id, readings(label))]
            found = next(filter(None, (self._ids.get(_id_key(s)) for s in spellings)), [])
        if len(found) > 1:
            ids = " or ".join(map(quoted, found[:5]))
            raise LabelError(f"{quoted(text)} fits several categories; use the id {ids}", found)
        if found and found[0] in self.index:
            return found[0]
        nearest = self._finder.nearest(label)
        names = " or ".join(quoted("/".join(self.path(id))) for id in nearest)
        cause = f"category {quoted(text)} is retired" if found else f"no category {quoted(text)}"
        remedy = f"did you mean {names}?" if nearest else "use an id or a path of the taxonomy"
        raise LabelError(f"{cause}; {remedy}", nearest)

    def _heir(self, old: str, merged: Mapping[str, str]) -> str:
        id, seen = old, set()
        while id in merged and id not in seen:
            seen.add(id)
            id = merged[id]
        if id in seen or (id not in self.index and id not in self.retired):
            raise InputError(f"{quoted(old)} is merged into {quoted(id)}, which is no category")
        return id

    def _lineage(self, id: str) -> list[Category]:
        lineage = []
        at = self.index[id]
        while at >= 0:
            lineage.append(self.categories[at])
            at = self.parents[at]
        return lineage[::-1]

    @cached_property
    def _children(self) -> dict[str | None, list[str]]:
        children: dict[str | None, list[str]] = {id: [] for id in (None, *self.index)}
        for category in self.categories:
            children[category.parent].append(category.id)
        return children

    @cached_property
    def _finder(self) -> PathFinder:
        return PathFinder({id: tuple(self.path(id)) for id in self.index})

    @cached_property
    def _ids(self) -> dict[Names, list[str]]:
        ids: dict[Names, list[str]] = {}
        for id in (*self.index, *self.merged, *sorted(self.retired)):
            same = ids.setdefault(_id_key(id), [])
            if (heir := self.merged.get(id, id)) not in same:
                same.append(heir)
        return ids


def _id_key(id: str) -> Names:
    """pandas writes the id 7 as 7.0 in a column that has blanks."""
    number = id.strip().removesuffix(".0")
    return (number,) if number.isdigit() else tuple(map(fold, id.split("/")))


def arrange(categories: Sequence[Category]) -> tuple[list[Category], list[tuple[int, str]]]:
    """The categories that hang from the top level, parents first, and every fault found.

    A fault is the position of a category and what is wrong with it.
    """
    if len(categories) > limits.TAXONOMY_SIZE:
        fault = f"there are {len(categories):,} categories; the limit is {limits.TAXONOMY_SIZE:,}"
        return [], [(limits.TAXONOMY_SIZE, fault)]
    faults = []
    position: dict[str, int] = {}
    for at, category in enumerate(categories):
        if not category.id.strip() or not category.name.strip():
            known = quoted(category.id + category.name)
            faults.append((at, f"category {known} needs both an id and a name"))
        elif position.setdefault(category.id, at) != at:
            faults.append((at, f"the id {quoted(category.id)} is used twice; give each its own"))

    ordered = []
    depths: dict[str | None, int | None] = {None: 0}  # None under a fault
    for id in position:
        climb: dict[str, Category] = {}
        top: str | None = id
        while top not in depths and top in position and top not in climb:
            climb[top] = categories[position[top]]
            top = climb[top].parent
        if top is not None and top not in depths:
            child = next(reversed(climb))
            if top in climb:
                loop = [*climb][[*climb].index(top) :]
                cause = f"is in a cycle, {quoted(' < '.join([*loop, top]))}; change one parent"
            else:
                cause = f"has the parent {quoted(top)}, which is no category; add it"
            faults.append((position[child], f"category {quoted(child)} {cause}"))
        depth = depths.get(top)
        for category in reversed(climb.values()):
            if depth == limits.TAXONOMY_DEPTH:
                fault = f"category {quoted(category.id)} is below the limit of {depth} levels"
                faults.append((position[category.id], fault))
                depth = None
            depth = depths[category.id] = None if depth is None else depth + 1
            if depth is not None:
                ordered.append(category)
    return ordered, sorted(faults)
