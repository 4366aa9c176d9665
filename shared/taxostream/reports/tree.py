"""The taxonomy laid out for a page: nested, and as a map of its upper levels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taxostream.evaluation.figures import Branch

_MAP_LEVELS = 4
_THINNEST = 0.001
"""A tile with less than this share of the pages would be under a pixel wide."""


class Node(NamedTuple):
    """A branch with its children. `number` is its anchor on the page."""

    number: int
    branch: Branch
    children: list["Node"]

    @property
    def shade(self) -> str:
        """The CSS class of its colour: one for each fifth of the range of F1."""
        f1 = self.branch.f1
        return "untested" if f1 is None else f"f{min(int(f1 * 5), 4)}"


class Tile(NamedTuple):
    """A node on the map, its place and width as shares of the whole."""

    node: Node
    left: float
    width: float


def nest(branches: Sequence[Branch]) -> list[Node]:
    """The top level of a tree listed depth first. Siblings with more test pages come first."""
    nodes = [Node(number, branch, []) for number, branch in enumerate(branches)]
    top: list[Node] = []
    families = [top]
    for node in nodes:
        families[node.branch.level - 1].append(node)
        families[node.branch.level :] = [node.children]
    for family in (top, *(node.children for node in nodes)):
        family.sort(key=lambda node: -node.branch.pages)
    return top


def tiles(nodes: Sequence[Node], pages: int, left: float = 0.0) -> Iterator[Tile]:
    """Each node under its parent, as wide as its share of the test pages."""
    for node in nodes:
        width = node.branch.pages / pages
        if width >= _THINNEST and node.branch.level <= _MAP_LEVELS:
            yield Tile(node, left, width)
            yield from tiles(node.children, pages, left)
        left += width
