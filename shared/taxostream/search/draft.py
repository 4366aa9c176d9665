"""A routing tree while a search rearranges it."""

import copy

from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import RoutingTree, node_name


class Draft:
    """Nodes keep their numbers through every move, and each leaf stays a leaf.

    A move that cannot be made changes nothing and returns False. An inner node that a move leaves
    empty goes; a node that has gone has the parent -1, like the root.
    """

    def __init__(self, tree: RoutingTree) -> None:
        self.parents = list(tree.parents)
        self.categories = list(tree.categories)
        self.children = [tuple(tree.children(node)) for node in range(len(tree))]

    def copy(self) -> "Draft":
        twin = copy.copy(self)
        twin.parents, twin.categories = self.parents.copy(), self.categories.copy()
        twin.children = self.children.copy()
        return twin

    def tree(self) -> RoutingTree:
        return RoutingTree(self.parents, self.categories)

    def name(self, node: int, taxonomy: Taxonomy) -> str:
        return node_name(node, self.categories, self.children.__getitem__, taxonomy)

    def ancestors(self, node: int) -> list[int]:
        """From the node's parent up to the root."""
        found = []
        while (node := self.parents[node]) >= 0:
            found.append(node)
        return found

    def below(self, node: int) -> list[int]:
        """The node and all its descendants, shallowest first."""
        found = [node]
        for member in found:
            found += self.children[member]
        return found

    def move(self, node: int, parent: int) -> bool:
        """Hang a subtree under any inner node outside it."""
        former = self.parents[node]
        inside = node == parent or node in self.ancestors(parent)
        if former in (-1, parent) or not self.children[parent] or inside:
            return False
        self._attach(node, parent)
        while not self.children[former]:
            emptied, former = former, self.parents[former]
            self._attach(emptied, -1)
        return True

    def promote(self, node: int) -> bool:
        """Make a node the sibling of its parent."""
        return self.parents[node] > 0 and self.move(node, self.parents[self.parents[node]])

    def demote(self, node: int, sibling: int) -> bool:
        """Make a node the child of a sibling that is not a leaf."""
        return self.parents[node] == self.parents[sibling] and self.move(node, sibling)

    def group(self, node: int, sibling: int) -> bool:
        """Put two siblings under a new node, which gets the next number."""
        parent = self.parents[node]
        if node == sibling or parent != self.parents[sibling] or parent < 0:
            return False
        if len(self.children[parent]) == 2:
            return False
        new = len(self.parents)
        self.parents.append(-1)
        self.categories.append(None)
        self.children.append(())
        for child, target in ((new, parent), (node, new), (sibling, new)):
            self._attach(child, target)
        return True

    def remove(self, node: int) -> bool:
        """Take out an inner node; its children go to its parent."""
        if self.parents[node] < 0 or not self.children[node]:
            return False
        for child in self.children[node]:
            self._attach(child, self.parents[node])
        self._attach(node, -1)
        return True

    def _attach(self, node: int, parent: int) -> None:
        former, self.parents[node] = self.parents[node], parent
        if former >= 0:
            self.children[former] = tuple(c for c in self.children[former] if c != node)
        if parent >= 0:
            self.children[parent] += (node,)
