"""The routing tree: the hierarchy that a model classifies through, whatever editors see."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from taxostream.errors import InputError
from taxostream.taxonomy import Taxonomy


class Move(Struct, frozen=True):
    """One change that a search made to a routing tree, in names that an editor can read."""

    kind: Literal["promote", "demote", "group", "move", "remove"]
    node: str
    source: str
    """The parent that the node left."""
    target: str
    """Its new parent; for `group` its partner; for `remove` where its children went."""
    gain: float
    """In the score that the search used."""
    evidence: str


class RoutingTree:
    """An immutable tree whose leaves are the categories that a model can answer with.

    Nodes are numbered breadth first from the root, 0, so a node's children are a range.
    `categories[node]` is a leaf's category, or the one that an inner node started as: None for the
    root and for a group that a search made.
    """

    def __init__(self, parents: Sequence[int], categories: Sequence[str | None]) -> None:
        """Take nodes in any order, the root first. Nodes that it does not reach are left out."""
        below: list[list[int]] = [[] for _ in parents]
        for node in range(1, len(parents)):
            if parents[node] >= 0:
                below[parents[node]].append(node)
        order = [0]
        self.parents = [-1]
        self.first_child: list[int] = []
        for number, node in enumerate(order):
            self.first_child.append(len(order))
            order += below[node]
            self.parents += [number] * len(below[node])
        self.first_child.append(len(order))
        self.categories = [categories[node] for node in order]
        self.leaves: dict[str, int] = {}
        for number, node in enumerate(order):
            if not below[node]:
                category = categories[node]
                if category is None or category in self.leaves:
                    raise InputError("each leaf of a routing tree needs a category of its own")
                self.leaves[category] = number

    @classmethod
    def from_taxonomy(cls, taxonomy: Taxonomy, labelled: Collection[str] = ()) -> "RoutingTree":
        """The editors' tree. An inner category among `labelled` also gets a leaf under itself."""
        parents = [-1, *(parent + 1 for parent in taxonomy.parents)]
        categories = [None, *(category.id for category in taxonomy.categories)]
        for category in _answers(taxonomy, labelled):
            if taxonomy.children(category):
                parents.append(taxonomy.index[category] + 1)
                categories.append(category)
        return cls(parents, categories)

    @classmethod
    def flat(cls, taxonomy: Taxonomy, labelled: Collection[str] = ()) -> "RoutingTree":
        """Every category directly under the root."""
        answers = _answers(taxonomy, labelled)
        return cls([-1] + [0] * len(answers), [None, *answers])

    def following(self, taxonomy: Taxonomy, labelled: Collection[str]) -> "RoutingTree":
        """This tree with the leaves that `taxonomy` and `labelled` call for.

        Leaves that are no longer wanted go. A new one hangs where the editors put it.
        """
        answers = _answers(taxonomy, labelled)
        parents = list(self.parents)
        categories = [c if c is not None and c in taxonomy else None for c in self.categories]
        inner = {c: node for node, c in enumerate(categories) if c and self.children(node)}
        leaves = [self.leaves[category] for category in answers if category in self.leaves]

        def add(parent: int, category: str) -> int:
            parents.append(parent)
            categories.append(category)
            return len(parents) - 1

        for category in answers:
            if category not in self.leaves:
                path = taxonomy.path_ids(category)
                parent = 0
                for ancestor in path if taxonomy.children(category) else path[:-1]:
                    if ancestor not in inner:
                        inner[ancestor] = add(parent, ancestor)
                    parent = inner[ancestor]
                leaves.append(add(parent, category))
        kept = [-1] * len(parents)
        for node in leaves:
            while node > 0 and kept[node] < 0:
                kept[node] = parents[node]
                node = parents[node]
        return RoutingTree(kept, categories)

    def __len__(self) -> int:
        return len(self.parents)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RoutingTree)
            and self.parents == other.parents
            and self.categories == other.categories
        )

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node + 1])

    def route(self, node: int) -> list[int]:
        """The nodes from a child of the root down to `node`."""
        nodes = []
        while node > 0:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def name(self, node: int, taxonomy: Taxonomy) -> str:
        return node_name(node, self.categories, self.children, taxonomy)


ROOT_NAME = "(root)"


def node_name(
    node: int,
    categories: Sequence[str | None],
    children: Callable[[int], Iterable[int]],
    taxonomy: Taxonomy,
) -> str:
    """What to call a node: its category's path or, for a group, its first members."""
    if node == 0:
        return ROOT_NAME
    if (category := categories[node]) is not None:
        return " > ".join(taxonomy.path(category))
    members = list(children(node))
    for member in members:
        if categories[member] is None:
            members += children(member)
    names = [taxonomy.path(c)[-1] for m in members if (c := categories[m]) is not None]
    return "(" + " + ".join(names if len(names) <= 3 else [*names[:3], "…"]) + ")"


def _answers(taxonomy: Taxonomy, labelled: Collection[str]) -> list[str]:
    """The categories that need a leaf: those without children, and those with pages."""
    return [c.id for c in taxonomy.categories if c.id in labelled or not taxonomy.children(c.id)]
