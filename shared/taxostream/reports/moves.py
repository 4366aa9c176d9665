"""A model's moves as an editor reads them: what many have in common is said once."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from taxostream.taxonomy.routing import ROOT_NAME, Move


class Line(NamedTuple):
    kind: str
    node: str
    where: str
    """`to` its new parent, `with` its partner, or nothing for a removal."""
    reason: str


class Step(NamedTuple):
    """Moves that were judged together."""

    outcome: str
    gain: float
    lines: list[Line]


def steps(moves: Iterable[Move]) -> list[Step]:
    found = []
    for outcome, run in groupby(moves, lambda move: move.evidence.rpartition("; ")[2]):
        together = list(run)
        gain = sum(move.gain for move in together)
        found.append(Step(outcome[:1].upper() + outcome[1:], gain, [*map(_line, together)]))
    return found


def _line(move: Move) -> Line:
    where = "to " + ("the top level" if move.target == ROOT_NAME else move.target)
    if move.kind == "group":
        where = f"with {move.target}"
    elif move.kind == "remove":
        where = ""
    # A path names the parent that the node left, unless an earlier move had taken it elsewhere.
    elif move.source != (move.node.rpartition(" > ")[0] or ROOT_NAME):
        where = f"from {'the top level' if move.source == ROOT_NAME else move.source} {where}"
    return Line(move.kind, move.node, where, move.evidence.rpartition("; ")[0])
