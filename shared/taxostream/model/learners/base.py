"""What every learner provides."""

from collections.abc import Callable
from dataclasses import dataclass

from taxostream.model.examples import Examples
from taxostream.model.manifest import Scoring
from taxostream.model.weights import Weights
from taxostream.taxonomy.routing import RoutingTree

FOLDS = 5


@dataclass(frozen=True)
class Learner:
    fit: Callable[[Examples, RoutingTree, int], Weights]
    """Takes a seed. It must cope with leaves that have no row, and may run on several threads."""
    scoring: Scoring
    stems: bool = False
    names: bool = False
    """Whether the categories' names are counted too."""
    held_out_folds: int = FOLDS
    """How many of the folds to hold out in turn, for the score and the calibration."""
